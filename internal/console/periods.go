package console

import (
	"maps"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

// A periodKind is a class of the style sheet.
type periodKind string

const (
	paid    periodKind = "paid"
	trial   periodKind = "trial"
	gift    periodKind = "gift"
	grace   periodKind = "grace"
	awaited periodKind = "awaited"
	blocked periodKind = "blocked"
	idle    periodKind = "idle"
)

var periodKinds = []periodKind{paid, trial, gift, grace, awaited, blocked, idle}

var periodNames = map[periodKind]string{
	paid: "Paid", trial: "Trial", gift: "Granted", grace: "Grace", awaited: "Renewal awaited", blocked: "Withdrawn", idle: "Gives no access",
}

// Name is the kind's entry in the legend.
func (k periodKind) Name() string { return periodNames[k] }

type period struct {
	kind       periodKind
	start, end time.Time
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// periodsOf gives a purchase's periods, oldest first. The events sketch them, and the access
// that the service worked out has the last word, so that the drawing cannot contradict the answer.
func periodsOf(p apitypes.ExplainedPurchase, now time.Time) (periods []period) {
	for _, s := range statedPeriods(p) {
		if cut := later(s.start, p.ExpiresAt); cut.Before(s.end) {
			periods = append(periods, period{s.kind, s.start, cut}, period{idle, cut, s.end})
		} else {
			periods = append(periods, s)
		}
	}
	if n := len(periods); n > 0 && periods[n-1].end.Before(p.ExpiresAt) {
		periods = append(periods, period{grace, periods[n-1].end, p.ExpiresAt})
	}
	if p.ExpiresAt.Before(now) {
		periods = append(periods, period{awaited, p.ExpiresAt, p.AccessUntil})
	}
	return slices.DeleteFunc(periods, func(s period) bool { return !s.start.Before(s.end) })
}

// statedPeriods takes each period from the latest event about it, and ends it where the next begins.
func statedPeriods(p apitypes.ExplainedPurchase) []period {
	byStart := map[int64]period{}
	graceAfter := map[int64]time.Time{}
	for _, m := range p.Timeline {
		key := m.PeriodStart.Unix()
		if m.PeriodStart.IsZero() {
			continue
		}
		s, seen := byStart[key]
		if !seen {
			s = period{kind: paid, start: m.PeriodStart}
		}
		if !m.PeriodEnd.IsZero() {
			s.end = m.PeriodEnd
		} else if p.OneTime && s.end.IsZero() {
			s.end = billing.Forever
		}
		switch m.Status {
		case billing.Active:
			if s.kind = paid; p.Provider == billing.Manual {
				s.kind = gift
			}
		case billing.Trial:
			s.kind = trial
		case billing.PastDue:
			s.kind = grace
		case billing.Withheld:
			s.kind = blocked
		case billing.Pending:
			s.kind = idle
		}
		byStart[key], graceAfter[key] = s, later(graceAfter[key], m.GraceUntil)
	}
	var periods []period
	starts := slices.Sorted(maps.Keys(byStart))
	for i, key := range starts {
		s, next := byStart[key], billing.Forever
		if i+1 < len(starts) {
			next = byStart[starts[i+1]].start
		}
		s.end = earlier(later(s.start, s.end), next)
		periods = append(periods, s)
		if until := earlier(graceAfter[key], next); until.After(s.end) {
			periods = append(periods, period{grace, s.end, until})
		}
	}
	return periods
}
