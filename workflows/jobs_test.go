package workflows_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/workflows"
)

func backfill(t *testing.T, in workflows.BackfillInput, needed int) (calls int, err error) {
	env := newEnvironment()
	script(env, "BackfillPages", func(_ context.Context, pages activities.BackfillPagesInput) (bool, error) {
		assert.Equal(t, in.ID, pages.Backfill)
		calls++
		return calls < needed, nil
	})
	env.ExecuteWorkflow(workflows.Backfill, in)
	return calls, env.GetWorkflowError()
}

func TestAJobEndsWithItsWork(t *testing.T) {
	calls, err := backfill(t, workflows.BackfillInput{ID: "b1", Provider: "stripe"}, 3)
	assert.NoError(t, err)
	assert.Equal(t, 3, calls)
}

func TestALongJobContinuesAsNew(t *testing.T) {
	in := workflows.BackfillInput{ID: "b1", Provider: "stripe"}
	calls, err := backfill(t, in, 1000)
	assert.Equal(t, 100, calls)
	next, continues := errors.AsType[*workflow.ContinueAsNewError](err)
	require.True(t, continues, err)
	var nextIn workflows.BackfillInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &nextIn))
	assert.Equal(t, "Backfill", next.WorkflowType.Name)
	assert.Equal(t, in, nextIn)
}

func TestAFailedSweepDoesNotSpendItsBudgetAgain(t *testing.T) {
	env, calls := newEnvironment(), 0
	script(env, "SweepProvider", func(context.Context, apitypes.SweepRequest) (apitypes.SweepReport, error) {
		calls++
		return apitypes.SweepReport{}, errors.New("the provider is down")
	})
	env.ExecuteWorkflow(workflows.Sweep, apitypes.SweepRequest{Provider: "stripe"})
	assert.ErrorContains(t, env.GetWorkflowError(), "the provider is down")
	assert.Equal(t, 1, calls)
}

func TestARecheckWaitsUntilItsReadCanOutrankTheEvent(t *testing.T) {
	env := newEnvironment()
	began := env.Now()
	var waited time.Duration
	script(env, "RecheckPurchases", func(context.Context, activities.RecheckPurchasesInput) (struct{}, error) {
		waited = env.Now().Sub(began)
		return struct{}{}, nil
	})
	env.ExecuteWorkflow(workflows.Recheck, activities.RecheckPurchasesInput{Provider: "stripe"})
	assert.NoError(t, env.GetWorkflowError())
	assert.GreaterOrEqual(t, waited, billing.ReadMargin)
}
