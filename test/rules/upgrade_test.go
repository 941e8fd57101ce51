package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// deliverUnread keeps an event's body and no facts, as older rules did for a type that they passed over.
func (r *rig) deliverUnread(provider string, e fake.Event) {
	r.deliver(provider, e)
	_, err := r.Writer.Apply(r.Context(), settle.AddFacts{Cause: billing.CauseEvent, Statements: []factstore.Statement{{Provider: provider, Origin: e.ID, Source: e.ID}}})
	require.NoError(r, err)
}

// oldRules leaves payers, and subscribers whose debit bounced, all with access, under an older version of the rules.
func (r *rig) oldRules(payers, bounced int) (paid, unpaid []cast) {
	for i := range payers + bounced {
		c := newCast()
		r.register(c.a)
		created, voided, _ := c.bouncedDebit()
		if r.deliver(stripe, created); i < payers {
			paid = append(paid, c)
			continue
		}
		r.deliverUnread(stripe, voided)
		unpaid = append(unpaid, c)
	}
	require.Equal(r, payers+bounced, r.count(`SELECT count(*) FROM entitled.active_entitlements`))
	_, err := r.db.Exec(r.Context(), `UPDATE entitled.deployment SET rules = 1, policy = 'older'`)
	require.NoError(r, err)
	return paid, unpaid
}

// upgrade does what workers do, until nothing is left or the brake is on.
func (r *rig) upgrade() apitypes.Summary {
	require.NoError(r, r.Recomputer.AdoptPolicy(r.Context()))
	for more := true; more; {
		upgrading, err := r.Recomputer.UpgradePage(r.Context())
		require.NoError(r, err)
		resettling, err := r.Recomputer.NextPage(r.Context())
		require.NoError(r, err)
		more = upgrading || resettling
	}
	summary, err := r.Queries.Summary(r.Context(), []string{})
	require.NoError(r, err)
	return summary
}

func TestAnUpgradeDecodesKeptEventsAfresh(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	paid, unpaid := r.oldRules(230, 3)
	// Nothing is left of this one's events, so only the pass over purchases can mend what it gives.
	_, err := r.db.Exec(t.Context(), `
		WITH theirs AS (UPDATE entitled.purchases SET grants = '[]' WHERE owner_id = $1 RETURNING key),
		     gone AS (DELETE FROM entitled.grants WHERE subject_id = $1)
		UPDATE entitled.provider_events SET raw_event = NULL, key_id = NULL WHERE id IN (SELECT origin FROM entitled.facts, theirs WHERE purchase = key)`, paid[0].a)
	require.NoError(t, err)
	// A damaged body must not hold up the others.
	_, err = r.db.Exec(t.Context(), `
		UPDATE entitled.provider_events SET raw_event = raw_event || 'damage'::bytea
		WHERE id IN (SELECT origin FROM entitled.facts JOIN entitled.purchases ON purchase = key WHERE owner_id = $1)`, paid[1].a)
	require.NoError(t, err)
	changes := r.count(`SELECT count(*) FROM entitled.changes`)

	assert.False(t, r.upgrade().Resettling)
	for _, c := range unpaid {
		assert.Equal(t, "none", r.access(c.a))
	}
	assert.Equal(t, len(paid), r.count(`SELECT count(*) FROM entitled.active_entitlements`))
	assert.Equal(t, changes+3, r.count(`SELECT count(*) FROM entitled.changes`), "only those who lost access hear of it")
	assert.Equal(t, 3, r.count(`SELECT count(*) FROM entitled.changes WHERE type = 'entitlement.revoked' AND data ->> 'cause' = 'upgrade'`))

	require.NoError(t, r.Recomputer.AdoptPolicy(t.Context()))
	u, err := r.Recomputer.Upgrade(t.Context())
	require.NoError(t, err)
	assert.Nil(t, u, "a restart does not repeat it")
}

func TestTheBrakeStopsAnUpgradeUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	database := testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}
	r := newRig(t, database)
	r.oldRules(5, 12)
	assert.Contains(t, r.upgrade().UpgradeBrake, "12 subjects")
	assert.Equal(t, 17, r.count(`SELECT count(*) FROM entitled.active_entitlements`))

	r = newRig(t, database, testenv.Settings{"RENEWAL_LEEWAY": "1h"})
	assert.NotEmpty(t, r.upgrade().UpgradeBrake, "neither a restart nor other settings get past it")
	u, err := r.Recomputer.Upgrade(t.Context())
	require.NoError(t, err)
	changes, err := r.Recomputer.PreviewUpgrade(t.Context(), *u)
	require.NoError(t, err)
	assert.Len(t, changes, 12)
	assert.Equal(t, 17, r.count(`SELECT count(*) FROM entitled.active_entitlements`))

	require.NoError(t, r.Recomputer.ConfirmUpgrade(t.Context()))
	assert.False(t, r.upgrade().Resettling)
	assert.Equal(t, 5, r.count(`SELECT count(*) FROM entitled.active_entitlements`))
}
