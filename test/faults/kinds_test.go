package faults

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A kind is one way to do harm.
type kind struct {
	name string
	prey prey
	// inflict calls the fault's fired once it has proof, and leaves everything running again.
	inflict func(*rig, fault)
}

// A prey is what a kind needs in order to fire.
type prey int

const (
	// Only these kinds are planned for the drain, which may be over before they strike.
	anything prey = iota
	freshWork
	// nextRequest marks an outage that lies in wait, and fires later.
	nextRequest
)

// A fault is one occurrence of a kind.
type fault struct {
	// rng is its own, so that what it draws does not depend on the timing of others.
	rng     *rand.Rand
	lasting time.Duration
	fired   func()
}

var kinds = []kind{
	{"kill-receiver", anything, func(r *rig, f fault) { r.kill(f, testenv.Ready, some(f.rng, r.receivers)...) }},
	{"kill-worker", anything, func(r *rig, f fault) { r.kill(f, testenv.Ready, some(f.rng, r.workers)...) }},
	{"kill-temporal", anything, func(r *rig, f fault) { r.kill(f, testenv.Running, r.temporal.Process) }},
	{"crash-postgres", anything, (*rig).crashPostgres},
	{"cut-postgres", anything, func(r *rig, f fault) { r.postgresLink.cut(f) }},
	{"cut-temporal", anything, func(r *rig, f fault) { r.temporalLink.cut(f) }},
	{"slow-postgres", freshWork, func(r *rig, f fault) { r.postgresLink.slow(f) }},
	{"slow-temporal", freshWork, func(r *rig, f fault) { r.temporalLink.slow(f) }},
	{"fail-vendors", nextRequest, func(r *rig, f fault) { fail(f, readFailures, r.vendorAPIs...) }},
	{"fail-sinks", nextRequest, func(r *rig, f fault) { fail(f, writeFailures, r.sinkAPIs...) }},
	{"fail-application", nextRequest, func(r *rig, f fault) { fail(f, writeFailures, r.appAPI) }},
	{"reset", anything, (*rig).reset},
	{"terminate", freshWork, (*rig).terminate},
}

// some is mostly one of the processes, and now and then all.
func some(rng *rand.Rand, of []*testenv.Process) []*testenv.Process {
	if rng.IntN(4) == 0 {
		return of
	}
	return []*testenv.Process{pick(rng, of...)}
}

func (r *rig) kill(f fault, back string, victims ...*testenv.Process) {
	for _, p := range victims {
		require.True(r.t, p.Running(), "the victim is alive")
		p.Kill()
		require.Equal(r.t, -1, p.Wait(), "only a death by signal has no exit code")
	}
	f.fired()
	time.Sleep(f.lasting)
	for _, p := range victims {
		p.Start(back)
	}
}

// crashPostgres also takes Temporal's storage away.
func (r *rig) crashPostgres(f fault) {
	r.postgres.Crash()
	time.Sleep(f.lasting)
	r.postgres.Start(r.t)
	r.DB.Reset()
	log, err := os.ReadFile(filepath.Join(filepath.Dir(r.postgres.Socket()), "postgres.log"))
	require.NoError(r.t, err)
	require.Contains(r.t, string(log), "automatic recovery in progress")
	f.fired()
}

// fail returns at once, so these outages overlap the faults that follow.
func fail(f fault, answers []fake.Fault, remotes ...*remote) {
	for _, r := range remotes {
		r.plan(&outage{answer: pick(f.rng, answers...), lasting: 2 * f.lasting, fired: f.fired})
	}
}
