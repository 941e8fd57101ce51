package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

const (
	// repeatsMax activities make about 600 history events, after which a job continues as new.
	repeatsMax = 100
	jobTimeout = 30 * time.Minute
)

func jobOptions(summary string, retryMax time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: jobTimeout, HeartbeatTimeout: activities.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: retryMax},
	}
}

func providerJobOptions(summary, provider string, priority int) workflow.ActivityOptions {
	options := jobOptions(summary, 5*time.Minute)
	options.TaskQueue, options.Priority = ProviderQueue(provider), temporal.Priority{PriorityKey: priority}
	return options
}

// repeat runs an activity until it has no more to do. The job's progress is in the
// database, so the workflow continues as new with the same input.
func repeat[In, ActivityIn any](ctx workflow.Context, input In, activity string, activityInput ActivityIn, options workflow.ActivityOptions) error {
	for range repeatsMax {
		var more activities.MoreToDo
		if err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, activityInput).Get(ctx, &more); err != nil || !bool(more) {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, input)
}

// BackfillInput is the input of Backfill.
type BackfillInput struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
}

// Backfill reads all of a provider's customers.
func Backfill(ctx workflow.Context, in BackfillInput) error {
	return repeat(ctx, in, "BackfillPages", activities.BackfillPagesInput{Backfill: in.ID}, providerJobOptions("Read pages of customers", in.Provider, PriorityBackground))
}

// Deliver empties one destination's queue. While the destination fails, it shows as a pending activity.
func Deliver(ctx workflow.Context, in activities.DeliverBatchesInput) error {
	return repeat(ctx, in, "DeliverBatches", in, jobOptions("Send what is due to "+in.Destination, 30*time.Second))
}

// Expire deletes raw events and changes that have had their time.
func Expire(ctx workflow.Context, in activities.ExpireBatchesInput) error {
	return repeat(ctx, in, "ExpireBatches", in, jobOptions("Delete expired bodies and changes", time.Minute))
}

// Sweep checks a provider for drift. A retry would spend the budget again, so the next sweep serves as one.
func Sweep(ctx workflow.Context, req apitypes.SweepRequest) (report apitypes.SweepReport, err error) {
	options := providerJobOptions("Compare purchases with the provider", req.Provider, PriorityBackground)
	options.RetryPolicy = once()
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), "SweepProvider", req).Get(ctx, &report)
	return report, err
}

// Recheck reads purchases again after a sync that came too close to an event to outrank it.
func Recheck(ctx workflow.Context, in activities.RecheckPurchasesInput) error {
	if err := workflow.Sleep(ctx, billing.ReadMargin); err != nil {
		return err
	}
	options := providerJobOptions("Read the purchases again", in.Provider, PriorityFresh)
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), "RecheckPurchases", in).Get(ctx, nil)
}

// Ping proves that a worker is alive and well.
func Ping(ctx workflow.Context) error {
	options := workflow.ActivityOptions{StartToCloseTimeout: stepTimeout, RetryPolicy: once(), Summary: "Check the worker"}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), "CheckWorker").Get(ctx, nil)
}
