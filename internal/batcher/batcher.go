// Package batcher serves concurrent calls with shared round trips. A lone call goes
// at once; calls that arrive while others are in flight go together.
package batcher

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
)

// A Batcher gathers calls for Run.
type Batcher[In, Out any] struct {
	// Run gives one output per input, in order.
	Run func(ctx context.Context, inputs []In) ([]Out, error)
	// Concurrency is how many runs may be in flight, each with up to MaxBatch inputs and for
	// up to Timeout. Calls beyond MaxWaiting are refused.
	Concurrency, MaxBatch, MaxWaiting int
	Timeout                           time.Duration
	// Linger is a pause after a run of several calls, so that more gather while it is busy.
	Linger time.Duration

	mu      sync.Mutex
	waiting []call[In, Out]
	running int
}

type call[In, Out any] struct {
	ctx  context.Context
	in   In
	done chan result[Out]
}

type result[Out any] struct {
	out Out
	err error
}

// Do waits for the input's turn and returns its output.
func (b *Batcher[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	c := call[In, Out]{ctx: ctx, in: in, done: make(chan result[Out], 1)}
	b.mu.Lock()
	if len(b.waiting) >= b.MaxWaiting {
		b.mu.Unlock()
		return out, apperror.New(apperror.Unavailable, "too many requests are waiting for the database")
	}
	b.waiting = append(b.waiting, c)
	if b.running < b.Concurrency {
		b.running++
		go b.drain()
	}
	b.mu.Unlock()
	select {
	case r := <-c.done:
		return r.out, r.err
	case <-ctx.Done():
		return out, ctx.Err()
	}
}

func (b *Batcher[In, Out]) drain() {
	for calls := b.take(); calls != nil; calls = b.take() {
		inputs := make([]In, len(calls))
		for i, c := range calls {
			inputs[i] = c.in
		}
		outputs, err := b.run(inputs)
		for i, c := range calls {
			if err != nil {
				c.done <- result[Out]{err: err}
			} else {
				c.done <- result[Out]{out: outputs[i]}
			}
		}
		if len(calls) > 1 && len(calls) < b.MaxBatch {
			time.Sleep(b.Linger)
		}
	}
}

// run turns a panic into an error, since it is outside the recovery that each caller has.
func (b *Batcher[In, Out]) run(inputs []In) (outputs []Out, err error) {
	// No one caller's context may cancel the others' work.
	ctx, cancel := context.WithTimeout(context.Background(), b.Timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return b.Run(ctx, inputs)
}

// take returns the next calls that still have a caller, or gives up its place among the runs.
func (b *Batcher[In, Out]) take() (calls []call[In, Out]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := 0
	for ; n < len(b.waiting) && len(calls) < b.MaxBatch; n++ {
		if b.waiting[n].ctx.Err() == nil {
			calls = append(calls, b.waiting[n])
		}
	}
	clear(b.waiting[:n])
	if b.waiting = b.waiting[n:]; calls == nil {
		b.running--
	}
	return calls
}
