package apitypes

import (
	"iter"
	"time"
)

// A Summary is the state of the whole service. Counts of purchases and deliveries stop at 10,000.
type Summary struct {
	Events EventCounts `json:"events"`
	// OldestPendingSeconds leaves replays out, and is zero when nothing else is pending.
	OldestPendingSeconds float64           `json:"oldest_pending_seconds"`
	Providers            []ProviderSummary `json:"providers"`
	Purchases            PurchaseCounts    `json:"purchases"`
	Destinations         []Destination     `json:"destinations"`
	// Resettling says that a catalogue edit, a change of settings or an upgrade is still reaching purchases.
	Resettling bool `json:"resettling"`
	// UpgradeBrake says why an upgrade waits for an operator, if it does.
	UpgradeBrake string `json:"upgrade_brake,omitempty"`
}

// EventCounts counts events by status.
type EventCounts struct {
	Pending    int64 `json:"pending"`
	Processed  int64 `json:"processed"`
	Unresolved int64 `json:"unresolved"`
	Failed     int64 `json:"failed"`
}

// All gives each status with its count.
func (c EventCounts) All() iter.Seq2[EventStatus, int64] {
	return func(yield func(EventStatus, int64) bool) {
		_ = yield(Pending, c.Pending) && yield(Processed, c.Processed) && yield(Unresolved, c.Unresolved) && yield(Failed, c.Failed)
	}
}

// PurchaseCounts counts the purchases in each queue.
type PurchaseCounts struct {
	Unresolved int64 `json:"unresolved"`
	Conflicts  int64 `json:"conflicts"`
	Unmapped   int64 `json:"unmapped"`
	Uncertain  int64 `json:"uncertain"`
	Missing    int64 `json:"missing"`
}

// All gives each queue with its length.
func (c PurchaseCounts) All() iter.Seq2[Queue, int64] {
	return func(yield func(Queue, int64) bool) {
		_ = yield(QueueUnresolved, c.Unresolved) && yield(QueueConflicts, c.Conflicts) && yield(QueueUnmapped, c.Unmapped) &&
			yield(QueueUncertain, c.Uncertain) && yield(QueueMissing, c.Missing)
	}
}

// A ProviderSummary says when one provider was last heard from and swept.
type ProviderSummary struct {
	Name        string     `json:"name"`
	LastEventAt *time.Time `json:"last_event_at"`
	LastSweepAt *time.Time `json:"last_sweep_at"`
	// Brake says why the sweep waits for an operator, if it does.
	Brake string `json:"brake,omitempty"`
}

// A Destination is a sink or the application, with what is queued for it.
type Destination struct {
	Name          string  `json:"name"`
	Backlog       int64   `json:"backlog"`
	Failed        int64   `json:"failed"`
	OldestSeconds float64 `json:"oldest_seconds"`
	LastError     string  `json:"last_error,omitempty"`
}

// A Check is one of the doctor's findings.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}
