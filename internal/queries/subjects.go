package queries

import (
	"context"
	"errors"
	"slices"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/queries/sqlc"
)

// Entitlements gives a subject's access as of now. Concurrent calls share a query.
func (q *Queries) Entitlements(ctx context.Context, subject string) ([]billing.Entitlement, error) {
	return q.access.Do(ctx, subject)
}

func (q *Queries) readAccess(ctx context.Context, subjects []string) ([][]billing.Entitlement, error) {
	rows, err := sqlc.New(q.db.Reserved).Entitlements(ctx, subjects)
	bySubject := make(map[string][]billing.Entitlement, len(subjects))
	for _, r := range rows {
		bySubject[r.SubjectID] = append(bySubject[r.SubjectID], billing.Entitlement{
			ID: r.EntitlementID, Active: r.Active, ExpiresAt: r.ExpiresAt, AccessUntil: r.AccessUntil,
			WillRenew: r.WillRenew, Quantity: r.Quantity, Sandbox: r.Sandbox, Withheld: r.Withheld,
		})
	}
	return pg.Convert(subjects, func(subject string) []billing.Entitlement {
		return append([]billing.Entitlement{}, bySubject[subject]...)
	}), err
}

// Known reports whether the ID is a subject's.
func (q *Queries) Known(ctx context.Context, subject string) (bool, error) {
	return q.sql.IsSubject(ctx, subject)
}

// Erased picks the subjects that have been erased.
func (q *Queries) Erased(ctx context.Context, subjects ...string) (erased []string, err error) {
	refs := pg.Convert(subjects, q.db.Hash.Ref)
	erasedRefs, err := q.sql.ErasedRefs(ctx, refs)
	for i, ref := range refs {
		if slices.Contains(erasedRefs, ref) {
			erased = append(erased, subjects[i])
		}
	}
	return erased, err
}

// Links lists the outside IDs that belong to a subject.
func (q *Queries) Links(ctx context.Context, subject string) ([]apitypes.Link, error) {
	rows, err := q.sql.Links(ctx, sqlc.LinksParams{Ref: q.db.Hash.Ref(subject), ExceptProvider: billing.Manual})
	return pg.Convert(rows, func(r sqlc.LinksRow) apitypes.Link { return apitypes.Link(r) }), err
}

// Search finds an exact ID of a subject, customer, purchase, transaction, payment or event,
// and the unfinished events that hold it. An erased ID finds nothing.
func (q *Queries) Search(ctx context.Context, id string) (apitypes.Matches, error) {
	m := apitypes.Matches{Subjects: []string{}, Purchases: []apitypes.Purchase{}, Events: []apitypes.Event{}}
	if erased, err := q.Erased(ctx, id); err != nil || len(erased) > 0 {
		return m, err
	}
	ref := q.db.Hash.Ref(id)
	keys, err := q.sql.SearchPurchaseKeys(ctx, sqlc.SearchPurchaseKeysParams{ID: id, Ref: ref})
	if err != nil {
		return m, err
	}
	purchases, err := q.sql.NewestPurchases(ctx, keys)
	if err != nil {
		return m, err
	}
	m.Purchases = pg.Convert(purchases, toPurchase)
	if m.Subjects, err = q.sql.SearchSubjects(ctx, sqlc.SearchSubjectsParams{ID: id, Ref: ref, Purchases: keys}); err != nil {
		return m, err
	}
	switch event, err := q.Event(ctx, id); {
	case err == nil:
		m.Events = append(m.Events, event)
	case !errors.Is(err, inbox.ErrNoEvent):
		return m, err
	}
	unfinished, err := q.UnfinishedEvents(ctx, id)
	m.Events = append(m.Events, slices.DeleteFunc(unfinished, func(e apitypes.Event) bool { return e.ID == id })...)
	return m, err
}
