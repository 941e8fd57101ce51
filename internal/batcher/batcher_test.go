package batcher_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/batcher"
)

func TestCallsShareRunsAndOverloadIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs [][]int
		release := make(chan struct{})
		b := &batcher.Batcher[int, int]{Concurrency: 1, MaxBatch: 3, MaxWaiting: 4, Timeout: time.Minute, Run: func(_ context.Context, in []int) ([]int, error) {
			<-release
			runs = append(runs, in)
			return in, nil
		}}
		var calls sync.WaitGroup
		for i := range 5 {
			calls.Go(func() {
				out, err := b.Do(t.Context(), i)
				assert.NoError(t, err)
				assert.Equal(t, i, out)
			})
			synctest.Wait()
		}
		_, err := b.Do(t.Context(), 5)
		assert.True(t, apperror.Is(err, apperror.Unavailable))

		close(release)
		calls.Wait()
		assert.Equal(t, [][]int{{0}, {1, 2, 3}, {4}}, runs)
	})
}

func TestAPanicFailsOnlyItsOwnRun(t *testing.T) {
	b := batcher.Batcher[int, int]{Concurrency: 1, MaxBatch: 1, MaxWaiting: 1, Timeout: time.Second, Run: func(_ context.Context, in []int) ([]int, error) {
		return []int{6 / in[0]}, nil
	}}
	_, err := b.Do(t.Context(), 0)
	assert.ErrorContains(t, err, "divide by zero")
	half, err := b.Do(t.Context(), 2)
	assert.True(t, err == nil && half == 3)
}
