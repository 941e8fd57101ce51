package temporalclient

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/workflows"
)

// freshFor is how long after its arrival an event goes ahead of a backlog.
const freshFor = 2 * time.Second

// Describe finds an event's latest run. Its state is NoRun if Temporal has none, or has forgotten it.
func (c *Client) Describe(ctx context.Context, event string) (apitypes.Run, error) {
	run, _, err := c.describe(ctx, event)
	return run, err
}

func (c *Client) describe(ctx context.Context, event string) (run apitypes.Run, runID string, err error) {
	if err := c.Ready(); err != nil {
		return run, "", err
	}
	described, err := c.SDK.DescribeWorkflowExecution(ctx, event, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return run, "", nil
	} else if err != nil {
		return run, "", err
	}
	info := described.GetWorkflowExecutionInfo()
	run.State = apitypes.Running
	switch info.GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		run.State = apitypes.Completed
	case enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		run.State = "terminated"
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		run.State = "cancelled"
	case enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		run.State = "timed out"
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
		run.State = "failed"
	}
	for _, pending := range described.GetPendingActivities() {
		run.Step, run.Attempt, run.Cause = pending.GetActivityType().GetName(), pending.GetAttempt(), pending.GetLastFailure().GetMessage()
	}
	return run, info.GetExecution().GetRunId(), nil
}

// StartEvent starts an event's workflow, or gives the state of the run that it has already.
func (c *Client) StartEvent(ctx context.Context, event inbox.DueEvent) (apitypes.RunState, error) {
	err := c.start(ctx, event, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
	if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return apitypes.NoRun, err
	}
	run, err := c.Describe(ctx, event.ID)
	return run.State, err
}

// RestartEvent starts a new run unless one is open.
func (c *Client) RestartEvent(ctx context.Context, event inbox.DueEvent) error {
	if err := c.start(ctx, event, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return err
	}
	return nil
}

// notPlain matches what must not reach the UI's Markdown from a provider's text.
var notPlain = regexp.MustCompile(`[^\w./-]+`)

func (c *Client) start(ctx context.Context, event inbox.DueEvent, reuse enums.WorkflowIdReusePolicy) error {
	kind, priority := notPlain.ReplaceAllString(event.Type, "_"), workflows.PriorityBacklog
	if time.Since(event.ReceivedAt) < freshFor {
		priority = workflows.PriorityFresh
	}
	_, err := c.SDK.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: event.ID, TaskQueue: workflows.TaskQueue,
		WorkflowIDReusePolicy: reuse, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		EnableEagerStart:                         c.opts.Eager,
		Priority:                                 temporal.Priority{PriorityKey: priority},
		StaticSummary:                            "`" + event.Provider + " " + kind + "`",
		TypedSearchAttributes:                    temporal.NewSearchAttributes(workflows.Provider.ValueSet(event.Provider), workflows.EventType.ValueSet(kind)),
	}, workflows.ProcessEvent, workflows.EventInput{EventID: event.ID, Provider: event.Provider, Regular: c.opts.Regular})
	return err
}

// Rerun runs an event again from its first step: by a reset if Temporal still has
// the workflow, and otherwise by a new one.
func (c *Client) Rerun(ctx context.Context, event inbox.DueEvent, reason string) error {
	run, runID, err := c.describe(ctx, event.ID)
	if err != nil {
		return err
	}
	if run.State == apitypes.NoRun {
		return c.RestartEvent(ctx, event)
	}
	for history := c.SDK.GetWorkflowHistory(ctx, event.ID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		entry, err := history.Next()
		if err != nil {
			return err
		}
		if entry.GetEventType() != enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			continue
		}
		_, err = c.SDK.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
			Namespace: c.opts.Client.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: event.ID, RunId: runID},
			Reason: reason, WorkflowTaskFinishEventId: entry.GetEventId(), RequestId: uuid.NewString(),
		})
		return err
	}
	// No worker ever finished a task of it, so there is no point to reset to.
	return c.RestartEvent(ctx, event)
}
