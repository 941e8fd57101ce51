package appstore

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakeapple"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

func orders(facts []billing.Fact) (all [][]billing.Fact) {
	if len(facts) < 2 {
		return [][]billing.Fact{facts}
	}
	for i, f := range facts {
		for _, rest := range orders(slices.Delete(slices.Clone(facts), i, i+1)) {
			all = append(all, append(rest, f))
		}
	}
	return all
}

func TestNotifications(t *testing.T) {
	p, v := setup(t)
	grace := func(until int) change {
		return func(n *note) { n.Status, n.Renewal.Retrying, n.Renewal.GraceUntil = 4, true, days(until).UnixMilli() }
	}
	stopped := func(n *note) { n.Renewal.AutoRenew = 0 }
	basic := product("basic")
	othersToken := func(n *note) { n.Transaction.AccountToken, n.Renewal.AccountToken = other, "" }
	lifetime, renewed := oneTime("Non-Consumable"), notice("DID_RENEW", "", -10, -10)
	for name, c := range map[string]struct {
		notes  []note
		until  time.Time
		renews bool
		cents  int64
		events string
		doubt  billing.Doubt
	}{
		"trial": {
			notes: []note{bought(-10, func(n *note) { n.Transaction.Discount = "FREE_TRIAL" })},
			until: days(20), renews: true, events: "trial_started",
		},
		"cancelled": {
			notes: []note{bought(-10), notice("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_DISABLED", -5, -10, stopped)},
			until: days(20), cents: 999, events: "purchased cancelled",
		},
		"uncancelled": {
			notes: []note{notice("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_DISABLED", -5, -10, stopped), notice("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_ENABLED", -4, -10)},
			until: days(20), renews: true, events: "cancelled uncancelled",
		},
		"grace": {
			notes: []note{bought(-31), notice("DID_FAIL_TO_RENEW", "GRACE_PERIOD", -1, -31, grace(15))},
			until: days(15), renews: true, cents: 999, events: "purchased billing_issue",
		},
		"grace outlasts a cancellation with no status": {
			notes: []note{notice("DID_FAIL_TO_RENEW", "GRACE_PERIOD", -2, -32, grace(15)), notice("DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_DISABLED", -1, -32, grace(15), stopped, inStatus(0))},
			until: days(15), events: "billing_issue cancelled",
		},
		"no grace, and no leeway": {
			notes: []note{bought(-31), notice("DID_FAIL_TO_RENEW", "", -1, -31, inStatus(3))},
			cents: 999, events: "purchased billing_issue",
		},
		"grace expired": {
			notes:  []note{notice("DID_FAIL_TO_RENEW", "GRACE_PERIOD", -3, -33, grace(15)), notice("GRACE_PERIOD_EXPIRED", "", -1, -33, inStatus(3))},
			events: "billing_issue",
		},
		"recovered": {
			notes: []note{notice("DID_FAIL_TO_RENEW", "", -9, -39, inStatus(3)), notice("DID_RENEW", "BILLING_RECOVERY", -2, -2)},
			until: days(28), renews: true, cents: 999, events: "billing_issue renewed",
		},
		"expired": {
			notes: []note{bought(-31), notice("EXPIRED", "VOLUNTARY", -1, -31, inStatus(2))},
			cents: 999, events: "purchased expired",
		},
		"resubscribed": {
			notes: []note{notice("EXPIRED", "VOLUNTARY", -9, -39, inStatus(2)), notice("SUBSCRIBED", "RESUBSCRIBE", -2, -2)},
			until: days(28), renews: true, cents: 999, events: "expired purchased",
		},
		"upgrade, told twice": {
			notes: []note{bought(-10, basic), notice("DID_CHANGE_RENEWAL_PREF", "UPGRADE", -5, -5), notice("OFFER_REDEEMED", "UPGRADE", -5, -5)},
			until: days(25), renews: true, cents: 1998, events: "purchased product_changed",
		},
		"downgrade waits": {
			notes: []note{bought(-10), notice("DID_CHANGE_RENEWAL_PREF", "DOWNGRADE", -5, -10), notice("DID_CHANGE_RENEWAL_PREF", "", -4, -10)},
			until: days(20), renews: true, cents: 999, events: "purchased product_changed",
		},
		"extended": {
			notes: []note{bought(-10), notice("RENEWAL_EXTENDED", "", -5, -10, func(n *note) { n.Transaction.Expires = days(27).UnixMilli() })},
			until: days(27), renews: true, cents: 999, events: "purchased extended",
		},
		"prorated refund": {
			notes: []note{bought(-10), notice("REFUND", "", -2, -10, revoked, inStatus(5), func(n *note) { n.Transaction.RevokedShare = 50000 })},
			cents: 500, events: "purchased refunded",
		},
		"refund reversed": {
			notes: []note{bought(-10), notice("REFUND", "", -3, -10, revoked, inStatus(5)), notice("REFUND_REVERSED", "", -2, -10)},
			until: days(20), renews: true, cents: 999, events: "purchased refunded refund_reversed",
		},
		"refund of an old period, under an old token": {
			notes: []note{bought(-40, othersToken), renewed, notice("REFUND", "", -2, -40, revoked, othersToken)},
			until: days(20), renews: true, cents: 999, events: "purchased renewed refunded", doubt: doubtNewer,
		},
		"family member": {notes: []note{bought(-10, family)}, until: days(20), renews: true, events: "purchased"},
		"family member leaves": {
			notes:  []note{bought(-10, family), notice("REVOKE", "", -2, -10, family, revoked, inStatus(5))},
			events: "purchased expired",
		},
		"some seats refunded": {
			notes: []note{bought(-10, seats(3)), notice("REFUND", "SEATS", -2, -10, seats(3), revoked)},
			until: days(20), renews: true, cents: 2997, events: "purchased refunded", doubt: doubtSeats,
		},
		"seats added": {
			notes: []note{bought(-10, seats(3)), bought(-2, seats(1), added)},
			until: days(20), renews: true, cents: 3996, events: "purchased purchased", doubt: doubtSeats,
		},
		"lifetime": {notes: []note{notice("ONE_TIME_CHARGE", "", -10, -10, lifetime)}, until: billing.Forever, cents: 999, events: "purchased"},
		"lifetime refunded": {
			notes:  []note{notice("ONE_TIME_CHARGE", "", -10, -10, lifetime), notice("REFUND", "", -2, -10, lifetime, revoked)},
			events: "purchased refunded",
		},
		"non-renewing has no known end": {
			notes: []note{notice("ONE_TIME_CHARGE", "", -1, -1, oneTime("Non-Renewing Subscription"))},
			cents: 999, events: "purchased",
		},
		"unknown status": {
			notes: []note{bought(-10), notice("OFFER_REDEEMED", "", -2, -10, inStatus(9))},
			until: days(20), renews: true, cents: 999, events: "purchased", doubt: billing.DoubtUnknown,
		},
		"migrated": {
			notes: []note{bought(-10), notice("MIGRATION", "", -2, -10, basic)},
			until: days(20), renews: true, cents: 999, events: "purchased", doubt: doubtMigrated,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var facts []billing.Fact
			for _, e := range v.Send(c.notes...) {
				facts = append(facts, providertest.Decode(t, p, e.Body)...)
			}
			for _, order := range orders(facts) {
				got := providertest.Judge(t, user, order)
				require.Equal(t, c.until, got.ExpiresAt)
				require.Equal(t, c.renews, got.Active && *got.WillRenew)
				require.Equal(t, c.cents, got.RevenueCents)
				require.Equal(t, c.doubt, got.State.Doubt())
				var names []string
				for _, name := range got.Events {
					names = append(names, string(name))
				}
				require.ElementsMatch(t, strings.Fields(c.events), names)
			}
		})
	}
}

func TestOtherTypesOnlyMentionTheUser(t *testing.T) {
	p, v := setup(t)
	for _, kind := range []string{"CONSUMPTION_REQUEST", "REFUND_DECLINED", "PRICE_INCREASE", "RENEWAL_EXTENSION", "UNCLAIM_SEATS", "RESCIND_CONSENT"} {
		facts, err := p.Decode(v.Signer.Event(notice(kind, "", -1, -10)).Body)
		require.NoError(t, err)
		require.Equal(t, []billing.Fact{{At: days(-1), Names: billing.Names{Mentions: []billing.ID{user, billing.ID(strings.ToUpper(user))}}}}, facts, kind)
	}
}

func TestFactIsPlacedAndKeyed(t *testing.T) {
	p, v := setup(t)
	facts := providertest.Decode(t, p, v.Signer.Event(bought(-5, func(n *note) { n.Transaction.Price, n.Transaction.Currency = 300000, "JPY" })).Body)
	require.Equal(t, []string{"1005"}, facts[0].Handles)
	require.Equal(t, "300", facts[0].Business[0].Amount.String())
	require.Equal(t, "paid:app_store:"+billing.TransactionKey(billing.StoreApple, "1005", days(-5)), facts[0].Business[0].Key)
	require.True(t, providertest.Judge(t, strings.ToUpper(user), facts).Active)

	tested := providertest.Decode(t, p, v.Signer.Event(bought(-5, inSandbox)).Body)
	require.NotEqual(t, facts[0].Scope, tested[0].Scope)
	require.False(t, providertest.Judge(t, user, tested).Active)

	_, err := p.Decode(v.Signer.Event(bought(-5, func(n *note) { n.Transaction = fakeapple.Transaction{} })).Body)
	require.ErrorContains(t, err, "the transaction is missing")
}
