-- The purchases that a sweep should read: the urgent ones with an owner, the urgent ones
-- without, and then those longest unchecked.
-- name: DueChecks :many
SELECT key FROM (
    (SELECT u.key, u.unresolved::int AS class, u.urgent_at AS at FROM purchases u
     WHERE u.provider = @provider::text AND u.urgent_at <= now() ORDER BY u.urgent_at LIMIT @most)
    UNION ALL
    (SELECT r.key, 2, coalesce(r.checked_at, r.created_at) FROM purchases r
     WHERE r.provider = @provider::text AND r.routine AND coalesce(r.checked_at, r.created_at) < @unchecked_since::timestamptz
     ORDER BY coalesce(r.checked_at, r.created_at) LIMIT @most)
) due GROUP BY key ORDER BY min(class), min(at) LIMIT @most;

-- Moves a purchase whose read told us nothing to the back of the sweep's queue.
-- name: Postpone :exec
UPDATE purchases SET checked_at = now(), urgent_at = CASE WHEN urgent_at <= now() THEN now() + interval '1 hour' ELSE urgent_at END
WHERE key = @key AND coalesce(checked_at, '-infinity') < @asked_at::timestamptz;

-- The first call for a provider fixes how far back missed events are sought.
-- name: BeginSweep :one
INSERT INTO sweeps (provider) VALUES (@provider) ON CONFLICT (provider) DO UPDATE SET provider = @provider RETURNING *;

-- Only a confirmed sweep releases the brake, which another may have set meanwhile.
-- name: SaveSweep :exec
UPDATE sweeps SET swept_at = now(), brake = CASE WHEN @confirmed::boolean OR @brake::text <> '' THEN @brake::text ELSE brake END,
       events_since = @events_since, events_cursor = @events_cursor, events_began = @events_began
WHERE provider = @provider;

-- name: PauseCalls :exec
UPDATE rate_limits SET paused_until = greatest(paused_until, now() + @pause::interval) WHERE api = @api;
