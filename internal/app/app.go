// Package app puts the parts together into a running receiver, a worker, or both.
package app

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/deliver"
	"github.com/entitled-go/entitled/internal/inbox/starter"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/lookup"
	"github.com/entitled-go/entitled/internal/metrics"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/provider/registry"
	"github.com/entitled-go/entitled/internal/repair"
	"github.com/entitled-go/entitled/internal/sink"
	"github.com/entitled-go/entitled/internal/store"
	"github.com/entitled-go/entitled/internal/temporalclient"
)

// Options say what to run.
type Options struct {
	Config   config.Config
	Temporal client.Options
	Log      *slog.Logger

	Receiver, Worker bool
	// Started, if set, is called once requests are being served.
	Started func(Addresses)
}

// Addresses are the base URLs by which this machine reaches a running receiver.
type Addresses struct {
	Webhooks, API string
}

// An app is the parts that receivers and workers both have.
type app struct {
	Options
	metrics   *metrics.Metrics
	keys      *keyring.Ring
	store     *store.Store
	providers provider.Set
	finder    *lookup.Finder
	repairer  *repair.Repairer
	courier   *deliver.Courier
	temporal  *temporalclient.Client
}

// Run serves until ctx ends, and then stops gracefully.
func Run(ctx context.Context, opts Options) error {
	a := &app{Options: opts, metrics: metrics.New()}
	defer a.close()
	if err := a.open(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	stopping, stop := context.WithCancel(ctx)
	tasks, running := errgroup.WithContext(stopping)
	err := a.start(running, tasks)
	if err != nil {
		stop()
	}
	defer stop()
	return unlessStopped(ctx, errors.Join(err, tasks.Wait()))
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (a *app) open(ctx context.Context) error {
	cfg, gate := a.Config, &repair.Gate{Metrics: a.metrics}
	keys, badKeys := keyring.New(cfg.Service.EncryptionKeys)
	notifier, badNotifier := sink.NewNotifier(cfg.Destinations)
	_, badURL := store.ParseURL("ENTITLED_DATABASE_URL", cfg.Service.DatabaseURL)
	var err error
	a.providers, err = registry.New(cfg.Providers, gate)
	if err := errors.Join(badURL, badKeys, badNotifier, err); err != nil {
		return err
	}
	a.store, err = store.Open(ctx, store.Options{
		URL: cfg.Service.DatabaseURL, PoolSize: cfg.Service.PoolSize, Keys: keys, Policy: cfg.Access,
		Readable: a.providers.Readable(), SubjectWait: cfg.Service.SubjectWait,
	})
	if err != nil {
		return err
	}
	a.keys, gate.Store = keys, a.store
	if a.finder, err = lookup.New(ctx, cfg.Subjects, cfg.Service.DatabaseURL); err != nil {
		return err
	}
	a.repairer = &repair.Repairer{Config: cfg.Repair, Store: a.store, Providers: a.providers, Finder: a.finder, Metrics: a.metrics}
	for _, name := range a.providers.Readable() {
		a.repairer.Count(name, store.CauseSweep, store.Result{}) // An alert needs the zero before the first correction.
	}
	a.courier = &deliver.Courier{Store: a.store, Metrics: a.metrics, Sinks: sink.Sinks(cfg.Destinations), Notifier: notifier, RetryFor: cfg.Service.NotifyRetryFor}
	if err := a.store.AddDestinations(ctx, a.courier.Destinations()); err != nil {
		return err
	}
	a.Temporal.MetricsHandler = a.metrics.SDK()
	a.Temporal.Logger = sdklog.NewStructuredLogger(slog.New(atLeast{a.Log.Handler(), slog.LevelWarn}))
	regular, location := cfg.Service.Steps == config.StepsRegular, a.store.Location()
	if a.Receiver && a.Worker {
		location = ""
	}
	a.temporal, err = temporalclient.New(temporalclient.Options{
		Client: a.Temporal, Deployment: a.store.Deployment().String(), Location: location, Eager: a.Worker && !regular,
		Regular: regular, UIURL: string(cfg.Service.TemporalUIURL), Log: a.Log,
	})
	return err
}

func (a *app) close() {
	if a.temporal != nil {
		a.temporal.SDK.Close()
	}
	if a.finder != nil {
		a.finder.Close()
	}
	if a.store != nil {
		a.store.Close()
	}
}

// start listens first, so that webhooks are acknowledged while Temporal is down.
func (a *app) start(ctx context.Context, tasks *errgroup.Group) (err error) {
	var addresses Addresses
	starts := starter.New(a.store, a.temporal, starter.Share{Fresh: a.Receiver, Backlog: a.Worker}, a.Config.Service.Concurrency, a.Log)
	if a.Receiver {
		addresses, err = a.serveReceiver(ctx, tasks, starts)
	} else {
		err = a.serveWorker(ctx, tasks)
	}
	if err != nil {
		return err
	}
	if err := a.temporal.Prepare(ctx); err != nil {
		return err
	}
	if a.Worker {
		if err := a.work(ctx, tasks); err != nil {
			return err
		}
	}
	tasks.Go(func() error {
		starts.Run(ctx)
		return nil
	})
	if a.Log.Info("ready"); a.Started != nil {
		a.Started(addresses)
	}
	return nil
}

// atLeast drops the SDK's routine lines.
type atLeast struct {
	slog.Handler
	level slog.Level
}

func (h atLeast) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.level && h.Handler.Enabled(ctx, level)
}

func (h atLeast) WithAttrs(attrs []slog.Attr) slog.Handler {
	return atLeast{h.Handler.WithAttrs(attrs), h.level}
}
