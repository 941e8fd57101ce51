-- A name is never reused, so that the audit log stays unambiguous.
-- name: CreateToken :one
INSERT INTO tokens (name, hash, scopes) VALUES (@name, @hash, @scopes) ON CONFLICT DO NOTHING RETURNING *;

-- name: FindToken :one
SELECT * FROM tokens WHERE hash = @hash AND revoked_at IS NULL;

-- name: RevokeToken :one
UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE name = @name RETURNING *;

-- name: Tokens :many
SELECT * FROM tokens ORDER BY name;
