package repair

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/repair/sqlc"
	"github.com/entitled-go/entitled/internal/settle"
)

const (
	// readsAtOnce hides the API's latency. The gate sets the rate.
	readsAtOnce = 4
	// skippedMax unreadable records mean that the API, and not some records, is at fault.
	skippedMax = 1000
)

var errTooManySkipped = fmt.Errorf("more than %d records could not be read", skippedMax)

// BackfillPage does a backfill's next page, and reports whether the backfill has ended.
// The cursor is kept in the database, so any worker can go on from it.
func (r *Repairer) BackfillPage(ctx context.Context, id string) (ended bool, err error) {
	b, cursor, err := r.Backfill(ctx, id)
	if err != nil || b.EndedAt != nil {
		return err == nil, err
	}
	page, err := r.backfillPage(ctx, b, cursor)
	if err == nil && len(b.Skipped)+len(page.Skipped) > skippedMax {
		err = fmt.Errorf("%w, such as this: %w", errTooManySkipped, page.Skipped[0])
	}
	if errors.Is(err, provider.ErrUnsupported) || errors.Is(err, errTooManySkipped) {
		err = r.EndBackfill(ctx, id, err.Error())
		return err == nil, err
	}
	if err != nil {
		_ = r.sql().NoteBackfillFailure(ctx, sqlc.NoteBackfillFailureParams{Failure: err.Error(), ID: id}) // The page's error is the one to show.
		return false, err
	}
	err = r.recordPage(ctx, b, page)
	return err == nil && page.Next == "", err
}

func (r *Repairer) backfillPage(ctx context.Context, b apitypes.Backfill, cursor string) (Imported, error) {
	reader, err := r.reader(b.Provider)
	if err != nil {
		return Imported{}, err
	}
	ctx, _ = background(ctx)
	var page provider.Page
	page.Facts, err = r.read(b.Provider, func() ([]billing.Fact, error) {
		page, err = reader.Backfill(ctx, cursor)
		return page.Facts, err
	})
	if err != nil {
		return Imported{}, err
	}
	for _, skipped := range page.Skipped {
		r.Metrics.CountUnknown(b.Provider, skipped.Unknown)
	}
	return r.Import(ctx, b, page)
}

// Imported is what came of one page of a backfill. Next is empty on the last one.
type Imported struct {
	apitypes.Progress
	Changes []billing.AccessChange
	Skipped []provider.Unreadable
	Next    string
}

// Import reads what a page leaves to be read, and takes it all in as b asks.
func (r *Repairer) Import(ctx context.Context, b apitypes.Backfill, page provider.Page) (Imported, error) {
	reader, err := r.reader(b.Provider)
	if err != nil {
		return Imported{}, err
	}
	ctx, _ = background(ctx)
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	var adding sync.Mutex
	for i := range len(page.Customers) + len(page.Purchases) {
		reads.Go(func() error {
			facts, err := r.read(b.Provider, func() ([]billing.Fact, error) {
				if i < len(page.Customers) {
					return reader.ReadCustomer(readCtx, page.Customers[i])
				}
				return reader.ReadPurchase(readCtx, page.Purchases[i-len(page.Customers)])
			})
			if errors.Is(err, provider.ErrNotFound) {
				return nil
			}
			adding.Lock()
			defer adding.Unlock()
			return page.Add(facts, err)
		})
	}
	if err := reads.Wait(); err != nil {
		return Imported{}, err
	}
	var storable []billing.Fact
	for _, f := range page.Facts {
		if _, err := f.Tidy(); err != nil {
			page.Skip(f.Purchase, err)
		} else {
			storable = append(storable, f)
		}
	}
	c, err := r.prepare(ctx, billing.CauseBackfill, b.Provider, storable)
	if err != nil {
		return Imported{}, err
	}
	if !b.Notify {
		c.QuietBefore = b.StartedAt
	}
	var result settle.Result
	if b.DryRun {
		result, err = r.Writer.DryRun(ctx, c)
	} else {
		result, err = r.apply(ctx, c)
	}
	return Imported{Progress: progress(result), Changes: result.Changes, Skipped: append([]provider.Unreadable{}, page.Skipped...), Next: page.Next}, err
}
