package recompute

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/recompute/sqlc"
	"github.com/entitled-go/entitled/internal/settle"
)

// An Upgrade brings stored purchases under the present rules. It decodes the kept events
// afresh, and then works out every purchase. The events go from the newest back, so that
// the payment which cured a failure is known before the failure is.
type Upgrade struct {
	// Brake says why it waits for an operator, if it does, and Confirmed that one has let it go on.
	Brake     string
	Confirmed bool

	done progress
}

// progress marks the last event and purchase that are done. eventAt is nil once all events are.
type progress struct {
	eventAt           *time.Time
	eventID, purchase string
}

// Upgrade gives the upgrade to this version's rules that is under way, or nil.
func (r *Recomputer) Upgrade(ctx context.Context) (*Upgrade, error) {
	row, err := r.sql().GetUpgrade(ctx, billing.RulesVersion)
	if err != nil {
		return nil, pg.OrMissing(err, nil)
	}
	return &Upgrade{Brake: row.Brake, Confirmed: row.Confirmed, done: progress{row.EventAt, row.EventID, row.Purchase}}, nil
}

// UpgradePage does one page of an upgrade, if one is under way and not stopped, and reports whether there may be more.
func (r *Recomputer) UpgradePage(ctx context.Context) (more bool, err error) {
	u, err := r.Upgrade(ctx)
	if err != nil || u == nil || u.Brake != "" {
		return false, err
	}
	page, next, err := r.nextUpgradePage(ctx, u.done)
	if err != nil {
		return false, err
	}
	var brake error
	_, err = r.Writer.ApplyIf(ctx, page, func(result settle.Result) error {
		if !u.Confirmed {
			brake = r.Brake(result.CutShort(), len(result.Purchases))
		}
		return brake
	})
	switch from := u.done; {
	case brake != nil:
		return false, r.sql().StopUpgrade(ctx, brake.Error())
	case err != nil:
		return false, err
	case next == nil:
		return true, r.sql().FinishUpgrade(ctx, sqlc.FinishUpgradeParams{EventAt: from.eventAt, EventID: from.eventID, Purchase: from.purchase})
	default:
		return true, r.sql().AdvanceUpgrade(ctx, sqlc.AdvanceUpgradeParams{
			FromEventAt: from.eventAt, FromEventID: from.eventID, FromPurchase: from.purchase,
			EventAt: next.eventAt, EventID: next.eventID, Purchase: next.purchase,
		})
	}
}

// PreviewUpgrade shows what the upgrade's next page would change.
func (r *Recomputer) PreviewUpgrade(ctx context.Context, u Upgrade) ([]billing.AccessChange, error) {
	page, _, err := r.nextUpgradePage(ctx, u.done)
	if err != nil {
		return nil, err
	}
	result, err := r.Writer.DryRun(ctx, page)
	return result.Changes, err
}

// ConfirmUpgrade releases the brake for the rest of the upgrade.
func (r *Recomputer) ConfirmUpgrade(ctx context.Context) error { return r.sql().ConfirmUpgrade(ctx) }

// nextUpgradePage gives what to do next, and how far that gets. It is nil for the last page.
func (r *Recomputer) nextUpgradePage(ctx context.Context, done progress) (settle.Command, *progress, error) {
	if done.eventAt == nil {
		keys, err := r.sql().AllPurchases(ctx, sqlc.AllPurchasesParams{After: done.purchase, Most: pg.PageSize})
		page := settle.Recompute{Cause: billing.CauseUpgrade, Purchases: keys}
		if len(keys) < pg.PageSize {
			return page, nil, err
		}
		return page, &progress{purchase: keys[len(keys)-1]}, err
	}
	bodies, last, err := r.Inbox.BodiesBefore(ctx, inbox.Position{ReceivedAt: *done.eventAt, ID: done.eventID})
	page := settle.AddFacts{Cause: billing.CauseUpgrade}
	for _, body := range bodies {
		// A body that only an older version could decode keeps its facts.
		if statement, failure := body.Decode(r.Providers); failure == nil {
			page.Statements = append(page.Statements, statement)
		}
	}
	if last == nil {
		return page, &progress{}, err
	}
	return page, &progress{eventAt: &last.ReceivedAt, eventID: last.ID}, err
}
