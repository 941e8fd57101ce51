-- name: Audit :exec
INSERT INTO audit_log (actor, action, subject_ref, target, detail) VALUES (@actor, @action, @subject_ref, @target, @detail);
