// Package identity writes the rows that say who is who: subjects, their links, the lookup's answers and erasures.
// It works inside package settle's transaction, which holds the locks and then works out the purchases concerned.
package identity

import (
	"context"
	"slices"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/pg"
)

var errErased = apperror.New(apperror.Conflict, "the subject was erased, and only a registration by the application or an admin brings them back")

const (
	isErased = `SELECT is_erased(@ref)`

	// The condition settled > '' lets the partial index on that column serve.
	selectErasedSubjectsIDs = `
		SELECT key FROM outside_ids WHERE settled = @ref AND settled > '' AND (SELECT erased FROM subjects WHERE ref = @ref)`

	upsertSubject = `
		INSERT INTO subjects (ref, id, registered) VALUES (@ref, @id, true)
		ON CONFLICT (ref) DO UPDATE SET id = @id, registered = true, erased = false WHERE NOT subjects.registered`

	// The ID may have been erased as another subject's alias.
	restoreOwnIDs = `UPDATE outside_ids SET value = @id, found = NULL WHERE has_ref(key, @ref) AND value IS NULL`

	selectOwnIDs = `SELECT key FROM outside_ids WHERE has_ref(key, @ref)`

	// The subqueries of these two see the ID as it was before the statement: whether it was erased, and whether it is another's.
	upsertLinkID = `
		INSERT INTO outside_ids (key, value) VALUES (@key, @value) ON CONFLICT (key) DO UPDATE SET value = @value
		RETURNING EXISTS (SELECT FROM id_subjects WHERE key = @key AND erased)`
	setLink = `
		UPDATE outside_ids SET linked = @ref WHERE key = @key
		RETURNING EXISTS (SELECT FROM id_subjects WHERE key = @key AND subject_id <> @subject)`
)

// A linkCheck is how a link stood before it was made.
type linkCheck struct {
	apitypes.Link
	subject       string
	erased, taken bool
}

// Registered is what Register did.
type Registered struct {
	// IDs are the keys of the subjects' outside IDs, and Restored those among them that came back from erasure.
	IDs, Restored []string
	ErasureLifted bool
}

// Register makes subjects known, with their links. It fails if a link belongs to another
// subject or, without liftErasure, if a subject or a link was erased.
func Register(ctx context.Context, tx *pg.Tx, hash idhash.Hasher, all []apitypes.Registration, liftErasure bool) (done Registered, err error) {
	wasErased := make([]bool, len(all))
	var links []*linkCheck
	for i, r := range all {
		ref := hash.Ref(r.ID)
		pg.SelectValue(tx, &wasErased[i], isErased, pg.Args{"ref": ref})
		pg.SelectColumn(tx, &done.Restored, selectErasedSubjectsIDs, pg.Args{"ref": ref})
		tx.Exec(upsertSubject, pg.Args{"ref": ref, "id": r.ID})
		tx.Exec(restoreOwnIDs, pg.Args{"ref": ref, "id": r.ID})
		pg.SelectColumn(tx, &done.IDs, selectOwnIDs, pg.Args{"ref": ref})
		for _, link := range r.Links {
			key, check := hash.IDKey(link.Provider, link.ID), &linkCheck{Link: link, subject: r.ID}
			pg.SelectValue(tx, &check.erased, upsertLinkID, pg.Args{"key": key, "value": link.ID})
			pg.SelectValue(tx, &check.taken, setLink, pg.Args{"key": key, "ref": ref, "subject": r.ID})
			done.IDs, links = append(done.IDs, key), append(links, check)
		}
	}
	if err := tx.Flush(ctx); err != nil {
		return done, err
	}
	done.IDs, done.ErasureLifted = append(done.IDs, done.Restored...), slices.Contains(wasErased, true)
	for _, link := range slices.Backward(links) {
		switch {
		case link.taken:
			return done, apperror.New(apperror.Conflict, "the %s ID %q already belongs to a subject other than %q: unlink it first", link.Provider, link.ID, link.subject)
		case link.erased && !liftErasure:
			return done, apperror.New(apperror.Conflict, "the %s ID %q of %q was erased: leave it out, or have the application or an admin link it", link.Provider, link.ID, link.subject)
		case link.erased:
			done.ErasureLifted = true
		}
	}
	if done.ErasureLifted && !liftErasure {
		return done, errErased
	}
	return done, nil
}

const unlink = `UPDATE outside_ids SET linked = NULL, found = NULL WHERE key = @key AND coalesce(linked, found) = @ref RETURNING key`

// Unlink detaches the outside ID with this key from the subject with this ref.
func Unlink(ctx context.Context, tx *pg.Tx, key, ref string) error {
	pg.SelectValue(tx, new(string), unlink, pg.Args{"key": key, "ref": ref})
	return pg.OrMissing(tx.Flush(ctx), apperror.New(apperror.NotFound, "the subject has no such link"))
}
