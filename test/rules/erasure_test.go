package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/outbox"
	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/settle/identity"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func (r *rig) bodies() int {
	return r.count(`SELECT count(*) FROM entitled.provider_events WHERE raw_event IS NOT NULL`)
}

func (r *rig) erase(subject string) {
	err := r.apply(settle.Erase{Subject: subject})
	require.NoError(r, err)
}

func TestErasure(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres().Database(t)
	r, c := newRig(t, testenv.Settings{"DATABASE_URL": url, "SUBJECT_PATTERN": `[AB]\d+`}), newCast()
	require.NoError(t, r.Outbox.AddDestinations(t.Context(), []string{"posthog", outbox.Application}))
	s := c.subscription()
	s.Legacy = true
	invoice := s.Invoice(c.id, "subscription_create")
	r.deliver(revenueCat, c.purchase(by(c.anonymous, c.a, "nickname"+c.id)), c.event("EXPERIMENT_ENROLLMENT", -9, by(c.anonymous)))
	r.deliver(stripe, s.Created(day(-10)), invoice.Paid(day(-10)), invoice.Refund(c.id, 100).Event("refund.created", day(-2)))
	r.deliver(revenueCat, c.purchase(another("B"), by(c.b)))
	_, err := r.Outbox.DueRows(t.Context(), "posthog", 100)
	require.NoError(t, err)

	requireGone := func() {
		t.Helper()
		dump := testenv.Dump(t, url)
		for _, id := range []string{c.a, c.anonymous, "nickname", "cus_" + c.id} {
			require.Empty(t, testenv.LinesWith(dump, id))
		}
		require.NotEmpty(t, testenv.LinesWith(dump, c.b))
		require.Equal(t, "none", r.access(c.a))
		require.Equal(t, 1, r.bodies(), "only B's is left")
	}
	r.erase(c.a)
	requireGone()
	assert.Equal(t, "to 20, renewing", r.access(c.b))
	assert.Equal(t, "28.97", testenv.Revenue(r.analytics("")), "anonymous revenue stays")
	assert.Equal(t, 3, r.count(`SELECT count(*) FROM entitled.deliveries`), "B's row, grant and payment")

	// Neither replays nor new events bring them back, although the pattern matches.
	r.deliver(revenueCat, c.purchase(by(c.anonymous, c.a, "nickname"+c.id)), c.event("RENEWAL", -1, period(-1, 29)))
	r.deliver(stripe, invoice.Refund(c.id+"b", 100).Event("refund.created", day(-1)))
	requireGone()
	assert.Equal(t, "37.96", testenv.Revenue(r.analytics("")))
	assert.Zero(t, r.count(`SELECT count(*) FROM entitled.purchases WHERE unresolved`))

	r.deliver(revenueCat, c.transfer(-0.5, c.a, "A7"))
	assert.Equal(t, "to 29, renewing", r.access("A7"), "restoring on a new account works")

	r.register(c.a)
	assert.Equal(t, "to 20, renewing", r.access(c.a), "registration lifts the erasure")
}

func TestErasureSettlesNoConflict(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, erasesOwner := range []bool{true, false} {
		c := newCast()
		r.register(c.a)
		r.register(c.b)
		r.deliver(revenueCat, c.purchase(), c.event("UNCANCELLATION", -4, by(c.b, c.a)))
		erased, other, want := c.a, c.b, "none"
		if !erasesOwner {
			erased, other, want = c.b, c.a, "to 20, renewing"
		}
		r.erase(erased)
		assert.Equal(t, want, r.access(other))
		assert.Zero(t, r.count(`SELECT count(*) FROM entitled.purchases p WHERE strpos(p::text, $1) > 0`, erased))
	}
}

func TestExpiredBodiesLeaveEverythingElse(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a)
	r.deliver(revenueCat, c.purchase())
	_, err := r.Inbox.Receive(t.Context(), revenueCat, "never decoded", "type", []byte(`{}`))
	require.NoError(t, err)

	expired, err := r.Inbox.ExpireBodies(t.Context(), time.Now().Add(time.Minute))
	require.NoError(t, err)
	assert.Equal(t, 1, expired)
	kept, err := r.Queries.Events(t.Context(), apitypes.EventFilter{Undecoded: true}, 10)
	require.NoError(t, err)
	require.Len(t, kept, 1)
	assert.Equal(t, "never decoded", kept[0].ID)

	r.deliver(revenueCat, c.purchase())
	assert.Equal(t, 1, r.bodies(), "a redelivery does not store the body again")
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	assert.Len(t, r.analytics(c.a), 1)
}

func TestErasureLeavesASharedCustomerToTheOthers(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a, apitypes.Link{Provider: stripe, ID: "cus_" + c.id})
	r.register(c.b)
	own, other := c.subscription(), c.subscription()
	own.User, other.ID, other.User = "", "sub_other", c.b
	r.deliver(stripe, own.Created(day(-10)), other.Created(day(-10)))
	exported, err := r.Queries.EventsOf(t.Context(), c.a)
	require.NoError(t, err)
	assert.Len(t, exported, 1)
	err = r.apply(settle.Erase{Subject: "cus_" + c.id})
	assert.ErrorContains(t, err, "erase that subject")

	r.erase(c.a)
	assert.Equal(t, 1, r.bodies())
	assert.Equal(t, 1, r.count(`SELECT count(*) FROM entitled.outside_ids WHERE value = $1 AND linked IS NULL`, "cus_"+c.id))
	assert.Equal(t, "to 20, renewing", r.access(c.b))
}

func TestErasureReachesEveryTrace(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres().Database(t)
	r, c := newRig(t, testenv.Settings{"DATABASE_URL": url, "SUBJECT_PATTERN": "new account"}), newCast()
	require.NoError(t, r.Outbox.AddDestinations(t.Context(), []string{"posthog"}))
	link, s := apitypes.Link{Provider: stripe, ID: "cus_" + c.id}, c.subscription()
	s.User = ""
	r.register(c.a, link)
	// A payment is sent under A's name, and then turns out to be B's.
	r.deliver(stripe, s.Invoice(c.id, "subscription_create").Paid(day(-10)))
	_, err := r.Outbox.DueRows(t.Context(), "posthog", 10)
	require.NoError(t, err)
	require.NoError(t, r.apply(settle.Unlink{Subject: c.a, Link: link}))
	r.register(c.b, link)

	r.deliver(revenueCat, c.purchase(by(c.anonymous)))
	require.NoError(t, r.apply(settle.Assign{Purchase: r.purchases(c.anonymous)[0].Key, Subject: c.a}))
	_, err = r.Inbox.Receive(t.Context(), revenueCat, "broken", "RENEWAL", []byte(`{"event":{"type":"RENEWAL","app_user_id":"`+c.a+`"}}`))
	require.NoError(t, err)
	require.Error(t, r.Activities.PersistEvent(t.Context(), activities.PersistEventInput{EventID: "broken"}))

	r.erase(c.a)
	r.deliver(revenueCat, c.event("UNCANCELLATION", -3, by(c.anonymous, "later@example.com")))
	dump := testenv.Dump(t, url)
	assert.Empty(t, testenv.LinesWith(dump, c.a))
	assert.Empty(t, testenv.LinesWith(dump, "later@example.com"))
	assert.Equal(t, 1, r.bodies(), "only B's is left")
	found, err := r.Queries.Search(t.Context(), c.anonymous)
	require.NoError(t, err)
	assert.Empty(t, found.Purchases)

	r.deliver(revenueCat, c.event("RENEWAL", -1, period(-1, 29), by("new account", c.anonymous)))
	assert.Equal(t, "to 29, renewing", r.access("new account"))
}

func TestErasureSparesStrangers(t *testing.T) {
	t.Parallel()
	r, gone, stranger := newRig(t, testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}), newCast(), newCast()
	const subject = "1000"
	r.register(subject)
	r.deliver(revenueCat, gone.purchase(by(subject)))
	_, err := r.Inbox.Receive(t.Context(), revenueCat, "broken", "RENEWAL", []byte(`{"event":{"type":"RENEWAL","totals":{"total":"`+subject+`"}}}`))
	require.NoError(t, err)
	require.Error(t, r.Activities.PersistEvent(t.Context(), activities.PersistEventInput{EventID: "broken"}))
	r.erase(subject)
	assert.Equal(t, 1, r.bodies(), "an amount is not their ID")

	page := factstore.Statement{Provider: revenueCat, Origin: "page", Source: "page"}
	for _, e := range []fake.Event{gone.event("RENEWAL", -1, by(subject)), stranger.purchase(by(stranger.a))} {
		facts, err := r.Providers.Named(revenueCat).Decode(e.Body)
		require.NoError(t, err)
		page.Facts = append(page.Facts, facts...)
	}
	_, err = r.Writer.Apply(t.Context(), settle.AddFacts{Cause: billing.CauseRepair, Statements: []factstore.Statement{page}})
	require.NoError(t, err)
	assert.Equal(t, 1, r.count(`SELECT count(*) FROM entitled.outside_ids WHERE value = $1`, stranger.a), "they only share a page")
}

func TestErasureMovesNoSharedRevenue(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, testenv.Settings{"SHARE_PURCHASES": "true"}), newCast()
	r.register(c.a)
	r.register(c.b)
	r.deliver(revenueCat, c.purchase(), c.event("UNCANCELLATION", -4, by(c.b, c.a)))
	r.erase(c.a)
	assert.Equal(t, []string{"to 20, renewing", "0.00"}, []string{r.access(c.b), r.revenue(c.b)})
}

func TestErasureReachesAPurchaseThatNamesItsBuyerLate(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres().Database(t)
	r := newRig(t, testenv.Settings{"DATABASE_URL": url})
	for order := range orders(4) {
		c := newCast()
		s := c.subscription()
		s.User = ""
		r.register(c.a)
		steps := []func(){
			func() { r.deliver(stripe, s.Created(day(-10))) },
			func() { r.deliver(stripe, s.Session(c.id, c.a).Completed(day(-10))) },
			func() { r.deliver(stripe, fakestripe.CustomerEvent("customer.updated", s.Customer, day(-9))) },
			func() { r.erase(c.a) },
		}
		for _, i := range order {
			steps[i]()
		}
		require.Zero(t, r.bodies(), order)
		require.Zero(t, r.count(`SELECT count(*) FROM entitled.outside_ids WHERE value IS NOT NULL`), order)

		err := r.apply(registration(c.b, apitypes.Link{Provider: stripe, ID: s.Customer}))
		require.ErrorContains(t, err, s.Customer, order)
	}
}

func TestALateEventOfAnErasedSubjectSparesOtherPeoplesCustomers(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.a)
	moved := c.subscription()
	earlier, sibling := moved, moved
	earlier.User, earlier.Customer = c.b, "cus_earlier"
	sibling.ID, sibling.User = "sub_sibling", "not registered yet"
	r.deliver(stripe, earlier.Created(day(-10)), moved.Updated(day(-5), earlier), sibling.Created(day(-10)))
	r.erase(c.a)
	r.deliver(stripe, moved.Deleted(day(-1)))
	assert.Equal(t, 2, r.count(`SELECT count(*) FROM entitled.outside_ids WHERE value LIKE 'cus%'`))
	assert.Equal(t, 2, r.bodies())
}

func TestErasureReachesAnIDThatTheLookupFindsLater(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	s := c.subscription()
	s.User = ""
	r.deliver(stripe, s.Created(day(-10)), fakestripe.CustomerEvent("customer.updated", s.Customer, day(-9)))
	r.erase(c.a)
	_, err := r.Writer.Apply(t.Context(), settle.AddFacts{Found: []identity.Found{{Link: apitypes.Link{Provider: stripe, ID: s.Customer}, Subject: c.a}}})
	require.NoError(t, err)
	assert.Zero(t, r.count(`SELECT count(*) FROM entitled.outside_ids WHERE value IS NOT NULL`))
	assert.Zero(t, r.bodies())
}
