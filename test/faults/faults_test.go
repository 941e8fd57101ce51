package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "chooses the lives, the deliveries and the faults")
	eventsFlag = flag.Int("events", 400, "the least number of distinct events")
	faultsFlag = flag.Int("faults", len(kinds), "the number of faults, at least one of each kind")
)

func TestFaults(t *testing.T) {
	require.GreaterOrEqual(t, *faultsFlag, len(kinds), "-faults must allow one of each kind")
	t.Logf("seed %d", *seedFlag)
	// Sweeps could mend what a fault broke before the auditor sees it, so only even seeds have them.
	var settings testenv.Settings
	if *seedFlag%2 == 0 {
		settings = testenv.Settings{"SWEEP_INTERVAL": "10s", "SWEEP_AGE": "1s", "SWEEP_BUDGET": "40"}
	}
	rng, r := rand.New(rand.NewPCG(*seedFlag, 0)), startRig(t, settings)
	began := time.Now()
	s := &storm{rig: r, traffic: newTraffic(r), fired: map[string]*atomic.Int64{}}
	for _, k := range kinds {
		s.fired[k.name] = new(atomic.Int64)
	}
	w := drawWorkload(rng, r.vendors, *eventsFlag)
	r.registerEarly(w)
	s.run(rng, w.errands, *faultsFlag)
	stormed := time.Since(began)
	r.drain()
	drained := time.Since(began)

	report(t, r.audit(w))
	var counts []string
	var fired int64
	for _, k := range kinds {
		assert.Positive(t, s.fired[k.name].Load(), "%s never fired", k.name)
		counts = append(counts, fmt.Sprint(k.name, "=", s.fired[k.name].Load()))
		fired += s.fired[k.name].Load()
	}
	assert.EqualValues(t, *faultsFlag, fired, "every planned fault fires")
	t.Logf("seed %d: %d events of %d subjects, %d deliveries, %d requests repeated after a failure, %d failed events replayed; faults %s; faults over at %.0fs, drained at %.0fs, audited at %.0fs",
		*seedFlag, len(w.byEvent), len(w.customers), s.traffic.deliveries.Load(), s.traffic.refused.Load(), r.revived, strings.Join(counts, " "),
		stormed.Seconds(), drained.Seconds(), time.Since(began).Seconds())
}

func (r *rig) registerEarly(w *workload) {
	var subjects, users []string
	for _, c := range w.customers {
		if c.arrival == early {
			subjects = append(subjects, c.User)
		}
		if c.arrival == lookedUp || c.arrival == erased {
			users = append(users, c.User)
		}
	}
	r.Register(subjects...)
	r.Exec(`INSERT INTO users SELECT unnest($1::uuid[])`, users)
}
