package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/shopspring/decimal"

	"github.com/entitled-go/entitled/internal/apperror"
)

// Application is the destination of notifications. Every other one is an analytics sink.
const Application = "notify"

var errNoDestination = apperror.New(apperror.NotFound, "there is no such destination")

// AddDestinations starts queueing for the destinations that are new, from now on.
func (s *Store) AddDestinations(ctx context.Context, names []string) error {
	_, err := s.exec(ctx, `INSERT INTO destinations (name) SELECT unnest($1::text[]) ON CONFLICT DO NOTHING`, names)
	return err
}

// RemoveDestination stops queueing for a destination, and drops its queue.
func (s *Store) RemoveDestination(ctx context.Context, name string) error {
	_, err := one[struct{ Name string }](ctx, s, `
		WITH dropped AS (DELETE FROM deliveries WHERE destination = $1 RETURNING item),
		     unsent AS (UPDATE analytics_events SET sinks = array_remove(sinks, $1) WHERE $1 <> 'notify' AND id = ANY(ARRAY(TABLE dropped)))
		DELETE FROM destinations WHERE name = $1 RETURNING name`, name)
	return orMissing(err, errNoDestination)
}

// HasDue reports whether a destination has something to be sent now.
func (s *Store) HasDue(ctx context.Context, destination string) (due bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(min(due_at) <= now(), false) FROM deliveries WHERE destination = $1`, destination).Scan(&due)
	return due, err
}

const dueItems = `ARRAY(SELECT item FROM deliveries WHERE destination = $1 AND due_at <= now() ORDER BY due_at, item LIMIT $2)`

// An OutgoingRow is an analytics row on its way to a sink.
type OutgoingRow struct {
	Item            int64
	InsertID, Name  string
	User            string
	Pseudonymous    bool
	At              time.Time
	Provider, Store string
	Items           []Item
	Amount          *decimal.Decimal
	Currency        string
	Sandbox         bool
}

// DueRows gives a sink's next rows. The first call for a row fixes its user and
// time for ever, since vendors take another user or time for another event.
func (s *Store) DueRows(ctx context.Context, sink string, limit int) (rows []OutgoingRow, err error) {
	err = s.transact(ctx, func(t *tx) error {
		var items []int64
		t.row(`SELECT `+dueItems, sink, limit).into(&items)
		if err := t.flush(ctx); err != nil {
			return err
		}
		t.exec(`
			UPDATE analytics_events SET sent_as = subject_id, sent_time = least(occurred_at, now())
			WHERE id = ANY(ARRAY(SELECT id FROM analytics_events WHERE id = ANY($1) AND sent_time IS NULL ORDER BY id FOR NO KEY UPDATE))`, items)
		t.exec(`UPDATE analytics_events SET sent_as = 'unresolved-' || purchase, pseudonymous = true WHERE id = ANY($1) AND sent_as IS NULL`, items)
		// An erasure may have cancelled some since they were picked.
		collect(t, &rows, `
			SELECT id, insert_id, name, sent_as, pseudonymous, sent_time, provider, store, items, amount, coalesce(currency, ''), sandbox
			FROM analytics_events WHERE id = ANY(ARRAY(SELECT item FROM deliveries WHERE item = ANY($1) AND destination || '' = $2)) ORDER BY id`, items, sink)
		return nil
	})
	return rows, err
}

// A Notification is one change, as the application gets it by webhook or from the feed.
type Notification struct {
	Item      int64           `json:"-"`
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Data      json.RawMessage `json:"data"`
}

// notificationColumns makes an ID that differs between deployments.
const notificationColumns = `'msg_' || left((SELECT id::text FROM deployment), 8) || '_' || c.id, c.type, c.created_at, c.data`

// An OutgoingNotification is a notification on its way to the application.
type OutgoingNotification struct {
	Notification
	Attempts int
	QueuedAt time.Time
}

// DueNotifications gives the next notifications to attempt.
func (s *Store) DueNotifications(ctx context.Context, limit int) ([]OutgoingNotification, error) {
	return list[OutgoingNotification](ctx, s, `
		SELECT c.id, `+notificationColumns+`, attempts, queued_at FROM deliveries JOIN changes c ON c.id = item
		WHERE item = ANY(`+dueItems+`) AND destination || '' = $1 ORDER BY item`, Application, limit)
}

// A Setback is an item that was not delivered. Without a Retry it is set aside.
type Setback struct {
	Item   int64
	Reason string
	Retry  *time.Duration
}

// FinishDeliveries records an attempt. lastError is the destination's, and is empty if all is well.
func (s *Store) FinishDeliveries(ctx context.Context, destination string, delivered []int64, setbacks []Setback, lastError string) error {
	return s.transact(ctx, func(t *tx) error {
		t.exec(`DELETE FROM deliveries WHERE item = ANY($2) AND destination || '' = $1`, destination, delivered)
		for _, b := range setbacks {
			t.exec(`UPDATE deliveries SET attempts = attempts + 1, error = $3, due_at = now() + $4 WHERE item = $2 AND destination || '' = $1`,
				destination, b.Item, b.Reason, b.Retry)
		}
		t.exec(`UPDATE destinations SET last_error = $2 WHERE name = $1 AND last_error <> $2`, destination, lastError)
		return nil
	})
}

// A FailedDelivery was rejected, or ran out of retries.
type FailedDelivery struct {
	Item     int64     `json:"item"`
	About    string    `json:"about"`
	QueuedAt time.Time `json:"queued_at"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
}

// FailedDeliveries lists what was set aside for a destination.
func (s *Store) FailedDeliveries(ctx context.Context, destination string, after int64, limit int) ([]FailedDelivery, error) {
	if err := s.findDestination(ctx, destination); err != nil {
		return nil, err
	}
	return list[FailedDelivery](ctx, s, `
		SELECT item, CASE WHEN destination = 'notify' THEN (SELECT type || ' for ' || subject_id FROM changes WHERE id = item)
		                  ELSE (SELECT name || ' ' || insert_id FROM analytics_events WHERE id = item) END, queued_at, attempts, error
		FROM deliveries WHERE destination = $1 AND due_at IS NULL AND item > $2 ORDER BY item LIMIT $3`, destination, after, limit)
}

// Resend makes failed items due now, whether set aside or waiting to be retried: one, or all for zero.
func (s *Store) Resend(ctx context.Context, destination string, item int64) (int, error) {
	if err := s.findDestination(ctx, destination); err != nil {
		return 0, err
	}
	return s.exec(ctx, `
		UPDATE deliveries SET due_at = now(), queued_at = now(), attempts = 0
		WHERE destination = $1 AND attempts > 0 AND $2::bigint IN (0, item)`, destination, item)
}

func (s *Store) findDestination(ctx context.Context, name string) error {
	_, err := one[struct{}](ctx, s, `SELECT FROM destinations WHERE name = $1`, name)
	return orMissing(err, errNoDestination)
}

// QueueHistory queues one page of the analytics rows that a sink has never been
// given. next is where the following page starts, or zero at the end.
func (s *Store) QueueHistory(ctx context.Context, sink string, after int64) (queued int, next int64, err error) {
	if sink == Application {
		return 0, 0, apperror.New(apperror.Invalid, "only analytics sinks take history; applications can read the change feed")
	}
	if err := s.findDestination(ctx, sink); err != nil {
		return 0, 0, err
	}
	err = s.pool.QueryRow(ctx, `
		WITH page AS (SELECT id FROM analytics_events WHERE id > $2 ORDER BY id LIMIT 5000),
		     marked AS (UPDATE analytics_events SET sinks = sinks || $1::text
		                WHERE id = ANY(ARRAY(TABLE page)) AND $1 <> ALL(sinks) RETURNING id, subject_id, occurred_at),
		     queued AS (INSERT INTO deliveries (destination, item, due_at)
		                SELECT $1, id, CASE WHEN subject_id IS NULL THEN least(occurred_at, now()) + $3 ELSE now() END FROM marked RETURNING item)
		SELECT (SELECT count(*) FROM queued), (SELECT coalesce(max(id), 0) FROM page)`, sink, after, s.opts.SubjectWait).Scan(&queued, &next)
	return queued, next, err
}
