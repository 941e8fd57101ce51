package repair

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/repair/sqlc"
)

func toBackfill(row sqlc.Backfill) apitypes.Backfill {
	return apitypes.Backfill{
		ID: row.ID, Provider: row.Provider, DryRun: row.DryRun, Notify: row.Notify, Pages: row.Pages,
		Progress: apitypes.Progress{Read: row.Read, Changed: row.Changed, Unresolved: row.Unresolved},
		Skipped:  row.Skipped, Error: row.Error, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
}

// BeginBackfill records a new backfill, or returns the provider's unfinished one.
func (r *Repairer) BeginBackfill(ctx context.Context, provider string, dryRun, notify bool) (apitypes.Backfill, error) {
	row, err := r.sql().BeginBackfill(ctx, sqlc.BeginBackfillParams{ID: strings.ToLower(rand.Text()[:12]), Provider: provider, DryRun: dryRun, Notify: notify})
	return toBackfill(row), err
}

// Backfill returns a backfill and its provider's cursor.
func (r *Repairer) Backfill(ctx context.Context, id string) (_ apitypes.Backfill, cursor string, err error) {
	row, err := r.sql().GetBackfill(ctx, id)
	if err == nil && row.Cursor != nil {
		row.Cursor, err = r.DB.Keys.Open(row.Cursor, id)
	}
	return toBackfill(row), string(row.Cursor), pg.OrMissing(err, apperror.New(apperror.NotFound, "no backfill has this ID"))
}

// EndBackfill stops a backfill before its last page, and records why.
func (r *Repairer) EndBackfill(ctx context.Context, id, reason string) error {
	return r.sql().EndBackfill(ctx, sqlc.EndBackfillParams{Reason: reason, ID: id})
}

// BackfillChanges lists the first changes that a backfill made or would make.
func (r *Repairer) BackfillChanges(ctx context.Context, id string) ([]billing.AccessChange, error) {
	rows, err := r.sql().BackfillChanges(ctx, id)
	return pg.Convert(rows, func(row sqlc.BackfillChangesRow) billing.AccessChange {
		return billing.AccessChange{Subject: row.SubjectID, Entitlement: row.EntitlementID, Type: row.Type}
	}), err
}

// listedChangesMax bounds the changes that are kept to show.
const listedChangesMax = 10_000

// recordPage records the page after b's last one.
func (r *Repairer) recordPage(ctx context.Context, b apitypes.Backfill, page Imported) error {
	listed := page.Changes[:min(len(page.Changes), max(listedChangesMax-int(b.Changed), 0))]
	args := sqlc.AdvanceBackfillParams{
		ID: b.ID, Pages: b.Pages, Read: page.Read, Unresolved: page.Unresolved, UnlistedChanges: page.Changed - int64(len(listed)), Skipped: b.Skipped,
	}
	if page.Next != "" {
		args.Cursor, args.KeyID = r.DB.Keys.Seal([]byte(page.Next), b.ID), &r.DB.Keys.IDs()[0]
	}
	for _, c := range listed {
		args.Subjects, args.Refs = append(args.Subjects, c.Subject), append(args.Refs, r.DB.Hash.Ref(c.Subject))
		args.Entitlements, args.Types = append(args.Entitlements, c.Entitlement), append(args.Types, string(c.Type))
	}
	for _, skipped := range page.Skipped {
		if !slices.Contains(args.Skipped, skipped) {
			args.Skipped = append(args.Skipped, skipped)
		}
	}
	return r.sql().AdvanceBackfill(ctx, args)
}
