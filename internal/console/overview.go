package console

import (
	"maps"
	"net/http"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/service"
)

const (
	hoursCharted = 24
	previewed    = 3
	// countedMax is where the summary stops counting purchases.
	countedMax = 10_000
)

type overviewView struct {
	apitypes.Summary
	Chart  chart
	Queues []queuePreview
	// Calm says that every queue is empty, and Unused that no event has ever come.
	Calm, Unused, Admin bool
}

type queuePreview struct {
	queue
	Count string
	Items listing
}

var overviewPage = newPage[overviewView]("overview")

func (c *console) overview(v *visit) error {
	summary, err := c.service.Status(v, v.actor)
	if err != nil {
		return err
	}
	hours, err := c.service.Hours(v, v.actor, hoursCharted)
	if err != nil {
		return err
	}
	view := overviewView{
		Summary: summary, Chart: drawChart(hours), Calm: true,
		Unused: summary.Events == apitypes.EventCounts{}, Admin: v.actor.Can(service.ScopeAdmin),
	}
	for _, q := range queues {
		preview, err := c.preview(v, q, summary)
		if err != nil {
			return err
		}
		view.Queues, view.Calm = append(view.Queues, preview), view.Calm && preview.Items.Len() == 0
	}
	return overviewPage.show(v, http.StatusOK, "Overview", view)
}

func (c *console) preview(v *visit, q queue, summary apitypes.Summary) (queuePreview, error) {
	limit := previewed
	if q.events == apitypes.Pending {
		limit = pageLength // Nothing tallies stuck events, so up to a page of them are counted here.
	}
	items, err := c.readQueue(v, q, service.Window{Limit: limit})
	var n int64
	var more bool
	switch q.events {
	case apitypes.Pending:
		n, more = int64(items.Len()), items.next != ""
	case apitypes.Failed:
		n = summary.Events.Failed
	default:
		n = maps.Collect(summary.Purchases.All())[q.purchases]
		more = n >= countedMax
	}
	preview := queuePreview{queue: q, Count: number(n), Items: items.first(previewed)}
	if more {
		preview.Count += "+"
	}
	return preview, err
}

func (c *console) releaseBrake(v *visit) error {
	if !v.confirmed() {
		return v.ask(question{
			Heading: "Release the brake on " + providerName(v.id()) + "?", Button: "Release the brake",
			Effects: []string{
				"A routine check found that unusually many customers should lose access, and stopped.",
				"Releasing the brake checks again, and ends access wherever the provider says so. It can take a few minutes.",
				"First make sure that the provider’s API key is for the right account.",
			},
		})
	}
	_, err := c.service.Sweep(v, v.actor, apitypes.SweepRequest{Provider: v.id(), Confirm: true})
	return v.finish(err, root, released)
}

func (c *console) resend(v *visit) error {
	_, err := c.service.Resend(v, v.actor, v.id(), 0)
	return v.finish(err, root, resent)
}
