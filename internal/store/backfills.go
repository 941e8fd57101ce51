package store

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/provider"
)

// A Backfill is one pass over all of a provider's customers.
type Backfill struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	DryRun   bool   `json:"dry_run"`
	Notify   bool   `json:"notify"`
	Pages    int64  `json:"pages"`
	Progress
	// Skipped are the records that could not be read.
	Skipped []provider.Unreadable `json:"skipped"`
	// Error is the last failure. The backfill goes on retrying until it has ended.
	Error     string     `json:"error,omitempty"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
}

// Progress counts the purchases read, the changes of access, and the purchases with no known subject.
type Progress struct {
	Read       int64 `json:"read"`
	Changed    int64 `json:"changed"`
	Unresolved int64 `json:"unresolved"`
}

// Add counts more.
func (p *Progress) Add(more Progress) {
	p.Read, p.Changed, p.Unresolved = p.Read+more.Read, p.Changed+more.Changed, p.Unresolved+more.Unresolved
}

// Progress sums a result up.
func (r Result) Progress() Progress {
	p := Progress{Changed: int64(len(r.Changes))}
	for _, purchase := range r.Purchases {
		if purchase.Stated() {
			p.Read++
		}
		if purchase.Stated() && purchase.Unresolved {
			p.Unresolved++
		}
	}
	return p
}

const backfillColumns = `id, provider, dry_run, notify, pages, read, changed, unresolved, skipped, error, started_at, ended_at`

// BeginBackfill records a new backfill, or returns the provider's unfinished one.
func (s *Store) BeginBackfill(ctx context.Context, provider string, dryRun, notify bool) (Backfill, error) {
	return one[Backfill](ctx, s, `
		INSERT INTO backfills (id, provider, dry_run, notify) VALUES ($1, $2, $3, $4)
		ON CONFLICT (provider) WHERE ended_at IS NULL DO UPDATE SET provider = $2
		RETURNING `+backfillColumns, strings.ToLower(rand.Text()[:12]), provider, dryRun, notify)
}

// Backfill returns a backfill and its provider's cursor.
func (s *Store) Backfill(ctx context.Context, id string) (Backfill, string, error) {
	row, err := one[struct {
		Backfill
		Cursor []byte
	}](ctx, s, `SELECT `+backfillColumns+`, cursor FROM backfills WHERE id = $1`, id)
	if err == nil && row.Cursor != nil {
		row.Cursor, err = s.opts.Keys.Open(row.Cursor, id)
	}
	return row.Backfill, string(row.Cursor), orMissing(err, apperror.New(apperror.NotFound, "no backfill has this ID"))
}

// backfillChangesMax bounds the changes that are kept to show.
const backfillChangesMax = 10_000

// Imported is what came of one page of a backfill. Next is empty on the last one.
type Imported struct {
	Result
	Skipped []provider.Unreadable
	Next    string
}

// AdvanceBackfill records the page after b's last one.
func (s *Store) AdvanceBackfill(ctx context.Context, b Backfill, page Imported) error {
	var sealed []byte
	var keyID string
	if page.Next != "" {
		sealed, keyID = s.opts.Keys.Seal([]byte(page.Next), b.ID), s.opts.Keys.IDs()[0]
	}
	var subjects, entitlements, types, refs []string
	for _, c := range page.Changes[:min(len(page.Changes), max(backfillChangesMax-int(b.Changed), 0))] {
		subjects, entitlements, types = append(subjects, c.Subject), append(entitlements, c.Entitlement), append(types, c.Type)
		refs = append(refs, s.ref(c.Subject))
	}
	for _, skipped := range page.Skipped {
		if !slices.Contains(b.Skipped, skipped) {
			b.Skipped = append(b.Skipped, skipped)
		}
	}
	p := page.Progress()
	// The page number keeps an attempt that overlaps its successor from counting twice.
	// A later page can name an earlier one's subject, so the unresolved are counted afresh at the end.
	_, err := s.exec(ctx, `
		WITH held AS (SELECT id FROM backfills WHERE id = $1 AND pages = $2 AND ended_at IS NULL FOR NO KEY UPDATE),
		     listed AS (INSERT INTO backfill_changes SELECT id, subject, entitlement, type
		                FROM held, unnest($8::text[], $9::text[], $10::text[], $12::text[]) c (subject, entitlement, type, hash)
		                WHERE (SELECT erased FROM subjects WHERE ref = hash FOR SHARE) IS NOT TRUE ON CONFLICT DO NOTHING RETURNING type)
		UPDATE backfills b SET pages = pages + 1, cursor = $3, key_id = $4, read = read + $5, changed = changed + $6 + (SELECT count(*) FROM listed),
		       unresolved = CASE WHEN $3::bytea IS NULL AND NOT dry_run THEN (SELECT count(*) FROM purchases WHERE unresolved AND provider = b.provider) ELSE unresolved + $7 END,
		       skipped = $11, error = '', ended_at = CASE WHEN $3::bytea IS NULL THEN now() END
		WHERE id = (TABLE held)`,
		b.ID, b.Pages, sealed, nullable(keyID), p.Read, p.Changed-int64(len(subjects)), p.Unresolved, subjects, entitlements, types, b.Skipped, refs)
	return err
}

// NoteBackfill records a failure, and ends the backfill if that is final.
func (s *Store) NoteBackfill(ctx context.Context, id, failure string, final bool) error {
	_, err := s.exec(ctx, `
		UPDATE backfills SET error = $2, ended_at = CASE WHEN $3 THEN now() END,
		       cursor = CASE WHEN NOT $3 THEN cursor END, key_id = CASE WHEN NOT $3 THEN key_id END
		WHERE id = $1 AND ended_at IS NULL`, id, failure, final)
	return err
}

// BackfillChanges lists the first changes that a backfill made or would make.
func (s *Store) BackfillChanges(ctx context.Context, id string) ([]AccessChange, error) {
	return list[AccessChange](ctx, s, `SELECT subject_id, entitlement_id, type, false FROM backfill_changes WHERE backfill = $1 ORDER BY 1, 2`, id)
}
