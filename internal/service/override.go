package service

import (
	"context"
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/settle"
)

const seatsMax = 1_000_000

// Override grants or withdraws access by hand.
func (s *Service) Override(ctx context.Context, actor Actor, subject, entitlement string, o apitypes.Override) (apitypes.Access, error) {
	if err := onSubject(actor, subject, ScopeSupport); err != nil {
		return apitypes.Access{}, err
	}
	now := s.Now()
	terms := billing.Terms{
		OneTime: true, Start: now, End: o.Until,
		Items: []billing.Item{{Product: entitlement, Quantity: o.Quantity, Named: true, Entitlements: []string{entitlement}}},
	}
	detail := fmt.Sprintf("until %s: %s", o.Until.UTC().Format(time.RFC3339), o.Reason)
	switch o.Action {
	case apitypes.Grant:
		terms.Status = billing.Active
	case apitypes.Withdraw:
		terms.Status = billing.Withheld
	case apitypes.Clear:
		terms.Status, terms.End, terms.Items[0].Entitlements, detail = billing.Expired, now, nil, o.Reason
	default:
		return apitypes.Access{}, apperror.New(apperror.Invalid, "action must be grant, withdraw or clear")
	}
	if o.Action != apitypes.Clear && !o.Until.After(now) {
		return apitypes.Access{}, apperror.New(apperror.Invalid, "the end date (until) must be given, and be in the future")
	}
	if o.Quantity < 0 || o.Quantity > seatsMax {
		return apitypes.Access{}, apperror.New(apperror.Invalid, "quantity must be from 1 to %d", seatsMax)
	}
	if err := checkName("entitlement", entitlement); err != nil {
		return apitypes.Access{}, err
	}
	if err := checkName("reason", o.Reason); err != nil {
		return apitypes.Access{}, err
	}
	fact := billing.Fact{
		Purchase: s.DB.Hash.ManualID(subject, entitlement), Store: billing.Manual, At: now, Terms: terms,
		Names: billing.Names{User: []billing.ID{billing.ID(subject)}},
	}
	statement := factstore.NewStatement(factstore.Operator, billing.Manual, []billing.Fact{fact})
	_, err := s.Writer.Apply(ctx, settle.AddFacts{Cause: billing.CauseOperator, Subject: subject, Statements: []factstore.Statement{statement}})
	return s.done(ctx, actor, err, apitypes.AuditEntry{Action: string(o.Action), Subject: subject, Target: entitlement, Detail: detail})
}
