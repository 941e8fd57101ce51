package store

import (
	"context"
	"slices"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// An Erasure counts what was removed.
type Erasure struct {
	IDs    int `json:"ids"`
	Bodies int `json:"raw_events"`
}

// Erase removes a subject's IDs and aliases, their raw events and all that is
// queued for them. Event IDs, facts and anonymous revenue stay.
func (s *Store) Erase(ctx context.Context, subject string) (erased Erasure, err error) {
	_, err = s.Apply(ctx, Change{
		Cause: CauseErasure, ids: []string{s.ref(subject)},
		prepare: func(ctx context.Context, st *settlement) error { return st.erase(ctx, subject, &erased) },
		// Nobody else gains or loses: a conflict keeps its outcome, and is listed for an operator.
		repin: func(p *purchase, others []string) {
			if p.pin == nil && slices.Contains(p.was.Rivals, subject) {
				p.pin = &billing.Pin{Subject: p.was.Owner, Customer: p.was.Candidates}
			}
			if p.pin == nil || p.pin.Subject != subject {
				return
			}
			if p.pin = (&billing.Pin{Customer: p.pin.Customer}); others == nil {
				p.pin = nil
			}
		},
	})
	return erased, err
}

// sharedWithOthers is the condition that purchases of other people rest on the outside ID i.
// The subject in $2 may be empty, if they have been erased already.
const sharedWithOthers = `EXISTS (
	SELECT FROM dependencies d JOIN purchases p ON p.key = d.purchase
	WHERE d.needs = i.key AND (p.owner_id IS NOT NULL OR (p.unresolved AND i.key <> ALL(p.candidates)))
	  AND p.status <> '' AND ($2 = '' OR $2 <> ALL(p.owner_ids)))`

func (st *settlement) erase(ctx context.Context, subject string, erased *Erasure) error {
	ref := st.ref(subject)
	var others []string
	collectText(st.tx, &others, `SELECT subject_id FROM id_subjects WHERE `+hasRef+` AND subject_ref <> $1 AND NOT erased
		AND NOT EXISTS (SELECT FROM subjects WHERE ref = $1)`, ref)
	// This row's lock comes first, so that no purchase can be given to the subject unseen.
	st.tx.exec(`
		INSERT INTO subjects (ref, erased) VALUES ($1, true)
		ON CONFLICT (ref) DO UPDATE SET id = NULL, erased = true, registered = false, announced = '[]', due_at = NULL`, ref)

	var named, purchases []string
	// Aliases are followed from ID to ID, and stop at those of other subjects.
	collectText(st.tx, &named, `
		WITH RECURSIVE theirs (key) AS (
			SELECT key FROM outside_ids WHERE `+hasRef+`
			UNION SELECT key FROM outside_ids WHERE settled = $1 AND settled > ''
			UNION SELECT unnest(f.ids) FROM purchases p JOIN facts f ON f.purchase = p.key
			      WHERE p.owner_id = $2 AND owner_at(p.owner_since, p.owner_ids, f.at) = $2
			UNION SELECT alias FROM theirs t JOIN ties ON anchor = t.key AND body ->> 'kind' = 'alias', json_array_elements_text(body -> 'ids') alias
			      WHERE coalesce((SELECT subject_ref FROM id_subjects WHERE key = t.key), $1) = $1)
		SELECT key FROM id_subjects WHERE key = ANY(ARRAY(TABLE theirs)) AND coalesce(subject_ref, $1) = $1`, ref, subject)
	if err := st.flush(ctx); err != nil {
		return err
	}
	if others != nil {
		return apperror.New(apperror.Conflict, "this is not a subject, but one of the IDs of %q: erase that subject", others[0])
	}
	st.locks.take(st.tx, named...)
	collectText(st.tx, &purchases, `
		SELECT purchase FROM dependencies WHERE needs = ANY($1)
		UNION SELECT key FROM purchases WHERE pin IS NOT NULL AND pin ->> 'subject' = $2`, named, subject)
	// An ID that others' purchases rest on, such as a customer who pays for several, stays and is only unlinked.
	var ids []string
	collectText(st.tx, &ids, `SELECT key FROM outside_ids i WHERE key = ANY($3) AND (`+hasRef+` OR NOT `+sharedWithOthers+`)`, ref, subject, named)
	if err := st.flush(ctx); err != nil {
		return err
	}
	st.change.ids, st.change.purchases, st.moved = named, purchases, texts(named)
	st.locks.take(st.tx, purchases...)
	// Analytics are recorded and sent under row locks alone. These wait for any that are under way.
	st.tx.exec(`SELECT FROM purchases WHERE key = ANY($1) ORDER BY key FOR NO KEY UPDATE`, purchases)
	st.tx.exec(`SELECT FROM analytics_events WHERE subject_id = $1 ORDER BY id FOR NO KEY UPDATE`, subject)
	st.tx.exec(`UPDATE outside_ids SET linked = NULL, found = NULL WHERE key = ANY($1) AND key <> ALL($2)`, named, texts(ids))
	st.row(`WITH gone AS (UPDATE outside_ids SET value = NULL, found = $2 WHERE key = ANY($1) RETURNING key) SELECT count(*) FROM gone`, ids, ref).into(&erased.IDs)
	st.row(`WITH gone AS (`+dropBodies+`ARRAY(
		SELECT origin FROM facts WHERE ids && $1::text[]
		UNION SELECT f.origin FROM purchases p JOIN facts f ON f.purchase = p.key
		      WHERE p.key = ANY($2) AND owner_at(p.owner_since, p.owner_ids, f.at) = $3)) RETURNING id)
		SELECT count(*) FROM gone`, withRefs(ref, ids), purchases, subject).into(&erased.Bodies)
	st.tx.exec(`
		WITH theirs AS (
			SELECT id FROM analytics_events WHERE subject_id = $1
			UNION SELECT id FROM analytics_events WHERE sent_as = $1 AND NOT pseudonymous AND sent_as IS DISTINCT FROM subject_id),
		blanked AS (UPDATE analytics_events SET sent_as = NULL WHERE id = ANY(ARRAY(TABLE theirs)) AND sent_as = $1::text)
		DELETE FROM deliveries WHERE destination <> 'notify' AND item = ANY(ARRAY(TABLE theirs))`, subject)
	st.tx.exec(`
		WITH theirs AS (DELETE FROM changes WHERE subject_id = $1 RETURNING id)
		DELETE FROM deliveries WHERE destination || '' = 'notify' AND item = ANY(ARRAY(TABLE theirs))`, subject)
	st.tx.exec(`DELETE FROM access_log WHERE subject_id = $1`, subject)
	st.tx.exec(`DELETE FROM backfill_changes WHERE subject_id = $1`, subject)
	st.tx.exec(`UPDATE audit_log SET detail = '' WHERE subject_ref = $1`, ref)
	return nil
}

// withRefs adds the bare refs by which a body that could not be decoded is found.
func withRefs(ref string, keys []string) []string {
	all := append([]string{ref}, keys...)
	for _, key := range keys {
		all = append(all, key[:refLength])
	}
	return all
}

// dropBodies lacks the end of its last clause: an array of event IDs, and a closing bracket.
const dropBodies = `UPDATE provider_events SET raw_event = NULL, key_id = NULL, decoded = true WHERE key_id || '' IS NOT NULL AND id = ANY(`
