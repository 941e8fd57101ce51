package activities

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

// workTime is how long one activity goes on with a long job. It keeps histories short.
const workTime = 10 * time.Second

// MoreToDo is the result of each activity that does part of a long job.
type MoreToDo bool

// work repeats a batch until there is no more to do or workTime has passed.
func work(ctx context.Context, batch func() (more bool, err error)) (MoreToDo, error) {
	defer heartbeat(ctx)()
	for began := time.Now(); ; {
		if more, err := batch(); err != nil || !more || time.Since(began) > workTime {
			return MoreToDo(more), retried(err)
		}
	}
}

// BackfillPagesInput is the input of BackfillPages.
type BackfillPagesInput struct {
	Backfill string `json:"name,omitempty"`
}

// BackfillPages goes on with a backfill.
func (a *Activities) BackfillPages(ctx context.Context, in BackfillPagesInput) (MoreToDo, error) {
	return work(ctx, func() (bool, error) {
		ended, err := a.Repairer.BackfillPage(ctx, in.Backfill)
		return !ended, err
	})
}

// DeliverBatchesInput is the input of DeliverBatches.
type DeliverBatchesInput struct {
	Destination string `json:"name,omitempty"`
}

// DeliverBatches sends what is due to one destination.
func (a *Activities) DeliverBatches(ctx context.Context, in DeliverBatchesInput) (MoreToDo, error) {
	return work(ctx, func() (bool, error) { return a.Courier.Deliver(ctx, in.Destination) })
}

// ExpireBatchesInput is the input of ExpireBatches.
type ExpireBatchesInput struct{}

// ExpireBatches deletes the raw events and notifications that have had their time.
func (a *Activities) ExpireBatches(ctx context.Context, _ ExpireBatchesInput) (MoreToDo, error) {
	return work(ctx, func() (bool, error) {
		bodies, err := a.Inbox.ExpireBodies(ctx, a.Now().Add(-a.RawRetention))
		if err != nil {
			return false, err
		}
		notifications, err := a.Outbox.ExpireNotifications(ctx, a.Now().Add(-a.ChangeRetention))
		return bodies+notifications > 0, err
	})
}

// SweepProvider looks for drift.
func (a *Activities) SweepProvider(ctx context.Context, req apitypes.SweepRequest) (apitypes.SweepReport, error) {
	defer heartbeat(ctx)()
	report, err := a.Repairer.Sweep(ctx, req)
	return report, retried(err)
}

// RecheckPurchasesInput names purchases of one provider by our own keys.
type RecheckPurchasesInput struct {
	Provider  string   `json:"provider"`
	Purchases []string `json:"purchases"`
}

// RecheckPurchases reads purchases again.
func (a *Activities) RecheckPurchases(ctx context.Context, in RecheckPurchasesInput) error {
	defer heartbeat(ctx)()
	_, err := a.Repairer.Recheck(ctx, billing.CauseSync, in.Purchases)
	return retried(err)
}

// CheckWorker proves that a worker can reach the database, open its data and run the lookup.
func (a *Activities) CheckWorker(ctx context.Context) error {
	if err := a.DB.CheckKeys(ctx); err != nil {
		return retried(err)
	}
	return retried(a.Finder.Check(ctx))
}
