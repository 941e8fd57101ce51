-- An upcoming entitlement is of a period that has yet to start, and is not shown until then.
-- name: Entitlements :many
SELECT subject_id, entitlement_id, active, expires_at, access_until, will_renew, quantity, sandbox, withheld
FROM entitlements WHERE subject_id = ANY(@subjects::text[]) AND NOT upcoming ORDER BY subject_id, entitlement_id;

-- name: IsSubject :one
SELECT EXISTS (SELECT 1 FROM subjects WHERE id = @id::text);

-- name: ErasedRefs :many
SELECT ref::text FROM unnest(@refs::text[]) AS ref WHERE is_erased(ref);

-- Asking that settled be above the empty string lets the partial index on that column serve, here and wherever it appears.
-- name: Links :many
SELECT split_part(key, ':', 2) AS provider, value::text AS id FROM outside_ids
WHERE settled = @ref::text AND settled > '' AND value IS NOT NULL AND split_part(key, ':', 2) <> @except_provider::text
ORDER BY 1, 2;

-- All that a fact or an undecoded event may know a subject by: the keys of their IDs, and the bare refs in those.
-- name: KeysAndRefsOf :many
SELECT DISTINCT unnest(ARRAY[key, split_part(key, ':', 1)])::text FROM (
    SELECT @ref::text AS key
    UNION SELECT i.key FROM outside_ids i WHERE has_ref(i.key, @ref::text)
    UNION SELECT i.key FROM outside_ids i WHERE i.settled = @ref::text AND i.settled > '') keys;

-- name: SearchSubjects :many
SELECT s.id::text FROM subjects s WHERE s.id = @id::text
UNION SELECT i.subject_id FROM id_subjects i WHERE has_ref(i.key, @ref::text) AND i.subject_id IS NOT NULL
UNION SELECT p.owner_id FROM purchases p WHERE p.key = ANY(@purchases::text[]) AND p.owner_id IS NOT NULL
ORDER BY 1 LIMIT 100;
