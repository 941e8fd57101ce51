package temporalclient

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/workflows"
)

// scheduledTimeout keeps one stuck run from silencing the later ones.
const scheduledTimeout = time.Hour

// join starts one of our own workflows, or joins the open one with that name.
func (c *Client) join(ctx context.Context, name, summary string, timeout time.Duration, workflow any, args ...any) (client.WorkflowRun, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	return c.SDK.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: inbox.ReservedPrefix + name, TaskQueue: workflows.TaskQueue, StaticSummary: summary, WorkflowExecutionTimeout: timeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, workflow, args...)
}

// Deliver returns when a destination's queue has been emptied.
func (c *Client) Deliver(ctx context.Context, destination string) error {
	run, err := c.join(ctx, "deliver/"+destination, "Deliver to "+destination, 0, workflows.Deliver, activities.DeliverBatchesInput{Destination: destination})
	if err != nil {
		return err
	}
	return run.Get(ctx, nil)
}

// StartBackfill also resumes a backfill whose workflow was stopped.
func (c *Client) StartBackfill(ctx context.Context, b apitypes.Backfill) error {
	_, err := c.join(ctx, "backfill/"+b.ID, "Backfill "+b.Provider, 0, workflows.Backfill, workflows.BackfillInput{ID: b.ID, Provider: b.Provider})
	return err
}

// StartRecheck has purchases read again shortly.
func (c *Client) StartRecheck(ctx context.Context, in activities.RecheckPurchasesInput) error {
	_, err := c.join(ctx, "recheck/"+in.Purchases[0], "Read "+in.Provider+" again after a sync", scheduledTimeout, workflows.Recheck, in)
	return err
}

// Sweep runs a sweep now, and waits for its report.
func (c *Client) Sweep(ctx context.Context, req apitypes.SweepRequest) (report apitypes.SweepReport, err error) {
	run, err := c.join(ctx, "sweep/"+req.Provider+"/now", "Sweep "+req.Provider+" on request", scheduledTimeout, workflows.Sweep, req)
	if err == nil {
		err = run.Get(ctx, &report)
	}
	return report, cause(err)
}

// Ping waits for a worker to check itself.
func (c *Client) Ping(ctx context.Context, timeout time.Duration) error {
	run, err := c.join(ctx, "ping/"+uuid.NewString(), "Check that a worker is alive", timeout, workflows.Ping)
	if err == nil {
		err = run.Get(ctx, nil)
	}
	if temporal.IsTimeoutError(err) || (run != nil && err != nil && ctx.Err() != nil) {
		return errors.New("no worker answered: start one, with the same TEMPORAL_* settings")
	}
	return cause(err)
}

// cause strips the workflow's and activity's wrapping from a failure.
func cause(err error) error {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New(failure.Message())
	}
	return err
}

// ScheduleExpiry has expired data deleted every hour, or as often as it expires if that is sooner.
func (c *Client) ScheduleExpiry(ctx context.Context, retention time.Duration) error {
	return c.schedule(ctx, "expire", min(max(retention, time.Second), time.Hour), workflows.Expire, activities.ExpireBatchesInput{})
}

// ScheduleSweep has a provider swept at an interval, or for zero not at all.
func (c *Client) ScheduleSweep(ctx context.Context, provider string, every time.Duration) error {
	return c.schedule(ctx, "sweep/"+provider, every, workflows.Sweep, apitypes.SweepRequest{Provider: provider})
}

func (c *Client) schedule(ctx context.Context, name string, every time.Duration, workflow, input any) error {
	id := inbox.ReservedPrefix + name
	handle := c.SDK.ScheduleClient().GetHandle(ctx, id)
	if every == 0 {
		err := handle.Delete(ctx)
		if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
			return nil
		}
		return err
	}
	spec := client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: max(every, time.Second).Round(time.Second)}}}
	_, err := c.SDK.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: id, Spec: spec, Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: time.Minute,
		Action: &client.ScheduleWorkflowAction{
			ID: id, Workflow: workflow, Args: []any{input}, TaskQueue: workflows.TaskQueue, WorkflowExecutionTimeout: scheduledTimeout,
		},
	})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	// Only the interval is ours to set: an operator's pause stays.
	return handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		in.Description.Schedule.Spec = &spec
		return &client.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
	}})
}
