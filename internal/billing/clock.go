package billing

import "time"

// A clock holds the moments from which access of a fixed length is counted.
type clock struct {
	// First is the earliest start of any period.
	First time.Time `json:"first,omitzero"`
	// Bought is the start of the latest period that did not follow by itself.
	Bought time.Time `json:"bought,omitzero"`
	// Paid is when an event says that money was first taken. A read's word for it may be only when the payment began.
	Paid     time.Time `json:"paid,omitzero"`
	PaidRead time.Time `json:"paid_read,omitzero"`
	// Pending is when the purchase was last seen unpaid, and Settled when it was first seen otherwise.
	Pending time.Time `json:"pending,omitzero"`
	Settled time.Time `json:"settled,omitzero"`
}

// record takes what holds whether or not the fact's terms stand.
func (c *clock) record(f Fact) {
	c.First = earliest(c.First, f.Terms.Start)
	if f.Terms.Opening == Bought {
		c.Bought = latest(c.Bought, f.Terms.Start)
	}
	switch {
	case f.Payment == nil:
	case f.Read:
		if c.PaidRead.IsZero() && !f.Payment.At.IsZero() && !c.Pending.IsZero() && c.Settled.IsZero() {
			c.Settled = f.Learned() // A hold that is captured changes no status.
		}
		c.PaidRead = earliest(c.PaidRead, f.Payment.At)
	default:
		c.Paid = earliest(c.Paid, f.Payment.At)
	}
}

// advance follows a fact whose terms have replaced those given.
func (c *clock) advance(was Terms, f Fact) {
	switch t := f.Terms; {
	case t.Status == Pending:
		c.Pending = f.At
	case t.Status != "" && was.Status == Pending:
		c.Settled = f.Learned()
	case t.Opening == "" && !was.End.IsZero() && t.Start.After(was.End.Add(boundarySlack)):
		// Where the source does not tell a return from a renewal, the gap does.
		c.Bought = latest(c.Bought, t.Start)
	}
}

func (c clock) paid() bool { return !c.Paid.IsZero() || !c.PaidRead.IsZero() }

// Began is when the customer last bought the purchase, as opposed to renewing it.
func (s State) Began() time.Time { return latest(s.Clock.First, s.Clock.Bought) }

// paidAt is when a one-time purchase became the buyer's, which may be days after they ordered it.
func (s State) paidAt() time.Time {
	c := s.Clock
	if !c.Paid.IsZero() {
		return c.Paid
	}
	at := latest(s.Began(), c.PaidRead)
	if !at.After(c.Pending) {
		at = latest(at, c.Settled)
	}
	return replaceIfSet(s.StatusAt, at)
}
