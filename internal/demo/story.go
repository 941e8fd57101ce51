package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/provider/revenuecat"
	"github.com/entitled-go/entitled/internal/provider/stripe"
)

// An event is a RevenueCat webhook about a 30-day period. Times are in days from now.
type event struct {
	id, kind, user, purchase string
	at, start                int
	// more is further JSON fields, each with a comma before it.
	more string
}

func (p *player) day(n int) time.Time { return p.now.AddDate(0, 0, n) }

func (p *player) revenueCat(e event) apitypes.EventDetail {
	return p.send(revenuecat.Name, e.id, fmt.Appendf(nil, `{"api_version":"1.0","event":{
		"id":%q,"type":%q,"app_user_id":%q,"event_timestamp_ms":%d,"store":"APP_STORE","environment":"PRODUCTION",
		"original_transaction_id":%q,"transaction_id":"%[5]s%[6]d","purchased_at_ms":%d,"expiration_at_ms":%d,
		"product_id":"pro_monthly","entitlement_ids":["pro"],"period_type":"NORMAL","price_in_purchased_currency":9.99,"currency":"USD"%s}}`,
		e.id, e.kind, e.user, p.day(e.at).UnixMilli(), e.purchase, 100+e.start, p.day(e.start).UnixMilli(), p.day(e.start+30).UnixMilli(), e.more))
}

func (p *player) story() {
	p.register("user-1")
	purchase := event{id: "demo-purchase", kind: "INITIAL_PURCHASE", user: "user-1", purchase: "4100001", at: -31, start: -31}
	p.tell("user-1", "user-1 bought a month 31 days ago. It ran out yesterday, and the renewal is awaited.", p.revenueCat(purchase))
	p.tell("user-1", "The same webhook comes again. Nothing changes.", p.revenueCat(purchase))
	p.tell("user-1", "The renewal comes.",
		p.revenueCat(event{id: "demo-renewal", kind: "RENEWAL", user: "user-1", purchase: "4100001", at: -1, start: -1}))
	p.tell("user-1", "A cancellation from the first month comes late. It is counted, and cannot touch the newer period.",
		p.revenueCat(event{id: "demo-late-cancellation", kind: "CANCELLATION", user: "user-1", purchase: "4100001", at: -6, start: -31, more: `,"cancel_reason":"UNSUBSCRIBE"`}))
	stranger := p.revenueCat(event{id: "demo-stranger", kind: "INITIAL_PURCHASE", user: "user-2", purchase: "4100002"})
	p.tell("user-2", "user-2 buys, but the application has not registered them. Nobody guesses.", stranger)
	p.register("user-2")
	p.tell("user-2", "user-2 registers, and the purchase is theirs.", stranger)
}

// backdrop adds a refund, grace, a conflict, a stranger, a broken event and two Stripe plans.
func (p *player) backdrop() {
	for _, subject := range []string{"user-3", "user-4", "user-5", "user-6", "user-8", "team-1"} {
		p.register(subject)
	}
	both, _ := json.Marshal([]string{"user-5", "user-6"})
	for _, e := range []event{
		{"demo-refunded-purchase", "INITIAL_PURCHASE", "user-3", "4100003", -12, -12, ""},
		{"demo-refund", "CANCELLATION", "user-3", "4100003", -3, -12, `,"cancel_reason":"CUSTOMER_SUPPORT"`},
		{"demo-grace-purchase", "INITIAL_PURCHASE", "user-4", "4100004", -63, -63, ""},
		{"demo-billing-issue", "BILLING_ISSUE", "user-4", "4100004", -3, -33, fmt.Sprintf(`,"grace_period_expiration_at_ms":%d`, p.day(13).UnixMilli())},
		{"demo-grace-renewal", "RENEWAL", "user-4", "4100004", -33, -33, ""},
		{"demo-conflict", "INITIAL_PURCHASE", "user-5", "4100005", -2, -2, `,"aliases":` + string(both)},
		{"demo-unresolved", "INITIAL_PURCHASE", "user-7", "4100006", -1, -1, ""},
		{"demo-broken", "RENEWAL", "user-8", "4100007", 0, 0, `,"expiration_at_ms":"soon"`},
	} {
		p.revenueCat(e)
	}
	p.call(http.MethodPut, "/products/stripe/prod_team", apitypes.MappingRequest{Entitlements: []string{"pro", "team"}})
	p.stripe("team-1", "prod_team", 5)
	p.stripe("user-4", "prod_storage", 1)
}

func (p *player) stripe(user, product string, seats int) {
	id := "evt_demo_" + product
	p.send(stripe.Name, id, fmt.Appendf(nil, `{"id":%q,"object":"event","type":"customer.subscription.created","livemode":true,"created":%d,
		"data":{"object":{"id":"sub_demo_%[3]s","object":"subscription","status":"active","customer":"cus_demo_%[4]s","livemode":true,"metadata":{"user_id":%[4]q},
		"items":{"has_more":false,"data":[{"quantity":%d,"current_period_start":%[2]d,"current_period_end":%[6]d,"price":{"id":"price_%[3]s","product":%[3]q}}]}}}}`,
		id, p.day(-8).Unix(), product, user, seats, p.day(22).Unix()))
}
