// Package webhooks serves the routes on which providers send their events.
package webhooks

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/inbox/starter"
	"github.com/entitled-go/entitled/internal/metrics"
	"github.com/entitled-go/entitled/internal/provider"
)

type handler struct {
	inbox   *inbox.Inbox
	starter *starter.Starter
	metrics *metrics.Metrics
	log     *slog.Logger
	memory  *semaphore.Weighted
}

// Routes serves POST /webhooks/{provider} for each provider that has a secret.
func Routes(providers provider.Set, in *inbox.Inbox, starts *starter.Starter, m *metrics.Metrics, log *slog.Logger) http.Handler {
	h := &handler{inbox: in, starter: starts, metrics: m, log: log, memory: semaphore.NewWeighted(sharedBytes)}
	router := chi.NewRouter()
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		apperror.Write(w, apperror.New(apperror.NotFound, "no provider is configured at this path"))
	})
	for _, p := range providers {
		if p.Receives() {
			router.Post("/webhooks/"+p.Name(), h.route(p))
		}
	}
	return router
}

var results = map[apperror.Kind]string{
	apperror.Invalid: "invalid", apperror.Unauthenticated: "unauthenticated", apperror.TooLarge: "too_large", apperror.Unavailable: "unavailable",
}

func (h *handler) route(p provider.Provider) http.HandlerFunc {
	// Strangers must not be able to fill the log.
	logged := rate.Sometimes{First: 10, Interval: 10 * time.Second}
	for _, result := range results {
		h.metrics.Webhooks.WithLabelValues(p.Name(), result) // An alert needs the zero before the first failure.
	}
	return func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		receipt, err := h.receive(p, w, r)
		result := "stored"
		switch {
		case err != nil:
			logged.Do(func() { h.log.Warn("webhook refused", "provider", p.Name(), "cause", err) })
			refusal, ok := errors.AsType[*apperror.Error](err)
			if !ok {
				refusal = &apperror.Error{Kind: apperror.Unavailable, Message: "the event could not be stored: send it again"}
			}
			result = results[refusal.Kind]
			apperror.Write(w, refusal)
		case receipt.Duplicate:
			result = "duplicate"
			fallthrough
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(receipt) // The event is safe, whether or not the sender hears so.
		}
		h.metrics.Webhooks.WithLabelValues(p.Name(), result).Inc()
		h.metrics.WebhookSeconds.WithLabelValues(p.Name()).Observe(time.Since(began).Seconds())
	}
}

func (h *handler) receive(p provider.Provider, w http.ResponseWriter, r *http.Request) (inbox.Receipt, error) {
	if err := p.Admit(r.Context(), r.Header); err != nil {
		w.Header().Set("Connection", "close") // Or the server would read the body to keep the connection.
		return inbox.Receipt{}, unauthenticated(err)
	}
	body, release, err := readBody(w, r, h.memory)
	defer release()
	if err != nil {
		return inbox.Receipt{}, err
	}
	if err := p.Verify(r.Header, body); err != nil {
		return inbox.Receipt{}, unauthenticated(err)
	}
	markAuthenticated(r)
	envelope, err := p.Identify(body)
	if err != nil {
		return inbox.Receipt{}, apperror.New(apperror.Invalid, "%v", err)
	}
	receipt, err := h.inbox.Receive(r.Context(), p.Name(), envelope.ID, envelope.Type, body)
	if err == nil && !receipt.Duplicate {
		h.starter.Arrived()
	}
	return receipt, err
}

func unauthenticated(err error) error {
	if errors.Is(err, provider.ErrUnavailable) {
		return apperror.New(apperror.Unavailable, "%v", err)
	}
	return apperror.New(apperror.Unauthenticated, "%v", err)
}
