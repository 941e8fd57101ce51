package service

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/outbound"
	"github.com/entitled-go/entitled/internal/queries"
)

const checkTimeout = 8 * time.Second

// Summary is the state of the service, for metrics.
func (s *Service) Summary(ctx context.Context) (apitypes.Summary, error) {
	names := []string{}
	for _, p := range s.Providers {
		if p.Receives() || p.Reader() != nil {
			names = append(names, p.Name())
		}
	}
	return s.Queries.Summary(ctx, names)
}

// Status is the state of the service.
func (s *Service) Status(ctx context.Context, actor Actor) (apitypes.Summary, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return apitypes.Summary{}, err
	}
	return s.Summary(ctx)
}

// Hours gives the traffic of the last n hours, up to 48.
func (s *Service) Hours(ctx context.Context, actor Actor, n int) ([]queries.Hour, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return nil, err
	}
	return s.Queries.Hours(ctx, n)
}

// Doctor checks everything that the service depends on.
func (s *Service) Doctor(ctx context.Context, actor Actor) ([]apitypes.Check, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return nil, err
	}
	type probe struct {
		name string
		run  func(context.Context) error
	}
	probes := []probe{
		{"database", s.DB.Ping},
		{"encryption keys", s.DB.CheckKeys},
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
	checks := make([]apitypes.Check, len(probes))
	var running sync.WaitGroup
	for i, p := range probes {
		running.Go(func() {
			checks[i] = apitypes.Check{Name: p.name, OK: true}
			if err := p.run(ctx); err != nil {
				checks[i] = apitypes.Check{Name: p.name, Detail: err.Error()}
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

// SendTestEvent sends an event that changes nothing through a provider's webhook route.
func (s *Service) SendTestEvent(ctx context.Context, actor Actor, name string) (apitypes.TestEvent, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return apitypes.TestEvent{}, err
	}
	if err := s.checkProvider(name); err != nil {
		return apitypes.TestEvent{}, err
	}
	p := s.Providers.Named(name)
	if !p.Receives() {
		return apitypes.TestEvent{}, apperror.New(apperror.Invalid, "%s has no webhook settings, so its route does not exist", name)
	}
	delivery := p.TestEvent("test-"+rand.Text(), time.Now())
	envelope, err := p.Identify(delivery.Body)
	if err == nil && delivery.Header == nil {
		_, err = s.Inbox.Receive(ctx, name, envelope.ID, envelope.Type, delivery.Body)
	} else if err == nil {
		err = s.post(ctx, name, delivery.Header, delivery.Body)
	}
	if err != nil {
		return apitypes.TestEvent{}, err
	}
	return apitypes.TestEvent{ID: envelope.ID, Signed: delivery.Header != nil}, s.audit(ctx, actor, apitypes.AuditEntry{Action: "send test event", Target: envelope.ID})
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
