-- name: CandidatesOfEvents :many
SELECT provider, value::text AS id FROM lookup_candidates
WHERE value IS NOT NULL AND key = ANY(ARRAY(SELECT unnest(f.ids) FROM facts f WHERE f.origin = ANY(@events::text[])));

-- The providers at which purchases have named an ID, while it is not a subject.
-- name: ProvidersWaitingFor :many
SELECT split_part(key, ':', 2) AS provider FROM id_subjects WHERE has_ref(key, @ref::text) AND subject_ref IS NULL;

-- Claims unresolved purchases for another lookup. The wait grows with a purchase's age, from seconds to an hour.
-- name: ClaimDueCandidates :many
WITH due AS (
    UPDATE purchases SET look_at = now() + least(interval '5 seconds' + (now() - created_at) / 4, interval '1 hour')
    WHERE key = ANY(ARRAY(SELECT p.key FROM purchases p WHERE p.unresolved AND p.look_at <= now() ORDER BY p.look_at LIMIT @most FOR UPDATE SKIP LOCKED))
    RETURNING candidates)
SELECT c.provider, c.value::text AS id FROM lookup_candidates c
WHERE c.value IS NOT NULL AND c.key = ANY(ARRAY(SELECT unnest(candidates) FROM due));
