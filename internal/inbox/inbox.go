// Package inbox keeps providers' events as they were received: it stores them, leases them
// to whoever starts their workflows, opens their bodies and deletes those when they expire.
package inbox

import (
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/batcher"
	"github.com/entitled-go/entitled/internal/inbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
)

// An Inbox is safe for concurrent use.
type Inbox struct {
	db      *pg.DB
	sql     *sqlc.Queries
	inserts batcher.Batcher[sealedEvent, storedAs]
}

// New gives the inbox in a database.
func New(db *pg.DB) *Inbox {
	in := &Inbox{db: db, sql: sqlc.New(db.Pool)}
	in.inserts = batcher.Batcher[sealedEvent, storedAs]{Run: in.insert, Concurrency: pg.ReservedShare, MaxBatch: 128, MaxWaiting: 4096, Timeout: pg.ReservedTimeout}
	return in
}

// ErrNoEvent says that an ID is not that of a stored event.
var ErrNoEvent = apperror.New(apperror.NotFound, "no event has this ID")
