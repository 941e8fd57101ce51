package console

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/service"
)

// replayPatience lets most replays end before their page is shown.
const replayPatience = 3 * time.Second

type eventView struct {
	apitypes.EventDetail
	Tone           tone
	Answer, Advice string
	Purchases      listing
	CanDecrypt     bool
	Raw            string
}

var eventPage = newPage[eventView]("event")

func (c *console) event(v *visit) error { return c.showEvent(v, "") }

func (c *console) showEvent(v *visit, raw string) error {
	event, err := c.service.Event(v, v.actor, v.id())
	if err != nil {
		return err
	}
	found, err := c.service.Search(v, v.actor, event.ID)
	if err != nil {
		return err
	}
	view := eventView{EventDetail: event, Purchases: c.listing(v, nil, found.Purchases), CanDecrypt: v.actor.Can(service.ScopeAdmin), Raw: raw}
	view.Tone, view.Answer, view.Advice = judgeEvent(event.Event)
	return eventPage.show(v, http.StatusOK, "Event "+event.ID, view)
}

func judgeEvent(e apitypes.Event) (t tone, answer, advice string) {
	switch {
	case e.Status == apitypes.Failed:
		return bad, "This event could not be applied.", "Replay it once the cause is fixed. If it fails again, send this page to an engineer."
	case e.Status == apitypes.Unresolved:
		return warn, "This event is waiting for its customer.", "It takes effect as soon as its purchase has an owner."
	case e.Status == apitypes.Processed:
		return good, "This event has been applied.", "There is nothing to do."
	case time.Since(e.ReceivedAt) > stuckAfter:
		return warn, "This event has not been applied yet.", "It is safely stored, and keeps retrying by itself. If it stays like this, send this page to an engineer."
	}
	return plain, "This event is being applied.", "That usually takes a moment."
}

func (c *console) replay(v *visit) error {
	_, err := c.service.Replay(v, v.actor, v.id(), false)
	if err == nil {
		c.awaitEvent(v)
	}
	return v.finish(err, pathTo("events", v.id()), replayed)
}

func (c *console) awaitEvent(v *visit) {
	ctx, cancel := context.WithTimeout(v, replayPatience)
	defer cancel()
	for ticks := time.Tick(150 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if e, err := c.service.Event(ctx, v.actor, v.id()); err != nil || e.Status != apitypes.Pending {
				return
			}
		}
	}
}

// decrypt answers the POST itself, so that no address shows a body and every viewing is audited.
func (c *console) decrypt(v *visit) error {
	raw, err := c.service.RawEvent(v, v.actor, v.id())
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if json.Indent(&indented, raw, "", "  ") == nil {
		raw = indented.Bytes()
	}
	return c.showEvent(v, strings.ToValidUTF8(string(raw), "\uFFFD"))
}
