package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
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
	settings := testenv.Settings{"SWEEP_BUDGET": "40"}
	if *seedFlag%2 == 0 {
		settings["SWEEP_INTERVAL"], settings["SWEEP_AGE"] = "10s", "1s"
	}
	rng, r := rand.New(rand.NewPCG(*seedFlag, 0)), startRig(t, settings)
	began := time.Now()
	s := &storm{rig: r, traffic: newTraffic(r), fired: map[string]*atomic.Int64{}}
	for _, k := range kinds {
		s.fired[k.name] = new(atomic.Int64)
	}
	w := drawWorkload(rng, r.vendors, *eventsFlag)
	// A sweep could mend what a fault broke before the auditor sees it. So only even seeds have the
	// schedule, and these sweeps leave two vendors out. For seed 1 they start at RevenueCat, which has the transfers.
	first := int(*seedFlag+4) % len(r.vendors)
	w.addSweeps(rng, slices.Concat(r.vendors[first:], r.vendors[:first])[:len(r.vendors)-2], *faultsFlag/3)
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
	transfers := len(slices.DeleteFunc(slices.Clone(w.customers), func(c *customer) bool { return c.heir == "" }))
	assert.Positive(t, transfers, "no purchase was transferred")
	assert.Positive(t, s.traffic.swept.Load(), "no sweep read a purchase")
	t.Logf("seed %d: %d events of %d subjects, %d transfers, %d purchases swept, %d deliveries, %d requests repeated after a failure, %d failed events replayed; faults %s; faults over at %.0fs, drained at %.0fs, audited at %.0fs",
		*seedFlag, len(w.byEvent), len(w.customers), transfers, s.traffic.swept.Load(), s.traffic.deliveries.Load(), s.traffic.refused.Load(), r.revived, strings.Join(counts, " "),
		stormed.Seconds(), drained.Seconds(), time.Since(began).Seconds())
}

func (r *rig) registerEarly(w *workload) {
	var subjects, users []string
	for _, c := range w.customers {
		if c.arrival == early {
			subjects = append(subjects, c.User)
		}
		if c.heir != "" {
			subjects = append(subjects, c.heir)
		}
		if c.arrival == lookedUp || c.arrival == erased {
			users = append(users, c.User)
		}
	}
	r.Register(subjects...)
	r.Exec(`INSERT INTO users SELECT unnest($1::uuid[])`, users)
}
