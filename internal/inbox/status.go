package inbox

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
)

// StillPending picks the events that are pending.
func (in *Inbox) StillPending(ctx context.Context, ids []string) ([]string, error) {
	return in.sql.StillPending(ctx, ids)
}

// Requeue makes an event pending again. Nobody claims it for the given time.
func (in *Inbox) Requeue(ctx context.Context, id string, wait time.Duration) error {
	return in.sql.Requeue(ctx, sqlc.RequeueParams{Wait: wait, ID: id})
}

// Abandon fails an event whose run was stopped, unless it finished meanwhile.
func (in *Inbox) Abandon(ctx context.Context, id, reason string) error {
	return in.sql.Abandon(ctx, sqlc.AbandonParams{Reason: reason, ID: id})
}

// Reopen makes a failed event pending, now that a run is working on it again.
func (in *Inbox) Reopen(ctx context.Context, id string) error { return in.sql.Reopen(ctx, id) }

const finishEvents = `
	UPDATE provider_events e SET status = given.status, error = '', decoded = true, processed_at = now()
	FROM unnest(@ids::text[], @statuses::text[]) given (id, status) WHERE e.id = given.id AND given.status <> 'pending'`

// Finish queues each event's final status. One whose status is given as pending stays as it is.
func Finish(tx *pg.Tx, ids []string, statuses []apitypes.EventStatus) {
	tx.Exec(finishEvents, pg.Args{"ids": ids, "statuses": pg.Texts(statuses)})
}

// The added empty string makes the planner go from the purchases to their events, and not through the index of statuses.
const followOwners = `
	UPDATE provider_events e SET status = due.status
	FROM purchases p JOIN facts f ON f.purchase = p.key AND f.source = f.origin,
	     LATERAL (SELECT CASE WHEN awaits_subject(p.unresolved, p.owner_since, p.owner_ids, f.at) THEN 'unresolved' ELSE 'processed' END AS status) due
	WHERE p.key = ANY(@purchases) AND e.id = f.origin AND e.status || '' IN ('processed', 'unresolved') AND e.status <> due.status`

// FollowOwners queues the move of finished events between processed and unresolved, after their purchases' owners have changed.
func FollowOwners(tx *pg.Tx, purchases []string) {
	tx.Exec(followOwners, pg.Args{"purchases": purchases})
}

const foldTallies = `
	WITH logged AS (DELETE FROM event_tally_log RETURNING *),
	aged AS (DELETE FROM event_tallies WHERE hour > 'epoch' AND hour < now() - interval '2 days' RETURNING *)
	INSERT INTO event_tallies AS t
	SELECT provider, CASE WHEN hour < now() - interval '2 days' THEN 'epoch' ELSE hour END, status, sum(events), sum(lag_seconds), max(last_at)
	FROM (TABLE logged UNION ALL TABLE aged) moved GROUP BY 1, 2, 3
	ON CONFLICT (hour, provider, status) DO UPDATE
	SET events = t.events + excluded.events, lag_seconds = t.lag_seconds + excluded.lag_seconds, last_at = greatest(t.last_at, excluded.last_at)`

// FoldTallies keeps the counts of events by status short: it sums their log into hours, and old hours into one.
func (in *Inbox) FoldTallies(ctx context.Context) error {
	return in.db.Transact(ctx, func(tx *pg.Tx) error {
		tx.Lock(pg.LockTallies)
		tx.Exec(foldTallies, pg.Args{})
		return nil
	})
}
