package rules_test

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
)

const revenueCat = "revenuecat"

// An edit changes an event from the default: A's, giving pro, from -10 to 20.
type edit func(*rc.Event)

func period(start, end float64) edit {
	return func(e *rc.Event) {
		e.Start, e.End, e.Transaction = rc.At(day(start)), rc.At(day(end)), fmt.Sprint(e.Original, "-", start)
	}
}

func another(purchase string) edit {
	return func(e *rc.Event) { e.Original, e.Transaction = e.Original+purchase, e.Original+purchase }
}

func by(user string, aliases ...string) edit {
	return func(e *rc.Event) { e.User, e.Aliases = user, aliases }
}

func reason(why string) edit { return func(e *rc.Event) { e.CancelReason = why } }

func inStore(store string) edit { return func(e *rc.Event) { e.Store = store } }

func grace(until float64) edit { return func(e *rc.Event) { e.GraceUntil = rc.At(day(until)) } }

func gives(entitlement string) edit {
	return func(e *rc.Event) { e.Product, e.Entitlements = entitlement, []string{entitlement} }
}

func lifetime(e *rc.Event) { e.End = 0 }

func sandbox(e *rc.Event) { e.Environment = "SANDBOX" }

func refund(e *rc.Event) { e.CancelReason, e.Price = "CUSTOMER_SUPPORT", "-9.99" }

func promotional(e *rc.Event) { e.Store, e.PeriodType, e.Price = "PROMOTIONAL", "PROMOTIONAL", "0" }

func aMillisecondLater(e *rc.Event) { e.At++ }

func (c cast) event(kind string, at float64, edits ...edit) fake.Event {
	e := rc.Event{Type: kind, At: rc.At(day(at)), User: c.a, Original: c.id, Product: "monthly", Entitlements: []string{"pro"}, PeriodType: "NORMAL", Price: "0"}
	if strings.HasSuffix(kind, "_PURCHASE") || kind == "RENEWAL" || kind == "REFUND_REVERSED" {
		e.Price = "9.99"
	}
	period(-10, 20)(&e)
	for _, change := range edits {
		change(&e)
	}
	e.ID = fmt.Sprint(cmp.Or(e.Original, c.id), "-", kind, "-", at, "-", crc32.ChecksumIEEE([]byte(e.User)))
	return e.Webhook()
}

func (c cast) purchase(edits ...edit) fake.Event { return c.event("INITIAL_PURCHASE", -10, edits...) }

func (c cast) transfer(at float64, from, to string) fake.Event {
	return rc.Event{ID: fmt.Sprint(c.id, "-transfer-", at), Type: "TRANSFER", At: rc.At(day(at)), TransferredFrom: []string{from}, TransferredTo: []string{to}}.Webhook()
}

func list(events ...fake.Event) []fake.Event { return events }

func TestRevenueCatPeriods(t *testing.T) {
	runCases(t, revenueCat, []known{
		{name: "a cancellation cannot touch a newer period", a: "to 20, renewing", revenueA: "19.98", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -40, period(-40, -10)), c.event("CANCELLATION", -15, period(-40, -10), reason("UNSUBSCRIBE")), c.event("RENEWAL", -10))
		}},
		{name: "nor can an expiration that is stamped later", a: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.event("RENEWAL", -10), c.event("EXPIRATION", -9, period(-40, -10)))
		}},
		{name: "a cancellation leaves the paid period", a: "to 20", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -5, reason("UNSUBSCRIBE")))
		}},
		{name: "an uncancellation", a: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -5, reason("UNSUBSCRIBE")), c.event("UNCANCELLATION", -4))
		}},
		{name: "a lifetime outlasts an expired plan", a: "for life", events: func(c cast) []fake.Event {
			return list(c.event("NON_RENEWING_PURCHASE", -20, another("L"), lifetime), c.event("INITIAL_PURCHASE", -31, period(-31, -1)), c.event("EXPIRATION", -1, period(-31, -1)))
		}},
		{name: "a refund", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -2, refund, period(-10, -2)))
		}},
		{name: "a refund that keeps the old expiry", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -2, refund))
		}},
		{name: "a refund that names only its transaction", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -2, refund, func(e *rc.Event) { e.Original = "" }))
		}},
		{name: "a refunded lifetime", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("NON_RENEWING_PURCHASE", -10, lifetime), c.event("CANCELLATION", -2, refund, lifetime))
		}},
		{name: "a reversed refund", a: "to 20, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -3, refund, period(-10, -3)), c.event("EXPIRATION", -3, period(-10, -3)), c.event("REFUND_REVERSED", -1))
		}},
		{name: "a refund again after its reversal", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -5, refund), c.event("REFUND_REVERSED", -3), c.event("CANCELLATION", -1, refund))
		}},
		{name: "and reversed again", a: "to 20", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("CANCELLATION", -5, refund), c.event("REFUND_REVERSED", -4), c.event("CANCELLATION", -3, refund), c.event("REFUND_REVERSED", -1))
		}},
		{name: "two reports of one refund", a: "to 20, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -5, refund), c.event("CANCELLATION", -4, refund), c.event("REFUND_REVERSED", -1))
		}},
		{name: "a renewal after a refund", a: "to 29, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("CANCELLATION", -3, refund), c.event("RENEWAL", -1, period(-1, 29)))
		}},
		{name: "grace, cancelled in the same millisecond", a: "to 15", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -31, period(-31, -1)), c.event("BILLING_ISSUE", -1, period(-31, -1), grace(15)),
				c.event("CANCELLATION", -1, period(-31, -1), reason("BILLING_ERROR")))
		}},
		{name: "grace, cancelled in the next", a: "to 15", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -31, period(-31, -1)), c.event("BILLING_ISSUE", -1, period(-31, -1), grace(15)),
				c.event("CANCELLATION", -1, period(-31, -1), reason("BILLING_ERROR"), aMillisecondLater))
		}},
		{name: "a failed charge without grace has no leeway", a: "none", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -31, period(-31, -1)), c.event("BILLING_ISSUE", -1, period(-31, -1)))
		}},
		{name: "a product change sets nothing", a: "to 363, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("RENEWAL", -2, period(-2, 363)), c.event("PRODUCT_CHANGE", -2+1.0/1440))
		}},
		{name: "a change to a product without the entitlement", a: "basic to 28, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("RENEWAL", -2, period(-2, 28), gives("basic")))
		}},
		{name: "an upgrade outranks a renewal that was announced early", a: "to 364, renewing", events: func(c cast) []fake.Event {
			return list(c.event("RENEWAL", -1.2, period(-0.9, 29.1)), c.event("RENEWAL", -1, period(-1, 364)), c.event("CANCELLATION", -0.5, period(-0.9, 29.1), reason("UNSUBSCRIBE")))
		}},
		{name: "long overdue", a: "none", events: func(c cast) []fake.Event { return list(c.event("INITIAL_PURCHASE", -40, period(-40, -10))) }},
		{name: "within the leeway", a: "to -0.5, renewing", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -30.5, period(-30.5, -0.5)))
		}},
		{name: "no leeway once cancelled", a: "none", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -30.5, period(-30.5, -0.5)), c.event("CANCELLATION", -3, period(-30.5, -0.5), reason("UNSUBSCRIBE")))
		}},
		{name: "no leeway once expired", a: "none", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -30.5, period(-30.5, -0.5)), c.event("EXPIRATION", -0.5, period(-30.5, -0.5)))
		}},
		{name: "a pause starts at the period's end", a: "to 20", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("SUBSCRIPTION_PAUSED", -2))
		}},
		{name: "an extension", a: "to 27, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("SUBSCRIPTION_EXTENDED", -2, period(-10, 27)))
		}},
		{name: "a promotional grant", a: "to 20", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("NON_RENEWING_PURCHASE", -10, promotional))
		}},
		{name: "a removed promotional grant", a: "none", events: func(c cast) []fake.Event {
			return list(c.event("NON_RENEWING_PURCHASE", -10, promotional), c.event("CANCELLATION", -1, promotional, reason("DEVELOPER_INITIATED")))
		}},
		{name: "a temporary grant lasts a day at most", a: "to 0.5", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("TEMPORARY_ENTITLEMENT_GRANT", -0.5))
		}},
		{name: "and yields to the real purchase", a: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.event("TEMPORARY_ENTITLEMENT_GRANT", -9, period(-9, -8)), c.event("INITIAL_PURCHASE", -8.5))
		}},
		{name: "unknown types and tests change nothing", a: "to 20, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("NEVER_SEEN", -1, refund, by(c.b, c.a)), c.event("TEST", -1, another("T"), by(c.b)))
		}},
		{name: "a sandbox purchase", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -0.5, period(-0.5, 20), sandbox, inStore("PLAY_STORE")))
		}},
		{name: "an App Store sandbox purchase in its first day", a: "to 0.5, renewing", revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -0.5, period(-0.5, 20), sandbox))
		}},
		{name: "and after it, however it renews", a: "none", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -2, period(-2, -0.1), sandbox), c.event("RENEWAL", -0.1, period(-0.1, 1), sandbox))
		}},
	})
}

func TestRevenueCatOwners(t *testing.T) {
	runCases(t, revenueCat, []known{
		{name: "a transfer", a: "none", b: "to 20, renewing", revenueA: "9.99", revenueB: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.transfer(-5, c.a, c.b))
		}},
		{name: "revenue follows the owner at the time", a: "none", b: "to 20, renewing", revenueA: "9.99", revenueB: "9.99", events: func(c cast) []fake.Event {
			return list(c.event("INITIAL_PURCHASE", -40, period(-40, -10)), c.transfer(-20, c.a, c.b), c.event("RENEWAL", -10, by(c.b)))
		}},
		{name: "a transfer and back", a: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.transfer(-5, c.a, c.b), c.transfer(-4, c.b, c.a))
		}},
		{name: "a transfer through an anonymous ID", a: "none", b: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.transfer(-5, c.a, c.anonymous), c.event("SUBSCRIBER_ALIAS", -4, by(c.b, c.anonymous)))
		}},
		{name: "a later alias does not undo a transfer", a: "none", b: "to 20, renewing", conflict: true, events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.a, c.anonymous)), c.transfer(-5, c.a, c.b), c.event("UNCANCELLATION", -4, by(c.b, c.anonymous)))
		}},
		{name: "a redeemed web purchase", a: "to 20, renewing", events: func(c cast) []fake.Event {
			redeemed := rc.Event{ID: c.id, Type: "PURCHASE_REDEEMED", At: rc.At(day(-9)), RedeemedBy: []string{c.a}, RedeemedFrom: []string{c.anonymous}, Redemption: "alias"}
			return list(c.purchase(by(c.anonymous), inStore("RC_BILLING")), redeemed.Webhook())
		}},
		{name: "a transfer does not take a later purchase", a: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.transfer(-15, c.a, c.b), c.purchase())
		}},
		{name: "a transfer moves only its own store's purchases", a: "to 25, renewing", b: "to 20, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(), c.purchase(another("S"), inStore("STRIPE"), period(-10, 25)), c.transfer(-5, c.a, c.b))
		}},
		{name: "the subject is only in aliases", a: "to 20, renewing", revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.anonymous, c.a)))
		}},
		{name: "aliases join across purchases", a: "coins to 20; to 20, renewing", revenueA: "19.98", events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.anonymous)), c.event("NON_RENEWING_PURCHASE", -3, another("C"), gives("coins"), by(c.a, c.anonymous)))
		}},
		{name: "a placeholder joins nobody", a: "to 20, renewing", b: "to 25, renewing", events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.a, "null")), c.purchase(another("B"), period(-10, 25), by(c.b, "null")))
		}},
		{name: "the only event names both", a: "none", conflict: true, revenueA: "0.00", events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.a, c.b)))
		}},
		{name: "the one named alone first keeps it", a: "to 20, renewing", conflict: true, revenueA: "9.99", events: func(c cast) []fake.Event {
			return list(c.purchase(by(c.anonymous)), c.event("UNCANCELLATION", -5, by(c.a, c.anonymous)), c.event("UNCANCELLATION", -4, by(c.b, c.anonymous)))
		}},
		{name: "joined customers each keep their own", a: "to 20, renewing", b: "to 10, renewing", conflict: true, events: func(c cast) []fake.Event {
			return list(c.purchase(), c.event("INITIAL_PURCHASE", -20, another("B"), period(-20, 10), by(c.b)), c.event("SUBSCRIBER_ALIAS", -1, by(c.a, c.b)))
		}},
	})
}
