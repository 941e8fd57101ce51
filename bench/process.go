package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/temporalclient"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
	"github.com/entitled-go/entitled/workflows"
)

func processedPerSecond(t testenv.T, s *testenv.Site, v fake.Vendor, events []fake.Event) float64 {
	began := time.Now()
	burst(t, s.WebhookURL, v, events)
	await(func() bool { return counts(s).Pending == 0 })
	return float64(len(events)) / time.Since(began).Seconds()
}

func process(t *testenv.Scope) {
	pg, shop := testenv.StartPostgres(t), newShop(t)
	measure := func(shape shape, n int) (rate float64, idle timings) {
		within(t, func(t *testenv.Scope) {
			s := shape.open(t, pg, shop)
			toAccess(s, shop, 10)
			idle, rate = toAccess(s, shop, size(60)), processedPerSecond(t, s, shop, shop.events(n))
			require.Zero(t, counts(s).Failed+counts(s).Unresolved)
		})
		return rate, idle
	}
	baseRate, baseIdle := measure(textbook, size(1000))
	report("textbook", "%.0f/s; POST to access p50 %.0f ms", baseRate, baseIdle.ms(50))
	var limit float64
	for _, underWay := range []int{48, 96, 192} {
		within(t, func(t *testenv.Scope) { limit = max(limit, ceiling(t, pg, size(4000), underWay)) })
	}
	for _, shape := range []shape{allInOne, pair} {
		rate, idle := measure(shape, size(5000))
		report(shape.name, "%.0f/s (%.1fx; %.0f%% of %.0f/s with empty steps); POST to access p50 %.0f ms (%.2fx)",
			rate, rate/baseRate, 100*rate/limit, limit, idle.ms(50), idle.ms(50)/baseIdle.ms(50))
	}
}

// ceiling runs our workflow, started as a worker starts it, with steps that do nothing.
func ceiling(t *testenv.Scope, pg *testenv.Postgres, n, underWay int) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // As the programs do.
	server := testenv.StartTemporal(t, pg.Database(t))
	c, err := temporalclient.New(temporalclient.Options{Client: testenv.TemporalOptions(server.Addr, "default"), Deployment: "bench", Eager: true, Log: testenv.Silent})
	require.NoError(t, err)
	t.Cleanup(c.SDK.Close)
	require.NoError(t, c.Prepare(t.Context()))

	slots := make(chan struct{}, underWay)
	w := worker.New(c.SDK, workflows.TaskQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 8})
	workflows.Register(w)
	emptyStep[activities.PersistEventInput](w, "PersistEvent")
	emptyStep[activities.ResolveSubjectInput](w, "ResolveSubject")
	emptyStep[activities.UpdateEntitlementsInput](w, "UpdateEntitlements")
	w.RegisterActivityWithOptions(func(context.Context, activities.RecordAnalyticsInput) (apitypes.EventStatus, error) {
		<-slots
		return apitypes.Processed, nil
	}, activity.RegisterOptions{Name: "RecordAnalytics"})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)

	began := time.Now()
	var starts errgroup.Group
	for i := range n + underWay {
		// The last rounds only wait for the slots to come free.
		if slots <- struct{}{}; i < n {
			starts.Go(func() error {
				_, err := c.StartEvent(t.Context(), inbox.DueEvent{ID: fmt.Sprint("evt_", i), Provider: "stripe", Type: "empty"})
				return err
			})
		}
	}
	require.NoError(t, starts.Wait())
	return float64(n) / time.Since(began).Seconds()
}

func emptyStep[In any](w worker.Worker, name string) {
	w.RegisterActivityWithOptions(func(context.Context, In) error { return nil }, activity.RegisterOptions{Name: name})
}
