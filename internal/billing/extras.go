package billing

import (
	"slices"
	"time"
)

// An extra is a one-time item that was paid for on a subscription's bill. It has the
// subscription's owner, and outlives it.
type extra struct {
	Item
	Bill   string    `json:"bill"`
	PaidAt time.Time `json:"paid_at"`
	// AtSignUp marks an item on the first bill. Later ones are mostly ad hoc charges.
	AtSignUp bool `json:"at_sign_up,omitempty"`
	// AwaitsItems says that the subscription's items were not known yet, and ListsPlan
	// that the bill named all of them but the meters, as a first one does. See markFees.
	AwaitsItems bool `json:"awaits_items,omitempty"`
	ListsPlan   bool `json:"lists_plan,omitempty"`
}

func hasExtras(f Fact) bool {
	return slices.ContainsFunc(f.Bills, func(b Bill) bool {
		return b.Paid && slices.ContainsFunc(b.Lines, func(l Line) bool { return l.OneTime })
	})
}

func (s *State) recordExtras(f Fact) {
	if !hasExtras(f) {
		return
	}
	paidAt := f.At
	if f.Payment != nil {
		paidAt = replaceIfSet(paidAt, f.Payment.At)
	}
	for _, b := range f.Bills {
		// A source that saw only some of a bill's lines must not hide the others.
		known, rented := map[itemKey]bool{}, map[string]bool{}
		for _, e := range s.Extras {
			known[e.key()] = known[e.key()] || e.Bill == b.ID
		}
		for _, l := range b.Recurring() {
			rented[l.Product] = true
		}
		for _, l := range b.Lines {
			if b.Paid && l.OneTime && !l.Credit && !known[l.key()] {
				l.PriceOnly = l.PriceOnly || rented[l.Product]
				s.Extras = append(s.Extras, extra{
					Item: l.Item, Bill: b.ID, PaidAt: paidAt, AtSignUp: b.Kind == FirstBill,
					AwaitsItems: true, ListsPlan: b.Kind == FirstBill && len(rented) > 0,
				})
			}
		}
	}
}

// markFees keeps an extra to its price if the subscription rented its product at the time.
// That is decided once, so that no later change of plan turns a fee into a purchase for life, or back.
func (s *State) markFees() {
	if s.Terms.Items == nil || !slices.ContainsFunc(s.Extras, func(e extra) bool { return e.AwaitsItems }) {
		return
	}
	rented, metered := map[string]bool{}, map[string]bool{}
	for _, it := range s.Terms.Items {
		rented[it.Product], metered[it.Product] = true, metered[it.Product] || it.Metered
	}
	for i := range s.Extras {
		if e := &s.Extras[i]; e.AwaitsItems {
			e.PriceOnly, e.AwaitsItems = e.PriceOnly || metered[e.Product] || (rented[e.Product] && !e.ListsPlan), false
		}
	}
}
