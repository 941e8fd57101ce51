package pg

// A LockClass is the first half of an advisory lock's key. The high bytes spell "ent",
// to keep clear of an application's own locks.
type LockClass int32

// The classes. Processes of different versions share a database, so the numbers must stay.
const (
	// LockKeys has many locks, which guard IDs and purchases. Each of the others has one, numbered 0.
	LockKeys LockClass = 0x656e7400 + iota
	LockCatalogue
	LockFeed
	LockTallies
)

const takeLock = `SELECT pg_advisory_xact_lock(@class, 0)`

// Lock queues a wait for a class's one lock, which is held until the transaction ends.
func (tx *Tx) Lock(class LockClass) { tx.Exec(takeLock, Args{"class": class}) }
