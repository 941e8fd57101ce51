package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

// A history is the drawing of some purchases, and one page of the table that says the same in words.
type history struct {
	Timeline timeline
	Zooms    []zoom
	Rows     []historyRow
	// Showing says which rows these are. Newer and Older lead to the others.
	Showing, Newer, Older string
}

type zoom struct {
	Label, URL string
	Current    bool
}

type historyRow struct {
	apitypes.Moment
	Provider, Product string
}

var zooms = []struct {
	name, label string
	length      time.Duration
}{{"quarter", "3 months", 92 * oneDay}, {"year", "Year", 366 * oneDay}, {"all", "Everything", 100 * 366 * oneDay}}

func readHistory(v *visit, self string, purchases []apitypes.ExplainedPurchase) (h history) {
	var rows []historyRow
	for _, p := range purchases {
		product := list(p.Products)
		for _, m := range slices.Backward(p.Timeline) {
			rows = append(rows, historyRow{m, p.Provider, product})
		}
	}
	if len(rows) == 0 {
		return h
	}
	slices.SortStableFunc(rows, func(a, b historyRow) int { return b.At.Compare(a.At) })
	newest, oldest := rows[0].At, rows[len(rows)-1].At

	chosen, since := cmp.Or(v.query("zoom"), "year"), time.Time{}
	for _, z := range zooms {
		if z.name == chosen && newest.Sub(oldest) > z.length {
			since = newest.Add(-z.length)
		}
		if newest.Sub(oldest) > zooms[0].length {
			h.Zooms = append(h.Zooms, zoom{z.label, with(self, "zoom", z.name) + "#timeline", z.name == chosen})
		}
	}
	h.Timeline = drawTimeline(purchases, since, time.Now())

	number, _ := strconv.Atoi(v.query("page")) // Anything else is the first page.
	number = min(max(number, 1), (len(rows)-1)/pageLength+1)
	from, to := (number-1)*pageLength, min(number*pageLength, len(rows))
	pageURL := func(n int) string { return with(with(self, "zoom", chosen), "page", strconv.Itoa(n)) + "#events" }
	h.Rows, h.Showing = rows[from:to], fmt.Sprintf("%d–%d of %s, newest first", from+1, to, count(len(rows), "event"))
	if from > 0 {
		h.Newer = pageURL(number - 1)
	}
	if to < len(rows) {
		h.Older = pageURL(number + 1)
	}
	return h
}

// What says what happened, in our words where we have them.
func (r historyRow) What() string {
	switch {
	case r.Provider == billing.Manual && r.Status == billing.Withheld:
		return "Withdrawn by staff"
	case r.Provider == billing.Manual && r.Status == billing.Active:
		return "Granted by staff"
	case r.Provider == billing.Manual:
		return "Decision ended by staff"
	case r.Meaning == billing.EventBillingIssue:
		return "Payment failed"
	case r.Meaning != "":
		return spoken(string(r.Meaning))
	case r.EventType == "":
		return "Checked with the provider"
	case r.Status != "":
		return "Reported: " + statusName(r.Status)
	}
	return "Update"
}

// Period is the time that the event speaks of, if any.
func (r historyRow) Period() string {
	switch {
	case r.PeriodEnd.IsZero():
		return ""
	case !r.PeriodEnd.Before(billing.Forever):
		return "For life"
	case r.PeriodStart.IsZero():
		return "Until " + day(r.PeriodEnd)
	case r.PeriodStart.UTC().Year() == r.PeriodEnd.UTC().Year():
		return r.PeriodStart.UTC().Format("2 Jan") + " – " + day(r.PeriodEnd)
	}
	return day(r.PeriodStart) + " – " + day(r.PeriodEnd)
}

// Delay says how an event was late.
func (r historyRow) Delay() string {
	if r.ReceivedAt == nil || r.ReceivedAt.Sub(r.At) < time.Hour {
		return "after a newer event"
	}
	return "by " + lasting(r.ReceivedAt.Sub(r.At))
}

// Why says why an event was superseded.
func (r historyRow) Why() string {
	if r.Lost == billing.Superseded {
		return "by later news"
	}
	return string(r.Lost)
}
