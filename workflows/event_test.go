package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/workflows"
)

// newEnvironment skips time, so that these tests see pauses of minutes. The activities are scripted: test/rules runs the real ones.
func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	return suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
}

func script[In, Out any](env *testsuite.TestWorkflowEnvironment, name string, run func(context.Context, In) (Out, error)) {
	env.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
}

type state = activities.UpdateEntitlementsResult

// A story says how an event's steps answer.
type story struct {
	regular bool
	// states are what UpdateEntitlements finds after each number of reads. The last one lasts.
	states []state
	// silent says that the provider has nothing to say.
	silent bool
	// failures are those of each step's first attempts.
	failures map[string][]error
}

// A run is what the workflow did.
type run struct {
	// attempts has each step's name, and " (local)" or the task queue if that is a provider's.
	attempts []string
	pauses   []time.Duration
	// statuses are those that the event had after each round.
	statuses []apitypes.EventStatus
	// marks are the search attributes that were set or cleared.
	marks   []string
	outcome apitypes.EventStatus
	err     error
}

func (s story) play(t *testing.T) (r run) {
	env, tried := newEnvironment(), map[string]int{}
	attempt := func(ctx context.Context, event string) error {
		assert.Equal(t, "evt_1", event)
		info := activity.GetInfo(ctx)
		name, where := info.ActivityType.Name, ""
		if info.IsLocalActivity {
			where = " (local)"
		} else if strings.HasPrefix(info.TaskQueue, workflows.TaskQueue) {
			where = " (" + info.TaskQueue + ")"
		}
		r.attempts = append(r.attempts, name+where)
		if tried[name]++; tried[name] <= len(s.failures[name]) {
			return s.failures[name][tried[name]-1]
		}
		return nil
	}
	script(env, "PersistEvent", func(ctx context.Context, in activities.PersistEventInput) (struct{}, error) {
		return struct{}{}, attempt(ctx, in.EventID)
	})
	script(env, "ResolveSubject", func(ctx context.Context, in activities.ResolveSubjectInput) (struct{}, error) {
		return struct{}{}, attempt(ctx, in.EventID)
	})
	script(env, "UpdateEntitlements", func(ctx context.Context, in activities.UpdateEntitlementsInput) (found state, _ error) {
		if s.states != nil {
			found = s.states[min(in.Reads, len(s.states)-1)]
		}
		return found, attempt(ctx, in.EventID)
	})
	script(env, "RecordAnalytics", func(ctx context.Context, in activities.RecordAnalyticsInput) (apitypes.EventStatus, error) {
		status := apitypes.Processed
		if in.KeepPending {
			status = apitypes.Pending
		}
		r.statuses = append(r.statuses, status)
		return status, attempt(ctx, in.EventID)
	})
	script(env, "Reconcile", func(ctx context.Context, in activities.ReconcileInput) (bool, error) {
		return !s.silent, attempt(ctx, in.EventID)
	})
	env.SetOnTimerScheduledListener(func(_ string, pause time.Duration) { r.pauses = append(r.pauses, pause) })
	env.OnUpsertTypedSearchAttributes(mock.Anything).Return(nil).Run(func(args mock.Arguments) {
		set := args.Get(0).(temporal.SearchAttributes)
		step, _ := set.GetKeyword(workflows.StuckAt)
		if outcome, final := set.GetKeyword(workflows.Outcome); final {
			r.marks = append(r.marks, outcome)
		} else {
			r.marks = append(r.marks, fmt.Sprintf("stuck at %q", step))
		}
	})

	env.ExecuteWorkflow(workflows.ProcessEvent, workflows.EventInput{EventID: "evt_1", Provider: "stripe", Regular: s.regular})
	require.True(t, env.IsWorkflowCompleted())
	var result workflows.EventResult
	r.err = env.GetWorkflowResult(&result)
	r.outcome = result.Outcome
	return r
}

const read = "Reconcile (entitled-stripe)"

var (
	persist = []string{"PersistEvent (local)"}
	round   = []string{"ResolveSubject (local)", "UpdateEntitlements (local)", "RecordAnalytics (local)"}
)

func TestWhenTheProviderIsRead(t *testing.T) {
	const s = time.Second
	certain, uncertain, lagging := state{}, state{Uncertain: true}, state{Uncertain: true, Lagging: true}
	for name, c := range map[string]struct {
		story  story
		reads  int
		pauses []time.Duration
	}{
		"never, if the event says enough":          {story{}, 0, nil},
		"at once, if it leaves a doubt":            {story{states: []state{uncertain, certain}}, 1, nil},
		"again, once a read can outrank the event": {story{states: []state{uncertain, uncertain, certain}}, 2, []time.Duration{30 * s}},
		"three times, and then the sweep has it":   {story{states: []state{uncertain}}, 3, []time.Duration{30 * s, 30 * s}},
		"once, if it has nothing to say":           {story{states: []state{uncertain}, silent: true}, 1, nil},
		"with backoff, while its API lags":         {story{states: []state{uncertain, lagging, lagging, certain}}, 3, []time.Duration{2 * s, 4 * s}},
		"for 15 minutes, if that never ends": {
			story{states: []state{uncertain, lagging}, silent: true}, 34,
			slices.Concat([]time.Duration{2 * s, 4 * s, 8 * s, 16 * s}, slices.Repeat([]time.Duration{30 * s}, 29)),
		},
	} {
		r := c.story.play(t)
		assert.Equal(t, slices.Concat(persist, round, slices.Repeat(slices.Concat([]string{read}, round), c.reads)), r.attempts, name)
		assert.Equal(t, c.pauses, r.pauses, name)
		assert.Equal(t, apitypes.Processed, r.outcome, name)
		assert.Equal(t, []string{"processed"}, r.marks, name)
	}
}

func TestOnlyAnEventThatSaysNothingStaysPendingForItsRead(t *testing.T) {
	bare := story{states: []state{{Uncertain: true, NeedsDetails: true}, {}}}.play(t)
	assert.Equal(t, []apitypes.EventStatus{apitypes.Pending, apitypes.Processed}, bare.statuses)
	doubtful := story{states: []state{{Uncertain: true}, {}}}.play(t)
	assert.Equal(t, []apitypes.EventStatus{apitypes.Processed, apitypes.Processed}, doubtful.statuses)
}

func TestAFailingStepIsMarkedAndRetriedWhereOperatorsSeeIt(t *testing.T) {
	down := slices.Repeat([]error{errors.New("the database is down")}, 3)
	r := story{states: []state{{Uncertain: true}, {}}, failures: map[string][]error{"UpdateEntitlements": down, "Reconcile": down[:1]}}.play(t)
	assert.Equal(t, slices.Concat(persist, round[:2], slices.Repeat([]string{"UpdateEntitlements"}, 3), round[2:], []string{read, read}, round), r.attempts)
	assert.Equal(t, []string{`stuck at "UpdateEntitlements"`, `stuck at ""`, `stuck at "Reconcile"`, `stuck at ""`, "processed"}, r.marks)
	assert.NoError(t, r.err)
}

func TestAnUnusableEventFailsAtOnce(t *testing.T) {
	r := story{failures: map[string][]error{"PersistEvent": {temporal.NewNonRetryableApplicationError("it has no product", "UnusableEvent", nil)}}}.play(t)
	assert.Equal(t, persist, r.attempts)
	assert.ErrorContains(t, r.err, "it has no product")
	assert.Equal(t, []string{"failed"}, r.marks)
}

func TestRegularStepsSkipTheLocalAttempt(t *testing.T) {
	assert.Equal(t, []string{"PersistEvent", "ResolveSubject", "UpdateEntitlements", "RecordAnalytics"}, story{regular: true}.play(t).attempts)
}
