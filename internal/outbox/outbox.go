// Package outbox holds what leaves the service: analytics rows, notifications with their
// feed, and the queue of each destination. Each is written in the transaction of its cause.
package outbox

import (
	"time"

	"github.com/entitled-go/entitled/internal/outbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
)

// An Outbox is safe for concurrent use.
type Outbox struct {
	DB *pg.DB
	// Readable lists the providers whose API can be read.
	Readable []string
	// SubjectWait is how long an unresolved analytics row is kept from the sinks.
	SubjectWait time.Duration
	// RecordSandbox makes test purchases count as analytics.
	RecordSandbox bool
}

func (o *Outbox) sql() *sqlc.Queries { return sqlc.New(o.DB.Pool) }
