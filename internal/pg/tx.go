package pg

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Tx is a transaction whose statements queue up until Flush or the commit, so that
// it takes as few round trips as its logic allows.
type Tx struct {
	conn  *pgxpool.Conn
	batch pgx.Batch
}

// Args gives each @name in a statement its value. A name that is missing or unused is an error.
type Args = pgx.StrictNamedArgs

// ErrRetry asks Transact to roll back and run the function again.
var ErrRetry = errors.New("lost a race with another transaction")

const (
	attemptsMax      = 20
	deadlockDetected = "40P01"
)

// Transact commits what fn queues. It repeats fn after ErrRetry or a deadlock.
func (db *DB) Transact(ctx context.Context, fn func(*Tx) error) (err error) {
	for range attemptsMax {
		err = db.attempt(ctx, fn)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !errors.Is(err, ErrRetry) && (!ok || failure.Code != deadlockDetected) {
			break
		}
	}
	return err
}

func (db *DB) attempt(ctx context.Context, fn func(*Tx) error) error {
	conn, err := db.Pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	tx := &Tx{conn: conn}
	tx.batch.Queue(`BEGIN`)
	if err = fn(tx); err == nil {
		tx.batch.Queue(`COMMIT`)
		err = tx.Flush(ctx)
	}
	if conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = conn.Exec(ctx, `ROLLBACK`) // If this fails, Release closes the connection.
	}
	return err
}

// Flush sends the queued statements in one round trip, and fills in their results.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.batch.Len() == 0 {
		return nil
	}
	batch := tx.batch
	tx.batch = pgx.Batch{}
	return tx.conn.SendBatch(ctx, &batch).Close()
}

// Exec queues a statement. Its arguments are Args, or a struct in pgx.StrictStructArgs.
func (tx *Tx) Exec(sql string, args pgx.QueryRewriter) { tx.batch.Queue(sql, args) }

// SkipDiskFlush lets the commit return before it is on disk, for writes that a crash may lose.
func (tx *Tx) SkipDiskFlush() { tx.batch.Queue(`SET LOCAL synchronous_commit = off`) }

// Select queues a query. Flush appends its rows to a list of structs, whose fields are named like the columns.
func Select[T any](tx *Tx, into *[]T, sql string, args Args) {
	appendRows(tx, into, pgx.RowToStructByName[T], sql, args)
}

// SelectColumn is Select for a query of one column.
func SelectColumn[T any](tx *Tx, into *[]T, sql string, args Args) {
	appendRows(tx, into, pgx.RowTo[T], sql, args)
}

func appendRows[T any](tx *Tx, into *[]T, scan pgx.RowToFunc[T], sql string, args Args) {
	tx.batch.Queue(sql, args).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.AppendRows(*into, rows, scan)
		return err
	})
}

// SelectValue is Select for a query of one value. Without a row, Flush gives pgx.ErrNoRows.
func SelectValue[T any](tx *Tx, into *T, sql string, args Args) {
	tx.batch.Queue(sql, args).QueryRow(func(row pgx.Row) error { return row.Scan(into) })
}

// RetryUnless queues a query of one boolean. If that is false, Flush gives ErrRetry.
func (tx *Tx) RetryUnless(sql string, args Args) {
	tx.batch.Queue(sql, args).QueryRow(func(row pgx.Row) error {
		var holds bool
		if err := row.Scan(&holds); err != nil || holds {
			return err
		}
		return ErrRetry
	})
}
