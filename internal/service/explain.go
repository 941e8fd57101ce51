package service

import (
	"context"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/queries"
)

const (
	logShown = 50
	// lateAfter is how long after it happened an event counts as late.
	lateAfter = time.Hour
)

// An explainedPurchase is the API's, with what the wording of the answer needs too.
type explainedPurchase struct {
	apitypes.ExplainedPurchase
	grants []billing.Grant
	// reasons has one for each entitlement, since those of one purchase may end at different times.
	reasons map[string]string
	// at orders purchases by their last news.
	at time.Time
}

// Explain gives the answer for a subject, with everything behind it.
func (s *Service) Explain(ctx context.Context, actor Actor, subject string) (apitypes.Explanation, error) {
	e := apitypes.Explanation{Subject: subject, Entitlements: []apitypes.ExplainedEntitlement{}, Purchases: []apitypes.ExplainedPurchase{}, Unfinished: []apitypes.Event{}}
	if err := actor.Require(ScopeSupport); err != nil {
		return e, err
	}
	access, err := s.Entitlements(ctx, actor, subject)
	if err != nil {
		return e, err
	}
	erased, err := s.Queries.Erased(ctx, subject)
	if err != nil {
		return e, err
	}
	e.Erased = len(erased) > 0
	if e.Known, err = s.Queries.Known(ctx, subject); err != nil {
		return e, err
	}
	if e.Links, err = s.Queries.Links(ctx, subject); err != nil {
		return e, err
	}
	if e.Log, err = s.Queries.AccessLog(ctx, subject, logShown); err != nil {
		return e, err
	}
	if e.Actions, _, err = s.Queries.AuditLog(ctx, subject, 1<<62, logShown); err != nil {
		return e, err
	}
	var explained []explainedPurchase
	if !e.Erased {
		purchases, err := s.Queries.PurchasesOf(ctx, subject)
		if err != nil {
			return e, err
		}
		if explained, err = s.explainPurchases(ctx, subject, purchases); err != nil {
			return e, err
		}
		if e.Unfinished, err = s.Queries.UnfinishedEvents(ctx, subject); err != nil {
			return e, err
		}
	}
	for _, entitlement := range access.Entitlements {
		e.Entitlements = append(e.Entitlements, decider(entitlement, explained))
	}
	for _, p := range explained {
		e.Purchases = append(e.Purchases, p.ExplainedPurchase)
	}
	e.Answer = answer(e, explained, s.Now())
	return e, nil
}

// ExplainPurchase gives one purchase with its history, as its owner sees it if it has one.
func (s *Service) ExplainPurchase(ctx context.Context, actor Actor, p apitypes.Purchase) (apitypes.ExplainedPurchase, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return apitypes.ExplainedPurchase{}, err
	}
	var owner string
	if p.Owner != nil {
		owner = *p.Owner
	}
	explained, err := s.explainPurchases(ctx, owner, []apitypes.Purchase{p})
	if err != nil {
		return apitypes.ExplainedPurchase{}, err
	}
	return explained[0].ExplainedPurchase, nil
}

func (s *Service) explainPurchases(ctx context.Context, subject string, purchases []apitypes.Purchase) ([]explainedPurchase, error) {
	keys := make([]string, len(purchases))
	for i, p := range purchases {
		keys[i] = p.Key
	}
	histories, err := s.Queries.Histories(ctx, keys)
	if err != nil {
		return nil, err
	}
	explained := make([]explainedPurchase, len(purchases))
	for i, p := range purchases {
		history := histories[p.Key]
		facts := make([]billing.Fact, len(history.Facts))
		for i, f := range history.Facts {
			facts[i] = f.Fact
		}
		state, verdicts := billing.Judge(facts)
		grants := slices.DeleteFunc(history.Grants, func(g billing.Grant) bool { return g.Subject != subject })
		e := explainedPurchase{grants: grants}
		e.Purchase, e.DecidedBy, e.Timeline = p, state.DecidedBy, timeline(*history, verdicts)
		if n := len(e.Timeline); n > 0 {
			e.at = e.Timeline[n-1].At
		}
		for _, g := range grants {
			if g.AccessUntil.After(e.AccessUntil) {
				e.ExpiresAt, e.AccessUntil = g.ExpiresAt, g.AccessUntil
			}
		}
		e.describe(subject, state, s.Policy, s.Now())
		explained[i] = e
	}
	slices.SortStableFunc(explained, func(a, b explainedPurchase) int { return b.at.Compare(a.at) })
	return explained, nil
}

func timeline(h queries.History, verdicts map[string]billing.Verdict) []apitypes.Moment {
	moments := []apitypes.Moment{}
	for _, sourced := range slices.Concat(h.Facts, h.Transfers) {
		f := sourced.Fact
		m := apitypes.Moment{
			Source: f.Source, EventType: sourced.EventType, At: f.Learned(), ReceivedAt: sourced.ReceivedAt, Lost: verdicts[f.Source],
			Status: f.Terms.Status, PeriodStart: f.Terms.Start, PeriodEnd: f.Terms.End, GraceUntil: f.Terms.GraceUntil,
		}
		if len(f.Business) > 0 {
			m.Meaning = f.Business[0].Name
		}
		moments = append(moments, m)
	}
	slices.SortStableFunc(moments, func(a, b apitypes.Moment) int { return a.At.Compare(b.At) })
	// firstNewer is the earliest arrival among the events that happened later.
	var firstNewer *time.Time
	for i, m := range slices.Backward(moments) {
		if m.ReceivedAt == nil {
			continue
		}
		overtaken := firstNewer != nil && firstNewer.Before(*m.ReceivedAt)
		if moments[i].Late = overtaken || m.ReceivedAt.Sub(m.At) > lateAfter; !overtaken {
			firstNewer = m.ReceivedAt
		}
	}
	return moments
}

// decider finds the purchase that blocks an entitlement, or else the one that gives it longest.
func decider(entitlement billing.Entitlement, purchases []explainedPurchase) apitypes.ExplainedEntitlement {
	explained := apitypes.ExplainedEntitlement{Entitlement: entitlement}
	var until time.Time
	for _, p := range purchases {
		for _, g := range p.grants {
			if g.Entitlement == entitlement.ID && g.Withheld == entitlement.Withheld && g.AccessUntil.After(until) {
				explained.Purchase, explained.DecidedBy, until = p.Key, p.DecidedBy, g.AccessUntil
			}
		}
	}
	return explained
}
