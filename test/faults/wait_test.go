package faults

import (
	"math"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// dwindle waits until nothing is left. Each new low renews its patience, so it
// suits a run of any size and still notices a stall soon.
func (r *rig) dwindle(left func() int, explain func() string) {
	r.t.Helper()
	least, end := math.MaxInt, time.Time{}
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		n := left()
		if n == 0 {
			return
		}
		if n < least {
			least, end = n, time.Now().Add(testenv.Patience)
		}
		r.requireAlive()
		if time.Now().After(end) {
			require.FailNow(r.t, "stalled", "no progress for %s with %d left: %s", testenv.Patience, n, explain())
		}
		time.Sleep(pause)
	}
}

// within waits for a condition, and gives up quietly at the limit.
func within(limit time.Duration, holds func() bool) {
	for end := time.Now().Add(limit); time.Now().Before(end) && !holds(); {
		time.Sleep(10 * time.Millisecond)
	}
}

// requireAlive holds between faults: no program may end because another did.
func (r *rig) requireAlive() {
	for _, p := range r.processes() {
		if !p.Running() {
			output := p.Output()
			require.FailNow(r.t, "a program ended by itself", output[max(0, len(output)-4000):])
		}
	}
}
