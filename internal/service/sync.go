package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/provider/stripe"
	"github.com/entitled-go/entitled/internal/settle"
)

// Sync reads every provider that has API credentials, in bounded time.
func (s *Service) Sync(ctx context.Context, actor Actor, subject string, req apitypes.SyncRequest) (apitypes.Synced, error) {
	if err := onSubject(actor, subject, ScopeApplication, ScopeSupport); err != nil {
		return apitypes.Synced{}, err
	}
	proof := req.Proof
	if req.CheckoutSession != "" {
		proof = apitypes.Proof{Provider: stripe.Name, Proof: req.CheckoutSession}
	}
	if proof != (apitypes.Proof{}) && s.Providers.Reader(proof.Provider) == nil {
		return apitypes.Synced{}, apperror.New(apperror.Invalid, "the proof's provider is unknown, or has no API credentials configured")
	}
	if _, err := s.Writer.Apply(ctx, settle.RegisterSubject(subject)); err != nil {
		return apitypes.Synced{}, err
	}
	names := s.Providers.Readable()
	failures := make([]error, len(names))
	var reads sync.WaitGroup
	for i, name := range names {
		reads.Go(func() { failures[i] = s.syncProvider(ctx, name, subject, proof) })
	}
	reads.Wait()

	synced := apitypes.Synced{Complete: true, Providers: make([]apitypes.ProviderRead, len(names))}
	for i, err := range failures {
		switch synced.Providers[i].Name = names[i]; {
		case apperror.Is(err, apperror.Invalid):
			return apitypes.Synced{}, err
		case errors.Is(err, context.DeadlineExceeded):
			synced.Complete, synced.Providers[i].Error = false, "the provider did not answer in time"
		case err != nil:
			synced.Complete, synced.Providers[i].Error = false, err.Error()
		}
	}
	var err error
	synced.Access, err = s.done(ctx, actor, nil, apitypes.AuditEntry{Action: "sync", Subject: subject})
	return synced, err
}

func (s *Service) syncProvider(ctx context.Context, name, subject string, proof apitypes.Proof) error {
	if proof.Provider != name {
		proof.Proof = ""
	}
	readCtx, cancel := context.WithTimeout(ctx, s.Repairer.SyncTimeout)
	defer cancel()
	settled, err := s.Repairer.Sync(readCtx, name, subject, proof.Proof)
	again := activities.RecheckPurchasesInput{Provider: name}
	for _, p := range settled {
		if p.HasNewFacts() && p.Uncertain {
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
func (s *Service) Report(ctx context.Context, actor Actor, subject string, proof apitypes.Proof) (apitypes.Access, error) {
	if err := onSubject(actor, subject, ScopeApplication, ScopeSupport); err != nil {
		return apitypes.Access{}, err
	}
	if err := s.checkProvider(proof.Provider); err != nil {
		return apitypes.Access{}, err
	}
	if proof.Proof == "" {
		return apitypes.Access{}, apperror.New(apperror.Invalid, "proof must be the signed transaction or purchase token that the client was given")
	}
	readCtx, cancel := context.WithTimeout(ctx, s.Repairer.SyncTimeout)
	defer cancel()
	err := s.Repairer.Report(readCtx, proof.Provider, subject, proof.Proof)
	return s.done(ctx, actor, err, apitypes.AuditEntry{Action: "report purchase", Subject: subject, Target: proof.Provider})
}
