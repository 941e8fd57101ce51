package repair

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/entitled-go/entitled/internal/metrics"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/repair/sqlc"
)

// waitMax is the longest that a call waits for its turn. Beyond it, Temporal does the waiting.
const waitMax = 20 * time.Second

// A Gate spaces each provider's calls evenly, across all processes. Live repairs
// book slots ahead; background work takes only a slot that nobody has booked.
type Gate struct {
	DB      *pg.DB
	Metrics *metrics.Metrics
}

type backgroundKey struct{}

// background marks work that yields to live repairs, and counts its calls.
func background(ctx context.Context) (context.Context, *atomic.Int64) {
	calls := new(atomic.Int64)
	return context.WithValue(ctx, backgroundKey{}, calls), calls
}

// Wait implements provider.Gate.
func (g *Gate) Wait(ctx context.Context, api string, perMinute int) error {
	interval, limit := time.Minute/time.Duration(perMinute), waitMax
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline))
	}
	patience := limit
	calls, inBackground := ctx.Value(backgroundKey{}).(*atomic.Int64)
	if inBackground {
		patience = max(interval, 10*time.Millisecond)
	}
	for {
		wait, reserved, err := g.reserve(ctx, api, interval, patience)
		if err != nil {
			return err
		}
		if !reserved && wait > limit {
			return throttled{api, wait}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		if reserved {
			if inBackground {
				calls.Add(1)
			}
			g.Metrics.ProviderCalls.WithLabelValues(api).Inc()
			return nil
		}
	}
}

const (
	insertRateLimit = `INSERT INTO rate_limits (api, spent_at, paused_until) VALUES (@api, '-infinity', '-infinity') ON CONFLICT DO NOTHING`

	reserveSlot = `
		WITH slot AS (
			SELECT greatest(spent_at, paused_until, clock_timestamp()) AS at, paused_until > clock_timestamp() AS paused
			FROM rate_limits WHERE api = @api FOR UPDATE),
		taken AS (
			UPDATE rate_limits SET spent_at = at + @interval FROM slot
			WHERE api = @api AND NOT paused AND at <= clock_timestamp() + @patience RETURNING api)
		SELECT at - clock_timestamp() AS wait, EXISTS (TABLE taken) AS reserved FROM slot`
)

// reserve takes the next slot in an API's rate limit if that comes within
// patience, and says how far off the slot is either way.
func (g *Gate) reserve(ctx context.Context, api string, interval, patience time.Duration) (wait time.Duration, reserved bool, err error) {
	var slots []struct {
		Wait     time.Duration
		Reserved bool
	}
	err = g.DB.Transact(ctx, func(tx *pg.Tx) error {
		slots = nil
		tx.SkipDiskFlush()
		tx.Exec(insertRateLimit, pg.Args{"api": api})
		pg.Select(tx, &slots, reserveSlot, pg.Args{"api": api, "interval": interval, "patience": patience})
		return nil
	})
	if err != nil {
		return 0, false, err
	}
	return slots[0].Wait, slots[0].Reserved, nil
}

// Pause implements provider.Gate.
func (g *Gate) Pause(ctx context.Context, api string, d time.Duration) error {
	return sqlc.New(g.DB.Pool).PauseCalls(ctx, sqlc.PauseCallsParams{Pause: d, API: api})
}

type throttled struct {
	api  string
	wait time.Duration
}

func (t throttled) Error() string {
	return fmt.Sprintf("%s's rate limit allows no call for %s", t.api, t.wait.Round(time.Second))
}

func (t throttled) RetryAfter() time.Duration { return t.wait }
