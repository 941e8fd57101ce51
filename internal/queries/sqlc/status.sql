-- name: CountEvents :one
SELECT coalesce(sum(events) FILTER (WHERE status = 'pending'), 0)::bigint AS pending,
       coalesce(sum(events) FILTER (WHERE status = 'processed'), 0)::bigint AS processed,
       coalesce(sum(events) FILTER (WHERE status = 'unresolved'), 0)::bigint AS unresolved,
       coalesce(sum(events) FILTER (WHERE status = 'failed'), 0)::bigint AS failed
FROM all_event_tallies;

-- A pending event that has been processed before is a replay, whose age means nothing.
-- name: WorkUnderWay :one
SELECT coalesce(extract(epoch FROM now() - min(received_at)), 0)::float8 AS oldest_pending_seconds,
       (EXISTS (SELECT 1 FROM resettlements) OR EXISTS (SELECT 1 FROM upgrades))::boolean AS resettling,
       coalesce((SELECT brake FROM upgrades), '')::text AS upgrade_brake
FROM provider_events WHERE status = 'pending' AND processed_at IS NULL;

-- name: LastEvents :many
SELECT provider, max(last_at)::timestamptz AS at FROM all_event_tallies GROUP BY provider;

-- name: Sweeps :many
SELECT provider, swept_at, brake FROM sweeps;

-- name: Destinations :many
SELECT name, waiting.n AS backlog,
       (SELECT count(*) FROM (SELECT 1 FROM deliveries WHERE destination = name AND due_at IS NULL LIMIT @most) f) AS failed,
       coalesce(extract(epoch FROM now() - waiting.oldest), 0)::float8 AS oldest_seconds, last_error
FROM destinations, LATERAL (
    SELECT count(*) AS n, min(CASE WHEN attempts > 0 THEN queued_at WHEN due_at < now() THEN due_at END) AS oldest
    FROM (SELECT attempts, queued_at, due_at FROM deliveries WHERE destination = name AND due_at IS NOT NULL ORDER BY due_at LIMIT @most) d) waiting
ORDER BY name;

-- name: Hours :many
SELECT h::timestamptz AS start, coalesce(events, 0)::bigint AS events, coalesce(failed, 0)::bigint AS failed,
       coalesce(lag / nullif(finished, 0), 0)::float8 AS lag_seconds
FROM generate_series(date_trunc('hour', now(), 'UTC') - (sqlc.arg(how_many)::int - 1) * interval '1 hour', now(), interval '1 hour') h, LATERAL (
    SELECT sum(events) AS events, sum(events) FILTER (WHERE status = 'failed') AS failed, sum(lag_seconds) AS lag,
           sum(events) FILTER (WHERE status IN ('processed', 'unresolved')) AS finished
    FROM all_event_tallies WHERE hour = h) t
ORDER BY h;
