package starter

import "time"

const (
	// floodEvents within floodWindow is far above what one machine can process, so a backlog forms either way.
	floodEvents = 60
	floodWindow = 100 * time.Millisecond
	// yieldMax keeps a lasting high rate from starving the workers.
	yieldMax = 10 * time.Second
	calmTime = time.Second
)

// A burst tracks a flood of webhooks. Providers time out and we do not, so for a
// while the CPU goes to acknowledging, and few workflows are started.
type burst struct {
	began, last time.Time
	yielding    bool
}

func (b *burst) observe(flooded bool, now time.Time) {
	if flooded {
		if now.Sub(b.last) > calmTime {
			b.began = now
		}
		b.last = now
	}
	b.yielding = flooded && now.Sub(b.began) < yieldMax
}
