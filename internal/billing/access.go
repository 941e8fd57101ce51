package billing

import (
	"cmp"
	"slices"
	"time"
)

// reviewWindow lets Apple's reviewers, who buy in the sandbox against production, see what they bought.
const reviewWindow = 24 * time.Hour

// A Grant is access that one purchase gives one subject to one entitlement. A purchase
// gives several for an entitlement if its seats start or end at different times.
type Grant struct {
	Subject     string `json:"subject"`
	Entitlement string `json:"entitlement"`
	// StartsAt is set if the grant takes over from another at that time.
	StartsAt    time.Time `json:"starts_at,omitzero"`
	ExpiresAt   time.Time `json:"expires_at"`
	AccessUntil time.Time `json:"access_until"`
	WillRenew   bool      `json:"will_renew"`
	// Quantity is zero for a meter, which adds no seats.
	Quantity int `json:"quantity"`
	// Withheld blocks the entitlement until AccessUntil, whatever else grants it.
	Withheld bool `json:"withheld"`
	// Pass is set if the grant waits for the subject's earlier passes. See QueuePasses.
	Pass Pass `json:"pass,omitzero"`
}

// Equal compares by value.
func (g Grant) Equal(other Grant) bool { return g.inUTC() == other.inUTC() }

func (g Grant) inUTC() Grant {
	g.StartsAt, g.ExpiresAt, g.AccessUntil, g.Pass.PaidAt = g.StartsAt.UTC(), g.ExpiresAt.UTC(), g.AccessUntil.UTC(), g.Pass.PaidAt.UTC()
	return g
}

// A LoggedGrant is a grant as the access log shows it. The JSON form is stored.
type LoggedGrant struct {
	Entitlement string    `json:"entitlement_id"`
	StartsAt    time.Time `json:"starts_at,omitzero"`
	ExpiresAt   time.Time `json:"expires_at"`
	AccessUntil time.Time `json:"access_until"`
	WillRenew   bool      `json:"will_renew"`
	Quantity    int       `json:"quantity"`
	Withheld    bool      `json:"withheld"`
}

// LoggedGrants converts grants for the access log. The result is never nil, and its entries can be compared with ==.
func LoggedGrants(grants []Grant) []LoggedGrant {
	logged := make([]LoggedGrant, len(grants))
	for i, g := range grants {
		logged[i] = LoggedGrant{g.Entitlement, g.StartsAt.UTC(), g.ExpiresAt.UTC(), g.AccessUntil.UTC(), g.WillRenew, max(g.Quantity, 1), g.Withheld}
	}
	return logged
}

// Grants works out the access that a purchase gives its owners.
func (p Policy) Grants(s State, o Ownership, catalogue Catalogue, now time.Time) []Grant {
	var grants []Grant
	for _, subject := range o.Owners {
		limit, honoured := p.sandboxLimit(s, subject)
		if !honoured {
			continue
		}
		for _, h := range p.holdings(s, o.ClosedAt, now) {
			for _, g := range h.grants(catalogue) {
				g.Subject = subject
				if g.ExpiresAt, g.AccessUntil = earliest(g.ExpiresAt, limit), earliest(g.AccessUntil, limit); s.Sandbox && !p.HonourSandbox {
					g.Pass = Pass{} // A test must not put off a pass that was paid for.
				}
				grants = append(grants, g)
			}
		}
	}
	return joinSuccessors(addSeats(grants))
}

// grants gives one for each entitlement of the item, without a subject.
func (h holding) grants(catalogue Catalogue) (grants []Grant) {
	m := catalogue.Resolve(h.Item, h.terms)
	if m == nil || h.Empty {
		return nil
	}
	end, isPass := h.End, h.terms.OneTime && m.Days > 0 && !h.terms.hasOwnEnd(h.Item)
	if isPass {
		end = h.paidAt.AddDate(0, 0, m.Days)
	}
	g := h.span(end)
	if g.Quantity = h.units(); isPass && h.terms.Status.GivesAccess() && g.Quantity == 1 && g.ExpiresAt.Equal(end) {
		g.Pass = Pass{PaidAt: h.paidAt, Days: m.Days}
	}
	renews, next := g.WillRenew, catalogue(h.Next)
	for _, name := range m.Entitlements {
		if g.Entitlement, g.WillRenew = name, renews && !h.Replaced; next != nil {
			g.WillRenew = renews && slices.Contains(next.Entitlements, name)
		}
		grants = append(grants, g)
	}
	return grants
}

// sandboxLimit says whether the purchase gives the subject anything, and until when at most.
func (p Policy) sandboxLimit(s State, subject string) (time.Time, bool) {
	if !s.Sandbox || p.HonourSandbox || slices.Contains(p.SandboxTesters, subject) {
		return Forever, true
	}
	return replaceIfSet(s.StatusAt, s.Began()).Add(reviewWindow), p.SandboxReview && s.Store == StoreApple
}

func compareGrants(a, b Grant) int {
	return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Entitlement, b.Entitlement),
		a.StartsAt.Compare(b.StartsAt), a.AccessUntil.Compare(b.AccessUntil))
}

// addSeats sorts the grants, and makes one of those that give an entitlement for the same time.
func addSeats(grants []Grant) (sums []Grant) {
	slices.SortStableFunc(grants, compareGrants)
	for _, g := range grants {
		if len(sums) == 0 || compareGrants(sums[len(sums)-1], g) != 0 {
			sums = append(sums, g)
			continue
		}
		sum := &sums[len(sums)-1]
		sum.ExpiresAt, sum.WillRenew = latest(sum.ExpiresAt, g.ExpiresAt), sum.WillRenew || g.WillRenew
		sum.Quantity, sum.Pass = min(sum.Quantity+g.Quantity, quantityMax), Pass{}
	}
	return sums
}

// joinSuccessors makes one grant of two where the next period changes nothing but the end.
func joinSuccessors(sorted []Grant) (joined []Grant) {
	for _, g := range sorted {
		if n := len(joined) - 1; n >= 0 && g.Subject == joined[n].Subject && g.Entitlement == joined[n].Entitlement &&
			g.Quantity == joined[n].Quantity && g.StartsAt.Equal(joined[n].AccessUntil) && g.AccessUntil.After(g.StartsAt) {
			g.StartsAt, joined = joined[n].StartsAt, joined[:n]
		}
		joined = append(joined, g)
	}
	return joined
}
