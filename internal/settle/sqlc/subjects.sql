-- name: DueSubjects :many
SELECT id::text FROM subjects WHERE due_at <= now() ORDER BY due_at LIMIT @most;
