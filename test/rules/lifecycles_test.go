package rules_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
	"github.com/entitled-go/entitled/workflows"
)

func randomLife(seed uint64, traits fake.Traits) (fake.Life, *rand.Rand) {
	rng := rand.New(rand.NewPCG(seed, 7))
	return fake.RandomLife(rng, fmt.Sprint(5000000+seed), fmt.Sprintf("00000000-0000-4000-8000-%012x", seed+0xabc), now, traits), rng
}

func (r *rig) requireAccess(life fake.Life) {
	want, active := life.Outcome(), r.active(life.User)
	require.Equal(r, want.Entitlements, entitlementIDs(active), "%+v", life)
	for _, got := range active {
		require.WithinDuration(r, want.ExpiresAt, *got.ExpiresAt, 0, "%s: %+v", got.ID, life)
		if want.WillRenew != nil {
			require.Equal(r, *want.WillRenew, got.WillRenew, "%s: %+v", got.ID, life)
		}
	}
}

func TestShuffledLifecyclesMatchTheModel(t *testing.T) {
	t.Parallel()
	for _, v := range testenv.AllVendors(t) {
		t.Run(v.Name(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, v.WebhookSettings())
			for seed := range uint64(60) {
				life, rng := randomLife(seed, v.Traits())
				events := v.Play(life)
				events = append(events, events[rng.IntN(len(events))], events[rng.IntN(len(events))])
				rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })

				registersAfter := rng.IntN(len(events) + 1)
				r.deliver(v.Name(), events[:registersAfter]...)
				r.register(life.User)
				if seed%4 == 0 {
					r.deliverAtOnce(v.Name(), events[registersAfter:])
				} else {
					r.deliver(v.Name(), events[registersAfter:]...)
				}

				r.requireAccess(life)
				want := life.Outcome()
				require.Equal(t, decimal.New(want.RevenueCents, -2).StringFixed(2), r.revenue(life.User), "seed %d", seed)
				require.Equal(t, want.Movements, r.count(`SELECT count(*) FROM entitled.changes WHERE subject_id = $1 AND type LIKE 'purchase.%'`, life.User), "seed %d", seed)
				require.False(t, slices.ContainsFunc(events, func(e fake.Event) bool { return r.status(e.ID) != apitypes.Processed }), "seed %d", seed)
			}
		})
	}
}

func TestALongHistoryIsNotReadAgainAndStillTakesLateEvents(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a)
	r.register(c.b)
	for i := range 60 {
		at := float64(i - 69)
		r.deliver(revenueCat, c.event("RENEWAL", at, period(at, at+30)))
	}
	assert.Less(t, r.count(`SELECT count(*) FROM entitled.facts WHERE NOT folded`), 13)

	r.deliver(revenueCat, c.event("RENEWAL", -70, period(-70, -40), by(c.b)))
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	assert.Equal(t, []string{"599.40", "9.99"}, []string{r.revenue(c.a), r.revenue(c.b)})
	assert.Less(t, r.count(`SELECT count(*) FROM entitled.facts WHERE NOT folded`), 13)
}

func TestAReplayReplacesWhatAnEventSaid(t *testing.T) {
	t.Parallel()
	c, database := newCast(), testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}
	r := newRig(t, database, testenv.Settings{"STRIPE_USER_KEYS": "wrong_key"})
	r.register(c.a)
	created := c.subscription().Created(day(-10))
	r.deliver(stripe, created)
	require.Equal(t, apitypes.Unresolved, r.status(created.ID))

	r = newRig(t, database)
	r.deliver(stripe, created)
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	assert.Equal(t, 1, r.count(`SELECT count(*) FROM entitled.facts`))
}

// decodeAs has an event say something else, as after a change to its decoder.
func (r *rig) decodeAs(provider, id string, body []byte) {
	statement, err := inbox.Body{ID: id, Provider: provider, Raw: body}.Decode(r.Providers)
	require.NoError(r, err)
	require.NoError(r, factstore.Save(r.Context(), r.DB, statement))
	require.NoError(r, r.update(workflows.EventInput{EventID: id, Provider: provider}))
	require.NoError(r, r.record(id))
}

func TestAReplayWithdrawsATransferAndAddsNoRevenue(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a)
	r.register(c.b)
	moved := c.transfer(-5, c.a, c.b)
	r.deliver(revenueCat, c.purchase(), moved)
	r.decodeAs(revenueCat, moved.ID, c.event("TEST", -5).Body)
	assert.Equal(t, []string{"to 20, renewing", "none"}, []string{r.access(c.a), r.access(c.b)})

	r.decodeAs(revenueCat, c.purchase().ID, c.purchase(period(-11, 19)).Body)
	assert.Equal(t, "to 19, renewing", r.access(c.a))
	assert.Equal(t, "9.99", r.revenue(c.a))
}

func TestConsumablesAreAnnouncedWhateverTheirPrice(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a)
	for _, price := range []json.Number{"", "0", "0.99"} {
		r.deliver(revenueCat, c.event("NON_RENEWING_PURCHASE", -1, another("p"+string(price)), lifetime, func(e *rc.Event) { e.Price, e.Entitlements = price, nil }))
	}
	assert.Equal(t, 3, r.count(`SELECT count(*) FROM entitled.changes WHERE type = 'purchase.paid' AND data ->> 'product' = 'monthly'`))
	assert.Equal(t, 3, r.count(`SELECT count(*) FROM entitled.changes`))
}
