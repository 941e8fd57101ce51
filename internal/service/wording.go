package service

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

func day(t time.Time) string { return t.UTC().Format("2 January 2006") }

// answer puts the conclusion in one sentence.
func answer(e apitypes.Explanation, purchases []explainedPurchase, now time.Time) string {
	var has []string
	for _, entitlement := range e.Entitlements {
		i := slices.IndexFunc(purchases, func(p explainedPurchase) bool { return p.Key == entitlement.Purchase })
		switch {
		case entitlement.Active && i >= 0:
			has = append(has, entitlement.ID+" ("+cmp.Or(purchases[i].reasons[entitlement.ID], purchases[i].Reason)+")")
		case entitlement.Active:
			has = append(has, entitlement.ID)
		}
	}
	switch {
	case has != nil:
		return "Has " + strings.Join(has, " and ") + "."
	case e.Erased:
		return "No access: this subject was erased."
	case len(e.Unfinished) > 0 && (len(purchases) == 0 || e.Unfinished[0].ReceivedAt.After(purchases[0].at)):
		if e.Unfinished[0].Status == apitypes.Failed {
			return "No access: their event " + e.Unfinished[0].ID + " failed."
		}
		return "No access: their event " + e.Unfinished[0].ID + " is still pending."
	case len(purchases) == 0:
		return "No access: no purchase names this ID."
	}
	// A block explains more than the purchase that it blocks. Otherwise the latest news does.
	blocked := slices.IndexFunc(purchases, func(p explainedPurchase) bool {
		return slices.ContainsFunc(p.grants, func(g billing.Grant) bool { return g.Withheld && g.AccessUntil.After(now) })
	})
	return "No access: " + purchases[max(blocked, 0)].Reason + "."
}

// describe fills in the reason and the warnings.
func (p *explainedPurchase) describe(subject string, state billing.State, policy billing.Policy, now time.Time) {
	terms := policy.Standing(state, time.Time{})
	p.Warnings = []string{}
	warn := func(applies bool, warning string) {
		if applies {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	check := billing.Check{}
	if p.CheckedAt != nil {
		check.Last = *p.CheckedAt
	}
	p.Doubt = check.Uncertainty(state, terms, now)
	lacks := " is not in the catalogue"
	if terms.Timed {
		lacks += " with its number of days"
	}
	warn(len(p.Rivals) > 0, "Conflict between "+strings.Join(p.Rivals, " and ")+": assign the purchase to one of them.")
	warn(p.Unresolved && len(p.Rivals) == 0, "Unresolved: none of its IDs is a known subject. Register or link one.")
	warn(len(p.Unmapped) > 0, "Unmapped: "+strings.Join(p.Unmapped, ", ")+lacks+", and gives nothing.")
	warn(p.Sandbox, "Sandbox: this is a test purchase.")
	warn(p.Doubt != "", "Uncertain: "+string(p.Doubt)+".")
	warn(p.Missing, "Missing: the provider's API did not know this purchase when it was last asked.")

	switch theirs := len(p.grants) > 0 || (p.Owner != nil && *p.Owner == subject); {
	case len(p.grants) > 0:
		keepsPaid := policy.KeepsPaid(state)
		p.reasons = map[string]string{}
		// The longest grant comes last, and so gives the reason.
		for _, g := range slices.SortedStableFunc(slices.Values(p.grants), func(a, b billing.Grant) int { return a.AccessUntil.Compare(b.AccessUntil) }) {
			p.Reason = standing(p.Status, terms, keepsPaid, g, now)
			p.reasons[g.Entitlement] = p.Reason
		}
	case !theirs && p.Owner != nil:
		p.Reason = "the purchase belongs to " + *p.Owner
	case !theirs && len(p.Rivals) > 0:
		p.Reason = "the purchase is disputed between " + strings.Join(p.Rivals, " and ")
	case !theirs && slices.Contains(p.Customers, subject):
		p.Reason = "a purchase is waiting for this ID to be registered or linked"
	case !theirs:
		p.Reason = "the purchase has moved to someone who is not a known subject"
	case p.Provider == billing.Manual:
		p.Reason = "an operator's decision was cleared on " + day(state.StatusAt)
	case p.Status == billing.Pending:
		p.Reason = "the first payment has not succeeded"
	case p.Sandbox && !policy.HonourSandbox && !slices.Contains(policy.SandboxTesters, subject):
		p.Reason = "it is a sandbox purchase, and this subject is not a tester"
	case len(p.Unmapped) > 0:
		p.Reason = "the product " + p.Unmapped[0] + lacks
	case len(terms.Items) > 0 && !slices.ContainsFunc(terms.Items, func(it billing.Item) bool { return !it.Empty }):
		p.Reason = "the purchase has no seats"
	case len(p.Products) == 0:
		p.Reason = "the provider has not said what was bought"
	default:
		p.Reason = "the product gives no entitlement"
	}
}

func standing(status billing.Status, terms billing.Terms, keepsPaid bool, g billing.Grant, now time.Time) string {
	end := day(g.ExpiresAt)
	switch running := g.AccessUntil.After(now); {
	case status == billing.Withheld:
		return "withdrawn by an operator until " + end
	case !g.ExpiresAt.Before(billing.Forever):
		return "for life"
	case running && keepsPaid:
		return "a payment failed or was charged back; what was paid for runs until " + end
	case running && status == billing.Expired && g.AccessUntil.After(g.ExpiresAt):
		return "replaced on " + end + "; the new purchase is awaited until " + day(g.AccessUntil)
	case status == billing.Refunded && !running:
		return "refunded on " + end
	case status == billing.Disputed && !running:
		return "charged back on " + end
	case status == billing.Paused && !running:
		return "paused since " + end
	case !running && (status == billing.OnHold || status == billing.PastDue || terms.ChargeFailed):
		return "the payment failed, and access ended on " + end
	case !running && g.WillRenew:
		return "no renewal has been reported since it ran out on " + end
	case !running:
		return "expired on " + end
	case status == billing.PastDue, status == billing.Grace, terms.GraceUntil.After(now):
		return "the payment failed; in grace until " + end
	case g.ExpiresAt.Before(now):
		return "the renewal due on " + end + " is awaited until " + day(g.AccessUntil)
	case status == billing.Trial:
		return "on trial until " + end
	case g.WillRenew:
		return "renews on " + end
	}
	return "until " + end
}
