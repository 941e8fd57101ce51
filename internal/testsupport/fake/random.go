package fake

import (
	"math/rand/v2"
	"slices"
	"time"
)

// RandomLife draws a history that runs up to now, from what all vendors can do and what the traits
// add. Every step and deadline is at least an hour from now, so the outcome holds while a test runs.
func RandomLife(rng *rand.Rand, id, user string, now time.Time, traits Traits) Life {
	d := dice{rng, traits}
	start := now.Truncate(time.Second).Add(-d.days(150) - 12*time.Hour)
	s := Step{Action: Buy, At: start, Start: start, End: start.Add(PeriodDays * Day), Renews: true}
	if rng.IntN(4) == 0 {
		s.Action, s.Trial, s.End = StartTrial, true, start.Add(7*Day)
	} else if action, drawn := d.draw(15, BuyByDebit, BuyOnTerms, Order); drawn {
		s.Action = action
	}
	life := Life{ID: id, User: user, AddOn: traits.AddOns && rng.IntN(4) == 0}
	for s.At.Before(now) {
		life.Steps = append(life.Steps, s)
		if s.Over() {
			break
		}
		s = d.next(s)
	}
	return life
}

type dice struct {
	*rand.Rand
	traits Traits
}

// days gives from one day to most.
func (d dice) days(most int) time.Duration { return time.Duration(1+d.IntN(most)) * Day }

// draw picks each action that the vendor has with the given chance in a hundred.
func (d dice) draw(percent int, actions ...Action) (Action, bool) {
	for _, action := range actions {
		if slices.Contains(d.traits.Actions, action) && d.IntN(100) < percent {
			return action, true
		}
	}
	return "", false
}

// then keeps the period, and open begins the next.
func (s Step) then(action Action, at time.Time) Step {
	s.Action, s.At, s.Converts = action, at, false
	s.Renews = action == Uncancel || (s.Renews && action != Cancel && !s.Over())
	return s
}

func (s Step) open(action Action, at time.Time) Step {
	return Step{
		Action: action, At: at, Period: s.Period + 1, Start: at, End: at.Add(PeriodDays * Day), Renews: true, Converts: s.Trial,
		Gold: s.Gold || action == Upgrade || action == PayUpgrade,
	}
}

func (d dice) next(s Step) Step {
	roll := d.IntN(100)
	if next, waiting := d.afterWait(s, roll < 60); waiting {
		return next
	}
	if daysLeft := int(s.End.Sub(s.At) / Day); daysLeft > 1 {
		return d.within(s, roll, daysLeft)
	}
	return d.atEnd(s, roll)
}

// afterWait gives what comes of a step that waits for a payment.
func (d dice) afterWait(s Step, paid bool) (Step, bool) {
	either := func(ifPaid, ifNot Step) (Step, bool) {
		if paid {
			return ifPaid, true
		}
		return ifNot, true
	}
	switch s.Action {
	case FailCharge, FailConversion, FailResume:
		if !paid {
			return s.then(Expire, s.At.Add(GraceDays*Day)), true
		}
		at := s.At.Add(d.days(GraceDays - 1))
		if d.traits.KeepsBillingDate {
			recovered := s.open(Recover, s.At)
			recovered.At = at
			return recovered, true
		}
		return s.open(Recover, at), true
	case BuyByDebit:
		at := s.At.Add(d.days(5))
		return either(s.then(Settle, at), s.then(Default, at))
	case BuyOnTerms:
		return either(s.then(Settle, s.At.Add(d.days(TermsDays-1))), s.then(Default, s.At.Add(TermsDays*Day)))
	case Default:
		// A bounced debit's invoice is void. An overdue one can still be paid.
		if paid && s.At.Sub(s.Start) == TermsDays*Day {
			return s.then(Settle, s.At.Add(d.days(7))), true
		}
		return s.then(Expire, s.End), true
	case Order:
		bought := s.open(Buy, s.At.Add(d.days(3)))
		bought.Period = 0
		return either(bought, s.then(Abandon, bought.At))
	case FailUpgrade:
		upgraded := s.open(PayUpgrade, s.At)
		upgraded.At = s.At.Add(Day)
		return either(upgraded, s.then(Expire, s.End))
	case Pause, PauseTrial:
		at := s.At.Add(d.days(40))
		return either(s.open(Resume, at), s.then(FailResume, at))
	}
	return s, false
}

func (d dice) within(s Step, roll, daysLeft int) Step {
	if s.Renews && !s.Trial && !s.Gold && daysLeft > 2 {
		if action, drawn := d.draw(12, Upgrade, FailUpgrade); action == Upgrade {
			return s.open(action, s.At.Add(d.days(daysLeft-2)))
		} else if drawn {
			return s.then(action, s.At.Add(d.days(daysLeft-2)))
		}
	}
	if roll >= 35 {
		return d.atEnd(s, roll)
	}
	switch at := s.At.Add(d.days(daysLeft - 1)); {
	case roll < 6 && !s.Trial:
		return s.then(Refund, at)
	case s.Renews:
		return s.then(Cancel, at)
	default:
		return s.then(Uncancel, at)
	}
}

func (d dice) atEnd(s Step, roll int) Step {
	if !s.Renews {
		return s.then(Expire, s.End)
	}
	action, drawn := d.draw(10, Pause)
	if s.Trial {
		action, drawn = d.draw(30, PauseTrial, FailConversion)
	}
	switch {
	case drawn:
		return s.then(action, s.End)
	case roll >= 85 && !s.Trial:
		s.GraceUntil = s.End.Add(GraceDays * Day)
		return s.then(FailCharge, s.End)
	}
	return s.open(Renew, s.End)
}
