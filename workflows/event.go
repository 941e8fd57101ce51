// Package workflows holds the orchestration. A change here that adds, removes or
// reorders a step or timer needs workflow.GetVersion: saved histories test that.
package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

const (
	// readsMax bounds one event's reads, and laggingReadsMax those of an API that has yet to
	// show the event, to about 15 minutes. What is uncertain after them is left to the sweep.
	readsMax        = 3
	laggingReadsMax = 34
)

// EventInput is the input of ProcessEvent.
type EventInput struct {
	EventID  string `json:"event_id"`
	Provider string `json:"provider"`
	// Regular skips each step's local attempt.
	Regular bool `json:"regular,omitempty"`
}

// EventResult is the result of ProcessEvent.
type EventResult struct {
	Outcome apitypes.EventStatus `json:"outcome"`
}

// ProcessEvent takes one stored event to its effects. Its workflow ID is the event's ID.
func ProcessEvent(ctx workflow.Context, event EventInput) (EventResult, error) {
	outcome, err := process(ctx, event)
	if err != nil {
		outcome = apitypes.Failed
	}
	// This rides on the task that closes the workflow, so it costs no write of its own.
	mark(ctx, Outcome.ValueSet(string(outcome)))
	return EventResult{Outcome: outcome}, err
}

func process(ctx workflow.Context, event EventInput) (apitypes.EventStatus, error) {
	id := event.EventID
	if _, err := persistEvent.run(ctx, event, activities.PersistEventInput{EventID: id}); err != nil {
		return "", err
	}
	for reads, answered := 0, activities.ReconcileResult(true); ; reads++ {
		if _, err := resolveSubject.run(ctx, event, activities.ResolveSubjectInput{EventID: id}); err != nil {
			return "", err
		}
		state, err := updateEntitlements.run(ctx, event, activities.UpdateEntitlementsInput{EventID: id, Provider: event.Provider, Reads: reads})
		if err != nil {
			return "", err
		}
		status, err := recordAnalytics.run(ctx, event, activities.RecordAnalyticsInput{EventID: id, KeepPending: state.NeedsDetails})
		if err != nil {
			return "", err
		}
		pause, again := nextRead(state, reads, bool(answered))
		if !again {
			return apitypes.EventStatus(status), nil
		}
		if pause > 0 {
			if err := workflow.Sleep(ctx, pause); err != nil {
				return "", err
			}
		}
		if answered, err = reconcile.run(ctx, event, activities.ReconcileInput{EventID: id}); err != nil {
			return "", err
		}
	}
}

// nextRead says whether to read the provider, given the reads so far, and after what pause.
func nextRead(state activities.UpdateEntitlementsResult, reads int, answered bool) (pause time.Duration, again bool) {
	switch {
	case state.Lagging:
		return min(time.Second<<min(reads, 5), billing.ReadMargin), reads < laggingReadsMax
	case reads == 0:
		return 0, state.Uncertain
	}
	// The last read was too close to an event to outrank it.
	return billing.ReadMargin, state.Uncertain && answered && reads < readsMax
}
