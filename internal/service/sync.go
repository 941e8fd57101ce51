package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/provider/stripe"
	"github.com/entitled-go/entitled/internal/store"
)

// A SyncRequest may name a purchase whose webhook has not come yet.
type SyncRequest struct {
	// CheckoutSession is short for the provider stripe with that proof.
	CheckoutSession string `json:"checkout_session_id,omitempty"`
	Proof
}

// A Proof is what a client was given at purchase.
type Proof struct {
	Provider string `json:"provider,omitempty"`
	Proof    string `json:"proof,omitempty"`
}

// Synced is a subject's access after a sync.
type Synced struct {
	Access
	// Complete is false if a provider did not answer. Access is then as good as it was before.
	Complete  bool           `json:"complete"`
	Providers []ProviderRead `json:"providers"`
}

// A ProviderRead says how one provider's part of a sync went.
type ProviderRead struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
}

// Sync reads every provider that has API credentials, in bounded time.
func (s *Service) Sync(ctx context.Context, actor Actor, subject string, req SyncRequest) (Synced, error) {
	if err := onSubject(actor, subject, ScopeApplication, ScopeSupport); err != nil {
		return Synced{}, err
	}
	proof := req.Proof
	if req.CheckoutSession != "" {
		proof = Proof{Provider: stripe.Name, Proof: req.CheckoutSession}
	}
	if proof != (Proof{}) && s.Providers.Reader(proof.Provider) == nil {
		return Synced{}, apperror.New(apperror.Invalid, "the proof's provider is unknown, or has no API credentials configured")
	}
	if _, err := s.Store.ApplyFor(ctx, subject, store.Change{Cause: store.CauseRegistration}); err != nil {
		return Synced{}, err
	}
	names := s.Providers.Readable()
	failures := make([]error, len(names))
	var reads sync.WaitGroup
	for i, name := range names {
		reads.Go(func() { failures[i] = s.syncProvider(ctx, name, subject, proof) })
	}
	reads.Wait()

	synced := Synced{Complete: true, Providers: make([]ProviderRead, len(names))}
	for i, err := range failures {
		switch synced.Providers[i].Name = names[i]; {
		case apperror.Is(err, apperror.Invalid):
			return Synced{}, err
		case errors.Is(err, context.DeadlineExceeded):
			synced.Complete, synced.Providers[i].Error = false, "the provider did not answer in time"
		case err != nil:
			synced.Complete, synced.Providers[i].Error = false, err.Error()
		}
	}
	var err error
	synced.Access, err = s.done(ctx, actor, nil, store.AuditEntry{Action: "sync", Subject: subject})
	return synced, err
}

func (s *Service) syncProvider(ctx context.Context, name, subject string, proof Proof) error {
	if proof.Provider != name {
		proof.Proof = ""
	}
	readCtx, cancel := context.WithTimeout(ctx, s.Repairer.SyncTimeout)
	defer cancel()
	settled, err := s.Repairer.Sync(readCtx, name, subject, proof.Proof)
	again := activities.RecheckInput{Provider: name}
	for _, p := range settled {
		if p.Stated() && p.Uncertain {
			again.Purchases = append(again.Purchases, p.Key)
		}
	}
	if again.Purchases != nil {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if err := s.Temporal.StartRecheck(ctx, again); err != nil {
			s.Log.Warn("uncertain purchases are left to the next sweep", "provider", name, "cause", err)
		}
	}
	return err
}

// Report verifies a purchase that a subject's client has made, and gives it to them.
func (s *Service) Report(ctx context.Context, actor Actor, subject string, proof Proof) (Access, error) {
	if err := onSubject(actor, subject, ScopeApplication, ScopeSupport); err != nil {
		return Access{}, err
	}
	if err := s.checkProvider(proof.Provider); err != nil {
		return Access{}, err
	}
	if proof.Proof == "" {
		return Access{}, apperror.New(apperror.Invalid, "proof must be the signed transaction or purchase token that the client was given")
	}
	readCtx, cancel := context.WithTimeout(ctx, s.Repairer.SyncTimeout)
	defer cancel()
	err := s.Repairer.Report(readCtx, proof.Provider, subject, proof.Proof)
	return s.done(ctx, actor, err, store.AuditEntry{Action: "report purchase", Subject: subject, Target: proof.Provider})
}
