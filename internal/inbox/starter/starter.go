// Package starter sees that each stored event gets its workflow.
package starter

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/temporalclient"
)

const (
	busyTick = 50 * time.Millisecond
	idleTick = 250 * time.Millisecond
	// slotTime is how long an unfinished event counts as under way. After that it is stuck, and must not hold up others.
	slotTime = 2 * time.Second
	// promptMax events are started the moment that they arrive. More wait for the next tick, which notices a flood.
	promptMax = 8
	// freshShare is how long a due event is a receiver's to start.
	freshShare   = 400 * time.Millisecond
	startTimeout = 5 * time.Second
)

// A Share says which events a process starts.
type Share struct {
	// Fresh is a receiver's share: events as they arrive. It takes others only at a trickle.
	Fresh bool
	// Backlog is a worker's share. A worker's starts cost Temporal about a third less,
	// since it is handed each first task at once.
	Backlog bool
}

// A Starter starts the workflows of pending events: new ones at once, and any that
// a burst, a crash or an outage left behind. Any number can share a database.
//
// It keeps only a few events under way, so that a backlog waits in PostgreSQL,
// where fresh events can pass it.
type Starter struct {
	inbox    *inbox.Inbox
	temporal *temporalclient.Client
	log      *slog.Logger
	share    Share
	limit    int

	wake   chan struct{}
	warned rate.Sometimes

	mu       sync.Mutex
	underWay map[string]time.Time
}

// New makes a Starter that keeps up to limit events under way.
func New(in *inbox.Inbox, c *temporalclient.Client, share Share, limit int, log *slog.Logger) *Starter {
	return &Starter{
		inbox: in, temporal: c, log: log, share: share, limit: limit, wake: make(chan struct{}, 1),
		warned: rate.Sometimes{Interval: 10 * time.Second}, underWay: map[string]time.Time{},
	}
}

// Arrived says that an event has become due.
func (s *Starter) Arrived() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run works until ctx ends. What it leaves unstarted stays due for the next Starter.
func (s *Starter) Run(ctx context.Context) {
	var starts sync.WaitGroup
	defer starts.Wait()
	var pace burst
	tick, trickle := time.NewTimer(0), rate.NewLimiter(rate.Every(idleTick), 1)
	for {
		wake := s.wake
		if pace.yielding || s.free() <= s.limit-promptMax || s.free() <= 0 {
			wake = nil
		}
		most := s.limit
		select {
		case <-ctx.Done():
			return
		case <-wake:
			if most = promptMax; s.free() == s.limit {
				tick.Reset(busyTick)
			}
		case <-tick.C:
			flooded, err := s.inbox.Flooded(ctx, floodEvents, floodWindow)
			if pace.observe(flooded, time.Now()); pace.yielding {
				most = 0
			}
			s.warn(ctx, cmp.Or(err, s.freeSlots(ctx)))
			tick.Reset(busyTick)
		}
		// Even while yielding, or without the backlog's share, something old is started now and then.
		trickles := trickle.Allow()
		if trickles {
			most = max(most, 2)
		}
		free := min(s.free(), most)
		if free <= 0 {
			continue
		}
		due, err := s.inbox.ClaimDue(ctx, s.claim(free, trickles, time.Since(pace.last)))
		s.warn(ctx, err)
		for _, event := range due {
			s.mu.Lock()
			// Its time counts from the end of the call, so that a slow Temporal is not sent ever more starts.
			s.underWay[event.ID] = time.Now().Add(startTimeout)
			s.mu.Unlock()
			starts.Go(func() { s.warn(ctx, s.start(ctx, event)) })
		}
		if s.free() == s.limit && !pace.yielding {
			tick.Reset(idleTick)
		}
	}
}

// claim divides the free slots between the newest events and the oldest.
func (s *Starter) claim(free int, trickles bool, sinceFlood time.Duration) inbox.Claim {
	c := inbox.Claim{Oldest: free / 2, MaxAge: time.Hour}
	if !s.share.Fresh {
		c.MinAge = freshShare / 2
	}
	if !s.share.Backlog {
		// The tail of a flood is backlog too.
		c.Oldest, c.MaxAge = 0, min(freshShare, sinceFlood)
	}
	if trickles {
		c.Oldest = max(c.Oldest, 1)
	}
	c.Newest = free - c.Oldest
	return c
}

func (s *Starter) free() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limit - len(s.underWay)
}

func (s *Starter) freeSlots(ctx context.Context) error {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.underWay))
	s.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	pending, err := s.inbox.StillPending(ctx, ids)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.underWay, func(id string, since time.Time) bool {
		return time.Since(since) > slotTime || !slices.Contains(pending, id)
	})
	return err
}

// start makes sure that a pending event has an open run, or says why it has none.
func (s *Starter) start(ctx context.Context, event inbox.DueEvent) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	earlier, err := s.temporal.StartEvent(ctx, event)
	s.mu.Lock()
	if s.underWay[event.ID] = time.Now(); err == nil && earlier != apitypes.NoRun {
		delete(s.underWay, event.ID)
	}
	s.mu.Unlock()
	if err != nil || earlier == apitypes.NoRun {
		return err
	}
	switch earlier {
	case apitypes.Running:
		return nil
	case apitypes.Completed:
		// Either it has just finished, or its work is not in this database: a replay
		// was cut short, or the database was restored from a backup.
		if pending, err := s.inbox.StillPending(ctx, []string{event.ID}); err != nil || len(pending) == 0 {
			return err
		}
		return s.temporal.RestartEvent(ctx, event)
	}
	return s.inbox.Abandon(ctx, event.ID, "its workflow was "+string(earlier)+": reset the workflow or replay the event")
}

func (s *Starter) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.warned.Do(func() { s.log.Warn("events are stored, and wait for their workflows", "cause", err) })
	}
}
