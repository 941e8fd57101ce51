package faults

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

const (
	sendersAtOnce = 32
	// retryPause stands for the minutes that real providers wait.
	retryPause = 100 * time.Millisecond
)

// traffic plays the providers and the application: it repeats each errand until the answer is 200.
type traffic struct {
	rig     *rig
	slots   chan struct{}
	senders sync.WaitGroup

	outstanding, deliveries, refused, swept atomic.Int64
	lastRefusal                             atomic.Pointer[error]
}

func newTraffic(r *rig) *traffic {
	tr := &traffic{rig: r, slots: make(chan struct{}, sendersAtOnce)}
	r.t.Cleanup(tr.senders.Wait)
	return tr
}

// send returns at once, and starts the errands evenly over the given time.
func (tr *traffic) send(errands []errand, over time.Duration) {
	ctx, began := tr.rig.t.Context(), time.Now()
	tr.outstanding.Add(int64(len(errands)))
	tr.senders.Go(func() {
		for i, e := range errands {
			time.Sleep(time.Until(began.Add(over * time.Duration(i) / time.Duration(len(errands)))))
			tr.slots <- struct{}{}
			tr.senders.Go(func() {
				tr.insist(ctx, e)
				<-tr.slots
			})
		}
	})
}

func (tr *traffic) insist(ctx context.Context, e errand) {
	for attempt := e.receiver; ctx.Err() == nil; attempt++ {
		err := tr.attempt(ctx, e, attempt%replicas)
		if err == nil {
			tr.outstanding.Add(-1)
			return
		}
		tr.refused.Add(1)
		tr.lastRefusal.Store(&err)
		time.Sleep(retryPause)
	}
}

func (tr *traffic) attempt(ctx context.Context, e errand, receiver int) error {
	admin := tr.rig.apis[receiver]
	admin.Token = testenv.AdminToken
	if e.sweep != "" {
		report, err := client.Do[struct{ Read int64 }](ctx, admin, http.MethodPost, "/sweeps", apitypes.SweepRequest{Provider: e.sweep, All: true})
		tr.swept.Add(report.Read)
		return err
	}
	if e.event == nil && e.customer.arrival == erased {
		_, err := admin.Raw(ctx, http.MethodDelete, client.Path("subjects", e.customer.User), nil)
		return err
	}
	if e.event == nil {
		_, err := tr.rig.apis[receiver].Raw(ctx, http.MethodPut, client.Path("subjects", e.customer.User), struct{}{})
		return err
	}
	tr.deliveries.Add(1)
	vendor := e.customer.vendor
	status, reply, err := testenv.Deliver(tr.rig.webhookURLs[receiver], vendor.Name(), vendor.Sign(e.event.Body), e.event.Body)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s event %s: %d %s", vendor.Name(), e.event.ID, status, reply)
	}
	return err
}

// finish waits until every errand so far has had its 200.
func (tr *traffic) finish() {
	tr.rig.dwindle(func() int { return int(tr.outstanding.Load()) }, func() string {
		if err := tr.lastRefusal.Load(); err != nil {
			return fmt.Sprint("requests are unacknowledged, and the last refusal was: ", *err)
		}
		return "requests are unanswered"
	})
}
