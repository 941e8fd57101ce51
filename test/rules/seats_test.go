package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestOnlyARelaysCopyOfTheSamePurchaseCountsOnce(t *testing.T) {
	r, apple, google := storeRig(t)
	seats := func(c cast) int64 { return r.pro(c.a).Quantity }

	c := newCast()
	r.register(c.a)
	r.deliver(stripe, c.subscriptionTo(stripeSeats).Created(day(-10)))
	r.deliver(revenueCat, c.purchase(inStore("APP_STORE")))
	assert.EqualValues(t, 6, seats(c), "another store")
	r.deliver(revenueCat, c.purchase(another("s"), inStore("STRIPE")))
	assert.EqualValues(t, 6, seats(c), "a copy that shares no ID")
	r.deliver(apple.Name(), apple.Play(fake.Purchase(c.id, c.a, now))...)
	assert.EqualValues(t, 6, seats(c), "a copy that shares one")

	c = newCast()
	r.register(c.a)
	r.deliver(revenueCat, c.purchase(inStore("APP_STORE")))
	r.deliver(apple.Name(), apple.Play(fake.Purchase(newCast().id, c.a, now))...)
	assert.EqualValues(t, 2, seats(c), "two purchases in one store")

	c = newCast()
	r.register(c.a)
	life := fake.Purchase(c.id, c.a, now)
	r.deliver(google.Name(), google.Play(life)...)
	r.deliver(revenueCat, c.purchase(inStore("PLAY_STORE"), func(e *rc.Event) {
		e.Original, e.Transaction = fakegoogle.OrderID(life, 0), fakegoogle.OrderID(life, 1)
	}))
	assert.EqualValues(t, 1, seats(c), "a Play order and its renewal")
}

func TestAPeriodThatIsChargedEarlyBeginsOnTime(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), cast{}
	announced := func(kind, entitlement string) int {
		return r.count(`SELECT count(*) FROM entitled.changes WHERE type = $1 AND data ->> 'entitlement_id' = $2 AND subject_id = $3`, kind, entitlement, c.a)
	}
	// The boundary has to be near, and yet not so near that a slow machine passes it before the first look.
	for wait := time.Second; ; wait *= 2 {
		c = newCast()
		r.register(c.a)
		boundary := time.Now().Add(wait)
		at := boundary.Sub(now).Hours() / 24
		r.deliver(revenueCat, c.event("INITIAL_PURCHASE", -30, period(-30, at), gives("gold")), c.event("RENEWAL", -0.3, period(at, 30)))
		all, err := r.Queries.Entitlements(t.Context(), c.a)
		require.NoError(t, err)
		if time.Now().Before(boundary.Add(-time.Millisecond)) {
			require.Len(t, all, 1)
			require.True(t, all[0].ID == "gold" && all[0].Active && !all[0].WillRenew, "%+v", all)
			break
		}
	}
	assert.Zero(t, announced("entitlement.granted", "pro"))
	testenv.Until(t, "the new period", func() bool { return r.pro(c.a).Active })
	assert.Equal(t, "to 30, renewing", r.access(c.a), "no worker had to run")

	_, err := r.Writer.AnnounceExpiries(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, announced("entitlement.granted", "pro"))
	assert.Positive(t, announced("entitlement.revoked", "gold"))
}
