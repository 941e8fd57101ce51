package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/settle"
)

const (
	// lookupTimeout bounds what the operator's query can add to a read of access.
	lookupTimeout = 2 * time.Second
	// linksMax bounds one subject's links in one request.
	linksMax = 100
)

// Entitlements gives a subject's access. A stranger has none.
func (s *Service) Entitlements(ctx context.Context, actor Actor, subject string) (apitypes.Access, error) {
	if err := actor.Require(ScopeApplication, ScopeSupport); err != nil {
		return apitypes.Access{}, err
	}
	if billing.ID(subject).CheckSubject() != nil {
		return apitypes.Access{Entitlements: []billing.Entitlement{}}, nil
	}
	access, err := s.access(ctx, subject)
	if err != nil || !s.Finder.Enabled() || slices.ContainsFunc(access.Entitlements, func(e billing.Entitlement) bool { return e.Active }) {
		return access, err
	}
	// The user's row may have appeared since their purchase came.
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	waiting, err := s.Finder.Waiting(lookupCtx, subject)
	if err != nil || len(waiting) == 0 {
		return access, err
	}
	if err := s.Finder.Attach(lookupCtx, waiting); err != nil {
		s.Log.Warn("subject lookup failed", "cause", err)
	}
	return s.access(ctx, subject)
}

func (s *Service) access(ctx context.Context, subject string) (apitypes.Access, error) {
	entitlements, err := s.Queries.Entitlements(ctx, subject)
	return apitypes.Access{Entitlements: entitlements}, err
}

func (s *Service) checkRegistration(actor Actor, r apitypes.Registration) error {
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
func (s *Service) Register(ctx context.Context, actor Actor, r apitypes.Registration) (apitypes.Access, error) {
	return s.register(ctx, actor, r, actor.Can(ScopeApplication))
}

// RegisterUnlessErased is Register for people, who may be acting on a page older than an erasure.
func (s *Service) RegisterUnlessErased(ctx context.Context, actor Actor, r apitypes.Registration) (apitypes.Access, error) {
	return s.register(ctx, actor, r, false)
}

func (s *Service) register(ctx context.Context, actor Actor, r apitypes.Registration, lift bool) (apitypes.Access, error) {
	if err := s.checkRegistration(actor, r); err != nil {
		return apitypes.Access{}, err
	}
	result, err := s.Writer.Apply(ctx, settle.Register{Subjects: []apitypes.Registration{r}, LiftErasure: lift})
	if err == nil && result.ErasureLifted {
		// Whoever does this is recorded, the application too.
		err = s.auditAnyone(ctx, actor, apitypes.AuditEntry{Action: "lift erasure", Subject: r.ID})
	}
	if err != nil {
		return apitypes.Access{}, err
	}
	entry := apitypes.AuditEntry{Action: "register", Subject: r.ID}
	for _, link := range r.Links {
		entry.Action, entry.Detail = "link", entry.Detail+link.Provider+" "+link.ID+" "
	}
	if err := s.audit(ctx, actor, entry); err != nil {
		return apitypes.Access{}, err
	}
	return s.access(ctx, r.ID)
}

// Import registers many subjects, all or none.
func (s *Service) Import(ctx context.Context, actor Actor, all []apitypes.Registration) (apitypes.ImportReport, error) {
	if err := actor.Require(ScopeApplication, ScopeSupport); err != nil {
		return apitypes.ImportReport{}, err
	}
	if len(all) > apitypes.RegistrationsMax {
		return apitypes.ImportReport{}, apperror.New(apperror.Invalid, "one request may register at most %d subjects", apitypes.RegistrationsMax)
	}
	var ids []string
	for _, r := range all {
		if err := s.checkRegistration(actor, r); err != nil {
			return apitypes.ImportReport{}, apperror.New(apperror.Invalid, "subject %q: %v", billing.Text(r.ID), err)
		}
		ids = append(ids, r.ID)
	}
	erased, err := s.Queries.Erased(ctx, ids...)
	if err != nil {
		return apitypes.ImportReport{}, err
	}
	all = slices.DeleteFunc(all, func(r apitypes.Registration) bool { return slices.Contains(erased, r.ID) })
	result, err := s.Writer.Apply(ctx, settle.Register{Subjects: all})
	if err != nil {
		return apitypes.ImportReport{}, err
	}
	report := apitypes.ImportReport{Registered: len(all), Erased: len(ids) - len(all), Changed: len(result.Changes)}
	return report, s.audit(ctx, actor, apitypes.AuditEntry{Action: "import", Detail: fmt.Sprintf("%d subjects", len(all))})
}

// Unlink detaches a provider's ID from a subject.
func (s *Service) Unlink(ctx context.Context, actor Actor, subject string, link apitypes.Link) (apitypes.Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return apitypes.Access{}, err
	}
	_, err := s.Writer.Apply(ctx, settle.Unlink{Subject: subject, Link: link})
	return s.done(ctx, actor, err, apitypes.AuditEntry{Action: "unlink", Subject: subject, Detail: link.Provider + " " + link.ID})
}

// Assign settles a conflict, or an unresolved purchase, in a subject's favour.
func (s *Service) Assign(ctx context.Context, actor Actor, purchase, subject string) (apitypes.Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return apitypes.Access{}, err
	}
	_, err := s.Writer.Apply(ctx, settle.Assign{Purchase: purchase, Subject: subject})
	return s.done(ctx, actor, err, apitypes.AuditEntry{Action: "assign purchase", Subject: subject, Target: purchase})
}

// done ends an action on a subject: unless it failed, it is audited, and answers with their access.
func (s *Service) done(ctx context.Context, actor Actor, err error, entry apitypes.AuditEntry) (apitypes.Access, error) {
	if err == nil {
		err = s.audit(ctx, actor, entry)
	}
	if err != nil {
		return apitypes.Access{}, err
	}
	return s.access(ctx, entry.Subject)
}

// Erase removes a subject's personal data for good.
func (s *Service) Erase(ctx context.Context, actor Actor, subject string) (apitypes.Erasure, error) {
	if err := onSubject(actor, subject, ScopeErase); err != nil {
		return apitypes.Erasure{}, err
	}
	result, err := s.Writer.Apply(ctx, settle.Erase{Subject: subject})
	if err != nil {
		return apitypes.Erasure{}, err
	}
	return result.Erased, s.audit(ctx, actor, apitypes.AuditEntry{Action: "erase", Subject: subject})
}
