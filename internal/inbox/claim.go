package inbox

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/inbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
)

// A DueEvent is a pending event that may have no workflow.
type DueEvent struct {
	ID         string
	Provider   string
	Type       string
	ReceivedAt time.Time
}

// A Claim says which pending events to take.
type Claim struct {
	// Newest lets fresh events pass a backlog, and Oldest drains it.
	Newest, Oldest int
	// Events are taken once they have been due for MinAge. The newest are taken only until MaxAge.
	MinAge, MaxAge time.Duration
}

// The lease grows with an event's age, so that stuck ones cost little.
const claimDue = `
	WITH newest AS (
		SELECT id FROM provider_events
		WHERE status = 'pending' AND due_at <= now() - @min_age::interval AND due_at > now() - @max_age::interval
		ORDER BY due_at DESC LIMIT @newest FOR UPDATE SKIP LOCKED),
	oldest AS (
		SELECT id FROM provider_events
		WHERE status = 'pending' AND due_at <= now() - @min_age::interval
		ORDER BY due_at LIMIT @oldest FOR UPDATE SKIP LOCKED)
	UPDATE provider_events SET due_at = now() + least(interval '4 seconds' + (now() - received_at) / 20, interval '5 minutes')
	WHERE id = ANY(ARRAY(TABLE newest UNION ALL TABLE oldest))
	RETURNING id, provider, event_type AS type, received_at`

// ClaimDue leases pending events to the caller.
func (in *Inbox) ClaimDue(ctx context.Context, c Claim) (due []DueEvent, err error) {
	err = in.db.Transact(ctx, func(tx *pg.Tx) error {
		// A lease lost in a crash only means one more attempt to start.
		tx.SkipDiskFlush()
		pg.Select(tx, &due, claimDue, pg.Args{"newest": c.Newest, "oldest": c.Oldest, "min_age": c.MinAge, "max_age": c.MaxAge})
		return nil
	})
	return due, err
}

// Flooded reports whether at least n events have arrived within the window.
func (in *Inbox) Flooded(ctx context.Context, n int, window time.Duration) (bool, error) {
	recent, err := in.sql.CountRecent(ctx, sqlc.CountRecentParams{Within: window, Most: n})
	return recent == int64(n), err
}
