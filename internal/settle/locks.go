package settle

import (
	"hash/crc32"
	"maps"
	"slices"

	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/pg"
)

// stripeCount bounds the locks that one transaction can hold, since PostgreSQL's table of them is fixed.
// Keys that fall in the same stripe share a lock.
const stripeCount = 2048

// locks guards IDs and purchases, which need not exist as rows yet. Only the first
// request of a transaction waits, in a fixed order, so none can deadlock. A later
// request that would wait restarts the transaction, which then asks for all at once.
type locks struct {
	tx      *pg.Tx
	stripes map[int32]bool
	waited  bool
}

// newLocks starts from all that an earlier attempt asked for, if there was one.
func newLocks(tx *pg.Tx, earlier *locks) *locks {
	if earlier != nil {
		return &locks{tx: tx, stripes: earlier.stripes}
	}
	return &locks{tx: tx, stripes: map[int32]bool{}}
}

// stripe goes by the ref alone, so one lock covers an ID at every provider.
func stripe(key string) int32 {
	return int32(crc32.ChecksumIEEE([]byte(idhash.RefOf(key))) % stripeCount)
}

const (
	// The shared lock makes an edit of the catalogue wait for this transaction.
	waitForLocks = `
		SELECT pg_advisory_xact_lock_shared(@catalogue, 0), (SELECT count(pg_advisory_xact_lock(@class, n)) FROM unnest(@stripes::int[]) n)`
	tryLocks = `SELECT bool_and(pg_try_advisory_xact_lock(@class, n)) FROM unnest(@stripes::int[]) n`
)

// take queues the locks for keys, and reports whether any is new.
func (l *locks) take(keys ...string) bool {
	var fresh []int32
	for _, key := range keys {
		if n := stripe(key); !l.stripes[n] {
			l.stripes[n], fresh = true, append(fresh, n)
		}
	}
	switch {
	case !l.waited && len(l.stripes) > 0:
		l.waited = true
		l.tx.Exec(waitForLocks, pg.Args{"catalogue": pg.LockCatalogue, "class": pg.LockKeys, "stripes": slices.Sorted(maps.Keys(l.stripes))})
	case len(fresh) > 0:
		l.tx.RetryUnless(tryLocks, pg.Args{"class": pg.LockKeys, "stripes": fresh})
	}
	return len(fresh) > 0
}
