package activities

import (
	"context"
	"sync"
	"time"

	"github.com/entitled-go/entitled/internal/batcher"
)

// LocalTimeout bounds a step's quick attempt. Four of them fit in one workflow task.
const LocalTimeout = 2 * time.Second

// together lets the quick attempts of many events at one step share a transaction, which
// costs far less than one each. If that fails, each is tried alone, so that one event's
// fault never becomes another's.
type together[Out any] struct {
	once  sync.Once
	group batcher.Batcher[StepInput, Out]
}

func (t *together[Out]) do(ctx context.Context, in StepInput, step func(context.Context, []StepInput) ([]Out, error)) (out Out, err error) {
	if in.Quick && in.Reads == 0 {
		t.once.Do(func() {
			t.group = batcher.Batcher[StepInput, Out]{Run: step, Concurrency: 1, MaxBatch: 64, MaxWaiting: 4096, Timeout: LocalTimeout / 2, Linger: 15 * time.Millisecond}
		})
		if out, err = t.group.Do(ctx, in); err == nil {
			return out, nil
		}
	}
	return alone(ctx, in, step)
}

func alone[Out any](ctx context.Context, in StepInput, step func(context.Context, []StepInput) ([]Out, error)) (out Out, err error) {
	outs, err := step(ctx, []StepInput{in})
	if err != nil {
		return out, retried(err)
	}
	return outs[0], nil
}

func eventIDs(inputs []StepInput) []string {
	ids := make([]string, len(inputs))
	for i, in := range inputs {
		ids[i] = in.EventID
	}
	return ids
}
