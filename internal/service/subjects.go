package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/store"
)

const (
	// lookupTimeout bounds what the operator's query can add to a read of access.
	lookupTimeout = 2 * time.Second
	// RegistrationsMax bounds the subjects in one import request, and linksMax one subject's links.
	RegistrationsMax = 500
	linksMax         = 100
)

// Access is the answer to "what may this subject use?".
type Access struct {
	Entitlements []store.Entitlement `json:"entitlements"`
}

// Entitlements gives a subject's access. A stranger has none.
func (s *Service) Entitlements(ctx context.Context, actor Actor, subject string) (Access, error) {
	if err := actor.Require(ScopeApplication, ScopeSupport); err != nil {
		return Access{}, err
	}
	if billing.ID(subject).CheckSubject() != nil {
		return Access{Entitlements: []store.Entitlement{}}, nil
	}
	access, err := s.access(ctx, subject)
	if err != nil || !s.Finder.Enabled() || slices.ContainsFunc(access.Entitlements, func(e store.Entitlement) bool { return e.Active }) {
		return access, err
	}
	// The user's row may have appeared since their purchase came.
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	waiting, err := s.Store.Waiting(lookupCtx, subject)
	if err != nil || len(waiting) == 0 {
		return access, err
	}
	if err := s.Finder.Attach(lookupCtx, s.Store, waiting); err != nil {
		s.Log.Warn("subject lookup failed", "cause", err)
	}
	return s.access(ctx, subject)
}

func (s *Service) access(ctx context.Context, subject string) (Access, error) {
	entitlements, err := s.Store.Entitlements(ctx, subject)
	return Access{Entitlements: entitlements}, err
}

func (s *Service) checkRegistration(actor Actor, r store.Registration) error {
	if err := onSubject(actor, r.ID, ScopeApplication, ScopeSupport); err != nil {
		return err
	}
	if len(r.Links) > linksMax {
		return apperror.New(apperror.Invalid, "one request may give a subject at most %d links", linksMax)
	}
	for _, link := range r.Links {
		if err := s.checkProvider(link.Provider); err != nil {
			return err
		}
		if err := billing.ID(link.ID).CheckText(); err != nil {
			return apperror.New(apperror.Invalid, "the %s link is unusable: %v", link.Provider, err)
		}
	}
	return nil
}

// Register makes a subject known, adds any links, and attaches waiting purchases.
// It lifts an erasure only for the application's scope.
func (s *Service) Register(ctx context.Context, actor Actor, r store.Registration) (Access, error) {
	return s.register(ctx, actor, r, actor.Can(ScopeApplication))
}

// RegisterUnlessErased is Register for people, who may be acting on a page older than an erasure.
func (s *Service) RegisterUnlessErased(ctx context.Context, actor Actor, r store.Registration) (Access, error) {
	return s.register(ctx, actor, r, false)
}

func (s *Service) register(ctx context.Context, actor Actor, r store.Registration, lift bool) (_ Access, err error) {
	if err := s.checkRegistration(actor, r); err != nil {
		return Access{}, err
	}
	var result store.Result
	if lift {
		result, err = s.Store.Register(ctx, r)
	} else {
		result, err = s.Store.RegisterUnlessErased(ctx, r)
	}
	if err == nil && result.Lifted {
		// Whoever does this is recorded, the application too.
		err = s.Store.Audit(context.WithoutCancel(ctx), store.AuditEntry{Actor: actor.Name, Action: "lift erasure", Subject: r.ID})
	}
	if err != nil {
		return Access{}, err
	}
	entry := store.AuditEntry{Action: "register", Subject: r.ID}
	for _, link := range r.Links {
		entry.Action, entry.Detail = "link", entry.Detail+link.Provider+" "+link.ID+" "
	}
	if err := s.audit(ctx, actor, entry); err != nil {
		return Access{}, err
	}
	return s.access(ctx, r.ID)
}

// An ImportReport says what an import did.
type ImportReport struct {
	Registered int `json:"registered"`
	// Erased counts subjects that were left out, since an old export must not bring them back.
	Erased  int `json:"erased"`
	Changed int `json:"changed"`
}

// Import registers many subjects, all or none.
func (s *Service) Import(ctx context.Context, actor Actor, all []store.Registration) (ImportReport, error) {
	if err := actor.Require(ScopeApplication, ScopeSupport); err != nil {
		return ImportReport{}, err
	}
	if len(all) > RegistrationsMax {
		return ImportReport{}, apperror.New(apperror.Invalid, "one request may register at most %d subjects", RegistrationsMax)
	}
	var ids []string
	for _, r := range all {
		if err := s.checkRegistration(actor, r); err != nil {
			return ImportReport{}, apperror.New(apperror.Invalid, "subject %q: %v", billing.Text(r.ID), err)
		}
		ids = append(ids, r.ID)
	}
	erased, err := s.Store.Erased(ctx, ids...)
	if err != nil {
		return ImportReport{}, err
	}
	all = slices.DeleteFunc(all, func(r store.Registration) bool { return slices.Contains(erased, r.ID) })
	result, err := s.Store.RegisterUnlessErased(ctx, all...)
	if err != nil {
		return ImportReport{}, err
	}
	report := ImportReport{Registered: len(all), Erased: len(ids) - len(all), Changed: len(result.Changes)}
	return report, s.audit(ctx, actor, store.AuditEntry{Action: "import", Detail: fmt.Sprintf("%d subjects", len(all))})
}

// Unlink detaches a provider's ID from a subject.
func (s *Service) Unlink(ctx context.Context, actor Actor, subject string, link store.Link) (Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return Access{}, err
	}
	err := s.Store.Unlink(ctx, subject, link)
	return s.done(ctx, actor, err, store.AuditEntry{Action: "unlink", Subject: subject, Detail: link.Provider + " " + link.ID})
}

// Assign settles a conflict, or an unresolved purchase, in a subject's favour.
func (s *Service) Assign(ctx context.Context, actor Actor, purchase, subject string) (Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return Access{}, err
	}
	err := s.Store.Assign(ctx, purchase, subject)
	return s.done(ctx, actor, err, store.AuditEntry{Action: "assign purchase", Subject: subject, Target: purchase})
}

// done ends an action on a subject: unless it failed, it is audited, and answers with their access.
func (s *Service) done(ctx context.Context, actor Actor, err error, entry store.AuditEntry) (Access, error) {
	if err == nil {
		err = s.audit(ctx, actor, entry)
	}
	if err != nil {
		return Access{}, err
	}
	return s.access(ctx, entry.Subject)
}

// Erase removes a subject's personal data for good.
func (s *Service) Erase(ctx context.Context, actor Actor, subject string) (store.Erasure, error) {
	if err := onSubject(actor, subject, ScopeErase); err != nil {
		return store.Erasure{}, err
	}
	erased, err := s.Store.Erase(ctx, subject)
	if err != nil {
		return store.Erasure{}, err
	}
	return erased, s.audit(ctx, actor, store.AuditEntry{Action: "erase", Subject: subject})
}
