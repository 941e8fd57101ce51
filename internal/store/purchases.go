package store

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// A Purchase is one subscription or one-time buy, as operators see it.
type Purchase struct {
	// Key is ours, and ID the provider's.
	Key      string         `json:"key"`
	Provider string         `json:"provider"`
	ID       string         `json:"id"`
	Store    string         `json:"store"`
	Sandbox  bool           `json:"sandbox"`
	OneTime  bool           `json:"one_time"`
	Status   billing.Status `json:"status"`
	Products []string       `json:"products"`
	Unmapped []string       `json:"unmapped"`
	Owner    *string        `json:"subject_id"`
	// Customers are the outside IDs that could make a subject its owner.
	Customers  []string      `json:"customers"`
	Unresolved bool          `json:"unresolved"`
	Rivals     []string      `json:"rivals"`
	Doubt      billing.Doubt `json:"uncertain,omitempty"`
	Missing    bool          `json:"missing"`
	CheckedAt  *time.Time    `json:"checked_at"`
	CreatedAt  time.Time     `json:"created_at"`
}

// customerValues gives the readable IDs among purchase p's candidates.
const customerValues = `ARRAY(SELECT value FROM outside_ids WHERE key = ANY(p.candidates) AND NOT starts_with(value, '` + billing.AnonymousPrefix + `')
	ORDER BY starts_with(value, '$'), value)`

const selectPurchases = `
	SELECT key, provider, coalesce((SELECT value FROM purchase_handles WHERE key = p.key), ''), store, sandbox, one_time, status, products, unmapped,
	       owner_id, ` + customerValues + `, unresolved, rivals, doubt, missing, checked_at, created_at
	FROM purchases p `

// A Queue is a kind of purchase that needs an operator's attention.
type Queue string

// The queues.
const (
	QueueUnresolved Queue = "unresolved"
	QueueConflicts  Queue = "conflicts"
	QueueUnmapped   Queue = "unmapped"
	QueueUncertain  Queue = "uncertain"
	QueueMissing    Queue = "missing"
)

// Each condition matches a partial index.
var queues = map[Queue]string{
	QueueUnresolved: `unresolved AND rivals = '{}'`,
	QueueConflicts:  `rivals <> '{}'`,
	QueueUnmapped:   `unmapped <> '{}'`,
	QueueUncertain:  `doubt <> ''`,
	QueueMissing:    `missing`,
}

// Purchases lists a queue, from after the given key.
func (s *Store) Purchases(ctx context.Context, q Queue, after string, limit int) ([]Purchase, error) {
	if queues[q] == "" {
		return nil, apperror.New(apperror.Invalid, "queue must be unresolved, conflicts, unmapped, uncertain or missing")
	}
	return list[Purchase](ctx, s, selectPurchases+`WHERE `+queues[q]+` AND key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// shownMax bounds the purchases that one search or explanation covers.
const shownMax = 1000

// concerning selects the keys of the purchases that an ID is or was involved in. $1 is its ref and $2 the ID.
const concerning = `
	SELECT key FROM purchases WHERE owner_id = $2
	UNION SELECT purchase FROM dependencies WHERE needs > $1 || ':' AND needs < $1 || ';'
	UNION SELECT purchase FROM dependencies WHERE needs = ANY(ARRAY(SELECT key FROM outside_ids WHERE settled = $1 AND settled > ''))`

// PurchasesOf lists the purchases that a subject owns, owned or is named in, newest first.
func (s *Store) PurchasesOf(ctx context.Context, subject string) ([]Purchase, error) {
	return list[Purchase](ctx, s, selectPurchases+`WHERE key = ANY(ARRAY(`+concerning+`)) ORDER BY one_time, created_at DESC, key LIMIT $3`,
		s.ref(subject), subject, shownMax)
}

// Matches is what an ID turned out to be.
type Matches struct {
	Subjects  []string   `json:"subjects"`
	Purchases []Purchase `json:"purchases"`
	Events    []Event    `json:"events"`
}

// Search finds an exact ID of a subject, customer, purchase, transaction, payment or event,
// and the unfinished events that hold it. An erased ID finds nothing.
func (s *Store) Search(ctx context.Context, id string) (Matches, error) {
	m := Matches{Subjects: []string{}, Purchases: []Purchase{}, Events: []Event{}}
	if erased, err := s.Erased(ctx, id); err != nil || len(erased) > 0 {
		return m, err
	}
	err := s.transact(ctx, func(t *tx) error {
		const found = `ARRAY(
			SELECT $2::text UNION SELECT purchase FROM purchase_handles WHERE value = $2
			UNION SELECT purchase FROM facts WHERE origin = $2
			UNION SELECT purchase FROM dependencies WHERE needs > $1 || ':' AND needs < $1 || ';'
			UNION SELECT key FROM purchases WHERE owner_id = $2)`
		collect(t, &m.Purchases, selectPurchases+`WHERE key = ANY(`+found+`) ORDER BY created_at DESC LIMIT 100`, s.ref(id), id)
		collect(t, &m.Events, selectEvents+`WHERE id = $2 UNION ALL (`+selectEvents+`WHERE `+unfinished+` AND id <> $2 LIMIT 20)`, s.ref(id), id)
		collectText(t, &m.Subjects, `
			SELECT id FROM subjects WHERE id = $2
			UNION SELECT subject_id FROM id_subjects WHERE `+hasRef+` AND subject_id IS NOT NULL
			UNION SELECT owner_id FROM purchases WHERE key = ANY(`+found+`) AND owner_id IS NOT NULL
			ORDER BY 1 LIMIT 100`, s.ref(id), id)
		return nil
	})
	return m, err
}

// A LogEntry is one change to what a purchase gave a subject.
type LogEntry struct {
	Cursor   int64         `json:"-"`
	At       time.Time     `json:"at"`
	Subject  string        `json:"subject_id"`
	Purchase string        `json:"purchase"`
	Cause    Cause         `json:"cause"`
	Origin   string        `json:"origin,omitempty"`
	Before   []LoggedGrant `json:"before"`
	After    []LoggedGrant `json:"after"`
}

const selectLog = `SELECT id, at, subject_id, purchase, cause, origin, before, after FROM access_log `

// Corrections lists what reads of the providers changed, newest first.
func (s *Store) Corrections(ctx context.Context, before int64, limit int) ([]LogEntry, error) {
	return list[LogEntry](ctx, s, selectLog+`WHERE correction AND id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
}

// AccessLog lists the changes to a subject's access, newest first.
func (s *Store) AccessLog(ctx context.Context, subject string, limit int) ([]LogEntry, error) {
	return list[LogEntry](ctx, s, selectLog+`WHERE subject_id = $1 ORDER BY id DESC LIMIT $2`, subject, limit)
}
