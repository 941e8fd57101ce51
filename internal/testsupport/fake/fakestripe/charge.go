package fakestripe

import (
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A Charge has succeeded, which Stripe also says of one that only holds the money.
type Charge struct {
	Mode
	Payment
	Customer string
	At       time.Time
	Held     bool

	invoice  string
	refunded int64
}

// Event makes an event such as charge.succeeded or charge.captured.
func (c Charge) Event(eventType string, at time.Time) fake.Event {
	return c.Mode.Event(eventType, at, c.json())
}

func (c Charge) json() string {
	origin, captured := "", c.Amount
	if c.Legacy {
		origin = `"invoice":` + fake.Text(c.invoice) + ","
	}
	if c.Held {
		captured = 0
	}
	return fmt.Sprintf(`{"id":%s,"object":"charge","amount":%d,"amount_captured":%d,"amount_refunded":%d,"billing_details":{"email":"buyer@example.com","name":"A Buyer"},`+
		`"captured":%t,"created":%s,"currency":%s,"customer":%s,%s"livemode":%t,"metadata":{},"paid":true,"payment_intent":%s,"refunded":%t,"status":"succeeded"}`,
		fake.Text(c.Charge), c.Amount, captured, c.refunded, !c.Held, stamp(c.At), fake.Text(c.Currency), fake.Text(c.Customer), origin, !c.Sandbox,
		fake.Text(c.Intent), c.refunded >= c.Amount)
}
