package rules_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A stop is a point within a transaction, as the definition of a trigger that fires there.
type stop string

func after(write, table string) stop {
	return stop(fmt.Sprintf("TRIGGER stop AFTER %s ON entitled.%s", write, table))
}

func beforeCommit(write, table string) stop {
	return "CONSTRAINT " + after(write, table) + " INITIALLY DEFERRED FOR EACH ROW"
}

// overlap holds the first side at a stop, until the second has either finished or come to wait for it.
func (r *rig) overlap(at stop, first, second func() error) {
	gate, err := r.db.Begin(r.Context())
	require.NoError(r, err)
	_, err = r.db.Exec(r.Context(), `
		CREATE SEQUENCE public.passers;
		CREATE FUNCTION public.wait() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN IF nextval(''public.passers'') = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN NULL; END';
		CREATE `+string(at)+` EXECUTE FUNCTION public.wait()`)
	require.NoError(r, err)
	_, err = gate.Exec(r.Context(), `SELECT pg_advisory_xact_lock(1)`)
	require.NoError(r, err)

	var sides sync.WaitGroup
	var firstDone, secondDone atomic.Bool
	start := func(side func() error, done *atomic.Bool) {
		sides.Go(func() {
			assert.NoError(r, side())
			done.Store(true)
		})
	}
	start(first, &firstDone)
	testenv.Until(r, "the first side to stop", func() bool { return firstDone.Load() || r.lockWaits() == 1 })
	start(second, &secondDone)
	testenv.Until(r, "the second side to finish or wait", func() bool { return secondDone.Load() || r.lockWaits() == 2 })
	assert.False(r, firstDone.Load(), "the two sides must overlap")
	assert.NoError(r, gate.Rollback(r.Context()))
	sides.Wait()
	_, err = r.db.Exec(r.Context(), `DROP FUNCTION public.wait CASCADE; DROP SEQUENCE public.passers`)
	require.NoError(r, err)
}

func TestErasureOutlastsTheAnalyticsThatRaceIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.NoError(t, r.Outbox.AddDestinations(t.Context(), []string{"posthog"}))
	var c cast
	var event string
	erase := func() error { return r.apply(settle.Erase{Subject: c.a}) }
	record := func() error { return r.record(event) }
	send := func() error {
		_, err := r.Outbox.DueRows(t.Context(), "posthog", 1000)
		return err
	}
	type race struct {
		name string
		// recorded says that the event's row is there from the start.
		recorded      bool
		at            stop
		first, second func() error
	}
	races := []race{
		{"an erasure comes within recording", false, after("INSERT", "analytics_events"), record, erase},
		{"an erasure comes within recording", false, beforeCommit("INSERT", "changes"), record, erase},
		{"an erasure comes within sending", true, after("UPDATE", "analytics_events"), send, erase},
		{"an erasure comes within sending", true, beforeCommit("UPDATE", "analytics_events"), send, erase},
	}
	for _, at := range []stop{
		after("UPDATE", "subjects"), after("UPDATE", "outside_ids"), after("DELETE", "changes"), after("UPDATE", "purchases"), beforeCommit("UPDATE", "subjects"),
	} {
		races = append(races, race{"recording comes within an erasure", false, at, erase, record}, race{"sending comes within an erasure", true, at, erase, send})
	}
	for _, k := range races {
		t.Log(k.name, "at", k.at)
		c = newCast()
		r.register(c.a)
		in := r.persist(revenueCat, c.purchase())
		require.NoError(t, r.update(in))
		if event = in.EventID; k.recorded {
			require.NoError(t, record())
		}
		r.overlap(k.at, k.first, k.second)
		require.NoError(t, send())
		assert.Zero(t, r.count(`SELECT count(*) FROM entitled.analytics_events WHERE subject_id IS NOT NULL OR sent_as LIKE 'A%'`))
		assert.Zero(t, r.count(`SELECT count(*) FROM entitled.changes`))
	}
}
