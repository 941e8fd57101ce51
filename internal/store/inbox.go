package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

const (
	// eventIDBytesMax leaves room for a provider's prefix within Temporal's 255.
	eventIDBytesMax = 240
	// ReservedPrefix starts the IDs of our own workflows, which no event may take.
	ReservedPrefix = "entitled/"
)

// A Receipt says under which ID an event is stored.
type Receipt struct {
	ID        string `json:"id"`
	Duplicate bool   `json:"duplicate"`
	holder    string
}

type sealedEvent struct {
	id, provider, kind string
	raw                []byte
}

// Receive stores an event durably, unless it is stored already.
func (s *Store) Receive(ctx context.Context, provider, id, kind string, body []byte) (Receipt, error) {
	if len(id) > eventIDBytesMax || strings.TrimSpace(id) == "" || billing.Text(id) != id || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' }) {
		return Receipt{}, apperror.New(apperror.Invalid, "the event's ID must be printable text of at most %d bytes", eventIDBytesMax)
	}
	for _, id := range []string{id, provider + ":" + id} {
		if strings.HasPrefix(id, ReservedPrefix) {
			continue
		}
		receipt, err := s.inbox.Do(ctx, sealedEvent{id, provider, billing.Text(kind[:min(len(kind), 200)]), s.opts.Keys.Seal(body, id)})
		if err != nil || receipt.holder == provider {
			return receipt, err
		}
	}
	return Receipt{}, apperror.New(apperror.Invalid, "other providers' events hold this ID, with and without the provider's prefix")
}

// insertEvents commits many events with one flush to disk.
func (s *Store) insertEvents(ctx context.Context, events []sealedEvent) ([]Receipt, error) {
	var ids, providers, kinds []string
	var raws [][]byte
	// In order, so that two batches with the same events cannot deadlock.
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b sealedEvent) int { return strings.Compare(a.id, b.id) }) {
		ids, providers, kinds, raws = append(ids, e.id), append(providers, e.provider), append(kinds, e.kind), append(raws, e.raw)
	}
	known := make(map[string]Receipt, len(events))
	note := func(rows pgx.Rows, duplicate bool) error {
		r := Receipt{Duplicate: duplicate}
		_, err := pgx.ForEachRow(rows, []any{&r.ID, &r.holder}, func() error {
			if _, have := known[r.ID]; !have {
				known[r.ID] = r
			}
			return nil
		})
		return err
	}
	rows, _ := s.front.Query(ctx, `
		INSERT INTO provider_events (id, provider, event_type, raw_event, key_id)
		SELECT *, $5 FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[])
		ON CONFLICT (id) DO NOTHING RETURNING id, provider`, ids, providers, kinds, raws, s.opts.Keys.IDs()[0])
	if err := note(rows, false); err != nil {
		return nil, fmt.Errorf("store events: %w", err)
	}
	if len(known) < len(events) {
		rows, _ := s.front.Query(ctx, `SELECT id, provider FROM provider_events WHERE id = ANY($1)`, ids)
		if err := note(rows, true); err != nil {
			return nil, fmt.Errorf("find stored events: %w", err)
		}
	}
	receipts := make([]Receipt, len(events))
	for i, e := range events {
		receipts[i] = known[e.id]
		known[e.id] = Receipt{ID: e.id, Duplicate: true, holder: receipts[i].holder}
	}
	return receipts, nil
}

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

// ClaimDue leases pending events to the caller. The lease grows with an event's age, so that stuck ones cost little.
func (s *Store) ClaimDue(ctx context.Context, c Claim) (due []DueEvent, err error) {
	const pick = `SELECT id FROM provider_events WHERE status = 'pending' AND due_at <= now() - $3::interval`
	err = s.transact(ctx, func(t *tx) error {
		// A lease lost in a crash only means one more attempt to start.
		t.exec(`SET LOCAL synchronous_commit = off`)
		collect(t, &due, `
			WITH newest AS (`+pick+` AND due_at > now() - $4::interval ORDER BY due_at DESC LIMIT $1 FOR UPDATE SKIP LOCKED),
			     oldest AS (`+pick+` ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED)
			UPDATE provider_events SET due_at = now() + least(interval '4 seconds' + (now() - received_at) / 20, interval '5 minutes')
			WHERE id = ANY(ARRAY(TABLE newest UNION ALL TABLE oldest))
			RETURNING id, provider, event_type, received_at`, c.Newest, c.Oldest, c.MinAge, c.MaxAge)
		return nil
	})
	return due, err
}

// Flooded reports whether at least n events have arrived within the window.
func (s *Store) Flooded(ctx context.Context, n int, window time.Duration) (flooded bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT count(*) = $1 FROM (SELECT FROM provider_events WHERE received_at > now() - $2::interval LIMIT $1) recent`, n, window).Scan(&flooded)
	return flooded, err
}

// StillPending picks the events that are pending.
func (s *Store) StillPending(ctx context.Context, ids []string) ([]string, error) {
	// The status is tested in a form that cannot use its index, which a backlog makes long.
	return listText(ctx, s, `SELECT id FROM provider_events WHERE id = ANY($1) AND status || '' = 'pending'`, ids)
}

// Requeue makes an event pending again. Receivers leave it alone for the given time.
func (s *Store) Requeue(ctx context.Context, id string, wait time.Duration) error {
	_, err := s.exec(ctx, `UPDATE provider_events SET status = 'pending', error = '', due_at = now() + $2 WHERE id = $1`, id, wait)
	return err
}

// AbandonEvent fails an event whose run was stopped, unless it finished meanwhile.
func (s *Store) AbandonEvent(ctx context.Context, id, reason string) error {
	_, err := s.exec(ctx, `UPDATE provider_events SET status = 'failed', error = $2, processed_at = now() WHERE id = $1 AND status || '' = 'pending'`, id, reason)
	return err
}

// Reopen makes a failed event pending, now that a run is working on it again.
func (s *Store) Reopen(ctx context.Context, id string) error {
	_, err := s.exec(ctx, `UPDATE provider_events SET status = 'pending', error = '', due_at = now() + interval '5 seconds' WHERE id = $1 AND status || '' = 'failed'`, id)
	return err
}
