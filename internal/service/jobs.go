package service

import (
	"context"
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/repair"
	"github.com/entitled-go/entitled/internal/store"
)

// CustomersMax bounds the customers that one request reads.
const CustomersMax = 100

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
func (s *Service) Sweep(ctx context.Context, actor Actor, req repair.SweepRequest) (repair.SweepReport, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return repair.SweepReport{}, err
	}
	if err := s.audit(ctx, actor, store.AuditEntry{Action: "sweep", Target: req.Provider, Detail: fmt.Sprintf("confirmed: %t", req.Confirm)}); err != nil {
		return repair.SweepReport{}, err
	}
	report, err := s.Temporal.Sweep(ctx, req)
	if err != nil {
		return report, apperror.New(apperror.Provider, "the sweep failed: %v", err)
	}
	return report, nil
}

// A BackfillRequest asks to read a provider's customers.
type BackfillRequest struct {
	Provider string `json:"provider"`
	DryRun   bool   `json:"dry_run,omitempty"`
	// Notify tells the application of the changes.
	Notify bool `json:"notify,omitempty"`
}

// StartBackfill starts a backfill of all customers, or resumes the provider's unfinished one.
func (s *Service) StartBackfill(ctx context.Context, actor Actor, req BackfillRequest) (store.Backfill, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return store.Backfill{}, err
	}
	b, err := s.Store.BeginBackfill(ctx, req.Provider, req.DryRun, req.Notify)
	if err != nil {
		return b, err
	}
	if b.DryRun != req.DryRun || b.Notify != req.Notify {
		return b, apperror.New(apperror.Conflict, "backfill %s of %s is unfinished, and has other options: wait for it or cancel it", b.ID, b.Provider)
	}
	if err := s.Temporal.StartBackfill(ctx, b); err != nil {
		return b, err
	}
	return b, s.audit(ctx, actor, store.AuditEntry{Action: "backfill", Target: b.Provider, Detail: fmt.Sprintf("%s, dry run: %t", b.ID, b.DryRun)})
}

// A BackfillStatus is a backfill's progress. Once it has ended, it lists the first changes.
type BackfillStatus struct {
	store.Backfill
	Changes []store.AccessChange `json:"changes"`
}

// Backfill reports on a backfill.
func (s *Service) Backfill(ctx context.Context, actor Actor, id string) (status BackfillStatus, err error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return status, err
	}
	status.Changes = []store.AccessChange{}
	if status.Backfill, _, err = s.Store.Backfill(ctx, id); err == nil && status.EndedAt != nil {
		status.Changes, err = s.Store.BackfillChanges(ctx, id)
	}
	return status, err
}

// CancelBackfill ends a backfill after the page that it is on. What it has done stays.
func (s *Service) CancelBackfill(ctx context.Context, actor Actor, id string) (BackfillStatus, error) {
	if _, err := s.Backfill(ctx, actor, id); err != nil {
		return BackfillStatus{}, err
	}
	if err := s.Store.NoteBackfill(ctx, id, "cancelled", true); err != nil {
		return BackfillStatus{}, err
	}
	if err := s.audit(ctx, actor, store.AuditEntry{Action: "cancel backfill", Target: id}); err != nil {
		return BackfillStatus{}, err
	}
	return s.Backfill(ctx, actor, id)
}

// A CustomersRequest is a backfill of the given customers alone.
type CustomersRequest struct {
	BackfillRequest
	IDs []string `json:"ids"`
}

// A CustomersReport says what reading some customers changed, or would change.
type CustomersReport struct {
	store.Progress
	Changes []store.AccessChange  `json:"changes"`
	Skipped []provider.Unreadable `json:"skipped"`
}

// BackfillCustomers reads the given customers now.
func (s *Service) BackfillCustomers(ctx context.Context, actor Actor, req CustomersRequest) (CustomersReport, error) {
	if err := s.onReader(actor, req.Provider); err != nil {
		return CustomersReport{}, err
	}
	if len(req.IDs) > CustomersMax {
		return CustomersReport{}, apperror.New(apperror.Invalid, "one request may name at most %d customers", CustomersMax)
	}
	b := store.Backfill{Provider: req.Provider, DryRun: req.DryRun, Notify: req.Notify, StartedAt: time.Now()}
	result, err := s.Repairer.Import(ctx, b, s.Providers.Reader(req.Provider).Listed(req.IDs))
	if err != nil {
		return CustomersReport{}, apperror.New(apperror.Provider, "the customers could not be read: %v", err)
	}
	entry := store.AuditEntry{Action: "backfill", Target: req.Provider, Detail: fmt.Sprintf("%d customers, dry run: %t", len(req.IDs), req.DryRun)}
	return CustomersReport{result.Progress(), append([]store.AccessChange{}, result.Changes...), result.Skipped}, s.audit(ctx, actor, entry)
}

// rotationShift bounds one request's share of a rotation.
const rotationShift = 2 * time.Second

// Keys lists the encryption keys, with how much each protects.
func (s *Service) Keys(ctx context.Context, actor Actor) ([]store.Key, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return nil, err
	}
	return s.Store.Keys(ctx)
}

// A Count is how many rows one request dealt with. The caller repeats it from Next, or until it is zero.
type Count struct {
	Count int    `json:"count"`
	Next  string `json:"next,omitempty"`
}

// RotateKeys re-encrypts under the first key for a short while.
func (s *Service) RotateKeys(ctx context.Context, actor Actor) (done Count, err error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return done, err
	}
	for end, moved := time.Now().Add(rotationShift), 1; moved > 0 && time.Now().Before(end); done.Count += moved {
		if moved, err = s.Store.Reencrypt(ctx); err != nil {
			return done, err
		}
	}
	return done, s.audit(ctx, actor, store.AuditEntry{Action: "rotate keys", Detail: fmt.Sprintf("%d values", done.Count)})
}
