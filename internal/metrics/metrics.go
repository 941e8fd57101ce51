// Package metrics serves Prometheus metrics. No label takes a value that a sender chooses.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/entitled-go/entitled/internal/apitypes"
)

// Metrics are one process's.
type Metrics struct {
	registry *prometheus.Registry

	Webhooks       *prometheus.CounterVec
	WebhookSeconds *prometheus.HistogramVec
	ProviderCalls  *prometheus.CounterVec
	Corrections    *prometheus.CounterVec
	Deliveries     *prometheus.CounterVec
	unknownValues  *prometheus.CounterVec
}

// New registers the metrics.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "entitled_" + name, Help: help}, labels)
	}
	return &Metrics{
		registry:      registry,
		Webhooks:      counter("webhooks_total", "Webhook requests, by how they were answered.", "provider", "result"),
		ProviderCalls: counter("provider_calls_total", "Calls to providers' APIs.", "provider"),
		Corrections:   counter("corrections_total", "Changes of access that a read of the provider brought.", "provider", "cause"),
		unknownValues: counter("unknown_values_total", "Events and API replies with a value that this version does not know.", "provider", "field"),
		Deliveries:    counter("deliveries_total", "Attempts to deliver an analytics row or a notification.", "destination", "result"),
		WebhookSeconds: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "entitled_webhook_seconds", Help: "Time to answer a webhook.",
		}, []string{"provider"}),
	}
}

// CountUnknown counts a value that a provider sent and this version does not know. An empty field counts nothing.
func (m *Metrics) CountUnknown(provider, field string) {
	if field != "" {
		m.unknownValues.WithLabelValues(provider, field).Inc()
	}
}

// Handler serves what it can, also while the database is down.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Watch adds gauges that are read from the database at each scrape.
func (m *Metrics) Watch(summary func(context.Context) (apitypes.Summary, error)) {
	m.registry.MustRegister(gauges(summary))
}

type gauges func(context.Context) (apitypes.Summary, error)

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, label ...string) {
		half := len(label) / 2
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("entitled_"+name, help, label[:half], nil), prometheus.GaugeValue, value, label[half:]...)
	}
	flag := func(on bool) float64 {
		if on {
			return 1
		}
		return 0
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	s, err := g(ctx)
	if gauge("database_up", "Whether the database answered this scrape.", flag(err == nil)); err != nil {
		return
	}
	for status, n := range s.Events.All() {
		gauge("events", "Stored events.", float64(n), "status", string(status))
	}
	gauge("oldest_pending_seconds", "Age of the oldest pending event.", s.OldestPendingSeconds)
	gauge("upgrade_braked", "Whether an upgrade to new rules waits for an operator.", flag(s.UpgradeBrake != ""))
	for queue, n := range s.Purchases.All() {
		gauge("purchases", "Purchases that need attention, up to 10,000.", float64(n), "queue", string(queue))
	}
	for _, p := range s.Providers {
		if p.LastEventAt != nil {
			gauge("last_event_timestamp_seconds", "When a provider's last event came.", float64(p.LastEventAt.Unix()), "provider", p.Name)
		}
		gauge("sweep_braked", "Whether a sweep waits for an operator.", flag(p.Brake != ""), "provider", p.Name)
	}
	for _, d := range s.Destinations {
		gauge("delivery_backlog", "Items queued for a destination, up to 10,000.", float64(d.Backlog), "destination", d.Name)
		gauge("delivery_failed", "Items set aside, up to 10,000.", float64(d.Failed), "destination", d.Name)
		gauge("delivery_oldest_seconds", "How long the oldest item has been due.", d.OldestSeconds, "destination", d.Name)
	}
}
