package service

import (
	"context"
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/store"
)

// Manual is the provider of what operators grant and withhold by hand.
const Manual = store.Manual

const seatsMax = 1_000_000

// An Override is an operator's decision on one entitlement. It replaces their last one on it.
type Override struct {
	Action OverrideAction `json:"action"`
	Until  time.Time      `json:"until,omitzero"`
	Reason string         `json:"reason"`
	// Quantity is the seats granted, and 1 if left out.
	Quantity int `json:"quantity,omitempty"`
}

// OverrideAction is what an Override does.
type OverrideAction string

// The actions. Withdraw blocks the entitlement even if it is paid for, and Clear ends a grant or a block.
const (
	Grant    OverrideAction = "grant"
	Withdraw OverrideAction = "withdraw"
	Clear    OverrideAction = "clear"
)

// Override grants or withdraws access by hand.
func (s *Service) Override(ctx context.Context, actor Actor, subject, entitlement string, o Override) (Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return Access{}, err
	}
	now := time.Now()
	terms := billing.Terms{
		OneTime: true, Start: now, End: o.Until,
		Items: []billing.Item{{Product: entitlement, Quantity: o.Quantity, Named: true, Entitlements: []string{entitlement}}},
	}
	detail := fmt.Sprintf("until %s: %s", o.Until.UTC().Format(time.RFC3339), o.Reason)
	switch o.Action {
	case Grant:
		terms.Status = billing.Active
	case Withdraw:
		terms.Status = billing.Withheld
	case Clear:
		terms.Status, terms.End, terms.Items[0].Entitlements, detail = billing.Expired, now, nil, o.Reason
	default:
		return Access{}, apperror.New(apperror.Invalid, "action must be grant, withdraw or clear")
	}
	if o.Action != Clear && !o.Until.After(now) {
		return Access{}, apperror.New(apperror.Invalid, "the end date (until) must be given, and be in the future")
	}
	if o.Quantity < 0 || o.Quantity > seatsMax {
		return Access{}, apperror.New(apperror.Invalid, "quantity must be from 1 to %d", seatsMax)
	}
	if err := checkName("entitlement", entitlement); err != nil {
		return Access{}, err
	}
	if err := checkName("reason", o.Reason); err != nil {
		return Access{}, err
	}
	fact := billing.Fact{
		Purchase: s.Store.ManualID(subject, entitlement), Store: Manual, At: now, Terms: terms,
		Names: billing.Names{User: []billing.ID{billing.ID(subject)}},
	}
	_, err := s.Store.ApplyFor(ctx, subject, store.Change{Cause: store.CauseOperator, Statements: []store.Statement{store.From("operator", Manual, []billing.Fact{fact})}})
	return s.done(ctx, actor, err, store.AuditEntry{Action: string(o.Action), Subject: subject, Target: entitlement, Detail: detail})
}
