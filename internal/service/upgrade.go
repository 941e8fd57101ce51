package service

import (
	"context"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// Upgrade reports on the upgrade to this version's rules.
func (s *Service) Upgrade(ctx context.Context, actor Actor) (apitypes.UpgradeStatus, error) {
	status := apitypes.UpgradeStatus{Changes: []billing.AccessChange{}}
	if err := actor.Require(ScopeAdmin); err != nil {
		return status, err
	}
	u, err := s.Recomputer.Upgrade(ctx)
	if status.Running = u != nil; u == nil || u.Brake == "" {
		return status, err
	}
	changes, err := s.Recomputer.PreviewUpgrade(ctx, *u)
	status.Brake, status.Changes = u.Brake, append(status.Changes, changes...)
	return status, err
}

// ConfirmUpgrade lets the upgrade go on to its end, whatever it revokes.
func (s *Service) ConfirmUpgrade(ctx context.Context, actor Actor) (apitypes.UpgradeStatus, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return apitypes.UpgradeStatus{}, err
	}
	switch u, err := s.Recomputer.Upgrade(ctx); {
	case err != nil:
		return apitypes.UpgradeStatus{}, err
	case u == nil:
		return apitypes.UpgradeStatus{}, apperror.New(apperror.Conflict, "no upgrade is under way, so there is nothing to confirm")
	}
	if err := s.Recomputer.ConfirmUpgrade(ctx); err != nil {
		return apitypes.UpgradeStatus{}, err
	}
	return apitypes.UpgradeStatus{Running: true, Changes: []billing.AccessChange{}}, s.audit(ctx, actor, apitypes.AuditEntry{Action: "confirm upgrade"})
}
