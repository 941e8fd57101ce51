package billing

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Forever is the End of a purchase that has none.
var Forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Terms are what was bought and for how long.
type Terms struct {
	Status Status `json:"status,omitempty"`
	// EndedAt is when a Status without access took effect. It defaults to the fact's time.
	EndedAt time.Time `json:"ended_at,omitzero"`
	OneTime bool      `json:"one_time,omitempty"`
	// Timed marks a one-time purchase that ends, though its store does not say when. The catalogue must.
	Timed bool `json:"timed,omitempty"`

	Items []Item `json:"items,omitempty"`
	// MoreItems marks a truncated list, which adds to the known items.
	MoreItems bool `json:"more_items,omitempty"`

	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Opening says why the period began, where the source tells.
	Opening Opening `json:"opening,omitempty"`

	Renews *bool `json:"renews,omitempty"`
	// CancelAt is a scheduled end. It is stated, or withdrawn, along with Renews.
	CancelAt time.Time `json:"cancel_at,omitzero"`

	// GraceUntil, ChargeFailed and GraceMoves stand until a Status of Active or Trial.
	GraceUntil   time.Time `json:"grace_until,omitzero"`
	ChargeFailed bool      `json:"charge_failed,omitempty"`
	// GraceMoves says that the store pushes GraceUntil back without telling us.
	GraceMoves bool `json:"grace_moves,omitempty"`
	// DueSince is when the unbroken run of PastDue began, if the source could tell.
	DueSince time.Time `json:"due_since,omitzero"`
	// AfterTrial marks the period that begins where a trial ended.
	AfterTrial bool `json:"after_trial,omitempty"`
	// OnCredit marks a first period that the provider opens before it is paid for, as on net terms.
	OnCredit bool `json:"on_credit,omitempty"`

	// The next two are stated, or withdrawn, along with Status.

	// UnbilledUntil is set while the seller has paused collection and the periods still roll on.
	UnbilledUntil time.Time `json:"unbilled_until,omitzero"`
	// ResumesAt is when a purchase without access is scheduled to give it again.
	ResumesAt time.Time `json:"resumes_at,omitzero"`
}

// Opening tells a period that the customer bought from one that followed by itself.
type Opening string

// The ways in which a period opens.
const (
	Bought  Opening = "bought"
	Renewed Opening = "renewed"
)

// An Item is one product within a purchase.
type Item struct {
	Product string `json:"product"`
	// Price is tried in the catalogue before Product.
	Price string `json:"price,omitempty"`
	// Quantity is zero if the source gives none, which counts as one.
	Quantity int `json:"quantity,omitempty"`
	// Empty marks a stated quantity of zero, which gives nothing.
	Empty bool `json:"empty,omitempty"`
	// Metered marks a price that is billed by use. It gives access, and adds no seats.
	Metered bool `json:"metered,omitempty"`
	// End replaces Terms.End where items have their own periods.
	End time.Time `json:"end,omitzero"`
	// Named says that the provider names the Entitlements, so the catalogue is not used.
	Named        bool     `json:"named,omitempty"`
	Entitlements []string `json:"entitlements,omitempty"`
	// PriceOnly keeps Product out of the catalogue. It marks a one-time price, such as a
	// set-up fee, of a product that the same subscription rents, and does not sell for life.
	PriceOnly bool `json:"price_only,omitempty"`

	// Stops marks an item that does not renew, though others in the purchase do.
	Stops bool `json:"stops,omitempty"`
	// Replaced marks an item that another takes over from at its end. It does not renew,
	// and keeps the leeway, since news of its successor may come later than news of its end.
	Replaced bool `json:"replaced,omitempty"`
	// Next is the product or price that the item is scheduled to renew as, if that is another.
	Next string `json:"next,omitempty"`
}

// An itemKey is the same for two statements about one item.
// Named entitlements are part of it, since a source that names them may leave the product out.
type itemKey struct{ product, price, entitlements string }

func (it Item) key() itemKey {
	return itemKey{it.Product, it.Price, strings.Join(slices.Sorted(slices.Values(it.Entitlements)), " ")}
}

func compareItems(a, b Item) int {
	return cmp.Or(cmp.Compare(a.Product, b.Product), cmp.Compare(a.Price, b.Price))
}

// units is the quantity that the item is billed for.
func (it Item) units() int {
	if it.Empty || it.Metered {
		return 0
	}
	return max(it.Quantity, 1)
}

// datedItems gives the items, each with its End.
func (t Terms) datedItems() []Item {
	items := slices.Clone(t.Items)
	for i := range items {
		items[i].End = replaceIfSet(t.End, items[i].End)
	}
	return items
}

// hasOwnEnd reports whether the store said when an item of a one-time purchase ends, as for a
// rental. That outranks the catalogue's days, and any fact that calls the purchase Timed.
func (t Terms) hasOwnEnd(it Item) bool {
	end := replaceIfSet(t.End, it.End)
	return t.OneTime && !t.Start.IsZero() && end.After(t.Start) && end.Before(Forever)
}

// includes reports whether every wanted item is among those held, in at least its quantity.
func includes(held, wanted []Item) bool {
	units := make(map[itemKey]int, len(held))
	for _, it := range held {
		units[it.key()] = it.units()
	}
	return !slices.ContainsFunc(wanted, func(it Item) bool {
		have, found := units[it.key()]
		return !found || have < it.units()
	})
}

// Status is the standing of a purchase.
type Status string

// The first four give access.
const (
	Trial  Status = "trial"
	Active Status = "active"
	// Grace is the store's promise of access past the paid period.
	Grace Status = "grace"
	// PastDue is an unpaid renewal, for which our own policy sets the grace.
	PastDue Status = "past_due"

	// Pending awaits its first payment. No purchase returns to it.
	Pending  Status = "pending"
	OnHold   Status = "on_hold"
	Paused   Status = "paused"
	Expired  Status = "expired"
	Refunded Status = "refunded"
	Disputed Status = "disputed"
	// Ended is final: no later fact revives the purchase.
	Ended Status = "ended"
	// Withheld is an operator's block on an entitlement until Terms.End.
	Withheld Status = "withheld"
)

// GivesAccess reports whether the status lets a purchase run to its end.
func (s Status) GivesAccess() bool {
	return s == Trial || s == Active || s == Grace || s == PastDue
}
