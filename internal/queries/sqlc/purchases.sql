-- Each queue's condition matches a partial index. CountQueues repeats them.
-- name: UnresolvedPurchases :many
SELECT * FROM purchase_details WHERE unresolved AND rivals = '{}' AND key > @after ORDER BY key LIMIT @most;

-- name: ConflictingPurchases :many
SELECT * FROM purchase_details WHERE rivals <> '{}' AND key > @after ORDER BY key LIMIT @most;

-- name: UnmappedPurchases :many
SELECT * FROM purchase_details WHERE unmapped <> '{}' AND key > @after ORDER BY key LIMIT @most;

-- name: UncertainPurchases :many
SELECT * FROM purchase_details WHERE doubt <> '' AND key > @after ORDER BY key LIMIT @most;

-- name: MissingPurchases :many
SELECT * FROM purchase_details WHERE missing AND key > @after ORDER BY key LIMIT @most;

-- name: CountQueues :one
SELECT (SELECT count(*) FROM (SELECT 1 FROM purchases WHERE unresolved AND rivals = '{}' LIMIT @most) q) AS unresolved,
       (SELECT count(*) FROM (SELECT 1 FROM purchases WHERE rivals <> '{}' LIMIT @most) q) AS conflicts,
       (SELECT count(*) FROM (SELECT 1 FROM purchases WHERE unmapped <> '{}' LIMIT @most) q) AS unmapped,
       (SELECT count(*) FROM (SELECT 1 FROM purchases WHERE doubt <> '' LIMIT @most) q) AS uncertain,
       (SELECT count(*) FROM (SELECT 1 FROM purchases WHERE missing LIMIT @most) q) AS missing;

-- The purchases that a subject is or was involved in.
-- name: PurchaseKeysOf :many
SELECT p.key FROM purchases p WHERE p.owner_id = @subject::text
UNION SELECT d.purchase FROM dependencies d WHERE has_ref(d.needs, @ref::text)
UNION SELECT d.purchase FROM dependencies d
      WHERE d.needs = ANY(ARRAY(SELECT i.key FROM outside_ids i WHERE i.settled = @ref::text AND i.settled > ''));

-- The ID may be our key, a provider's ID of the purchase or of one of its payments, an event's, a customer's or the owner's.
-- name: SearchPurchaseKeys :many
SELECT @id::text AS key
UNION SELECT h.purchase FROM purchase_handles h WHERE h.value = @id::text
UNION SELECT f.purchase FROM facts f WHERE f.origin = @id::text AND f.purchase IS NOT NULL
UNION SELECT d.purchase FROM dependencies d WHERE has_ref(d.needs, @ref::text)
UNION SELECT p.key FROM purchases p WHERE p.owner_id = @id::text;

-- name: NewestPurchases :many
SELECT * FROM purchase_details WHERE key = ANY(@keys::text[]) ORDER BY created_at DESC LIMIT 100;

-- name: PurchasesByKey :many
SELECT * FROM purchase_details WHERE key = ANY(@keys::text[]) ORDER BY one_time, created_at DESC, key LIMIT 1000;

-- name: Products :many
SELECT * FROM products ORDER BY provider, product;

-- name: UnmappedProducts :many
SELECT provider, product::text, count(*)::int AS purchases
FROM (SELECT provider, unnest(unmapped) AS product FROM (SELECT provider, unmapped FROM purchases WHERE unmapped <> '{}' LIMIT @most) p) bought
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2;
