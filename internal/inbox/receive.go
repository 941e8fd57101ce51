package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/inbox/sqlc"
)

const (
	// eventIDBytesMax leaves room for a provider's prefix within Temporal's 255.
	eventIDBytesMax   = 240
	eventTypeBytesMax = 200
	// ReservedPrefix starts the IDs of our own workflows, which no event may take.
	ReservedPrefix = "entitled/"
)

// A Receipt says under which ID an event is stored. It is the reply to a webhook.
type Receipt struct {
	ID        string `json:"id"`
	Duplicate bool   `json:"duplicate"`
}

type sealedEvent struct {
	id, provider, eventType string
	body                    []byte
}

// storedAs says whose event has an ID, and whether it was there before.
type storedAs struct {
	provider  string
	duplicate bool
}

// Receive stores an event durably, unless it is stored already. If another provider's
// event has the same ID, this one's gets its provider's name as a prefix.
func (in *Inbox) Receive(ctx context.Context, provider, id, eventType string, body []byte) (Receipt, error) {
	if len(id) > eventIDBytesMax || strings.TrimSpace(id) == "" || billing.Text(id) != id || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' }) {
		return Receipt{}, apperror.New(apperror.Invalid, "the event's ID must be printable text of at most %d bytes", eventIDBytesMax)
	}
	eventType = billing.Text(eventType[:min(len(eventType), eventTypeBytesMax)])
	for _, id := range []string{id, provider + ":" + id} {
		if strings.HasPrefix(id, ReservedPrefix) {
			continue
		}
		stored, err := in.inserts.Do(ctx, sealedEvent{id, provider, eventType, in.db.Keys.Seal(body, id)})
		if err != nil {
			return Receipt{}, err
		}
		if stored.provider == provider {
			return Receipt{ID: id, Duplicate: stored.duplicate}, nil
		}
	}
	return Receipt{}, apperror.New(apperror.Invalid, "other providers' events hold this ID, with and without the provider's prefix")
}

// insert commits many events with one flush to disk.
func (in *Inbox) insert(ctx context.Context, events []sealedEvent) ([]storedAs, error) {
	q, batch := sqlc.New(in.db.Reserved), sqlc.InsertEventsParams{KeyID: in.db.Keys.IDs()[0]}
	// In order, so that two batches with the same events cannot deadlock.
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b sealedEvent) int { return strings.Compare(a.id, b.id) }) {
		batch.IDs, batch.Providers = append(batch.IDs, e.id), append(batch.Providers, e.provider)
		batch.EventTypes, batch.Bodies = append(batch.EventTypes, e.eventType), append(batch.Bodies, e.body)
	}
	inserted, err := q.InsertEvents(ctx, batch)
	if err != nil {
		return nil, fmt.Errorf("store events: %w", err)
	}
	stored := make(map[string]storedAs, len(events))
	if len(inserted) < len(events) {
		all, err := q.EventProviders(ctx, batch.IDs)
		if err != nil {
			return nil, fmt.Errorf("find stored events: %w", err)
		}
		for _, row := range all {
			stored[row.ID] = storedAs{provider: row.Provider, duplicate: true}
		}
	}
	for _, row := range inserted {
		stored[row.ID] = storedAs{provider: row.Provider}
	}
	results := make([]storedAs, len(events))
	for i, e := range events {
		// An event that is in the batch twice is a duplicate the second time.
		results[i] = stored[e.id]
		stored[e.id] = storedAs{provider: results[i].provider, duplicate: true}
	}
	return results, nil
}
