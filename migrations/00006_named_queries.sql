-- +goose Up

-- Nobody knows which strings in a body that cannot be decoded name people. So that erasure
-- and search can find the event, this holds the ref of each, until the event is decoded.
CREATE TABLE undecoded_events (
    id   text COLLATE "C" PRIMARY KEY,
    refs text[] COLLATE "C" NOT NULL
);
CREATE INDEX undecoded_events_refs ON undecoded_events USING gin (refs) WITH (gin_pending_list_limit = 128);

WITH moved AS (DELETE FROM facts WHERE source = 'strings' AND digest = '' RETURNING origin, ids, withdrawn)
INSERT INTO undecoded_events SELECT origin, ids FROM moved WHERE NOT withdrawn;

-- Whether an outside ID's key, "<ref>:<provider>", has this ref. As a range, it can use the key's index.
CREATE FUNCTION has_ref(key text, ref text) RETURNS boolean
    LANGUAGE sql IMMUTABLE AS $$ SELECT key > ref || ':' AND key < ref || ';' $$;

-- The ID of the encryption key, with which every sealed value starts.
CREATE FUNCTION sealed_key_id(sealed bytea) RETURNS text
    LANGUAGE sql IMMUTABLE AS $$ SELECT encode(substr(sealed, 1, 8), 'escape') $$;

-- Whether an event at this time is about a purchase that still waits for its subject.
CREATE FUNCTION awaits_subject(unresolved boolean, since timestamptz[], owners text[], at timestamptz) RETURNS boolean
    LANGUAGE sql IMMUTABLE AS $$ SELECT unresolved AND entitled.owner_at(since, owners, at) IS NULL $$;

-- +goose StatementBegin
-- Whether the ID with this ref was erased, as a subject or as an alias of one.
CREATE FUNCTION is_erased(wanted text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT erased FROM entitled.subjects WHERE ref = wanted),
                    EXISTS (SELECT FROM entitled.id_subjects WHERE entitled.has_ref(key, wanted) AND erased));
END $$;

-- Whether purchases of people other than the subject rest on an outside ID. The subject is empty once erased.
CREATE FUNCTION shared_with_others(id_key text, subject text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM entitled.dependencies d JOIN entitled.purchases p ON p.key = d.purchase
        WHERE d.needs = id_key AND (p.owner_id IS NOT NULL OR (p.unresolved AND id_key <> ALL(p.candidates)))
          AND p.status <> '' AND (subject = '' OR subject <> ALL(p.owner_ids)));
END $$;
-- +goose StatementEnd

-- The outside IDs that the SQL lookup or the pattern may resolve. A registration, a link and an erasure each outrank them.
CREATE VIEW lookup_candidates AS
SELECT key, split_part(key, ':', 2) AS provider, value, found
FROM id_subjects WHERE NOT erased AND linked IS NULL AND (found IS NOT NULL OR subject_ref IS NULL);

-- Events as operators see them, with the present owner of the purchase that each is about.
CREATE VIEW event_details AS
SELECT e.id, e.provider, e.event_type, e.status, e.error, e.received_at, e.processed_at, e.key_id, e.decoded,
       (SELECT p.owner_id FROM facts f JOIN purchases p ON p.key = f.purchase WHERE f.origin = e.id AND f.source = e.id LIMIT 1) AS subject_id
FROM provider_events e;

-- Purchases as operators see them, with the provider's own ID and the customers' readable IDs.
CREATE VIEW purchase_details AS
SELECT p.key, p.provider, coalesce((SELECT h.value FROM purchase_handles h WHERE h.key = p.key), '')::text AS id,
       p.store, p.sandbox, p.one_time, p.status, p.products, p.unmapped, p.owner_id,
       ARRAY(SELECT i.value FROM outside_ids i WHERE i.key = ANY(p.candidates) AND i.value IS NOT NULL
             ORDER BY starts_with(i.value, '$'), i.value)::text[] AS customers,
       p.unresolved, p.rivals, p.doubt, p.missing, p.checked_at, p.created_at
FROM purchases p;

-- The counts of events, with those that workers have yet to fold in.
CREATE VIEW all_event_tallies AS
SELECT provider, hour, status, events, lag_seconds, last_at FROM event_tallies
UNION ALL SELECT provider, hour, status, events, lag_seconds, last_at FROM event_tally_log;
