package fakerevenuecat

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// held has the fields that subscriptions and purchases share.
type held struct {
	object
	Customer     string             `json:"customer_id"`
	Environment  string             `json:"environment"`
	Store        string             `json:"store"`
	Status       string             `json:"status"`
	Ownership    string             `json:"ownership"`
	Entitlements *list[entitlement] `json:"entitlements"`
}

type entitlement struct {
	object
	LookupKey string `json:"lookup_key"`
}

type purchase struct {
	held
	Transaction string `json:"store_purchase_identifier"`
	PurchasedAt Millis `json:"purchased_at"`
	Quantity    int    `json:"quantity"`
}

type subscription struct {
	held
	Transaction string          `json:"store_subscription_identifier"`
	GivesAccess bool            `json:"gives_access"`
	AutoRenewal string          `json:"auto_renewal_status"`
	StartsAt    Millis          `json:"starts_at"`
	PeriodStart Millis          `json:"current_period_starts_at"`
	PeriodEnd   *Millis         `json:"current_period_ends_at"`
	EndsAt      *Millis         `json:"ends_at"`
	Pending     *pendingChanges `json:"pending_changes"`
	Revenue     revenue         `json:"total_revenue_in_usd"`
}

type pendingChanges struct {
	Product object `json:"product"`
}

type revenue struct {
	Gross float64 `json:"gross"`
}

type transaction struct {
	object
	Product     string  `json:"product_store_identifier"`
	PurchasedAt Millis  `json:"purchased_at"`
	ExpiresAt   *Millis `json:"expiration_date"`
	AccessUntil *Millis `json:"effective_expiration_date"`
}

func orNull(t time.Time) *Millis {
	if t.IsZero() {
		return nil
	}
	return new(At(t))
}

func (h Holding) latest() string { return h.Transactions[len(h.Transactions)-1] }

func (h Holding) entitlements() (items []entitlement) {
	if h.Entitlements == nil {
		h.Entitlements = []string{fake.Entitlement}
	}
	for _, name := range h.Entitlements {
		items = append(items, entitlement{object{"entitlement", "entl" + name}, name})
	}
	return items
}

func (h Holding) held(r *http.Request, c *customer, kind string) held {
	nested := &http.Request{Host: r.Host, URL: &url.URL{Path: root + "/" + kind + "s/" + h.ID + "/entitlements"}}
	return held{
		object: object{kind, h.ID}, Customer: c.names[0], Environment: "production", Store: cmp.Or(h.Store, "app_store"),
		Status: h.Status, Ownership: "purchased", Entitlements: cut(nested, h.entitlements()),
	}
}

func (c *customer) purchases(r *http.Request) (items []purchase) {
	for _, h := range c.holdings {
		if h.OneTime {
			items = append(items, purchase{h.held(r, c, "purchase"), h.latest(), At(h.Start), 1})
		}
	}
	return items
}

func (c *customer) subscriptions(r *http.Request) (items []subscription) {
	for _, h := range c.holdings {
		if h.OneTime {
			continue
		}
		s := subscription{
			held: h.held(r, c, "subscription"), Transaction: h.latest(), GivesAccess: h.GivesAccess, AutoRenewal: h.autoRenewal(),
			StartsAt: At(cmp.Or(h.Began, h.Start)), PeriodStart: At(h.Start), PeriodEnd: orNull(h.End), EndsAt: orNull(cmp.Or(h.RenewedUntil, h.End)),
		}
		if h.NextProduct != "" {
			s.Pending = &pendingChanges{object{"product", "prod" + h.NextProduct}}
		}
		if !h.NeverPaid {
			s.Revenue.Gross = fake.PriceCents / 100.0
		}
		items = append(items, s)
	}
	return items
}

func (h Holding) autoRenewal() string {
	switch {
	case !h.RenewedUntil.IsZero():
		return "has_already_renewed"
	case !h.Renews:
		return "will_not_renew"
	case h.NextProduct != "":
		return "will_change_product"
	}
	return "will_renew"
}

// transactions gives true dates to the latest one alone.
func (h Holding) transactions() (items []transaction) {
	for _, id := range h.Transactions {
		t := transaction{object: object{"subscription_transaction", id}, Product: fake.Product, PurchasedAt: At(cmp.Or(h.Began, h.Start))}
		switch {
		case id != h.latest():
		case h.RenewedUntil.IsZero():
			t.PurchasedAt, t.ExpiresAt, t.AccessUntil = At(h.Start), orNull(h.End), orNull(cmp.Or(h.GraceUntil, h.End))
		default:
			t.Product, t.PurchasedAt, t.ExpiresAt, t.AccessUntil = cmp.Or(h.NextProduct, t.Product), At(h.End), orNull(h.RenewedUntil), orNull(h.RenewedUntil)
		}
		items = append(items, t)
	}
	return items
}
