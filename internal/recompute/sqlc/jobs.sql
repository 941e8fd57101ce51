-- New settings may be the operator's answer to a stopped upgrade, so that tries again.
-- name: AdoptSettings :exec
WITH changed AS (UPDATE deployment SET policy = @policy::text WHERE policy IS DISTINCT FROM @policy::text RETURNING id),
retried AS (UPDATE upgrades SET brake = '' WHERE EXISTS (SELECT 1 FROM changed))
INSERT INTO resettlements (needs) SELECT '' FROM changed;

-- Catalogue edits go first. During a rolling restart, new settings are left to the workers that have them.
-- They wait for an upgrade too, or they would apply the new rules without its brake.
-- name: NextJob :one
SELECT id, needs, after FROM resettlements
WHERE needs <> '' OR ((SELECT policy FROM deployment) = @policy::text AND NOT EXISTS (SELECT 1 FROM upgrades))
ORDER BY needs = '', id LIMIT 1;

-- name: AdvanceJob :exec
UPDATE resettlements SET after = greatest(after, @after::text) WHERE id = @id;

-- name: DeleteJob :exec
DELETE FROM resettlements WHERE id = @id;

-- name: AllPurchases :many
SELECT key FROM purchases WHERE key > @after ORDER BY key LIMIT @most;

-- name: PurchasesOfProduct :many
SELECT purchase FROM dependencies WHERE needs = @product AND purchase > @after ORDER BY purchase LIMIT @most;

-- name: SampleOfProduct :many
SELECT d.purchase FROM dependencies d JOIN purchases p ON p.key = d.purchase
WHERE d.needs = @product AND EXISTS (SELECT 1 FROM grants g WHERE g.subject_id = p.owner_id AND g.purchase = p.key AND g.access_until > now())
LIMIT @most;
