// Package activities holds the steps that workflows run. Each is thin, and harmless to repeat.
// Inputs, results and errors are kept in Temporal's history, so they hold no personal data,
// and the names of the activities and of their JSON fields must stay as they are.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/lookup"
	"github.com/entitled-go/entitled/internal/outbound"
	"github.com/entitled-go/entitled/internal/outbox"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/repair"
	"github.com/entitled-go/entitled/internal/settle"
)

// Activities holds what the steps depend on.
type Activities struct {
	DB        *pg.DB
	Inbox     *inbox.Inbox
	Writer    *settle.Writer
	Outbox    *outbox.Outbox
	Providers provider.Set
	Finder    *lookup.Finder
	Repairer  *repair.Repairer
	Courier   *outbox.Courier

	RawRetention, ChangeRetention time.Duration
	Now                           func() time.Time

	persists stepBatcher[string, string]
	resolves stepBatcher[string, struct{}]
	updates  stepBatcher[string, UpdateEntitlementsResult]
	records  stepBatcher[RecordAnalyticsInput, apitypes.EventStatus]
}

// The types of failure that Temporal shows.
const (
	failureRetried  = "WillRetry"
	failureUnusable = "UnusableEvent"
)

// retried is the one place where an error becomes an instruction to try again, after any stated delay.
func retried(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	var options temporal.ApplicationErrorOptions
	if delayed, ok := errors.AsType[outbound.Delayed](err); ok {
		options.NextRetryDelay = delayed.RetryAfter()
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), failureRetried, options)
}

// HeartbeatTimeout is how soon the death of a worker in a long activity is noticed.
const HeartbeatTimeout = 15 * time.Second

// heartbeat keeps a long activity alive until the returned function is called.
func heartbeat(ctx context.Context) context.CancelFunc {
	beating, stop := context.WithCancel(ctx)
	go func() {
		for tick := time.Tick(HeartbeatTimeout / 5); ; {
			select {
			case <-beating.Done():
				return
			case <-tick:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}
