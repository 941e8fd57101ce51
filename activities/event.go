package activities

import (
	"context"
	"errors"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/settle"
)

// PersistEventInput is the input of PersistEvent.
type PersistEventInput struct {
	EventID string `json:"event_id"`
}

// PersistEvent decodes the stored body and replaces the event's facts. If the body has expired, they stay.
func (a *Activities) PersistEvent(ctx context.Context, in PersistEventInput) error {
	unusable, err := a.persists.run(ctx, in.EventID, a.persist)
	if unusable != "" {
		return temporal.NewNonRetryableApplicationError(unusable+". The event is stored: after a fix, reset this workflow or replay the event.", failureUnusable, nil)
	}
	return err
}

// persist says of each event why it is unusable, if it is.
func (a *Activities) persist(ctx context.Context, events []string) ([]string, error) {
	bodies, err := a.Inbox.Bodies(ctx, events...)
	if errors.Is(err, inbox.ErrNoEvent) {
		return nil, errors.New("the event is not in this worker's database: check its ENTITLED_DATABASE_URL and TEMPORAL_NAMESPACE")
	} else if err != nil {
		return nil, err
	}
	var statements []factstore.Statement
	unusable := make([]string, len(bodies))
	for i, body := range bodies {
		if body.Status == apitypes.Failed {
			err = errors.Join(err, a.Inbox.Reopen(ctx, body.ID))
		}
		if body.Raw == nil {
			continue
		}
		if statement, failure := body.Decode(a.Providers); failure == nil {
			statements = append(statements, statement)
			a.Repairer.CountUnknown(body.Provider, statement.Facts)
		} else {
			unusable[i], err = failure.Error(), errors.Join(err, a.Inbox.FailUndecodable(ctx, body, failure.Error()))
		}
	}
	return unusable, errors.Join(err, factstore.Save(ctx, a.DB, statements...))
}

// ResolveSubjectInput is the input of ResolveSubject.
type ResolveSubjectInput struct {
	EventID string `json:"event_id"`
}

// ResolveSubject runs the event's IDs through the SQL lookup and the pattern.
// Registrations and links need no step: UpdateEntitlements reads them under its locks.
func (a *Activities) ResolveSubject(ctx context.Context, in ResolveSubjectInput) (err error) {
	switch {
	case a.Finder.Queries():
		// The operator's query may be slow for one ID, which must not hold up other events.
		_, err = runAlone(ctx, in.EventID, a.resolve)
	case a.Finder.Enabled():
		_, err = a.resolves.run(ctx, in.EventID, a.resolve)
	}
	return err
}

func (a *Activities) resolve(ctx context.Context, events []string) ([]struct{}, error) {
	return make([]struct{}, len(events)), a.Finder.ResolveEvents(ctx, events)
}

// UpdateEntitlementsInput is the input of UpdateEntitlements.
type UpdateEntitlementsInput struct {
	EventID  string `json:"event_id"`
	Provider string `json:"provider"`
	// Reads counts how often this run has asked the provider.
	Reads int `json:"reads,omitempty"`
}

// UpdateEntitlementsResult says whether the provider's API is needed. It never is without credentials.
type UpdateEntitlementsResult struct {
	Uncertain bool `json:"uncertain,omitempty"`
	// NeedsDetails says that the event means nothing until the provider has been read.
	NeedsDetails bool `json:"blind,omitempty"`
	// Lagging says that the provider was read, and its API had not caught up with the event.
	Lagging bool `json:"lagging,omitempty"`
}

// UpdateEntitlements works out access afresh for everything that the event touches.
func (a *Activities) UpdateEntitlements(ctx context.Context, in UpdateEntitlementsInput) (UpdateEntitlementsResult, error) {
	if in.Reads == 0 {
		return a.updates.run(ctx, in.EventID, a.updateFromEvents)
	}
	// What changes now is a correction by the read, so it shares no transaction with other events.
	result, err := a.Writer.Apply(ctx, settle.AddFacts{Cause: billing.CauseRepair, Saved: []string{in.EventID}})
	if err != nil {
		return UpdateEntitlementsResult{}, retried(err)
	}
	a.Repairer.Count(in.Provider, billing.CauseRepair, result)
	var out UpdateEntitlementsResult
	for _, p := range result.Purchases {
		if p.Uncertain && slices.Contains(p.Origins, in.EventID) {
			out.Uncertain, out.Lagging = true, out.Lagging || p.Lagging
		}
	}
	return out, nil
}

func (a *Activities) updateFromEvents(ctx context.Context, events []string) ([]UpdateEntitlementsResult, error) {
	result, err := a.Writer.Apply(ctx, settle.AddFacts{Cause: billing.CauseEvent, Saved: events})
	if err != nil {
		return nil, err
	}
	outs := make([]UpdateEntitlementsResult, len(events))
	for i, event := range events {
		out := &outs[i]
		out.Uncertain = slices.ContainsFunc(result.Purchases, func(p settle.Purchase) bool { return p.Uncertain && slices.Contains(p.Origins, event) })
		for _, d := range result.Doubts {
			if d.Origin == event {
				out.NeedsDetails = out.NeedsDetails || (d.AboutPurchase && d.Doubt == billing.DoubtNoDetails)
				out.Uncertain = out.Uncertain || out.NeedsDetails || !d.AboutPurchase
			}
		}
	}
	return outs, nil
}

// RecordAnalyticsInput is the input of RecordAnalytics.
type RecordAnalyticsInput struct {
	EventID string `json:"event_id"`
	// KeepPending leaves the event's status for a later round.
	KeepPending bool `json:"hold,omitempty"`
}

// RecordAnalyticsResult is the event's status.
type RecordAnalyticsResult apitypes.EventStatus

// RecordAnalytics writes the event's analytics rows, and gives it its status.
func (a *Activities) RecordAnalytics(ctx context.Context, in RecordAnalyticsInput) (RecordAnalyticsResult, error) {
	status, err := a.records.run(ctx, in, a.record)
	return RecordAnalyticsResult(status), err
}

func (a *Activities) record(ctx context.Context, inputs []RecordAnalyticsInput) ([]apitypes.EventStatus, error) {
	var events, keepPending []string
	for _, in := range inputs {
		if events = append(events, in.EventID); in.KeepPending {
			keepPending = append(keepPending, in.EventID)
		}
	}
	return a.Outbox.RecordAnalytics(ctx, events, keepPending)
}

// ReconcileInput is the input of Reconcile.
type ReconcileInput struct {
	EventID string `json:"event_id"`
}

// ReconcileResult is true if the provider had anything to say.
type ReconcileResult bool

// Reconcile adds facts from the provider's API.
func (a *Activities) Reconcile(ctx context.Context, in ReconcileInput) (ReconcileResult, error) {
	defer heartbeat(ctx)()
	answered, err := a.Repairer.Reconcile(ctx, in.EventID)
	return ReconcileResult(answered), retried(err)
}
