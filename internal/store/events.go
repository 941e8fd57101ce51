package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/entitled-go/entitled/internal/apperror"
)

// Status is where an event stands.
type Status string

// The statuses of an event.
const (
	Pending    Status = "pending"
	Processed  Status = "processed"
	Unresolved Status = "unresolved"
	Failed     Status = "failed"
)

// Statuses lists them all.
var Statuses = []Status{Pending, Processed, Unresolved, Failed}

var errNoEvent = apperror.New(apperror.NotFound, "no event has this ID")

// An Event is a stored webhook, without its body.
type Event struct {
	ID          string     `json:"id"`
	Provider    string     `json:"provider"`
	Type        string     `json:"event_type"`
	Status      Status     `json:"status"`
	Error       string     `json:"error,omitempty"`
	ReceivedAt  time.Time  `json:"received_at"`
	ProcessedAt *time.Time `json:"processed_at"`
	HasBody     bool       `json:"has_body"`
	// Subject is the present owner of the purchase that the event is about.
	Subject *string `json:"subject_id"`
}

const selectEvents = `
	SELECT id, provider, event_type, status, error, received_at, processed_at, key_id IS NOT NULL,
	       (SELECT owner_id FROM facts f JOIN purchases p ON p.key = f.purchase WHERE f.origin = e.id AND f.source = e.id LIMIT 1)
	FROM provider_events e `

// Event finds one event.
func (s *Store) Event(ctx context.Context, id string) (Event, error) {
	e, err := one[Event](ctx, s, selectEvents+`WHERE id = $1`, id)
	return e, orMissing(err, errNoEvent)
}

// An EventFilter selects events. A zero field selects all.
type EventFilter struct {
	Status   Status    `json:"status,omitempty"`
	Provider string    `json:"provider,omitempty"`
	Type     string    `json:"event_type,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	// Undecoded selects the bodies that are kept past their expiry because they were never decoded.
	Undecoded bool `json:"undecoded,omitempty"`
	// After is the ID of the last event of the previous page.
	After string `json:"after,omitempty"`
}

// Events lists events, newest first.
func (s *Store) Events(ctx context.Context, f EventFilter, limit int) ([]Event, error) {
	conditions := []string{"true"}
	when := func(given bool, condition string) {
		if given {
			conditions = append(conditions, condition)
		}
	}
	when(f.Status != "", `status = @status`)
	when(f.Status != "" && f.Status != Processed, `status <> 'processed'`)
	when(f.Provider != "", `provider = @provider`)
	when(f.Type != "", `event_type = @type`)
	when(!f.Since.IsZero(), `received_at >= @since`)
	when(!f.Until.IsZero(), `received_at < @until`)
	when(f.Undecoded, `key_id = ANY(@keys) AND NOT decoded`)
	when(f.After != "", `(received_at, id) < ((SELECT received_at FROM provider_events WHERE id = @after), @after)`)
	return list[Event](ctx, s, fmt.Sprintf(`%s WHERE %s ORDER BY received_at DESC, id DESC LIMIT @limit`, selectEvents, strings.Join(conditions, " AND ")),
		pgx.NamedArgs{
			"status": string(f.Status), "provider": f.Provider, "type": f.Type, "since": f.Since, "until": f.Until,
			"keys": s.opts.Keys.IDs(), "after": f.After, "limit": limit,
		})
}
