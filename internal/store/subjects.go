package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// A Link says that a provider's ID belongs to a subject.
type Link struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

// A Registration makes a subject known, with any links.
type Registration struct {
	ID    string `json:"id"`
	Links []Link `json:"links,omitempty"`
}

var errErased = apperror.New(apperror.Conflict, "the subject was erased, and only a registration by the application or an admin brings them back")

// Register makes a subject known, lifts their erasure, and attaches their waiting purchases.
func (s *Store) Register(ctx context.Context, r Registration) (Result, error) {
	return s.register(ctx, true, r)
}

// RegisterUnlessErased is Register for any number, and refuses them all if a subject or link was erased.
func (s *Store) RegisterUnlessErased(ctx context.Context, all ...Registration) (Result, error) {
	return s.register(ctx, false, all...)
}

// register fails as a whole if a link belongs to another subject.
func (s *Store) register(ctx context.Context, lift bool, all ...Registration) (Result, error) {
	c := Change{Cause: CauseRegistration}
	for _, r := range all {
		c.ids = append(c.ids, s.ref(r.ID))
		for _, link := range r.Links {
			c.ids = append(c.ids, s.idKey(link.Provider, link.ID))
		}
	}
	c.prepare = func(ctx context.Context, st *settlement) error {
		var taken error
		var lifted []string
		st.change.ids = nil
		for _, r := range all {
			st.queueRegistration(r.ID, &lifted)
			for _, link := range r.Links {
				key := s.idKey(link.Provider, link.ID)
				st.change.ids = append(st.change.ids, key)
				each(st.tx, func(struct{}) {
					if st.result.Lifted = true; !lift {
						taken = apperror.New(apperror.Conflict, "the %s ID %q of %q was erased: leave it out, or have the application or an admin link it", link.Provider, link.ID, r.ID)
					}
				}, `SELECT FROM id_subjects WHERE key = $1 AND erased`, key)
				st.tx.exec(`INSERT INTO outside_ids (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2`, key, link.ID)
				each(st.tx, func(struct{}) {
					taken = apperror.New(apperror.Conflict, "the %s ID %q already belongs to a subject other than %q: unlink it first", link.Provider, link.ID, r.ID)
				}, `SELECT FROM id_subjects WHERE key = $1 AND subject_id <> $2`, key, r.ID)
				st.tx.exec(`UPDATE outside_ids SET linked = $2 WHERE key = $1`, key, s.ref(r.ID))
			}
		}
		if err := st.flush(ctx); err != nil {
			return err
		}
		st.change.ids, st.moved = append(st.change.ids, lifted...), lifted
		if taken == nil && st.result.Lifted && !lift {
			return errErased
		}
		return taken
	}
	return s.Apply(ctx, c)
}

// isErased is the condition that the ref in $1 was erased, as a subject or as an alias of one.
const isErased = `coalesce((SELECT erased FROM subjects WHERE ref = $1), EXISTS (SELECT FROM id_subjects WHERE ` + hasRef + ` AND erased))`

// queueRegistration adds the subject's IDs to the Change. Those that come back from erasure go to lifted.
func (st *settlement) queueRegistration(id string, lifted *[]string) {
	ref := st.ref(id)
	each(st.tx, func(struct{}) { st.result.Lifted = true }, `SELECT WHERE `+isErased, ref)
	collectText(st.tx, lifted, `SELECT key FROM outside_ids WHERE settled = $1 AND settled > '' AND (SELECT erased FROM subjects WHERE ref = $1)`, ref)
	st.tx.exec(`
		INSERT INTO subjects (ref, id, registered) VALUES ($1, $2, true)
		ON CONFLICT (ref) DO UPDATE SET id = $2, registered = true, erased = false WHERE NOT subjects.registered`, ref, id)
	// The ID may have been erased as another subject's alias.
	st.tx.exec(`UPDATE outside_ids SET value = $2, found = NULL WHERE `+hasRef+` AND value IS NULL`, ref, id)
	collectText(st.tx, &st.change.ids, `SELECT key FROM outside_ids WHERE `+hasRef, ref)
}

// Unlink detaches a provider's ID from a subject.
func (s *Store) Unlink(ctx context.Context, subject string, link Link) error {
	key := s.idKey(link.Provider, link.ID)
	_, err := s.Apply(ctx, Change{Cause: CauseOperator, ids: []string{key}, prepare: func(ctx context.Context, st *settlement) error {
		st.row(`UPDATE outside_ids SET linked = NULL, found = NULL WHERE key = $1 AND coalesce(linked, found) = $2 RETURNING key`, key, s.ref(subject)).into(new(string))
		return orMissing(st.flush(ctx), apperror.New(apperror.NotFound, "the subject has no such link"))
	}})
	return err
}

// Assign settles whose a purchase is, for as long as it stays with the same customer.
func (s *Store) Assign(ctx context.Context, key, subject string) error {
	_, err := s.Apply(ctx, Change{
		Cause: CauseOperator, ids: []string{key, s.ref(subject)}, purchases: []string{key},
		prepare: func(ctx context.Context, st *settlement) error {
			st.change.ids = nil
			st.row(`SELECT key FROM purchases WHERE key = $1`, key).into(new(string))
			return orMissing(st.admit(ctx, subject), errNoPurchase)
		},
		repin: func(p *purchase, _ []string) {
			if p.key == key {
				p.pin = &billing.Pin{Subject: subject, Customer: p.was.Candidates, Settled: true}
			}
		},
	})
	return err
}

// ApplyFor is Apply for a Change that makes a subject known, unless they were erased.
func (s *Store) ApplyFor(ctx context.Context, subject string, c Change) (Result, error) {
	c.ids = []string{s.ref(subject)}
	c.prepare = func(ctx context.Context, st *settlement) error {
		st.change.ids = nil
		return st.admit(ctx, subject)
	}
	return s.Apply(ctx, c)
}

// admit registers a subject in passing, which is not explicit enough to lift an erasure.
func (st *settlement) admit(ctx context.Context, subject string) error {
	st.queueRegistration(subject, new([]string))
	if err := st.flush(ctx); err != nil || !st.result.Lifted {
		return err
	}
	return errErased
}

// Found is an outside ID that the SQL lookup or the pattern has resolved.
type Found struct {
	Link
	Subject string
}

// SaveFound stores the lookup's answers, for a later Apply that names the IDs.
func (s *Store) SaveFound(ctx context.Context, found []Found) error {
	if len(found) == 0 {
		return nil
	}
	return s.transact(ctx, func(t *tx) error {
		s.queueFound(t, found)
		return nil
	})
}

// queueFound returns the IDs' keys. A registration, a link and an erasure each outrank the lookup.
func (s *Store) queueFound(t *tx, found []Found) []string {
	byKey := map[string]Found{}
	for _, f := range found {
		byKey[s.idKey(f.Provider, f.ID)] = f
	}
	keys := slices.Sorted(maps.Keys(byKey))
	var values, refs, subjects []string
	for _, f := range inKeyOrder(byKey) {
		values, refs, subjects = append(values, f.ID), append(refs, s.ref(f.Subject)), append(subjects, f.Subject)
	}
	if keys != nil {
		t.exec(`
			WITH open AS (SELECT f.*, i.found AS was FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) f (key, value, ref, id)
			              JOIN id_subjects i ON i.key = f.key WHERE `+lookable+` AND found IS DISTINCT FROM f.ref),
			     known AS (INSERT INTO subjects (ref, id) SELECT ref, id FROM open ORDER BY ref ON CONFLICT DO NOTHING)
			UPDATE outside_ids i SET found = open.ref, value = open.value FROM open
			WHERE i.key = open.key AND i.found IS NOT DISTINCT FROM open.was`, keys, values, refs, subjects)
	}
	return keys
}

// lookable is the condition on id_subjects that the lookup has a say.
const lookable = `NOT erased AND linked IS NULL AND (found IS NOT NULL OR subject_ref IS NULL)`

const selectLinks = `SELECT split_part(key, ':', 2), value FROM id_subjects WHERE value IS NOT NULL AND `

// Candidates lists the events' IDs that the lookup has a say in.
func (s *Store) Candidates(ctx context.Context, events ...string) ([]Link, error) {
	return list[Link](ctx, s, selectLinks+`key = ANY(ARRAY(SELECT unnest(ids) FROM facts WHERE origin = ANY($1))) AND `+lookable, events)
}

// Waiting lists the providers at which purchases have named the ID, while it is not a subject.
func (s *Store) Waiting(ctx context.Context, id string) ([]Link, error) {
	return list[Link](ctx, s, `SELECT split_part(key, ':', 2), $2::text FROM id_subjects WHERE `+hasRef+` AND subject_ref IS NULL`, s.ref(id), id)
}

// DueLookups claims unresolved purchases for another lookup, and returns their IDs.
// The wait grows with a purchase's age, from seconds to an hour.
func (s *Store) DueLookups(ctx context.Context) ([]Link, error) {
	return list[Link](ctx, s, `
		WITH due AS (
			UPDATE purchases SET look_at = now() + least(interval '5 seconds' + (now() - created_at) / 4, interval '1 hour')
			WHERE key = ANY(ARRAY(SELECT key FROM purchases WHERE unresolved AND look_at <= now() ORDER BY look_at LIMIT $1 FOR UPDATE SKIP LOCKED))
			RETURNING candidates)
		`+selectLinks+`key = ANY(ARRAY(SELECT unnest(candidates) FROM due)) AND `+lookable, pageSize)
}

// Links lists the outside IDs that belong to a subject.
func (s *Store) Links(ctx context.Context, subject string) ([]Link, error) {
	return list[Link](ctx, s, selectLinks+`settled = $1 AND settled > '' AND split_part(key, ':', 2) <> $2 ORDER BY 1, 2`, s.ref(subject), Manual)
}

// Known reports whether the ID is a subject's.
func (s *Store) Known(ctx context.Context, subject string) (known bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM subjects WHERE id = $1)`, subject).Scan(&known)
	return known, err
}

// Erased picks the subjects that have been erased.
func (s *Store) Erased(ctx context.Context, subjects ...string) ([]string, error) {
	refs := make([]string, len(subjects))
	for i, subject := range subjects {
		refs[i] = s.ref(subject)
	}
	return listText(ctx, s, `SELECT given.name FROM unnest($1::text[], $2::text[]) given (name, hash) WHERE `+strings.ReplaceAll(isErased, "$1", "given.hash"), subjects, refs)
}
