package settle

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/pg"
)

const day = 24 * time.Hour

var (
	now       = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	testRules = rules{policy: billing.Policy{Leeway: 3 * day}, readable: []string{"stripe"}, now: now}
	monthly   = productRow{Product{"stripe", "monthly"}, billing.Mapping{Entitlements: []string{"pro"}}}
	knownUser = idRow{Key: "user", Ref: "ref", Subject: "A", RecordedRef: new("ref")}
	bought    = factstore.Row{Origin: "evt_1", Source: "evt_1", Digest: "1", Provider: "stripe", Purchase: "sub", Body: billing.Fact{
		Purchase: "sub", At: now.Add(-10 * day), Names: billing.Names{User: []billing.ID{"user"}},
		Terms: billing.Terms{Status: billing.Active, Start: now.Add(-10 * day), End: now.Add(20 * day), Items: []billing.Item{{Product: "monthly"}}},
	}}
	arrival = scope{cause: billing.CauseEvent, facts: []factstore.Row{bought}, purchases: []string{"sub"}}
)

func where[T any](rows []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !keep(row) })
}

// planFrom answers each request from the given rows, and counts the rounds of loading.
func planFrom(s scope, rows answer) (p plan, rounds int) {
	loaded := newSnapshot(s)
	p, r := makePlan(loaded, s, testRules)
	for ; !r.empty(); p, r = makePlan(loaded, s, testRules) {
		rounds++
		loaded.add(r, answer{
			purchases: where(rows.purchases, func(p storedPurchase) bool { return slices.Contains(r.purchases, p.Key) }),
			facts: where(rows.facts, func(f factstore.Row) bool {
				return slices.Contains(slices.Concat(r.purchases, r.histories), f.Purchase)
			}),
			ids:        where(rows.ids, func(id idRow) bool { return slices.Contains(r.ids, id.Key) }),
			products:   where(rows.products, func(p productRow) bool { return slices.Contains(r.products, p.Product) }),
			dependents: where(rows.dependents, func(string) bool { return r.changedIDs != nil }),
		})
	}
	return p, rounds
}

// afterArrival gives the rows once the first event has been written.
func afterArrival(t *testing.T, user idRow) answer {
	rows := answer{facts: []factstore.Row{bought}, ids: []idRow{user}, products: []productRow{monthly}}
	p, _ := planFrom(arrival, rows)
	require.Len(t, p.purchases, 1)
	row := p.purchases[0].row
	rows.dependents, rows.purchases = []string{row.Key}, []storedPurchase{{
		Key: row.Key, Products: row.Products, Grants: row.Grants, Consulted: row.Consulted, Unresolved: row.Unresolved,
		Candidates: pg.Convert(row.Candidates, func(id string) billing.ID { return billing.ID(id) }), OwnerSince: row.OwnerSince, OwnerIDs: row.OwnerIDs,
	}}
	return rows
}

func TestAFirstEventIsPlannedInOneRound(t *testing.T) {
	p, rounds := planFrom(arrival, answer{facts: []factstore.Row{bought}, ids: []idRow{knownUser}, products: []productRow{monthly}})
	assert.Equal(t, 1, rounds)
	require.Len(t, p.purchases, 1)
	assert.Equal(t, []string{"stripe monthly", "user"}, p.purchases[0].newDependencies)
	require.Len(t, p.purchases[0].grants, 1)
	grant := p.purchases[0].grants[0]
	assert.Equal(t, []string{"A", "pro", "evt_1"}, []string{grant.subject, grant.after[0].Entitlement, grant.log.Origin})
	assert.Equal(t, map[string]bool{"A": true}, p.audience.subjects)
}

func TestARepeatChangesNoGrantAndTellsNobody(t *testing.T) {
	p, _ := planFrom(arrival, afterArrival(t, knownUser))
	require.Len(t, p.purchases, 1)
	assert.Empty(t, p.purchases[0].grants)
	assert.Empty(t, p.audience.subjects)
	assert.Empty(t, p.reattributed)
}

func TestARegistrationReachesThePurchaseThatWaitedForIt(t *testing.T) {
	rows := afterArrival(t, idRow{Key: "user", RecordedRef: new("")})
	require.True(t, rows.purchases[0].Unresolved)
	rows.ids = []idRow{{Key: "user", Ref: "ref", Subject: "A", RecordedRef: new("")}}

	p, _ := planFrom(scope{cause: billing.CauseRegistration, ids: []string{"user"}}, rows)
	require.Len(t, p.purchases, 1)
	assert.Equal(t, new("A"), p.purchases[0].row.OwnerID)
	assert.Equal(t, []resolvedID{{"user", "ref"}}, p.resolved)
	assert.Equal(t, []string{"sub"}, p.reattributed)
}

func TestAPurchaseGoesWithItsLastFact(t *testing.T) {
	rows := afterArrival(t, knownUser)
	rows.facts[0].Withdrawn = true
	p, _ := planFrom(scope{cause: billing.CauseEvent, facts: rows.facts, purchases: []string{"sub"}}, rows)
	require.Len(t, p.purchases, 1)
	assert.Nil(t, p.purchases[0].row)
	assert.Equal(t, rows.facts, p.withdrawn)
	require.Len(t, p.purchases[0].grants, 1)
	assert.Empty(t, p.purchases[0].grants[0].after)
}

func TestATrialMappingStandsInForTheCatalogues(t *testing.T) {
	trial := scope{cause: billing.CauseCatalogue, purchases: []string{"sub"}, trialMappings: map[Product]*billing.Mapping{monthly.Product: nil}}
	p, _ := planFrom(trial, afterArrival(t, knownUser))
	require.Len(t, p.purchases, 1)
	assert.Empty(t, p.purchases[0].row.Grants)
	assert.Equal(t, []string{"monthly"}, p.purchases[0].row.Unmapped)
}

func TestAnErasureLogsNothingAboutItsSubject(t *testing.T) {
	rows := afterArrival(t, knownUser)
	rows.ids = []idRow{{Key: "user", Ref: "ref", Erased: true, RecordedRef: new("ref")}}
	p, _ := planFrom(scope{cause: billing.CauseErasure, erased: "A", ids: []string{"user"}, purchases: []string{"sub"}}, rows)
	require.Len(t, p.purchases, 1)
	require.Len(t, p.purchases[0].grants, 1)
	assert.Empty(t, p.purchases[0].grants[0].after)
	assert.Nil(t, p.purchases[0].grants[0].log)
	assert.False(t, p.purchases[0].row.Unresolved, "it waits for nobody")
}
