package fakestripe

import (
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A Reversal is a refund or a dispute. Its Amount is what goes back.
type Reversal struct {
	Mode
	Payment
	ID string
	// Status is in Stripe's words.
	Status  string
	dispute bool
}

// Refund makes "re_"+id, which has succeeded.
func (p Payment) Refund(id string, amount int64) Reversal {
	p.Amount = amount
	return Reversal{Payment: p, ID: "re_" + id, Status: "succeeded"}
}

// Dispute makes "dp_"+id over the whole payment, with a status such as lost or won.
func (p Payment) Dispute(id, status string) Reversal {
	return Reversal{Payment: p, ID: "dp_" + id, Status: status, dispute: true}
}

// Event makes an event such as refund.created or charge.dispute.closed.
func (r Reversal) Event(eventType string, at time.Time) fake.Event {
	return r.Mode.Event(eventType, at, r.json())
}

// Changed makes an event that gives the previous status too.
func (r Reversal) Changed(eventType string, at time.Time, previousStatus string) fake.Event {
	return r.envelope(eventType, at, `"object":`+r.json()+`,"previous_attributes":{"status":`+fake.Text(previousStatus)+`}`)
}

func (r Reversal) json() string {
	// A refund is one of the few objects without livemode.
	kind := `"refund"`
	if r.dispute {
		kind = fmt.Sprint(`"dispute","livemode":`, !r.Sandbox)
	}
	return fmt.Sprintf(`{"id":%s,"object":%s,"amount":%d,"charge":%s,"currency":%s,"metadata":{},"payment_intent":%s,"status":%s}`,
		fake.Text(r.ID), kind, r.Amount, fake.Text(r.Charge), fake.Text(r.Currency), fake.Text(r.Intent), fake.Text(r.Status))
}
