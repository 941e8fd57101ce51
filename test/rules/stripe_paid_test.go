package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func (c cast) subscriptionTo(items ...fakestripe.Item) fakestripe.Subscription {
	s := c.subscription()
	s.Items = items
	return s
}

var (
	stripeGold  = fakestripe.Item{Product: fake.Gold, Price: "price_gold", Quantity: 1}
	stripeSeats = fakestripe.Item{Product: fake.Product, Price: fakestripe.Price, Quantity: 5}
	stripeMeter = fakestripe.Item{Product: fake.Product, Price: "price_usage", Metered: true}
)

// bouncedDebit gives a subscription's sign-up, the failure of its first payment, and the invoice as that leaves it.
func (c cast) bouncedDebit() (created, voided fake.Event, in fakestripe.Invoice) {
	in = c.subscription().Invoice(c.id, "subscription_create").Declined()
	return c.subscription().Created(day(-10)), in.Voided(day(-6)), in.Closed("void", day(-6))
}

func TestStripeAccessFollowsWhatWasPaid(t *testing.T) {
	runCases(t, stripe, []known{
		{name: "a first debit bounces", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			created, voided, in := c.bouncedDebit()
			session := c.subscription().Session(c.id, c.a)
			session.Invoice, session.Unpaid = in.ID, true
			return list(created, session.Completed(day(-10)), session.Event("checkout.session.async_payment_failed", day(-6)), voided)
		}},
		{name: "an upgrade fails", a: "to 20, renewing", events: func(c cast) []fake.Event {
			s, gold := c.subscription(), with(c.subscriptionTo(stripeGold), "past_due")
			return list(s.Created(day(-10)), gold.Updated(day(-2), s), gold.Proration(c.id, s, day(-2)).Failed(day(-2)))
		}},
		{name: "an old invoice is paid after a change of owner", a: "none", b: "to 20, renewing", events: func(c cast) []fake.Event {
			s, moved := c.subscription(), c.subscription()
			moved.User = c.b
			return list(s.Created(day(-10)), moved.Updated(day(-5), s), s.Invoice(c.id, "subscription_create").Paid(day(-1)))
		}},
		{name: "a one-time item in a subscription's Checkout", a: "gold for life", events: func(c cast) []fake.Event {
			s := c.subscription()
			s.User = ""
			in := s.Invoice(c.id, "subscription_create")
			in.Items = append(in.Items, fakestripe.Item{Product: fake.Gold, Price: "price_lifetime", Quantity: 1, OneTime: true})
			return list(in.Paid(day(-10)), s.Session(c.id, c.a).Completed(day(-10)), s.Deleted(day(-1)))
		}},
		{name: "a meter alone", a: "to 20, renewing", events: func(c cast) []fake.Event { return list(c.subscriptionTo(stripeMeter).Created(day(-10))) }},
		{name: "a meter in a subscription of its own", a: "5 seats to 20, renewing", events: func(c cast) []fake.Event {
			meter := c.subscriptionTo(stripeMeter)
			meter.ID += "m"
			return list(c.subscriptionTo(stripeSeats).Created(day(-10)), meter.Created(day(-10)))
		}},
	})
}

func TestASyncFindsABouncedDebitAndItsCure(t *testing.T) {
	r, c, _, pay := repairRig(t)
	created, _, in := c.bouncedDebit()
	pay.PutSubscription(c.subscription())
	pay.PutInvoice(in)
	r.deliver(stripe, created)
	r.sync(stripe, c.a)
	assert.Equal(t, "none", r.access(c.a))

	pay.PutInvoice(c.subscription().Invoice(c.id+"b", "subscription_update"))
	r.sync(stripe, c.a)
	assert.Equal(t, "to 20, renewing", r.access(c.a))
}

func TestASweepReadsAMonthlyItemBesideAYearlyOne(t *testing.T) {
	r, c, _, pay := repairRig(t)
	yearly := stripeGold
	yearly.Start, yearly.End = day(-40), day(325)
	renewed := c.subscriptionTo(stripeSeats, yearly)
	old := renewed
	old.Start, old.End = day(-40), day(-10)
	pay.PutSubscription(renewed)
	r.deliverWithoutReading(stripe, old.Created(day(-40)))
	assert.Equal(t, "gold to 325, renewing", r.access(c.a))

	r.sweep(apitypes.SweepRequest{Provider: stripe})
	assert.Equal(t, "gold to 325, renewing; 5 seats to 20, renewing", r.access(c.a))
}

func TestPausedCollectionCanEndAccess(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"false": "to 20, renewing", "true": "none"} {
		r, c := newRig(t, testenv.Settings{"PAUSED_COLLECTION_ENDS_ACCESS": setting}), newCast()
		r.register(c.a)
		paid, rolled := c.subscription(), c.subscription()
		paid.Start, paid.End, rolled.PausedCollection = day(-40), day(-10), "void"
		r.deliver(stripe, paid.Created(day(-40)), rolled.Updated(day(-10), paid))
		assert.Equal(t, want, r.access(c.a), setting)
	}
}

func TestPassesRunFromTheirPaymentAndQueueUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, err := r.Recomputer.SetProduct(t.Context(), apitypes.Product{Provider: stripe, Product: "week", Entitlements: []string{"pro"}, Days: 7}, time.Minute)
	require.NoError(t, err)
	pass := func(c cast, id string, ordered float64) fakestripe.Session {
		s := fakestripe.NewSession(c.id+id, c.a, day(ordered))
		s.Product = "week"
		return s
	}
	for _, k := range []known{
		{name: "paid days after its order", a: "to 6.5", events: func(c cast) []fake.Event {
			ordered := pass(c, "", -8)
			ordered.Unpaid = true
			return list(ordered.Completed(day(-8)), pass(c, "", -8).Event("checkout.session.async_payment_succeeded", day(-0.5)))
		}},
		{name: "bought while another runs", a: "to 11", events: func(c cast) []fake.Event {
			return list(pass(c, "a", -3).Completed(day(-3)), pass(c, "b", -1).Completed(day(-1)))
		}},
		{name: "the one before it is refunded", a: "to 6", events: func(c cast) []fake.Event {
			first := pass(c, "a", -3)
			return list(first.Completed(day(-3)), pass(c, "b", -1).Completed(day(-1)), first.Refund(c.id, 999).Event("refund.created", day(-0.5)))
		}},
	} {
		t.Run(k.name, func(t *testing.T) { k.run(r.in(t), stripe) })
	}
}
