-- Events and secrets are many, so it hops along their indexes from one key to the next.
-- name: KeysInUse :many
WITH RECURSIVE
    event_keys AS (
        SELECT min(key_id) AS id FROM provider_events
        UNION ALL SELECT (SELECT min(e.key_id) FROM provider_events e WHERE e.key_id > k.id) FROM event_keys k WHERE k.id IS NOT NULL),
    secret_keys AS (
        SELECT min(key_id) AS id FROM purchase_secrets
        UNION ALL SELECT (SELECT min(s.key_id) FROM purchase_secrets s WHERE s.key_id > k.id) FROM secret_keys k WHERE k.id IS NOT NULL)
SELECT id::text FROM event_keys WHERE id IS NOT NULL
UNION SELECT id FROM secret_keys WHERE id IS NOT NULL
UNION SELECT key_id FROM backfills WHERE key_id IS NOT NULL;

-- name: CountSealed :one
SELECT ((SELECT count(*) FROM deployment WHERE sealed_key_id(hash_key) = @key_id::text)
      + (SELECT count(*) FROM provider_events WHERE key_id = @key_id::text)
      + (SELECT count(*) FROM purchase_secrets WHERE key_id = @key_id::text)
      + (SELECT count(*) FROM backfills WHERE key_id = @key_id::text))::bigint;
