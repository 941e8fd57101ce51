package app

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/workflows"
)

const (
	// providerSlots keeps the wait at a provider's rate limit short, since callers queue in Temporal instead.
	providerSlots = 8
	// cachedWorkflows bounds memory. Most workflows finish in one task and need no cache.
	cachedWorkflows = 500
)

var sizeCache sync.Once

// work starts the Temporal workers, the schedules and the chores.
func (a *app) work(ctx context.Context, tasks *errgroup.Group) error {
	cfg := a.Config.Service
	if err := a.store.AdoptPolicy(ctx); err != nil {
		return err
	}
	sizeCache.Do(func() { worker.SetStickyWorkflowCacheSize(cachedWorkflows) })
	steps := &activities.Activities{
		Store: a.store, Providers: a.providers, Finder: a.finder, Repairer: a.repairer, Courier: a.courier,
		RawRetention: cfg.RawRetention, ChangeRetention: cfg.ChangeRetention,
	}
	main := worker.New(a.temporal.SDK, workflows.TaskQueue, worker.Options{
		WorkerStopTimeout: drainTimeout, MaxConcurrentWorkflowTaskExecutionSize: 4 * cfg.Concurrency, MaxConcurrentActivityExecutionSize: 2 * cfg.Concurrency,
		MaxConcurrentWorkflowTaskPollers: 8, MaxConcurrentActivityTaskPollers: 4,
		// The default of one second takes a busy machine for a deadlock.
		DeadlockDetectionTimeout: 5 * time.Second,
	})
	workflows.Register(main)
	all := []worker.Worker{main}
	for _, name := range a.providers.Readable() {
		all = append(all, worker.New(a.temporal.SDK, workflows.ProviderQueue(name), worker.Options{
			WorkerStopTimeout: time.Second, MaxConcurrentActivityExecutionSize: providerSlots, DisableWorkflowWorker: true,
		}))
	}
	for _, w := range all {
		w.RegisterActivity(steps)
		if err := w.Start(); err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		tasks.Go(func() error {
			<-ctx.Done()
			w.Stop()
			return nil
		})
	}
	a.chores(ctx, tasks)
	return nil
}

// chores are too frequent and too small for Temporal Schedules. Every worker does them; each is harmless to repeat.
func (a *app) chores(ctx context.Context, tasks *errgroup.Group) {
	// A chore reports whether it has more to do at once.
	every := func(pause time.Duration, name string, chore func(context.Context) (bool, error)) {
		tasks.Go(func() error {
			warned := rate.Sometimes{Interval: 30 * time.Second}
			for ctx.Err() == nil {
				more, err := chore(ctx)
				if err != nil && ctx.Err() == nil {
					warned.Do(func() { a.Log.Warn("could not "+name, "cause", err) })
				}
				if err != nil || !more {
					select {
					case <-ctx.Done():
					case <-time.After(pause):
					}
				}
			}
			return nil
		})
	}
	every(time.Second, "announce expiries", a.store.AnnounceExpiries)
	every(time.Second, "apply the catalogue and settings", a.store.Resettle)
	every(time.Second, "apply the new rules", a.repairer.UpgradePage)
	every(time.Second, "fold the tallies", func(ctx context.Context) (bool, error) { return false, a.store.FoldTallies(ctx) })
	if a.finder.Enabled() {
		every(time.Second, "look up unresolved IDs", func(ctx context.Context) (bool, error) {
			candidates, err := a.store.DueLookups(ctx)
			if err != nil {
				return false, err
			}
			return false, a.finder.Attach(ctx, a.store, candidates)
		})
	}
	for _, destination := range a.courier.Destinations() {
		every(500*time.Millisecond, "deliver to "+destination, func(ctx context.Context) (bool, error) {
			if due, err := a.store.HasDue(ctx, destination); err != nil || !due {
				return false, err
			}
			return false, a.temporal.Deliver(ctx, destination)
		})
	}
	scheduled := false
	every(5*time.Second, "set up the schedules", func(ctx context.Context) (_ bool, err error) {
		if !scheduled {
			err = a.schedule(ctx)
			scheduled = err == nil
		}
		return false, err
	})
}

func (a *app) schedule(ctx context.Context) error {
	for _, name := range a.providers.Names() {
		var every time.Duration
		if a.providers.Reader(name) != nil {
			every = a.Config.Repair.SweepInterval
		}
		if err := a.temporal.ScheduleSweep(ctx, name, every); err != nil {
			return err
		}
	}
	return a.temporal.ScheduleExpiry(ctx, a.Config.Service.RawRetention)
}
