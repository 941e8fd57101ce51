-- If the provider has an unfinished backfill, this returns that one.
-- name: BeginBackfill :one
INSERT INTO backfills (id, provider, dry_run, notify) VALUES (@id, @provider, @dry_run, @notify)
ON CONFLICT (provider) WHERE ended_at IS NULL DO UPDATE SET provider = @provider RETURNING *;

-- name: GetBackfill :one
SELECT * FROM backfills WHERE id = @id;

-- The page number keeps an attempt that overlaps its successor from counting twice. A change is not listed
-- if its subject has been erased meanwhile, nor counted if an earlier page listed it. A later page can
-- name an earlier one's subject, so after the last page, which has no cursor, the unresolved are counted afresh.
-- name: AdvanceBackfill :exec
WITH held AS (SELECT h.id FROM backfills h WHERE h.id = @id AND h.pages = @pages AND h.ended_at IS NULL FOR NO KEY UPDATE),
listed AS (
    INSERT INTO backfill_changes (backfill, subject_id, entitlement_id, type)
    SELECT held.id, c.subject, c.entitlement, c.type
    FROM held, (SELECT unnest(@subjects::text[]) AS subject, unnest(@refs::text[]) AS ref,
                       unnest(@entitlements::text[]) AS entitlement, unnest(@types::text[]) AS type) c
    WHERE (SELECT s.erased FROM subjects s WHERE s.ref = c.ref FOR SHARE) IS NOT TRUE
    ON CONFLICT DO NOTHING RETURNING type)
UPDATE backfills b
SET pages = b.pages + 1, cursor = @cursor, key_id = @key_id, read = b.read + @read,
    changed = b.changed + (SELECT count(*) FROM listed) + @unlisted_changes::bigint,
    unresolved = CASE WHEN @cursor::bytea IS NULL AND NOT b.dry_run
                      THEN (SELECT count(*) FROM purchases p WHERE p.unresolved AND p.provider = b.provider)
                      ELSE b.unresolved + @unresolved::bigint END,
    skipped = @skipped, error = '', ended_at = CASE WHEN @cursor::bytea IS NULL THEN now() END
WHERE b.id = (SELECT held.id FROM held);

-- name: NoteBackfillFailure :exec
UPDATE backfills SET error = @failure WHERE id = @id AND ended_at IS NULL;

-- name: EndBackfill :exec
UPDATE backfills SET error = @reason, ended_at = now(), cursor = NULL, key_id = NULL WHERE id = @id AND ended_at IS NULL;

-- name: BackfillChanges :many
SELECT subject_id, entitlement_id, type FROM backfill_changes WHERE backfill = @id ORDER BY subject_id, entitlement_id;
