package billing

import (
	"cmp"
	"slices"
	"time"
)

// billsMax bounds the bills that a state keeps while none is paid.
const billsMax = 40

// A Bill is one invoice of a subscription, as a source knew it. Bills tell what was
// paid for where a provider's status does not. The JSON form is stored.
type Bill struct {
	ID   string   `json:"id"`
	Kind BillKind `json:"kind"`
	// Issued orders bills. Start and End bound the period that a first bill or a renewal
	// opens; End is also that of a change. Each may be unknown.
	Issued time.Time `json:"issued,omitzero"`
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
	// Lines has all of the recurring lines or none of them.
	Lines []Line `json:"lines,omitempty"`

	// Paid is final. Free marks a bill that asked for nothing, as a trial's does.
	Paid bool `json:"paid,omitempty"`
	Free bool `json:"free,omitempty"`
	// FailedAt is when a payment failed or the bill fell overdue.
	FailedAt time.Time `json:"failed_at,omitzero"`
	// ClosedAt is when the provider stopped collecting it, unpaid.
	ClosedAt time.Time `json:"closed_at,omitzero"`
}

// BillKind says what a bill is for.
type BillKind string

// The kinds of bill.
const (
	FirstBill   BillKind = "first"
	RenewalBill BillKind = "renewal"
	// ChangeBill is for a change of plan or of seats.
	ChangeBill BillKind = "change"
	// OtherBill buys no time: it is for usage, or for one-time items alone.
	OtherBill BillKind = "other"
)

// OpensPeriod reports whether a bill of this kind is for a new period.
func (k BillKind) OpensPeriod() bool { return k == FirstBill || k == RenewalBill }

// A Line is one item on a bill, charged from Start to the item's End.
type Line struct {
	Item
	Start time.Time `json:"start,omitzero"`
	// Credit marks unused time that is given back.
	Credit bool `json:"credit,omitempty"`
	// OneTime marks an item that is bought outright, and outlives the subscription.
	OneTime bool `json:"one_time,omitempty"`
}

func (b Bill) opensPeriod() bool { return b.Kind.OpensPeriod() }

// opens reports whether the bill is for the period that began at start.
func (b Bill) opens(start time.Time) bool {
	if !b.opensPeriod() || b.Start.IsZero() {
		return false
	}
	return near(b.Start, start) || (start.After(b.Start) && start.Before(b.End.Add(-boundarySlack)))
}

// Recurring gives the lines that are about time on the subscription.
func (b Bill) Recurring() []Line {
	return slices.DeleteFunc(slices.Clone(b.Lines), func(l Line) bool { return l.OneTime })
}

// CurrentBills leaves out the bills that a later paid period has made irrelevant to
// the subscription's access. A read need state no others.
func CurrentBills(all []Bill) []Bill {
	paidFrom := lastPaidPeriod(all, func(b Bill) Bill { return b })
	return slices.DeleteFunc(slices.Clone(all), func(b Bill) bool { return b.endedBy(paidFrom) })
}

// lastPaidPeriod is the start of the newest period that money was paid for.
func lastPaidPeriod[T any](all []T, bill func(T) Bill) (start time.Time) {
	for _, each := range all {
		if b := bill(each); b.Paid && !b.Free && b.opensPeriod() {
			start = latest(start, b.Start)
		}
	}
	return start
}

func (b Bill) endedBy(start time.Time) bool {
	return !start.IsZero() && !near(b.Start, start) && b.Start.Before(start) && b.End.Before(start.Add(boundarySlack))
}

// bills holds what is known of a subscription's recent bills, oldest first.
type bills struct {
	Recent []knownBill `json:"recent,omitempty"`
	// SawFirst says that the history is known from its start, and EverPaid that money came for time on the subscription.
	SawFirst bool `json:"saw_first,omitempty"`
	EverPaid bool `json:"ever_paid,omitempty"`
	// NewsAt is when an event last told of a bill.
	NewsAt time.Time `json:"news_at,omitzero"`
}

type knownBill struct {
	Bill
	// Sells lists the products of its one-time lines, which are not kept in Lines.
	Sells []string `json:"sells,omitempty"`
	// PaidAt is when an event told of the payment.
	PaidAt time.Time `json:"paid_at,omitzero"`
	// RecoveredAt is when the status came back to active after the failure, as it does on payment.
	RecoveredAt time.Time `json:"recovered_at,omitzero"`
	// AfterBreak says that no bill covers the time just before this one's period.
	AfterBreak bool `json:"after_break,omitempty"`
	// disputed marks a payment that was taken back. See withDisputedBills.
	disputed bool
}

// failed lists the bills that are known to have bought nothing.
func (bs bills) failed() []knownBill {
	return slices.DeleteFunc(slices.Clone(bs.Recent), func(b knownBill) bool {
		return bs.settled(b) || (b.FailedAt.IsZero() && b.ClosedAt.IsZero())
	})
}

// settled reports whether the bill counts as paid. One that the seller closed with
// no failure was forgiven, unless it is the first: then nothing was ever paid.
func (bs bills) settled(b knownBill) bool {
	if b.ClosedAt.IsZero() {
		return b.Paid || bs.recovered(b)
	}
	return b.Paid || (b.FailedAt.IsZero() && b.Kind != FirstBill) || slices.ContainsFunc(bs.Recent, b.replacedBy)
}

// replacedBy reports whether the seller has been paid for the same product on a later bill, made by hand.
func (b knownBill) replacedBy(other knownBill) bool {
	return other.Paid && !other.Free && other.Issued.After(cmp.Or(b.FailedAt, b.Issued)) &&
		slices.ContainsFunc(b.Lines, func(l Line) bool { return !l.Credit && slices.Contains(other.Sells, l.Product) })
}

// recovered is false if a smaller charge accounts for the return to good standing, since a status may follow the newest bill alone.
func (bs bills) recovered(b knownBill) bool {
	return !b.RecoveredAt.IsZero() && !slices.ContainsFunc(bs.Recent, func(other knownBill) bool {
		return !other.opensPeriod() && near(other.PaidAt, b.RecoveredAt)
	})
}

func (bs *bills) record(f Fact) {
	// A payment may be known without its bill, once its raw event has expired.
	paidAlone := f.Bills == nil && f.Payment != nil && f.Payment.Amount.IsPositive()
	if f.Bills == nil && !paidAlone {
		return
	}
	for _, says := range f.Bills {
		i := slices.IndexFunc(bs.Recent, func(b knownBill) bool { return b.ID == says.ID })
		if i < 0 {
			i, bs.Recent = len(bs.Recent), append(bs.Recent, knownBill{Bill: Bill{ID: says.ID, Issued: f.At}})
		}
		bs.Recent[i].update(says)
		bs.Recent[i].AfterBreak = bs.Recent[i].AfterBreak || (f.Read && afterBreak(says, f.Bills))
		bs.SawFirst, bs.EverPaid = bs.SawFirst || says.Kind == FirstBill, bs.EverPaid || (says.Paid && !says.Free && says.Kind != OtherBill)
		if !f.Read {
			bs.NewsAt = f.At
		}
		if !f.Read && says.Paid {
			bs.Recent[i].PaidAt = cmp.Or(bs.Recent[i].PaidAt, f.At)
		}
	}
	if paidAlone {
		bs.EverPaid = bs.EverPaid || !f.Payment.Until.IsZero()
		for i, b := range bs.Recent {
			bs.Recent[i].Paid = b.Paid || slices.Contains(f.Payment.IDs, b.ID)
		}
	}
	paidFrom := lastPaidPeriod(bs.Recent, func(b knownBill) Bill { return b.Bill })
	bs.Recent = slices.DeleteFunc(bs.Recent, func(b knownBill) bool { return b.endedBy(paidFrom) })
	slices.SortFunc(bs.Recent, func(a, b knownBill) int { return cmp.Or(a.Issued.Compare(b.Issued), cmp.Compare(a.ID, b.ID)) })
	bs.Recent = bs.Recent[max(len(bs.Recent)-billsMax, 0):]
}

func (b *knownBill) update(says Bill) {
	b.Kind, b.Paid, b.Free = says.Kind, b.Paid || says.Paid, says.Free
	b.Issued, b.Start, b.End = replaceIfSet(b.Issued, says.Issued), replaceIfSet(b.Start, says.Start), replaceIfSet(b.End, says.End)
	if lines := says.Recurring(); len(lines) > 0 {
		b.Lines = lines
	}
	for _, l := range says.Lines {
		if b.Kind == OtherBill && l.OneTime && !l.Credit && !slices.Contains(b.Sells, l.Product) {
			b.Sells = append(slices.Clip(b.Sells), l.Product)
		}
	}
	// The first news of each stands: a retry fails again, and a read can only estimate.
	b.FailedAt, b.ClosedAt = cmp.Or(b.FailedAt, says.FailedAt), cmp.Or(b.ClosedAt, says.ClosedAt)
	if !says.FailedAt.IsZero() {
		b.RecoveredAt = time.Time{}
	}
}

// afterBreak needs a read's list, which has no holes. A hole among events may be a lost one.
func afterBreak(b Bill, listed []Bill) bool {
	var coveredUntil time.Time
	for _, earlier := range listed {
		if earlier.Kind != OtherBill && earlier.Start.Before(b.Start) {
			coveredUntil = latest(coveredUntil, cmp.Or(earlier.End, b.Start))
		}
	}
	return b.opensPeriod() && !coveredUntil.IsZero() && b.Start.After(coveredUntil.Add(dueSlack))
}

// recover takes a return to good standing as evidence that the failed bills were paid.
func (bs *bills) recover(at time.Time) {
	for i, b := range bs.Recent {
		// Only at sign-up can a payment fail and succeed in one instant, as when a card asks for authentication.
		if !b.FailedAt.IsZero() && (at.After(b.FailedAt) || b.Kind == FirstBill) && !bs.recovered(b) {
			bs.Recent[i].RecoveredAt = at
		}
	}
}
