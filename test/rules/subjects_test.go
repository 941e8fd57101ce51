package rules_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/activities"
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestAPurchaseWaitsForItsSubject(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.deliver(revenueCat, c.purchase())
	assert.Equal(t, apitypes.Unresolved, r.status(c.purchase().ID))
	assert.Equal(t, "none", r.access(c.a))

	r.register(strings.ToLower(c.a))
	assert.Equal(t, apitypes.Unresolved, r.status(c.purchase().ID), "IDs are case-sensitive")
	r.register(c.a)
	assert.Equal(t, apitypes.Processed, r.status(c.purchase().ID))
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	require.Len(t, r.analytics(c.a), 1)
	assert.Equal(t, c.purchase().ID, r.analytics(c.a)[0].InsertID)
}

func TestRegistrationRacesWithTheFirstEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range 60 {
		c := newCast()
		in := r.persist(revenueCat, c.purchase())
		switch i {
		case 0:
			r.register(c.a)
			r.process(in)
		case 1:
			err := r.update(in)
			require.NoError(t, err)
			r.register(c.a)
			err = r.record(in.EventID)
			require.NoError(t, err)
		default:
			var both sync.WaitGroup
			both.Go(func() { r.register(c.a) })
			both.Go(func() { r.process(in) })
			both.Wait()
		}
		require.Equal(t, "to 20, renewing", r.access(c.a))
		require.Equal(t, "9.99", r.revenue(c.a))
		require.Equal(t, apitypes.Processed, r.status(in.EventID))
		require.Equal(t, 2, r.count(`SELECT count(*) FROM entitled.changes WHERE subject_id = $1`, c.a), "one grant and one payment")
	}
}

func TestRegisteringTakesNothingFromAnother(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.b)
	r.deliver(revenueCat, c.purchase(), c.event("UNCANCELLATION", -4, by(c.b, c.a)))
	require.Equal(t, "to 20, renewing", r.access(c.b))

	r.register(c.a)
	r.deliver(revenueCat, c.event("UNCANCELLATION", -3, by(c.a, c.b)))
	assert.Equal(t, "to 20, renewing", r.access(c.b))
	assert.Equal(t, "none", r.access(c.a))
	require.True(t, r.inConflict(c.a))

	require.NoError(t, r.apply(settle.Assign{Purchase: r.purchases(c.a)[0].Key, Subject: c.a}))
	r.deliver(revenueCat, c.purchase())
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	assert.Equal(t, "none", r.access(c.b))
	assert.False(t, r.inConflict(c.a))

	r.register("C")
	r.deliver(revenueCat, c.transfer(-1, c.a, "C"))
	assert.Equal(t, "to 20, renewing", r.access("C"), "a decision lapses when the purchase moves on")
}

func TestLinks(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	s, link := c.subscription(), apitypes.Link{Provider: stripe, ID: "cus_" + c.id}
	s.User = ""
	r.deliver(stripe, s.Created(day(-10)))
	r.register(c.a, link)
	assert.Equal(t, "to 20, renewing", r.access(c.a))

	taking := registration(c.b, link)
	taking.LiftErasure = true
	err := r.apply(taking)
	assert.True(t, apperror.Is(err, apperror.Conflict), err)
	assert.Equal(t, "to 20, renewing", r.access(c.a))

	require.NoError(t, r.apply(settle.Unlink{Subject: c.a, Link: link}))
	assert.Equal(t, "none", r.access(c.a))
	r.register(c.b, link)
	assert.Equal(t, "to 20, renewing", r.access(c.b))

	s.User = "someone unknown"
	r.deliver(stripe, s.Updated(day(-1), c.subscription()))
	assert.Equal(t, "none", r.access(c.b), "a user ID in the metadata decides, known or not")
}

func TestSharing(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, testenv.Settings{"SHARE_PURCHASES": "true"}), newCast()
	r.register(c.a)
	r.register(c.b)
	r.deliver(revenueCat, c.purchase(by(c.b)), c.event("UNCANCELLATION", -4, by(c.a, c.b)))
	assert.Equal(t, []string{"to 20, renewing", "to 20, renewing"}, []string{r.access(c.a), r.access(c.b)})
	assert.Equal(t, []string{"0.00", "9.99"}, []string{r.revenue(c.a), r.revenue(c.b)})
	assert.False(t, r.inConflict(c.a))
}

func TestSandboxSettingsApplyToExistingPurchases(t *testing.T) {
	t.Parallel()
	c, database := newCast(), testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}
	r := newRig(t, database)
	r.register(c.a)
	r.register(c.b)
	r.deliver(revenueCat, c.purchase(sandbox), c.purchase(sandbox, another("B"), by(c.b)))

	r = newRig(t, database, testenv.Settings{"SANDBOX_TESTERS": c.a})
	require.NoError(t, r.Recomputer.AdoptPolicy(t.Context()))
	_, err := r.Recomputer.NextPage(t.Context())
	require.NoError(t, err)
	assert.True(t, r.pro(c.a).Active && r.pro(c.a).Sandbox)
	assert.Equal(t, "none", r.access(c.b))
	assert.Empty(t, r.analytics(""))
}

const userID = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"

func usersTable(t *testing.T, query string) testenv.Settings {
	url := testenv.SharedPostgres().Database(t)
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), `CREATE TABLE users (id uuid PRIMARY KEY, stripe_customer_id text UNIQUE); INSERT INTO users VALUES ('`+userID+`', 'cus_stored')`)
	require.NoError(t, err)
	require.NoError(t, conn.Close(t.Context()))
	return testenv.Settings{"DATABASE_URL": url, "SUBJECT_QUERY": query}
}

func TestAnIDThatIsNoUUIDIsUnresolved(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, usersTable(t, `SELECT id FROM users WHERE id = $1`)), newCast()
	r.deliver(revenueCat, c.purchase(by("'; DROP TABLE users; --")), c.purchase(another("U"), by(strings.ToUpper(userID))))
	assert.Equal(t, apitypes.Unresolved, r.status(c.purchase(by("'; DROP TABLE users; --")).ID))
	assert.Equal(t, "to 20, renewing", r.access(userID))
}

func TestTheDocumentedQueryFindsUsersAndCustomers(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, usersTable(t, testenv.DocumentedSQL(t, "subjects.md", "stripe_customer_id"))), newCast()
	s := c.subscription()
	s.User, s.Customer = "", "cus_stored"
	r.deliver(stripe, s.Created(day(-10)))
	assert.Equal(t, "to 20, renewing", r.access(userID))
	r.deliver(revenueCat, c.purchase(by(userID), period(-10, 25)))
	assert.Equal(t, "2 seats to 25, renewing", r.access(userID))
}

func TestThePatternMatchesWholeIDsAndNoAnonymousOnes(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, testenv.Settings{"SUBJECT_PATTERN": `.*\d`}), newCast()
	r.deliver(revenueCat, c.purchase(by(c.anonymous, c.a, c.b+"x")))
	assert.Equal(t, "to 20, renewing", r.access(c.a))
	assert.False(t, r.inConflict(c.a))
}

// No model says who should own what in a tangle of aliases and transfers, but every order must agree.
func TestTangledIdentitiesGiveOneAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.Settings{"SUBJECT_PATTERN": `[AB]\d+`})
	for seed := range uint64(40) {
		var answers []string
		for run := range uint64(4) {
			c, rng := newCast(), rand.New(rand.NewPCG(seed, 0))
			names := []string{c.a, c.b, c.anonymous, c.anonymous + "x", "unknown" + c.id}
			name := func() string { return names[rng.IntN(len(names))] }
			var events []fake.Event
			for i := range 7 {
				switch at := float64(i - 10); rng.IntN(4) {
				case 0:
					events = append(events, c.transfer(at, name(), name()))
				case 1:
					events = append(events, rc.Event{ID: fmt.Sprint(c.id, i), Type: "SUBSCRIBER_ALIAS", At: rc.At(day(at)), User: name(), Aliases: []string{names[2+rng.IntN(3)]}}.Webhook())
				default:
					events = append(events, c.event("RENEWAL", at, another(fmt.Sprint("p", rng.IntN(2))), period(at, at+30), by(name())))
				}
			}
			rand.New(rand.NewPCG(seed, run)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			if run == 0 {
				r.deliverAtOnce(revenueCat, events)
			} else {
				r.deliver(revenueCat, events...)
			}
			answers = append(answers, fmt.Sprint(r.access(c.a), r.access(c.b), r.revenue(c.a), r.revenue(c.b), r.inConflict(c.a),
				r.count(`SELECT count(*) FROM entitled.provider_events WHERE status = 'unresolved' AND starts_with(id, $1)`, c.id)))
			require.Equal(t, answers[0], answers[run], "seed %d, run %d", seed, run)
		}
	}
}

func TestRegisteringTakesNoPastRevenue(t *testing.T) {
	t.Parallel()
	r, c := newRig(t), newCast()
	r.register(c.b)
	r.register("C")
	r.deliver(revenueCat, c.purchase(by(c.b, c.a)), c.transfer(-5, c.b, "C"))
	r.register(c.a)
	assert.Equal(t, "9.99", r.revenue(c.b))
	assert.Equal(t, "to 20, renewing", r.access("C"))
}

func TestOldWorkersLeaveNewSettingsAlone(t *testing.T) {
	t.Parallel()
	database := testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}
	old, updated := newRig(t, database), newRig(t, database, testenv.Settings{"RENEWAL_LEEWAY": "1h"})
	require.NoError(t, updated.Recomputer.AdoptPolicy(t.Context()))
	_, err := old.Recomputer.NextPage(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, old.count(`SELECT count(*) FROM entitled.resettlements`))
}

func TestTheLookupCannotWrite(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, usersTable(t, `DELETE FROM users WHERE id::text <> $1 RETURNING id`)), newCast()
	assert.ErrorContains(t, r.Activities.ResolveSubject(t.Context(), activities.ResolveSubjectInput{EventID: r.persist(revenueCat, c.purchase()).EventID}), "25006")
	assert.Equal(t, 1, r.count(`SELECT count(*) FROM users`))

	waiting, err := r.Queries.UnfinishedEvents(t.Context(), c.a)
	require.NoError(t, err)
	assert.Len(t, waiting, 1, "a stuck event is found by the user that it names")
}
