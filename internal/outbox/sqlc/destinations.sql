-- name: AddDestinations :exec
INSERT INTO destinations (name) SELECT unnest(@names::text[]) ON CONFLICT DO NOTHING;

-- name: FindDestination :one
SELECT name FROM destinations WHERE name = @name;

-- A sink's unsent rows count as never queued, so that it can be given them as history if it comes back.
-- name: RemoveDestination :one
WITH dropped AS (DELETE FROM deliveries WHERE destination = @name::text RETURNING item),
unsent AS (
    UPDATE analytics_events SET sinks = array_remove(sinks, @name::text)
    WHERE @name::text <> 'notify' AND id = ANY(ARRAY(SELECT item FROM dropped)))
DELETE FROM destinations d WHERE d.name = @name::text RETURNING d.name;

-- name: QueueHistory :one
WITH page AS (SELECT a.id FROM analytics_events a WHERE a.id > @after::bigint ORDER BY a.id LIMIT 5000),
marked AS (
    UPDATE analytics_events SET sinks = sinks || @sink::text
    WHERE id = ANY(ARRAY(SELECT id FROM page)) AND @sink::text <> ALL(sinks) RETURNING id, subject_id, occurred_at),
queued AS (
    INSERT INTO deliveries (destination, item, due_at)
    SELECT @sink::text, id, CASE WHEN subject_id IS NULL THEN least(occurred_at, now()) + @subject_wait::interval ELSE now() END
    FROM marked RETURNING item)
SELECT (SELECT count(*) FROM queued) AS queued, (SELECT coalesce(max(id), 0) FROM page)::bigint AS next;
