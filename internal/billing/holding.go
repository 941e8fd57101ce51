package billing

import "time"

// openGrace is how long a grace period with no known deadline is trusted.
const openGrace = 72 * time.Hour

// A holding is an item that a purchase gives or gave, with the rule for how long.
type holding struct {
	Item
	terms  Terms
	paidAt time.Time
	// span gives the times of its grant, if it is paid to the given end.
	span func(end time.Time) Grant
}

// holdings lists everything that the purchase has given, or is about to.
func (p Policy) holdings(s State, closedAt, now time.Time) (all []holding) {
	hold := func(items []Item, t Terms, paidAt time.Time, span func(Item, time.Time) Grant) {
		for _, it := range items {
			all = append(all, holding{it, t, paidAt, func(end time.Time) Grant { return span(it, end) }})
		}
	}
	for _, e := range s.Extras {
		t := p.afterReversals(Terms{Status: Active, OneTime: true}, s.Ledger.only(e.Bill))
		e.End = Forever
		hold([]Item{e.Item}, t, e.PaidAt, func(it Item, end time.Time) Grant { return p.span(s, t, it, end, now) })
	}
	t, a := p.standing(s, closedAt)
	switch {
	case t.Status == "" || t.Status == Pending:
	case a != nil && a.NeverPaid:
		hold(t.datedItems(), t, time.Time{}, func(Item, time.Time) Grant { return p.spanNeverPaid(s, t, *a, now) })
	case a != nil:
		hold(a.Paid, t, time.Time{}, func(_ Item, end time.Time) Grant { return p.spanInArrears(t, *a, end) })
	default:
		// A period applies from its start, and the one before it stands until then, unless the whole purchase has ended.
		var from time.Time
		if s.Previous != nil && (t.Status.GivesAccess() || (t.Status == Refunded && t.EndedAt.Before(t.Start))) {
			from = earliest(t.Start, s.Previous.End.Add(dueSlack))
			hold(s.withSeats(s.Previous.datedItems()), *s.Previous, time.Time{}, func(Item, time.Time) Grant {
				return Grant{ExpiresAt: from, AccessUntil: from}
			})
		}
		hold(s.withSeats(t.datedItems()), t, s.paidAt(), func(it Item, end time.Time) Grant {
			g := p.span(s, t, it, end, now)
			if g.AccessUntil.After(from) {
				g.StartsAt = from
			}
			return g
		})
	}
	return all
}

// span gives the times of a grant whose paid period runs to end.
func (p Policy) span(s State, t Terms, it Item, end, now time.Time) Grant {
	if t.Status == Withheld {
		return Grant{ExpiresAt: end, AccessUntil: end, Withheld: true}
	}
	if !t.Status.GivesAccess() {
		// Capped at now, so that a provider's fast clock cannot keep it running.
		end = earliest(earliest(t.EndedAt, latest(end, t.GraceUntil)), now)
		if t.Status == Expired && it.Replaced {
			return Grant{ExpiresAt: end, AccessUntil: end.Add(p.Leeway)}
		}
		return Grant{ExpiresAt: end, AccessUntil: end}
	}
	renews := t.renewsAfter(end) && !it.Stops
	leeway := (renews || it.Replaced) && !t.ChargeFailed && t.GraceUntil.IsZero() && (t.Status == Active || t.Status == Trial)
	switch {
	case t.Status == Grace && t.GraceMoves:
		end, leeway = latest(end, s.StatusAt), renews
	case t.Status == Grace && !t.GraceUntil.After(s.StatusAt):
		end = latest(end, s.StatusAt.Add(openGrace))
	default:
		end = replaceIfSet(s.StatusAt, latest(end, t.GraceUntil))
	}
	if leeway {
		return t.limited(end, end.Add(p.Leeway), renews)
	}
	return t.limited(end, end, renews)
}

// spanInArrears keeps what was paid to its end, and adds grace only if it is the renewal that failed.
func (p Policy) spanInArrears(t Terms, a arrears, paidUntil time.Time) Grant {
	end := paidUntil
	if a.renews(t, paidUntil) && t.Status == PastDue && !a.AfterLapse {
		end = latest(a.Since, paidUntil).Add(p.PastDueGrace)
	}
	return t.limited(end, end, t.renewsAfter(t.End))
}

func (p Policy) spanNeverPaid(s State, t Terms, a arrears, now time.Time) Grant {
	end := earliest(a.Since, now)
	if p.GraceTrials && s.Plans.Trial && t.Status == PastDue && !a.AfterLapse {
		end = a.Since.Add(p.PastDueGrace)
	}
	return t.limited(end, end, t.renewsAfter(t.End))
}

func (t Terms) renewsAfter(end time.Time) bool {
	return t.Renews != nil && *t.Renews && (t.CancelAt.IsZero() || t.CancelAt.After(end))
}

// limited makes a grant that does not outlast a scheduled end.
func (t Terms) limited(expires, until time.Time, renews bool) Grant {
	limit := earliest(Forever, t.CancelAt)
	return Grant{ExpiresAt: earliest(expires, limit), AccessUntil: earliest(until, limit), WillRenew: renews}
}
