package googleplay

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

func subscription(state string, expiry int) fakegoogle.Subscription {
	s := fakegoogle.Present(fake.Purchase("1", user, now))
	s.State, s.Lines[0].Expiry = "SUBSCRIPTION_STATE_"+state, days(expiry)
	return s
}

// judge folds one token's facts, with the ties that all of them state.
func judge(t *testing.T, token string, facts []billing.Fact) providertest.Answer {
	facts = slices.Clone(facts)
	for i := range facts {
		if facts[i].Purchase != purchaseID(token) {
			facts[i].Purchase = ""
		}
	}
	return providertest.Judge(t, user, facts)
}

func TestSubscriptionStates(t *testing.T) {
	p, v := setup(t)
	for _, c := range []struct {
		kind         int
		state        string
		expiry       int
		until        time.Time
		renews, test bool
		event        billing.EventName
	}{
		{kind: 7, state: "ACTIVE", expiry: 20, until: days(20), renews: true, event: billing.EventUncancelled},
		{kind: 9, state: "ACTIVE", expiry: 27, until: days(27), renews: true, event: billing.EventExtended},
		{kind: 18, state: "ACTIVE", expiry: 20, until: days(20), renews: true, event: billing.EventCancelled},
		{kind: 11, state: "ACTIVE", expiry: 20, until: days(20), renews: true},
		{kind: 99, state: "ACTIVE", expiry: 20, until: days(20), renews: true},
		{kind: 19, state: "ACTIVE", expiry: 20, test: true},
		{kind: 3, state: "CANCELED", expiry: 20, until: days(20), event: billing.EventCancelled},
		{kind: 3, state: "CANCELED", expiry: -1, event: billing.EventCancelled},
		{kind: 6, state: "IN_GRACE_PERIOD", expiry: 6, until: days(6), renews: true, event: billing.EventBillingIssue},
		{kind: 5, state: "ON_HOLD", expiry: -1, event: billing.EventBillingIssue},
		{kind: 10, state: "PAUSED", expiry: -1, event: billing.EventPaused},
		{kind: 12, state: "EXPIRED", expiry: 20, event: billing.EventExpired},
		{kind: 13, state: "EXPIRED", expiry: -1, event: billing.EventExpired},
		{kind: 4, state: "PENDING", expiry: 20},
		{kind: 20, state: "PENDING_PURCHASE_CANCELED", expiry: 20},
		{kind: 20, state: "PENDING_PURCHASE_EXPIRED", expiry: 20},
	} {
		s := subscription(c.state, c.expiry)
		s.Test = fakegoogle.Flag(c.test)
		v.SetSubscription("secret-token", s)
		facts := process(t, p, changed(c.kind, "secret-token", days(-1)))
		got := judge(t, "secret-token", facts)
		require.Equal(t, c.until, got.ExpiresAt, c)
		require.Equal(t, c.renews, got.Active && *got.WillRenew, c)
		require.Equal(t, c.test, got.State.Sandbox, c)
		require.Equal(t, c.event, append(got.Events, "")[0], c)
		require.Equal(t, c.state == "PENDING", got.Uncertain, c)
		require.NotContains(t, string(fake.JSON(facts)), "secret-token")
	}
}

func TestOnlyHeldItemsCount(t *testing.T) {
	p, v := setup(t)
	products := func(s fakegoogle.Subscription) []billing.Item {
		v.SetSubscription("t", s)
		return judge(t, "t", process(t, p, changed(11, "t", days(-1)))).State.Terms.Items
	}
	s := subscription("ACTIVE", 20)
	s.Lines[0].Deferred.Product = "next"
	s.Lines = append(s.Lines, fakegoogle.Line{Product: "next", Expiry: days(50)}, fakegoogle.Line{Product: "old", Expiry: days(-1), Order: "GPA.2"}, fakegoogle.Line{Product: "addon", Expiry: days(5), Order: "GPA.3"})
	require.Equal(t, []billing.Item{
		{Product: "addon", End: days(5), Stops: true}, {Product: fake.Product, Price: fake.Product + ":monthly", End: days(20), Replaced: true, Next: "next"},
	}, products(s))
}

func TestNewTokenFollowsTheOld(t *testing.T) {
	p, v := setup(t)
	v.SetSubscription("old", subscription("ACTIVE", 20))
	for state, retired := range map[string]bool{"ACTIVE": true, "PENDING": false, "PENDING_PURCHASE_CANCELED": false} {
		s := subscription(state, 28)
		s.Linked, s.Account = "old", fakegoogle.Account{}
		v.SetSubscription("new", s)
		first, second := changed(4, "old", days(-10)), changed(4, "new", days(-2))
		for _, facts := range [][]billing.Fact{process(t, p, first, second), process(t, p, second, first)} {
			require.Equal(t, !retired, judge(t, "old", facts).Active, state)
			require.Equal(t, retired, judge(t, "new", facts).Active, state)
		}
	}
}

func TestResubscriptionKeepsItsUserOnceAcknowledged(t *testing.T) {
	_, v := setup(t)
	p := configured(t, v.WebhookSettings(), map[string]string{"GOOGLE_PLAY_ACKNOWLEDGE": "true"})
	v.SetSubscription("old", subscription("EXPIRED", -20))
	for token, context := range map[string]fakegoogle.OutOfApp{"by token": {Token: "old"}, "by account": {Account: fakegoogle.Account{ID: user}}} {
		s := subscription("ACTIVE", 28)
		s.Account, s.OutOfApp = fakegoogle.Account{}, context
		v.SetSubscription(token, s)
		facts := process(t, p, changed(13, "old", days(-20)), changed(4, token, days(-2)))
		require.NoError(t, p.Reader().Acknowledge(t.Context(), provider.Lookup{Secret: token}))
		require.True(t, judge(t, token, append(facts, process(t, p, changed(11, token, days(-1)))...)).Active, token)
	}
}

func TestAcknowledge(t *testing.T) {
	off, v := setup(t)
	on := configured(t, v.WebhookSettings(), map[string]string{"GOOGLE_PLAY_ACKNOWLEDGE": "true"})
	v.SetSubscription("a/b:c?d", subscription("ACTIVE", 20))
	v.SetSubscription("pending", subscription("PENDING", 20))
	v.SetProduct("product", fakegoogle.Product{State: "PURCHASED", Product: fake.Product})
	for token, due := range map[string]bool{"a/b:c?d": true, "product": true, "pending": false} {
		marked := func(p *Provider) bool {
			facts, err := p.Reader().ReadProof(t.Context(), token)
			require.NoError(t, err)
			return facts[0].Unacknowledged
		}
		require.False(t, marked(off))
		require.NoError(t, off.Reader().Acknowledge(t.Context(), provider.Lookup{Secret: token}))
		require.Equal(t, due, marked(on), token)
		for range 2 {
			require.NoError(t, on.Reader().Acknowledge(t.Context(), provider.Lookup{Secret: token}))
		}
		require.Equal(t, due, v.Acknowledged(token), token)
		require.False(t, marked(on))
	}
}

func TestProductStates(t *testing.T) {
	p, v := setup(t)
	for _, c := range []struct {
		product fakegoogle.Product
		until   time.Time
	}{
		{fakegoogle.Product{State: "PURCHASED", Completed: days(-1)}, billing.Forever},
		{fakegoogle.Product{State: "PURCHASED", Completed: days(-1), Rental: true}, time.Time{}},
		{fakegoogle.Product{State: "PURCHASED", Completed: days(-1), Quantity: 2, Refunded: 2}, time.Time{}},
		{fakegoogle.Product{State: "PENDING"}, time.Time{}},
		{fakegoogle.Product{State: "CANCELLED"}, time.Time{}},
		{fakegoogle.Product{State: "CANCELLED", Completed: days(-1)}, time.Time{}},
	} {
		c.product.Product, c.product.Account = fake.Product, user
		v.SetProduct("t", c.product)
		facts := process(t, p, fakegoogle.Notification{At: days(-1), Product: fakegoogle.Change{Type: 2, Token: "t"}}.Event("1"))
		require.Equal(t, c.until, judge(t, "t", facts).ExpiresAt, c.product)
	}
}

func TestUnknownAndForgottenTokens(t *testing.T) {
	p, v := setup(t)
	v.SetSubscription("gone", fakegoogle.Subscription{Gone: true})
	for _, token := range []string{"", "..", "stranger", "gone"} {
		_, err := p.Reader().ReadProof(t.Context(), token)
		require.ErrorIs(t, err, provider.ErrNotFound, token)
	}
	require.Equal(t, billing.Ended, judge(t, "gone", process(t, p, changed(13, "gone", days(-70)))).State.Terms.Status)
	v.API().Fail(fakegoogle.ExpiredTooLong.On(subscriptionsPath))
	require.Equal(t, billing.Ended, judge(t, "old", process(t, p, changed(13, "old", days(-70)))).State.Terms.Status)
	v.API().Fail(nil)

	fails := func(p *Provider, want string) {
		t.Helper()
		_, err := p.Reader().ReadPurchase(t.Context(), provider.Lookup{Secret: "secret-token"})
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, provider.ErrNotFound)
		require.NotContains(t, err.Error(), "secret-token")
	}
	v.SetSubscription("secret-token", subscription("NEVER_SEEN", 20))
	fails(p, "does not know")
	fails(configured(t, v.WebhookSettings(), map[string]string{"GOOGLE_PLAY_PACKAGE_NAME": "rival"}), "GOOGLE_PLAY_PACKAGE_NAME")
	v.API().Fail(fake.Status(http.StatusGone, ""))
	fails(p, "410")
	v.API().Fail(fake.Status(http.StatusUnauthorized, ""))
	fails(p, "401")
	v.Auth().Fail(fake.Status(http.StatusBadRequest, ""))
	fails(p, "sign in with GOOGLE_PLAY_CREDENTIALS")
}
