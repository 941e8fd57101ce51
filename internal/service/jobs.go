package service

import (
	"context"
	"fmt"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/repair"
)

func (s *Service) onReader(actor Actor, name string) error {
	if err := actor.Require(ScopeAdmin); err != nil {
		return err
	}
	if err := s.checkProvider(name); err != nil {
		return err
	}
	if s.Providers.Reader(name) == nil {
		return repair.ErrNoReader
	}
	return nil
}

// Sweep checks a provider for drift now, and waits for the result.
func (s *Service) Sweep(ctx context.Context, actor Actor, req apitypes.SweepRequest) (apitypes.SweepReport, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return apitypes.SweepReport{}, err
	}
	if err := s.audit(ctx, actor, apitypes.AuditEntry{Action: "sweep", Target: req.Provider, Detail: fmt.Sprintf("confirmed: %t", req.Confirm)}); err != nil {
		return apitypes.SweepReport{}, err
	}
	report, err := s.Temporal.Sweep(ctx, req)
	if err != nil {
		err = apperror.New(apperror.Provider, "the sweep failed: %v", err)
	}
	return report, err
}

// StartBackfill starts a backfill of all customers, or resumes the provider's unfinished one.
func (s *Service) StartBackfill(ctx context.Context, actor Actor, req apitypes.BackfillRequest) (apitypes.Backfill, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return apitypes.Backfill{}, err
	}
	b, err := s.Repairer.BeginBackfill(ctx, req.Provider, req.DryRun, req.Notify)
	if err != nil {
		return b, err
	}
	if b.DryRun != req.DryRun || b.Notify != req.Notify {
		return b, apperror.New(apperror.Conflict, "backfill %s of %s is unfinished, and has other options: wait for it or cancel it", b.ID, b.Provider)
	}
	if err := s.Temporal.StartBackfill(ctx, b); err != nil {
		return b, err
	}
	return b, s.audit(ctx, actor, apitypes.AuditEntry{Action: "backfill", Target: b.Provider, Detail: fmt.Sprintf("%s, dry run: %t", b.ID, b.DryRun)})
}

// Backfill reports on a backfill.
func (s *Service) Backfill(ctx context.Context, actor Actor, id string) (status apitypes.BackfillStatus, err error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return status, err
	}
	status.Changes = []billing.AccessChange{}
	if status.Backfill, _, err = s.Repairer.Backfill(ctx, id); err == nil && status.EndedAt != nil {
		status.Changes, err = s.Repairer.BackfillChanges(ctx, id)
	}
	return status, err
}

// CancelBackfill ends a backfill after the page that it is on. What it has done stays.
func (s *Service) CancelBackfill(ctx context.Context, actor Actor, id string) (apitypes.BackfillStatus, error) {
	if _, err := s.Backfill(ctx, actor, id); err != nil {
		return apitypes.BackfillStatus{}, err
	}
	if err := s.Repairer.EndBackfill(ctx, id, "cancelled"); err != nil {
		return apitypes.BackfillStatus{}, err
	}
	if err := s.audit(ctx, actor, apitypes.AuditEntry{Action: "cancel backfill", Target: id}); err != nil {
		return apitypes.BackfillStatus{}, err
	}
	return s.Backfill(ctx, actor, id)
}

// BackfillCustomers reads the given customers now.
func (s *Service) BackfillCustomers(ctx context.Context, actor Actor, req apitypes.CustomersRequest) (apitypes.CustomersReport, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return apitypes.CustomersReport{}, err
	}
	if len(req.IDs) > apitypes.CustomersMax {
		return apitypes.CustomersReport{}, apperror.New(apperror.Invalid, "one request may name at most %d customers", apitypes.CustomersMax)
	}
	b := apitypes.Backfill{Provider: req.Provider, DryRun: req.DryRun, Notify: req.Notify, StartedAt: s.Now()}
	result, err := s.Repairer.Import(ctx, b, s.Providers.Reader(req.Provider).Listed(req.IDs))
	if err != nil {
		return apitypes.CustomersReport{}, apperror.New(apperror.Provider, "the customers could not be read: %v", err)
	}
	entry := apitypes.AuditEntry{Action: "backfill", Target: req.Provider, Detail: fmt.Sprintf("%d customers, dry run: %t", len(req.IDs), req.DryRun)}
	return apitypes.CustomersReport{Progress: result.Progress, Changes: append([]billing.AccessChange{}, result.Changes...), Skipped: result.Skipped}, s.audit(ctx, actor, entry)
}
