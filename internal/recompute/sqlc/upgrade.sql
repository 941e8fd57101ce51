-- An upgrade to still newer rules starts again from the beginning.
-- name: AdoptRules :exec
WITH raised AS (UPDATE deployment SET rules = @rules::int, policy = @policy::text WHERE rules < @rules::int RETURNING id)
INSERT INTO upgrades (one) SELECT true FROM raised
ON CONFLICT (one) DO UPDATE SET event_at = DEFAULT, event_id = DEFAULT, purchase = DEFAULT, brake = DEFAULT, confirmed = DEFAULT;

-- name: GetUpgrade :one
SELECT * FROM upgrades WHERE (SELECT rules FROM deployment) = @rules::int;

-- It does nothing if another worker has moved the upgrade on.
-- name: AdvanceUpgrade :exec
UPDATE upgrades SET event_at = @event_at, event_id = @event_id, purchase = @purchase
WHERE event_at IS NOT DISTINCT FROM @from_event_at AND event_id = @from_event_id AND purchase = @from_purchase;

-- name: FinishUpgrade :exec
DELETE FROM upgrades WHERE event_at IS NOT DISTINCT FROM @event_at AND event_id = @event_id AND purchase = @purchase;

-- An operator may have confirmed the upgrade meanwhile.
-- name: StopUpgrade :exec
UPDATE upgrades SET brake = @reason WHERE NOT confirmed;

-- name: ConfirmUpgrade :exec
UPDATE upgrades SET brake = '', confirmed = true;
