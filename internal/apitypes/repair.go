package apitypes

import (
	"time"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
)

// Progress counts the purchases read, the changes of access, and the purchases with no known subject.
type Progress struct {
	Read       int64 `json:"read"`
	Changed    int64 `json:"changed"`
	Unresolved int64 `json:"unresolved"`
}

// Add counts more.
func (p *Progress) Add(more Progress) {
	p.Read, p.Changed, p.Unresolved = p.Read+more.Read, p.Changed+more.Changed, p.Unresolved+more.Unresolved
}

// A SweepRequest says what to sweep. It and SweepReport are kept in workflows' histories too, so their JSON must stay.
type SweepRequest struct {
	Provider string `json:"provider"`
	// All checks purchases however recently they were checked, within the budget.
	All bool `json:"all,omitempty"`
	// Confirm releases the brake, and lets this sweep revoke what it finds.
	Confirm bool `json:"confirm,omitempty"`
}

// A SweepReport says what a sweep did.
type SweepReport struct {
	Progress
	Calls        int64 `json:"calls"`
	Failed       int   `json:"failed"`
	MissedEvents int   `json:"missed_events"`
	// Brake says why revocations wait for an operator, if they do.
	Brake string `json:"brake,omitempty"`
}

// A BackfillRequest asks to read a provider's customers.
type BackfillRequest struct {
	Provider string `json:"provider"`
	DryRun   bool   `json:"dry_run,omitempty"`
	// Notify tells the application of the changes.
	Notify bool `json:"notify,omitempty"`
}

// A Backfill is one pass over all of a provider's customers.
type Backfill struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	DryRun   bool   `json:"dry_run"`
	Notify   bool   `json:"notify"`
	Pages    int64  `json:"pages"`
	Progress
	// Skipped are the records that could not be read.
	Skipped []provider.Unreadable `json:"skipped"`
	// Error is the last failure. The backfill goes on retrying until it has ended.
	Error     string     `json:"error,omitempty"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
}

// A BackfillStatus is a backfill's progress. Once it has ended, it lists the first changes.
type BackfillStatus struct {
	Backfill
	Changes []billing.AccessChange `json:"changes"`
}

// A CustomersRequest is a backfill of the given customers alone.
type CustomersRequest struct {
	BackfillRequest
	IDs []string `json:"ids"`
}

// A CustomersReport says what reading some customers changed, or would change.
type CustomersReport struct {
	Progress
	Changes []billing.AccessChange `json:"changes"`
	Skipped []provider.Unreadable  `json:"skipped"`
}
