package service

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/outbound"
	"github.com/entitled-go/entitled/internal/store"
)

const checkTimeout = 8 * time.Second

// Summary is the state of the service, for metrics.
func (s *Service) Summary(ctx context.Context) (store.Summary, error) {
	names := []string{}
	for _, p := range s.Providers {
		if p.Receives() || p.Reader() != nil {
			names = append(names, p.Name())
		}
	}
	return s.Store.Summary(ctx, names)
}

// Status is the state of the service.
func (s *Service) Status(ctx context.Context, actor Actor) (store.Summary, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return store.Summary{}, err
	}
	return s.Summary(ctx)
}

// Hours gives the traffic of the last n hours, up to 48.
func (s *Service) Hours(ctx context.Context, actor Actor, n int) ([]store.Hour, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return nil, err
	}
	return s.Store.Hours(ctx, n)
}

// A Check is one of the doctor's findings.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

// Doctor checks everything that the service depends on.
func (s *Service) Doctor(ctx context.Context, actor Actor) ([]Check, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return nil, err
	}
	type probe struct {
		name string
		run  func(context.Context) error
	}
	probes := []probe{
		{"database", s.Store.Ping},
		{"encryption keys", s.Store.CheckKeys},
		{"temporal", s.Temporal.Check},
		{"worker", func(ctx context.Context) error { return s.Temporal.Ping(ctx, checkTimeout*3/4) }},
		{"webhooks", s.checkReceives},
	}
	if s.Finder.Enabled() {
		probes = append(probes, probe{"subject lookup", s.Finder.Check})
	}
	for _, name := range s.Providers.Readable() {
		probes = append(probes, probe{name + " API", s.Providers.Reader(name).Check})
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := make([]Check, len(probes))
	var running sync.WaitGroup
	for i, p := range probes {
		running.Go(func() {
			checks[i] = Check{Name: p.name, OK: true}
			if err := p.run(ctx); err != nil {
				checks[i] = Check{Name: p.name, Detail: err.Error()}
			}
		})
	}
	running.Wait()
	return checks, nil
}

func (s *Service) checkReceives(context.Context) error {
	for _, p := range s.Providers {
		if p.Receives() {
			return nil
		}
	}
	return errors.New("no provider has a webhook secret, so there is no route: set one, such as ENTITLED_STRIPE_WEBHOOK_SECRET")
}

// A TestEvent says how a test event went in.
type TestEvent struct {
	ID string `json:"id"`
	// Signed is false where only the provider can sign, and the event was stored directly.
	Signed bool `json:"signed"`
}

// SendTestEvent sends an event that changes nothing through a provider's webhook route.
func (s *Service) SendTestEvent(ctx context.Context, actor Actor, name string) (TestEvent, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return TestEvent{}, err
	}
	if err := s.checkProvider(name); err != nil {
		return TestEvent{}, err
	}
	p := s.Providers.Named(name)
	if !p.Receives() {
		return TestEvent{}, apperror.New(apperror.Invalid, "%s has no webhook settings, so its route does not exist", name)
	}
	delivery := p.TestEvent("test-"+rand.Text(), time.Now())
	envelope, err := p.Identify(delivery.Body)
	if err == nil && delivery.Header == nil {
		_, err = s.Store.Receive(ctx, name, envelope.ID, envelope.Type, delivery.Body)
	} else if err == nil {
		err = s.post(ctx, name, delivery.Header, delivery.Body)
	}
	if err != nil {
		return TestEvent{}, err
	}
	return TestEvent{envelope.ID, delivery.Header != nil}, s.audit(ctx, actor, store.AuditEntry{Action: "send test event", Target: envelope.ID})
}

func (s *Service) post(ctx context.Context, name string, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.WebhookURL+"/webhooks/"+name, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header
	res, err := outbound.Client.Do(req)
	if err != nil {
		return err
	}
	if res.StatusCode != http.StatusOK {
		err = apperror.New(apperror.Provider, "the webhook route answered HTTP %d", res.StatusCode)
	}
	return errors.Join(err, res.Body.Close())
}
