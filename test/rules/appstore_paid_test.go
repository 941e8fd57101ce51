package rules_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakeapple"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

type appleChange = func(*fakeapple.Notification)

// appleNotice is signed on one day, about A's transaction that runs between two others.
func (c cast) appleNotice(kind, subtype string, at, start, end float64, changes ...appleChange) fakeapple.Notification {
	n := fakeapple.Notifications(fake.Purchase(c.id, c.a, now))[0]
	n.UUID, n.Type, n.Subtype, n.At = fmt.Sprint(c.id, kind, at), kind, subtype, day(at)
	n.Transaction.ID, n.Transaction.Purchased, n.Transaction.Expires = fmt.Sprint(c.id, "/", start), day(start).UnixMilli(), day(end).UnixMilli()
	for _, apply := range changes {
		apply(&n)
	}
	return n
}

func appleSandbox(n *fakeapple.Notification) {
	n.AppID, n.Environment, n.Transaction.Environment, n.Renewal.Environment = 0, "Sandbox", "Sandbox", "Sandbox"
}

func TestAppStoreAccessFollowsWhatWasPaidFor(t *testing.T) {
	t.Parallel()
	apple := fakeapple.New()
	t.Cleanup(apple.Close)
	gold := func(n *fakeapple.Notification) { n.Transaction.Product = fake.Gold }
	seats := func(count, refunded int, reason string) appleChange {
		return func(n *fakeapple.Notification) {
			n.Transaction.Quantity, n.Transaction.Seats, n.Transaction.ExtraReason = count, &fakeapple.Seats{Revoked: refunded}, reason
		}
	}
	pass := func(n *fakeapple.Notification) {
		tx := &n.Transaction
		n.Status, n.Renewal, tx.OriginalID, tx.Type, tx.Product, tx.Expires = 0, fakeapple.Renewal{}, tx.ID, "Non-Renewing Subscription", "pass", 0
	}
	twoPasses := func(c cast) []fake.Event {
		return append(apple.Send(c.appleNotice("ONE_TIME_CHARGE", "", -10, -10, 0, pass)), apple.Send(c.appleNotice("ONE_TIME_CHARGE", "", -5, -5, 0, pass))...)
	}
	cases := []known{
		{name: "a downgrade is charged early", a: "gold to 0.25", events: func(c cast) []fake.Event {
			return apple.Send(c.appleNotice("SUBSCRIBED", "INITIAL_BUY", -30, -30, 0.25, gold),
				c.appleNotice("DID_CHANGE_RENEWAL_PREF", "DOWNGRADE", -5, -30, 0.25, gold), c.appleNotice("DID_RENEW", "", -0.1, 0.25, 30))
		}},
		{name: "seats are added and refunded", a: "6 seats to 20, renewing", events: func(c cast) []fake.Event {
			return apple.Send(c.appleNotice("SUBSCRIBED", "INITIAL_BUY", -10, -10, 20, seats(5, 0, "")),
				c.appleNotice("DID_CHANGE_RENEWAL_PREF", "INCREASE_QUANTITY", -5, -5, 20, seats(2, 0, "SEAT_ADDITION")),
				c.appleNotice("REFUND", "SEATS", -2, -5, 20, seats(2, 1, "SEAT_ADDITION")))
		}},
		{name: "a sandbox buyer subscribes again", a: "to 0.75, renewing", events: func(c cast) []fake.Event {
			return apple.Send(c.appleNotice("SUBSCRIBED", "INITIAL_BUY", -3, -3, -0.25, appleSandbox), c.appleNotice("SUBSCRIBED", "RESUBSCRIBE", -0.25, -0.25, 5, appleSandbox))
		}},
		{name: "non-renewing subscriptions queue up", a: "to 50", events: twoPasses},
		{name: "a refunded one leaves the queue", a: "to 25", events: func(c cast) []fake.Event {
			return append(twoPasses(c), apple.Send(c.appleNotice("REFUND", "", -2, -10, 0, pass, func(n *fakeapple.Notification) { n.Transaction.Revoked = n.At.UnixMilli() }))...)
		}},
		{name: "an unknown type changes nothing", a: "to 20, renewing", events: func(c cast) []fake.Event {
			bare := c.appleNotice("NEW", "", -1, 0, 0, func(n *fakeapple.Notification) { n.Transaction = fakeapple.Transaction{} })
			return append(apple.Send(c.appleNotice("SUBSCRIBED", "INITIAL_BUY", -10, -10, 20), c.appleNotice("NEW", "", -2, -10, 20)), apple.Signer.Event(bare))
		}},
	}
	for name, api := range map[string]testenv.Settings{"without a key": nil, "with a key": apple.APISettings()} {
		r := newRig(t, apple.WebhookSettings(), api)
		_, err := r.Recomputer.SetProduct(t.Context(), apitypes.Product{Provider: apple.Name(), Product: "pass", Entitlements: []string{fake.Entitlement}, Days: 30}, testenv.Patience)
		require.NoError(t, err)
		for _, k := range cases {
			t.Run(k.name+" "+name, func(t *testing.T) { k.run(r.in(t), apple.Name()) })
		}
	}
}

func TestAnUnreleasedAppIsSweptAndKeepsItsPlaceInProduction(t *testing.T) {
	t.Parallel()
	apple, c := fakeapple.New(), newCast()
	t.Cleanup(apple.Close)
	r := newRig(t, testenv.Vendors(apple), apple.SplitSandbox())
	sweep := func() int {
		report, err := r.Repairer.Sweep(t.Context(), apitypes.SweepRequest{Provider: apple.Name()})
		require.NoError(t, err)
		return report.MissedEvents
	}
	require.Zero(t, sweep())
	_, err := r.db.Exec(t.Context(), `UPDATE entitled.sweeps SET events_since = $1`, day(-3))
	require.NoError(t, err)
	apple.MarkUndelivered(apple.Send(c.appleNotice("SUBSCRIBED", "INITIAL_BUY", -0.5, -0.5, 5, appleSandbox))[0].ID)
	apple.MarkUndelivered(apple.Send(newCast().appleNotice("SUBSCRIBED", "INITIAL_BUY", -0.5, -0.5, 30))[0].ID)

	apple.SetReleased(false)
	assert.Equal(t, 1, sweep())
	apple.SetReleased(true)
	assert.Equal(t, 1, sweep())
}
