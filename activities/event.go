package activities

import (
	"context"
	"errors"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/store"
)

// StepInput is the input of each of an event's steps.
type StepInput struct {
	EventID  string `json:"event_id"`
	Provider string `json:"provider"`
	// Reads counts how often this run has asked the provider.
	Reads int `json:"reads,omitempty"`
	// Hold keeps the event pending.
	Hold bool `json:"hold,omitempty"`
	// Quick marks the local attempt.
	Quick bool `json:"quick,omitempty"`
}

// PersistEvent decodes the stored body and replaces the event's facts. If the body has expired, they stay.
func (a *Activities) PersistEvent(ctx context.Context, in StepInput) error {
	unusable, err := a.persists.do(ctx, in, a.persist)
	if unusable != "" {
		return temporal.NewNonRetryableApplicationError(unusable+". The event is stored: after a fix, reset this workflow or replay the event.", failureUnusable, nil)
	}
	return err
}

// persist says of each event why it is unusable, if it is.
func (a *Activities) persist(ctx context.Context, inputs []StepInput) ([]string, error) {
	bodies, err := a.Store.Bodies(ctx, eventIDs(inputs)...)
	if apperror.Is(err, apperror.NotFound) {
		return nil, errors.New("the event is not in this worker's database: check its ENTITLED_DATABASE_URL and TEMPORAL_NAMESPACE")
	} else if err != nil {
		return nil, err
	}
	var statements []store.Statement
	unusable := make([]string, len(bodies))
	for i, body := range bodies {
		if body.Status == store.Failed {
			err = errors.Join(err, a.Store.Reopen(ctx, body.ID))
		}
		if body.Raw == nil {
			continue
		}
		if statement, failure := body.Decode(a.Providers); failure == nil {
			statements = append(statements, statement)
			a.Repairer.CountUnknown(body.Provider, statement.Facts)
		} else {
			unusable[i], err = failure.Error(), errors.Join(err, a.Store.FailEvent(ctx, body, failure.Error()))
		}
	}
	return unusable, errors.Join(err, a.Store.SaveFacts(ctx, statements...))
}

// ResolveSubject runs the event's IDs through the SQL lookup and the pattern.
// Registrations and links need no step: UpdateEntitlements reads them under its locks.
func (a *Activities) ResolveSubject(ctx context.Context, in StepInput) error {
	if !a.Finder.Enabled() {
		return nil
	}
	run := a.resolves.do
	if a.Finder.Queries() {
		// The operator's query may be slow for one ID, which must not hold up other events.
		run = alone
	}
	_, err := run(ctx, in, a.resolve)
	return err
}

func (a *Activities) resolve(ctx context.Context, inputs []StepInput) ([]struct{}, error) {
	candidates, err := a.Store.Candidates(ctx, eventIDs(inputs)...)
	if err != nil {
		return nil, err
	}
	found, err := a.Finder.Find(ctx, candidates)
	if err != nil {
		return nil, err
	}
	return make([]struct{}, len(inputs)), a.Store.SaveFound(ctx, found)
}

// UpdateResult says whether the provider's API is needed. It never is without credentials.
type UpdateResult struct {
	Uncertain bool `json:"uncertain,omitempty"`
	// Blind says that the event means nothing until the provider has been read.
	Blind bool `json:"blind,omitempty"`
	// Lagging says that the provider was read, and its API had not caught up with the event.
	Lagging bool `json:"lagging,omitempty"`
}

// UpdateEntitlements works out access afresh for everything that the event touches.
func (a *Activities) UpdateEntitlements(ctx context.Context, in StepInput) (UpdateResult, error) {
	return a.updates.do(ctx, in, a.update)
}

func (a *Activities) update(ctx context.Context, inputs []StepInput) ([]UpdateResult, error) {
	// An event that has had a read is always alone here.
	cause, wasRead := store.CauseEvent, inputs[0].Reads > 0
	if wasRead {
		cause = store.CauseRepair
	}
	result, err := a.Store.Apply(ctx, store.Change{Cause: cause, Origins: eventIDs(inputs)})
	if err != nil {
		return nil, err
	}
	if wasRead {
		a.Repairer.Count(inputs[0].Provider, cause, result)
	}
	outs := make([]UpdateResult, len(inputs))
	for i, in := range inputs {
		out := &outs[i]
		for _, p := range result.Purchases {
			if slices.Contains(p.Origins, in.EventID) {
				out.Uncertain, out.Lagging = out.Uncertain || p.Uncertain, out.Lagging || (wasRead && p.Uncertain && p.Lagging)
			}
		}
		for _, d := range result.Doubts {
			if d.Origin == in.EventID && !wasRead {
				out.Blind = out.Blind || (d.AboutPurchase && d.Doubt == billing.DoubtNoDetails)
				out.Uncertain = out.Uncertain || out.Blind || !d.AboutPurchase
			}
		}
	}
	return outs, nil
}

// RecordAnalytics writes the event's analytics rows, and gives it its status.
func (a *Activities) RecordAnalytics(ctx context.Context, in StepInput) (store.Status, error) {
	return a.records.do(ctx, in, func(ctx context.Context, inputs []StepInput) ([]store.Status, error) {
		held := slices.DeleteFunc(slices.Clone(inputs), func(in StepInput) bool { return !in.Hold })
		return a.Store.RecordAnalytics(ctx, eventIDs(inputs), eventIDs(held))
	})
}

// Reconcile adds facts from the provider's API, and reports whether it had any.
func (a *Activities) Reconcile(ctx context.Context, in StepInput) (bool, error) {
	defer heartbeat(ctx)()
	answered, err := a.Repairer.Reconcile(ctx, in.EventID)
	return answered, retried(err)
}
