package e2e_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.uber.org/goleak"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/app"
	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakesink"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
	"github.com/entitled-go/entitled/workflows"
)

// The service runs inside this test, where its goroutines can be seen. Other tests' would be too, so it is not parallel.
func TestAStoppedServiceLeavesNoGoroutine(t *testing.T) {
	server, database := testenv.SharedTemporal(), testenv.SharedPostgres().Database(t)
	before := goleak.IgnoreCurrent()
	t.Run("serve", func(t *testing.T) {
		vendors, application := testenv.AllVendors(t), fakesink.NewApp()
		t.Cleanup(application.API().Close)
		s := testenv.Prepare(t, database, server, testenv.Vendors(vendors...), application.Settings(), testenv.Settings{"SUBJECT_QUERY": "SELECT $1::text"})
		cfg, err := config.Load(testenv.Environ(s.Settings))
		require.NoError(t, err)

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		started, ended := make(chan struct{}), make(chan error, 1)
		go func() {
			ended <- app.Run(ctx, app.Options{
				Config: cfg, Temporal: testenv.TemporalOptions(server.Addr, s.Namespace), Log: testenv.Silent,
				Receiver: true, Worker: true, Started: func(app.Addresses) { close(started) },
			})
		}()
		select {
		case <-started:
		case err := <-ended:
			require.FailNow(t, "the service ended", "%v", err)
		}

		s.Map(vendors...)
		for _, v := range vendors {
			s.Send(v, v.Play(purchase())...)
			s.Ctl("sweep", v.Name(), "--all")
		}
		testenv.Until(t, "a notification", func() bool { return len(application.Messages()) > 0 })
		// A recheck begins with a pause, so one workflow is certain to be open at the stop.
		recheck, err := s.Temporal.ExecuteWorkflow(ctx, temporal.StartWorkflowOptions{TaskQueue: workflows.TaskQueue}, workflows.Recheck, activities.RecheckPurchasesInput{})
		require.NoError(t, err)
		testenv.Until(t, "the recheck's first task", func() bool {
			run, err := s.Temporal.DescribeWorkflowExecution(ctx, recheck.GetID(), "")
			require.NoError(t, err)
			return run.GetPendingWorkflowTask() == nil
		})
		stop()
		require.NoError(t, <-ended)
	})
	// The SDK keeps each open workflow's goroutine in a cache that belongs to the process, and outlives its workers.
	worker.PurgeStickyWorkflowCache()
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, goleak.Find(before)) })
}
