package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/api"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/console"
	"github.com/entitled-go/entitled/internal/inbox/starter"
	"github.com/entitled-go/entitled/internal/inbox/webhooks"
	"github.com/entitled-go/entitled/internal/service"
	"github.com/entitled-go/entitled/internal/web"
)

// drainTimeout is how long requests and activities get to finish when the process stops.
const drainTimeout = 12 * time.Second

func (a *app) serveReceiver(ctx context.Context, tasks *errgroup.Group, starts *starter.Starter) (at Addresses, err error) {
	cfg := a.Config.Service
	public := webhooks.Server(webhooks.Routes(a.Providers, a.Inbox, starts, a.Metrics, a.Log))
	if at.Webhooks, err = a.serve(ctx, tasks, "WEBHOOK_ADDR", cfg.WebhookAddr, public); err != nil {
		return at, err
	}
	operations := &service.Service{
		DB: a.DB, Inbox: a.Inbox, Writer: a.Writer, Outbox: a.Outbox, Queries: a.Queries, Recomputer: a.Recomputer, Now: a.Now,
		Temporal: a.temporal, Providers: a.Providers, Finder: a.Finder, Repairer: a.Repairer, Policy: a.Config.Access, Log: a.Log,
		APITokens: cfg.APITokens, AdminTokens: cfg.AdminTokens, Destinations: a.Courier.Destinations(), WebhookURL: at.Webhooks,
	}
	a.Metrics.Watch(operations.Summary)
	router := a.probes()
	api.Mount(router, operations)
	console.Mount(router, operations, a.DB.Keys)
	at.API, err = a.serve(ctx, tasks, "API_ADDR", cfg.APIAddr, private(router))
	return at, err
}

func (a *app) serveWorker(ctx context.Context, tasks *errgroup.Group) error {
	_, err := a.serve(ctx, tasks, "WORKER_ADDR", a.Config.Service.WorkerAddr, private(a.probes()))
	return err
}

// private has no limit on writing, since some operators' requests take minutes.
func private(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
}

// probes serves what needs no token.
func (a *app) probes() chi.Router {
	router := web.NewRouter()
	ok := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
	router.Get("/healthz", ok)
	router.Get("/readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		switch {
		case a.DB.Ping(ctx) != nil:
			apperror.Write(w, apperror.New(apperror.Unavailable, "the database does not answer"))
		// A receiver without Temporal still takes events, and must stay in its load balancer.
		case a.Worker && a.temporal.Check(ctx) != nil:
			apperror.Write(w, apperror.New(apperror.Unavailable, "Temporal does not answer"))
		default:
			ok(w, r)
		}
	})
	router.Method(http.MethodGet, "/metrics", a.Metrics.Handler())
	return router
}

// serve listens, and returns the server's base URL.
func (a *app) serve(ctx context.Context, tasks *errgroup.Group, setting string, addr config.Addr, server *http.Server) (string, error) {
	listener, err := net.Listen("tcp", string(addr))
	if err != nil {
		return "", fmt.Errorf("%s%s must be a free address of this machine: %w", config.Prefix, setting, err)
	}
	a.Log.Info("listening", "setting", setting, "address", listener.Addr().String())
	tasks.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error {
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if server.Shutdown(draining) != nil {
			return server.Close()
		}
		return nil
	})
	return "http://" + config.Addr(listener.Addr().String()).Reachable(), nil
}
