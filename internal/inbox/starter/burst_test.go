package starter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyABurstYieldsAndNotForEver(t *testing.T) {
	var b burst
	now := time.Now()
	run := func(flooded bool, d time.Duration) bool {
		for end := now.Add(d); now.Before(end); now = now.Add(busyTick) {
			b.observe(flooded, now)
		}
		return b.yielding
	}
	assert.False(t, run(false, time.Minute))
	assert.True(t, run(true, time.Second))
	assert.False(t, run(false, busyTick))
	assert.False(t, run(true, time.Minute))
	assert.False(t, run(false, 2*time.Second))
	assert.True(t, run(true, time.Second))
}
