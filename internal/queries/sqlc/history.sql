-- The rows of grants, unlike the purchase's own copy, show when a pass has its turn.
-- name: GrantsOf :many
SELECT g.purchase, g.subject_id, g.entitlement_id, g.starts_at, g.expires_at, g.access_until, g.will_renew, g.withheld
FROM purchases p JOIN grants g ON g.purchase = p.key AND g.subject_id = ANY(ARRAY(SELECT json_array_elements(p.grants) ->> 'subject'))
WHERE p.key = ANY(@purchases::text[]) ORDER BY p.key, g.subject_id, g.part;

-- name: FactsOf :many
SELECT f.purchase::text AS purchase, f.source, f.body, e.event_type, e.received_at
FROM facts f LEFT JOIN provider_events e ON e.id = f.source
WHERE f.purchase = ANY(@purchases::text[]) AND NOT f.withdrawn ORDER BY f.at;

-- What events said about the customers of those purchases that a transfer may have moved.
-- name: TransferFacts :many
SELECT p.key AS purchase, f.source, f.body, e.event_type, e.received_at
FROM purchases p JOIN facts f ON f.ids && p.consulted AND f.purchase IS NULL JOIN provider_events e ON e.id = f.source
WHERE p.key = ANY(@purchases::text[]) AND EXISTS (SELECT 1 FROM ties t WHERE t.anchor = ANY(p.consulted) AND t.body ->> 'kind' = 'transfer')
ORDER BY f.at;
