package service

import (
	"context"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/store"
)

// An UpgradeStatus says how stored purchases are coming under this version's rules.
type UpgradeStatus struct {
	Running bool `json:"running"`
	// Brake says why the upgrade waits for an operator, if it does. Changes then lists what its next page would do.
	Brake   string               `json:"brake,omitempty"`
	Changes []store.AccessChange `json:"changes"`
}

// Upgrade reports on the upgrade to this version's rules.
func (s *Service) Upgrade(ctx context.Context, actor Actor) (UpgradeStatus, error) {
	status := UpgradeStatus{Changes: []store.AccessChange{}}
	if err := actor.Require(ScopeAdmin); err != nil {
		return status, err
	}
	u, err := s.Store.Upgrade(ctx)
	if status.Running = u != nil; u == nil || u.Brake == "" {
		return status, err
	}
	changes, err := s.Repairer.PreviewUpgrade(ctx, *u)
	status.Brake, status.Changes = u.Brake, append(status.Changes, changes...)
	return status, err
}

// ConfirmUpgrade lets the upgrade go on to its end, whatever it revokes.
func (s *Service) ConfirmUpgrade(ctx context.Context, actor Actor) (UpgradeStatus, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return UpgradeStatus{}, err
	}
	switch u, err := s.Store.Upgrade(ctx); {
	case err != nil:
		return UpgradeStatus{}, err
	case u == nil:
		return UpgradeStatus{}, apperror.New(apperror.Conflict, "no upgrade is under way, so there is nothing to confirm")
	}
	if err := s.Store.ConfirmUpgrade(ctx); err != nil {
		return UpgradeStatus{}, err
	}
	return UpgradeStatus{Running: true, Changes: []store.AccessChange{}}, s.audit(ctx, actor, store.AuditEntry{Action: "confirm upgrade"})
}
