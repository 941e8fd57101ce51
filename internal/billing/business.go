package billing

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// A BusinessEvent becomes one analytics row.
type BusinessEvent struct {
	Name EventName `json:"name"`
	// Key makes two reports of the same thing count once, across providers too.
	// Money always has one. Without it, the provider event ID serves.
	Key string `json:"key,omitempty"`
	// Amount is in major units of Currency, and negative when money goes back.
	Amount   *decimal.Decimal `json:"amount,omitempty"`
	Currency string           `json:"currency,omitempty"`
	// Sale marks a payment or its return, which the application is told of.
	Sale bool `json:"sale,omitempty"`
	// Repeatable marks a refund or reversal whose Key names only the transaction. See Repeats.
	Repeatable bool `json:"repeatable,omitempty"`
	// Items default to those of the purchase.
	Items []Item `json:"items,omitempty"`
}

// DedupKey is the same for all reports of one thing. A test never passes for the real thing.
func (b BusinessEvent) DedupKey(eventID string, sandbox bool) string {
	key := cmp.Or(b.Key, "event:"+eventID)
	if sandbox {
		return "sandbox:" + key
	}
	return key
}

// A SoldItem is a product in analytics and notifications. The JSON form is stored.
type SoldItem struct {
	Product  string `json:"product"`
	Price    string `json:"price,omitempty"`
	Quantity int    `json:"quantity"`
}

// SoldItems is nil while no item is known.
func SoldItems(items []Item) (sold []SoldItem) {
	for _, it := range items {
		sold = append(sold, SoldItem{it.Product, it.Price, max(it.Quantity, 1)})
	}
	return sold
}

// EventName is a word of the analytics vocabulary, which all providers share.
type EventName string

func (n EventName) returnsMoney() bool { return n == EventRefunded || n == EventChargedBack }

// The analytics vocabulary.
const (
	EventTrialStarted   EventName = "trial_started"
	EventTrialConverted EventName = "trial_converted"
	EventPurchased      EventName = "purchased"
	EventRenewed        EventName = "renewed"
	EventProductChanged EventName = "product_changed"
	EventCancelled      EventName = "cancelled"
	EventUncancelled    EventName = "uncancelled"
	EventBillingIssue   EventName = "billing_issue"
	EventPaused         EventName = "paused"
	EventResumed        EventName = "resumed"
	EventExtended       EventName = "extended"
	EventExpired        EventName = "expired"
	EventRefunded       EventName = "refunded"
	EventRefundReversed EventName = "refund_reversed"
	EventChargedBack    EventName = "charged_back"
	EventGranted        EventName = "granted"
)

// The stores that more than one provider can report.
const (
	StoreApple  = "app_store"
	StorePlay   = "play_store"
	StoreStripe = "stripe"
	StorePaddle = "paddle"
)

// Manual stands in the place of a provider and a store for what operators decide by hand.
const Manual = "manual"

// Money builds a movement of money. The name sets the amount's sign and the kind
// in the key; store and ids tell the movement from all others of that kind.
func Money(name EventName, amount decimal.Decimal, currency, store string, ids ...string) BusinessEvent {
	kind, amount := "paid", amount.Abs()
	switch {
	case name.returnsMoney():
		kind, amount = string(name), amount.Neg()
	case name == EventRefundReversed:
		kind = string(name)
	}
	return BusinessEvent{
		Name:     name,
		Key:      kind + ":" + store + ":" + strings.Join(ids, ":"),
		Amount:   &amount,
		Sale:     true,
		Currency: strings.ToUpper(currency),
	}
}

// TransactionMoney is Money for a provider that gives a refund no ID of its own.
func TransactionMoney(name EventName, amount decimal.Decimal, currency, store string, ids ...string) BusinessEvent {
	b := Money(name, amount, currency, store, ids...)
	b.Repeatable = name == EventRefunded || name == EventRefundReversed
	return b
}

// TransactionKey identifies a charge in the same way whoever reports it. A Play
// order is unique by itself; elsewhere a transaction ID may span periods.
func TransactionKey(store, transaction string, periodStart time.Time) string {
	if store == StorePlay {
		return transaction
	}
	return transaction + "@" + strconv.FormatInt(periodStart.Unix(), 10)
}

// storeID is what a relay and the store itself both call the purchase, if the fact tells.
func (f Fact) storeID() string {
	switch {
	case f.Provisional:
	case f.Store == StoreApple, f.Store == StorePlay && f.Relayed:
		first, _, _ := strings.Cut(f.Purchase, "..")
		return first
	case f.Store == StorePlay && len(f.Handles) > 0:
		// A relay does not know the token. Renewals are numbered after the first order.
		first, _, _ := strings.Cut(f.Handles[0], "..")
		return first
	}
	return ""
}
