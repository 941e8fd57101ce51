-- name: InsertEvents :many
INSERT INTO provider_events (id, provider, event_type, raw_event, key_id)
SELECT unnest(@ids::text[]), unnest(@providers::text[]), unnest(@event_types::text[]), unnest(@bodies::bytea[]), @key_id::text
ON CONFLICT (id) DO NOTHING RETURNING id, provider;

-- name: EventProviders :many
SELECT id, provider FROM provider_events WHERE id = ANY(@ids::text[]);

-- name: CountRecent :one
SELECT count(*) FROM (SELECT 1 FROM provider_events WHERE received_at > now() - @within::interval LIMIT @most) recent;

-- The || '' keeps the planner off the indexes of pending events, which a backlog makes long.
-- name: StillPending :many
SELECT id FROM provider_events WHERE id = ANY(@ids::text[]) AND status || '' = 'pending';

-- name: Requeue :exec
UPDATE provider_events SET status = 'pending', error = '', due_at = now() + @wait::interval WHERE id = @id;

-- The || '' is as in StillPending.
-- name: Abandon :exec
UPDATE provider_events SET status = 'failed', error = @reason, processed_at = now() WHERE id = @id AND status || '' = 'pending';

-- The || '' keeps the planner off the index of unfinished events, which an outage makes long.
-- name: Reopen :exec
UPDATE provider_events SET status = 'pending', error = '', due_at = now() + interval '5 seconds' WHERE id = @id AND status || '' = 'failed';

-- name: FailUndecodable :exec
WITH noted AS (INSERT INTO undecoded_events (id, refs) VALUES (@id, @refs) ON CONFLICT DO NOTHING)
UPDATE provider_events e SET status = 'failed', error = @reason, processed_at = now() WHERE e.id = @id;
