package fakepaddle

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// ID makes an ID in Paddle's form, such as ID("ctm", "7"), from lower-case letters and digits.
func ID(kind, id string) string {
	return kind + "_" + strings.Repeat("0", max(26-len(id), 0)) + id
}

// Event wraps any entity in an envelope. The ID is a hash of the content, so the
// same event always has the same ID.
func Event(eventType string, at time.Time, data string) fake.Event {
	rest := fmt.Appendf(nil, `"event_type":%s,"occurred_at":%s,"data":%s}`, fake.Text(eventType), stamp(at), data)
	sum := sha256.Sum256(rest)
	id := fmt.Sprintf("%x", sum[:13])
	return fake.Event{ID: "evt_" + id, Body: append([]byte(`{"event_id":"evt_`+id+`","notification_id":"ntf_`+id+`",`), rest...)}
}

// stamp renders a time, or null for none.
func stamp(t time.Time) string {
	if t.IsZero() {
		return "null"
	}
	return `"` + t.UTC().Format(time.RFC3339Nano) + `"`
}

func period(start, end time.Time) string {
	if end.IsZero() {
		return "null"
	}
	return fmt.Sprintf(`{"starts_at":%s,"ends_at":%s}`, stamp(start), stamp(end))
}

func customData(user string) string {
	if user == "" {
		return "null"
	}
	return `{"user_id":` + fake.Text(user) + `}`
}

// collection renders the fields that say how a subscription or a transaction is paid.
func collection(manual bool) string {
	if !manual {
		return `"collection_mode":"automatic","billing_details":null`
	}
	return fmt.Sprintf(`"collection_mode":"manual","billing_details":{"enable_checkout":false,"purchase_order_number":"",`+
		`"additional_information":null,"payment_terms":{"interval":"day","frequency":%d}}`, fake.TermsDays)
}

func array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }
