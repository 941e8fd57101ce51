package rules_test

import (
	"context"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
	"github.com/entitled-go/entitled/workflows"
)

// deliver receives events one after another, and runs each one's workflow.
func (r *rig) deliver(provider string, events ...fake.Event) {
	for _, e := range events {
		r.process(r.receive(provider, e))
	}
}

// deliverWithoutReading is deliver while the provider's API has nothing to say, which leaves the reading to a sweep.
func (r *rig) deliverWithoutReading(provider string, events ...fake.Event) {
	for _, e := range events {
		env := r.newEnvironment()
		silent := func(context.Context, activities.ReconcileInput) (activities.ReconcileResult, error) {
			return false, nil
		}
		env.RegisterActivityWithOptions(silent, activity.RegisterOptions{Name: "Reconcile", DisableAlreadyRegisteredCheck: true})
		r.execute(env, r.receive(provider, e))
	}
}

func (r *rig) receive(provider string, e fake.Event) workflows.EventInput {
	receipt, err := r.Inbox.Receive(r.Context(), provider, e.ID, "type", e.Body)
	assert.NoError(r, err)
	return workflows.EventInput{EventID: receipt.ID, Provider: provider}
}

// process runs the real workflow up to its first pause. What comes after a pause
// depends on the time that has passed, which PostgreSQL and the fakes cannot skip.
func (r *rig) process(event workflows.EventInput) { r.execute(r.newEnvironment(), event) }

func (r *rig) newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(testenv.Silent))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(testenv.Patience)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: testenv.Patience, Interceptors: []interceptor.WorkerInterceptor{&noFailures{t: r}}})
	env.RegisterActivity(r.Activities)
	env.SetOnTimerScheduledListener(func(string, time.Duration) { env.CancelWorkflow() })
	return env
}

func (r *rig) execute(env *testsuite.TestWorkflowEnvironment, event workflows.EventInput) {
	env.ExecuteWorkflow(workflows.ProcessEvent, event)
	if err := env.GetWorkflowError(); !temporal.IsCanceledError(err) {
		assert.NoError(r, err)
	}
}

// noFailures fails the test if a step fails, which the workflow's retries would hide.
type noFailures struct {
	interceptor.WorkerInterceptorBase
	t assert.TestingT
}

func (n *noFailures) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &checkedStep{interceptor.ActivityInboundInterceptorBase{Next: next}, n.t}
}

type checkedStep struct {
	interceptor.ActivityInboundInterceptorBase
	t assert.TestingT
}

func (s *checkedStep) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	result, err := s.Next.ExecuteActivity(ctx, in)
	// On a busy machine a local attempt may run out of time, and is then rightly tried again.
	if ctx.Err() == nil && !assert.NoError(s.t, err, activity.GetInfo(ctx).ActivityType.Name) {
		return nil, temporal.NewNonRetryableApplicationError("the test has failed", "", err)
	}
	return result, err
}

// The steps one by one, for tests that put something between two of them.

func (r *rig) persist(provider string, e fake.Event) workflows.EventInput {
	event := r.receive(provider, e)
	assert.NoError(r, r.Activities.PersistEvent(r.Context(), activities.PersistEventInput{EventID: event.EventID}))
	return event
}

func (r *rig) update(event workflows.EventInput) error {
	_, err := r.Activities.UpdateEntitlements(r.Context(), activities.UpdateEntitlementsInput{EventID: event.EventID, Provider: event.Provider})
	return err
}

func (r *rig) record(eventID string) error {
	_, err := r.Activities.RecordAnalytics(r.Context(), activities.RecordAnalyticsInput{EventID: eventID})
	return err
}
