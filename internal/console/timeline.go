package console

import (
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

const (
	// markGap is the room that a mark needs. Closer events share one, which bounds the marks in a lane.
	markGap percent = 2.5
	// bandMin is the narrowest band. Narrower neighbours of one kind are joined.
	bandMin percent = 1
)

const ticksMax = 6

// A timeline has a lane for each purchase, on one axis.
type timeline struct {
	Lanes []lane
	// Hidden counts the purchases that have no lane.
	Hidden int
	Ticks  []tick
	Today  percent
	Kinds  []periodKind
}

type lane struct {
	Provider, Product string
	Bands             []band
	Marks             []mark
}

type band struct {
	period
	X, Width percent
}

// Kind is for the template.
func (b band) Kind() periodKind { return b.kind }

// Hint is shown on hovering.
func (b band) Hint() string {
	if !b.end.Before(billing.Forever) {
		return b.kind.Name() + " from " + day(b.start) + ", for life"
	}
	return b.kind.Name() + ": " + day(b.start) + " – " + day(b.end)
}

// A mark is one event, or several that are too close to tell apart. It is late if any is, and superseded if all are.
type mark struct {
	X                percent
	Count            int
	Late, Superseded bool
	Hint             string
}

type axis struct{ from, to time.Time }

// at counts in seconds, since a Duration cannot reach the end of a lifetime.
func (a axis) at(t time.Time) percent {
	return percent(min(max(100*float64(t.Unix()-a.from.Unix())/float64(a.to.Unix()-a.from.Unix()), 0), 100))
}

// drawTimeline draws what happened since the given time, which may be zero.
func drawTimeline(purchases []apitypes.ExplainedPurchase, since, now time.Time) timeline {
	t := timeline{Hidden: max(0, len(purchases)-purchasesShown)}
	purchases = purchases[:len(purchases)-t.Hidden]
	periods := make([][]period, len(purchases))
	a := axis{now.Add(-oneDay), now.Add(oneDay)}
	for i, p := range purchases {
		periods[i] = periodsOf(p, now)
		for _, s := range periods[i] {
			// An end that is years away would squeeze the rest into a corner, so its band runs off the edge.
			if a.from = earlier(a.from, s.start); s.end.Before(now.AddDate(1, 1, 0)) {
				a.to = later(a.to, s.end)
			}
		}
		for _, m := range p.Timeline {
			a.from, a.to = earlier(a.from, m.At), later(a.to, m.At)
		}
	}
	a.from = later(a.from, earlier(since, now))
	margin := a.to.Sub(a.from) / 25
	a.from, a.to = a.from.Add(-margin), a.to.Add(margin)

	t.Ticks, t.Today = a.ticks(), a.at(now)
	for i, p := range purchases {
		t.Lanes = append(t.Lanes, lane{p.Provider, list(p.Products), a.bands(periods[i]), a.marks(p)})
	}
	t.Kinds = slices.DeleteFunc(slices.Clone(periodKinds), func(k periodKind) bool {
		return !slices.ContainsFunc(t.Lanes, func(l lane) bool {
			return slices.ContainsFunc(l.Bands, func(b band) bool { return b.kind == k })
		})
	})
	return t
}

func (a axis) bands(periods []period) (bands []band) {
	for _, s := range periods {
		if s.end.Before(a.from) {
			continue
		}
		left, right := a.at(s.start), a.at(s.end)
		if n := len(bands) - 1; n >= 0 && bands[n].kind == s.kind && right-left < bandMin && left-(bands[n].X+bands[n].Width) < bandMin/4 {
			bands[n].end, bands[n].Width = s.end, max(bands[n].Width, right-bands[n].X)
			continue
		}
		bands = append(bands, band{s, left, max(right-left, bandMin/2)})
	}
	return bands
}

func (a axis) marks(p apitypes.ExplainedPurchase) (marks []mark) {
	var first time.Time
	for _, m := range p.Timeline {
		if m.At.Before(a.from) {
			continue
		}
		if n := len(marks) - 1; n >= 0 && a.at(m.At)-marks[n].X < markGap {
			shared := &marks[n]
			shared.Count, shared.Late, shared.Superseded = shared.Count+1, shared.Late || m.Late, shared.Superseded && m.Lost != ""
			shared.Hint = count(shared.Count, "event") + ", " + moment(first) + " – " + moment(m.At)
			continue
		}
		first = m.At
		hint := historyRow{Moment: m, Provider: p.Provider}.What() + ", " + moment(m.At)
		marks = append(marks, mark{X: a.at(m.At), Count: 1, Late: m.Late, Superseded: m.Lost != "", Hint: hint})
	}
	return marks
}

// ticks picks the finest step of the calendar whose labels fit on a phone.
func (a axis) ticks() (ticks []tick) {
	const days, months, years = "2 Jan", "Jan ’06", "2006"
	for _, step := range []struct {
		months, days int
		layout       string
	}{{0, 1, days}, {0, 3, days}, {0, 7, days}, {0, 14, days}, {1, 0, months}, {2, 0, months}, {3, 0, months}, {6, 0, months}, {12, 0, years}, {24, 0, years}, {60, 0, years}, {240, 0, years}} {
		if a.to.Sub(a.from)/ticksMax > time.Duration(step.months*31+step.days)*oneDay {
			continue
		}
		for t := time.Date(a.from.UTC().Year(), 1, 1, 0, 0, 0, 0, time.UTC); t.Before(a.to); t = t.AddDate(0, step.months, step.days) {
			if x := a.at(t); x > 5 && x < 95 {
				ticks = append(ticks, tick{x, t.Format(step.layout)})
			}
		}
		break
	}
	return ticks
}
