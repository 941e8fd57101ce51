package fakestripe

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A Mode says how an object is rendered. The zero value is live mode, after basil.
type Mode struct {
	// Legacy gives the shapes from before API version basil.
	Legacy  bool
	Sandbox bool
}

// Event wraps any object in an envelope. The ID is a hash of the content, so the
// same event always has the same ID.
func (m Mode) Event(eventType string, at time.Time, object string) fake.Event {
	return m.envelope(eventType, at, `"object":`+object)
}

func (m Mode) envelope(eventType string, at time.Time, data string) fake.Event {
	version := "2025-09-30.clover"
	if m.Legacy {
		version = "2024-06-20"
	}
	rest := fmt.Appendf(nil, `"object":"event","api_version":%q,"created":%d,"data":{%s},"livemode":%t,"pending_webhooks":1,`+
		`"request":{"id":null,"idempotency_key":null},"type":%s}`, version, at.Unix(), data, !m.Sandbox, fake.Text(eventType))
	sum := sha256.Sum256(rest)
	id := fmt.Sprintf("evt_%x", sum[:12])
	return fake.Event{ID: id, Body: append([]byte(`{"id":"`+id+`",`), rest...)}
}

// CustomerEvent makes an event such as customer.created or customer.deleted.
func CustomerEvent(eventType, customer string, at time.Time) fake.Event {
	return Mode{}.Event(eventType, at, fmt.Sprintf(
		`{"id":%s,"object":"customer","email":"buyer@example.com","livemode":true,"metadata":{},"name":"A Buyer"}`, fake.Text(customer)))
}

// ThinEvent makes an event of the kind that carries no object.
func ThinEvent(id string, at time.Time) fake.Event {
	return fake.Event{ID: id, Body: fmt.Appendf(nil, `{"id":%s,"object":"v2.core.event","type":"v1.billing.meter.no_meter_found","created":%q,`+
		`"livemode":true,"related_object":{"id":"mtr_1","type":"billing.meter","url":"/v1/billing/meters/mtr_1"}}`, fake.Text(id), at.UTC().Format(time.RFC3339))}
}

// stamp renders Unix seconds, or null for none.
func stamp(t time.Time) string {
	if t.IsZero() {
		return "null"
	}
	return fmt.Sprint(t.Unix())
}

// metadata renders pairs of keys and values, without those whose value is empty.
func metadata(pairs ...string) string {
	var fields []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			fields = append(fields, fake.Text(pairs[i])+":"+fake.Text(pairs[i+1]))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func list(objects []string, more bool) string {
	return fmt.Sprintf(`{"object":"list","data":[%s],"has_more":%t}`, strings.Join(objects, ","), more)
}
