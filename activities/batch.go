package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/entitled-go/entitled/internal/batcher"
)

// LocalTimeout bounds a step's local attempt. Four of them fit in one workflow task.
const LocalTimeout = 2 * time.Second

// A stepBatcher lets the local attempts of many events at one step share a transaction, which
// costs far less than one each. If that fails, each is tried alone, so that one event's
// failure never becomes another's.
type stepBatcher[In, Out any] struct {
	once    sync.Once
	batcher batcher.Batcher[In, Out]
}

// A step gives one output for each input, in order.
type step[In, Out any] func(context.Context, []In) ([]Out, error)

func (b *stepBatcher[In, Out]) run(ctx context.Context, in In, s step[In, Out]) (Out, error) {
	if activity.IsActivity(ctx) && activity.GetInfo(ctx).IsLocalActivity {
		b.once.Do(func() {
			b.batcher = batcher.Batcher[In, Out]{Run: s, Concurrency: 1, MaxBatch: 64, MaxWaiting: 4096, Timeout: LocalTimeout / 2, Linger: 15 * time.Millisecond}
		})
		if out, err := b.batcher.Do(ctx, in); err == nil {
			return out, nil
		}
	}
	return runAlone(ctx, in, s)
}

func runAlone[In, Out any](ctx context.Context, in In, s step[In, Out]) (out Out, err error) {
	outs, err := s(ctx, []In{in})
	if err != nil {
		return out, retried(err)
	}
	return outs[0], nil
}
