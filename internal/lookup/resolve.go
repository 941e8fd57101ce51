package lookup

import (
	"context"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/lookup/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/settle/identity"
)

// ResolveEvents looks up the IDs that the events' facts name, and stores the answers for when the events are applied.
func (f *Finder) ResolveEvents(ctx context.Context, events []string) error {
	rows, err := f.sql().CandidatesOfEvents(ctx, events)
	if err != nil {
		return err
	}
	found, err := f.find(ctx, pg.Convert(rows, func(r sqlc.CandidatesOfEventsRow) apitypes.Link { return apitypes.Link(r) }))
	if err != nil || len(found) == 0 {
		return err
	}
	return f.writer.DB.Transact(ctx, func(tx *pg.Tx) error {
		identity.SaveFound(tx, f.writer.DB.Hash, found)
		return nil
	})
}

// Waiting lists the ID at each provider where purchases have named it, while it is not a subject.
func (f *Finder) Waiting(ctx context.Context, id string) ([]apitypes.Link, error) {
	providers, err := f.sql().ProvidersWaitingFor(ctx, f.writer.DB.Hash.Ref(id))
	return pg.Convert(providers, func(name string) apitypes.Link { return apitypes.Link{Provider: name, ID: id} }), err
}

// RetryUnresolved looks up the IDs of the unresolved purchases whose turn it is.
func (f *Finder) RetryUnresolved(ctx context.Context) error {
	rows, err := f.sql().ClaimDueCandidates(ctx, pg.PageSize)
	if err != nil {
		return err
	}
	return f.Attach(ctx, pg.Convert(rows, func(r sqlc.ClaimDueCandidatesRow) apitypes.Link { return apitypes.Link(r) }))
}

// Attach looks the candidates up, and gives their purchases to the subjects found.
func (f *Finder) Attach(ctx context.Context, candidates []apitypes.Link) error {
	found, err := f.find(ctx, candidates)
	if err != nil || len(found) == 0 {
		return err
	}
	_, err = f.writer.Apply(ctx, settle.AddFacts{Cause: billing.CauseRegistration, Found: found})
	return err
}

func (f *Finder) sql() *sqlc.Queries { return sqlc.New(f.writer.DB.Pool) }
