-- name: Bodies :many
SELECT id, provider, status, raw_event FROM provider_events WHERE id = ANY(@ids::text[]);

-- name: BodiesBefore :many
SELECT id, provider, status, raw_event, received_at FROM provider_events
WHERE (received_at, id) < (@received_at::timestamptz, @id::text) AND raw_event IS NOT NULL AND status <> 'failed'
ORDER BY received_at DESC, id DESC LIMIT @most;

-- name: ExpiredBodies :many
SELECT id FROM provider_events WHERE key_id = ANY(@key_ids::text[]) AND decoded AND received_at < @cutoff LIMIT @most;
