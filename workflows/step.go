package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/entitled-go/entitled/activities"
)

// A step is one of an event's activities.
type step[In, Out any] struct {
	name, summary string
	// callsProvider puts the step on the provider's own task queue, and never runs it locally.
	callsProvider bool
}

var (
	persistEvent       = step[activities.PersistEventInput, struct{}]{name: "PersistEvent", summary: "Decode the stored body into facts"}
	resolveSubject     = step[activities.ResolveSubjectInput, struct{}]{name: "ResolveSubject", summary: "Look up the user"}
	updateEntitlements = step[activities.UpdateEntitlementsInput, activities.UpdateEntitlementsResult]{name: "UpdateEntitlements", summary: "Work out access"}
	recordAnalytics    = step[activities.RecordAnalyticsInput, activities.RecordAnalyticsResult]{name: "RecordAnalytics", summary: "Record the business event"}
	reconcile          = step[activities.ReconcileInput, activities.ReconcileResult]{name: "Reconcile", summary: "Read the provider's API", callsProvider: true}
)

const (
	stepTimeout     = 30 * time.Second
	providerTimeout = 5 * time.Minute
)

// once makes a new policy each time, since the SDK writes its defaults into the one that it is given.
func once() *temporal.RetryPolicy { return &temporal.RetryPolicy{MaximumAttempts: 1} }

// run gives a step one attempt, in this worker if it can. If that fails, it marks the workflow
// as stuck and leaves the step to Temporal, which retries without limit and shows the cause.
func (s step[In, Out]) run(ctx workflow.Context, event EventInput, in In) (result Out, err error) {
	options := workflow.ActivityOptions{StartToCloseTimeout: stepTimeout, RetryPolicy: once(), Summary: s.summary}
	retryMax := 30 * time.Second
	if s.callsProvider {
		options.TaskQueue, options.Priority = ProviderQueue(event.Provider), temporal.Priority{PriorityKey: PriorityFresh}
		options.StartToCloseTimeout, options.HeartbeatTimeout, retryMax = providerTimeout, activities.HeartbeatTimeout, 5*time.Minute
	}
	if event.Regular || s.callsProvider {
		err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), s.name, in).Get(ctx, &result)
	} else {
		local := workflow.LocalActivityOptions{StartToCloseTimeout: activities.LocalTimeout, RetryPolicy: once(), Summary: s.summary}
		err = workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, local), s.name, in).Get(ctx, &result)
	}
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.NonRetryable() {
		return result, failure
	}
	mark(ctx, StuckAt.ValueSet(s.name))
	options.RetryPolicy = &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: retryMax}
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), s.name, in).Get(ctx, &result)
	mark(ctx, StuckAt.ValueUnset())
	return result, err
}
