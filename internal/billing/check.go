package billing

import (
	"slices"
	"time"
)

const (
	// renewalSlack is how late a renewal's event may ordinarily be.
	renewalSlack = time.Hour
	// overdueChase is how long an overdue renewal is checked ahead of routine.
	overdueChase = 7 * 24 * time.Hour
	// siblingWait gives the other events of a new purchase time to arrive.
	siblingWait = 5 * time.Minute
	// recoveryWatch is how long a purchase that waits for a payment is checked daily. No store retries for longer.
	recoveryWatch = 60 * 24 * time.Hour
)

// DoubtOverdue arises with time, so no fact carries it.
const DoubtOverdue Doubt = "the renewal is overdue"

// A Check is what we know about reading a purchase from its provider.
type Check struct {
	// Known is when we first heard of the purchase, and Last when we last asked, if ever.
	Known, Last time.Time
	// Missing says that the provider did not know the purchase then.
	Missing    bool
	Unresolved bool
}

// WithReads brings the check up to date with the reads among a purchase's facts.
func (c Check) WithReads(s State) Check {
	// Last was stored to the microsecond.
	if s.LastRead != nil && s.LastRead.Learned().Truncate(time.Microsecond).After(c.Last) {
		c.Last, c.Missing = s.LastRead.Learned(), false
	}
	return c
}

// renewalDue is when the next period should have been reported. It is zero if none is expected.
func renewalDue(t Terms) time.Time {
	if !t.Status.GivesAccess() {
		return t.ResumesAt
	}
	if t.Renews == nil || !*t.Renews || t.End.IsZero() || !t.End.Before(Forever) {
		return time.Time{}
	}
	// Items with periods of their own each renew at their own end.
	end := replaceIfSet(t.End, firstEnd(slices.DeleteFunc(t.datedItems(), func(it Item) bool { return it.Stops })))
	switch due := latest(end, t.GraceUntil); {
	case !t.CancelAt.IsZero() && !t.CancelAt.After(due):
		return time.Time{}
	case t.GraceMoves:
		return due // No event is on its way.
	default:
		return due.Add(renewalSlack)
	}
}

// Behind reports whether the provider's API was asked about a recent event, and has not caught up with it.
func (c Check) Behind(s State, now time.Time) bool {
	doubt := s.Doubt()
	return doubt == DoubtLagging || (c.Missing && doubt == DoubtNoDetails && now.Sub(c.Known) < lagMax)
}

// Uncertainty says why the purchase should be read now, if so.
func (c Check) Uncertainty(s State, t Terms, now time.Time) Doubt {
	doubt := s.Doubt()
	if due := renewalDue(t); doubt == "" && !due.IsZero() && due.Before(now) && c.Last.Before(due) {
		return DoubtOverdue
	}
	return doubt
}

// NextRead says when a sweep should read the purchase ahead of others, if ever, and
// whether it is worth routine checks.
func (c Check) NextRead(s State, t Terms) (urgentAt time.Time, routine bool) {
	again := func(after time.Duration) time.Time {
		if c.Last.IsZero() {
			return c.Known
		}
		return c.Last.Add(after)
	}
	if t.Status == Ended || t.Status == Withheld {
		return time.Time{}, false
	}
	if due := renewalDue(t); c.Last.Before(due) {
		urgentAt = due
	} else if t.Status == Grace || c.Last.Before(due.Add(overdueChase)) && !due.IsZero() {
		urgentAt = again(6 * time.Hour)
	}
	// If news of a late payment is lost, the payer must not wait for a routine check.
	heard := latest(c.Last, c.Known)
	if (t.Status == OnHold && heard.Sub(t.EndedAt) < recoveryWatch) || (t.Status == Pending && heard.Sub(c.Known) < recoveryWatch) {
		urgentAt = earliest(urgentAt, heard.Add(24*time.Hour))
	}
	switch doubt := s.Doubt(); {
	case c.Missing && doubt == DoubtNoDetails && c.Last.Sub(c.Known) < overdueChase:
		// An API may not know a purchase as soon as its event does.
		urgentAt = again(max(c.Last.Sub(c.Known), time.Minute))
	case c.Missing:
	case doubt == DoubtLagging:
		urgentAt = again(max(c.Last.Sub(s.Awaited.At), time.Minute))
	case doubt != "":
		urgentAt = again(ReadMargin)
	case t.Status == "" && c.Last.IsZero():
		urgentAt = c.Known.Add(siblingWait)
	case c.Unresolved && t.Status.GivesAccess() && c.Last.IsZero():
		// Once is enough: there may be many, and they must not crowd out overdue payers.
		urgentAt = earliest(urgentAt, c.Known)
	}
	consumable := t.OneTime && len(t.Items) == 1 && t.Items[0].Named && len(t.Items[0].Entitlements) == 0
	return urgentAt, (t.Status != "" || c.Last.IsZero()) && !consumable
}
