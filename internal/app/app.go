// Package app puts the parts together into a running receiver, a worker, or both.
package app

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/inbox/starter"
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

// An app is a running receiver, a worker, or both.
type app struct {
	Options
	*Parts
	temporal *temporalclient.Client
}

// Run serves until ctx ends, and then stops gracefully.
func Run(ctx context.Context, opts Options) error {
	parts, err := Open(ctx, opts.Config, time.Now)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer parts.Close()
	a := &app{Options: opts, Parts: parts}
	if a.temporal, err = a.newTemporalClient(); err != nil {
		return err
	}
	defer a.temporal.SDK.Close()
	stopping, stop := context.WithCancel(ctx)
	tasks, running := errgroup.WithContext(stopping)
	if err = a.start(running, tasks); err != nil {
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

func (a *app) newTemporalClient() (*temporalclient.Client, error) {
	a.Temporal.MetricsHandler = a.Metrics.SDK()
	a.Temporal.Logger = sdklog.NewStructuredLogger(slog.New(atLeast{a.Log.Handler(), slog.LevelWarn}))
	regular, location := a.Config.Service.Steps == config.StepsRegular, a.DB.Location
	if a.Receiver && a.Worker {
		location = ""
	}
	return temporalclient.New(temporalclient.Options{
		Client: a.Temporal, Deployment: a.DB.Deployment.String(), Location: location, Eager: a.Worker && !regular,
		Regular: regular, UIURL: string(a.Config.Service.TemporalUIURL), Log: a.Log,
	})
}

// start listens first, so that webhooks are acknowledged while Temporal is down.
func (a *app) start(ctx context.Context, tasks *errgroup.Group) (err error) {
	var addresses Addresses
	starts := starter.New(a.Inbox, a.temporal, starter.Share{Fresh: a.Receiver, Backlog: a.Worker}, a.Config.Service.Concurrency, a.Log)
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
