-- name: CreateDeployment :exec
INSERT INTO deployment (hash_key, rules) VALUES (@hash_key, @rules) ON CONFLICT DO NOTHING;

-- A restore gives the database or its tables new OIDs, and so another location.
-- name: GetDeployment :one
SELECT id, hash_key,
       concat_ws('/', current_database(), (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()), 'deployment'::regclass::oid)::text AS location
FROM deployment;
