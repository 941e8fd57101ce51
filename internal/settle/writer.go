// Package settle is the one writer of access. Every change of it is a Command, and takes one transaction:
//
//  1. Lock the IDs and purchases that the command names (locks.go), and record its input (commands.go, assign_facts.go).
//  2. Load all that the rules need (load.go).
//  3. Plan each purchase's new state (plan.go). The plan is a pure function.
//  4. Write the plan (write.go).
//  5. Lock the subjects whose grants changed, and notify the application (announce.go).
//
// The rules themselves are in package billing.
package settle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/outbox"
	"github.com/entitled-go/entitled/internal/pg"
)

// A Writer applies commands. It is safe for concurrent use, also by many processes.
type Writer struct {
	DB     *pg.DB
	Outbox *outbox.Outbox
	Policy billing.Policy
	// Readable lists the providers whose API can be read.
	Readable []string
	Now      func() time.Time
}

// A transaction is one attempt at a command.
type transaction struct {
	db    *pg.DB
	tx    *pg.Tx
	locks *locks
}

// Apply carries a command out. It is harmless to repeat.
func (w *Writer) Apply(ctx context.Context, c Command) (Result, error) {
	return w.ApplyIf(ctx, c, func(Result) error { return nil })
}

var errDryRun = errors.New("dry run")

// DryRun gives the result that Apply would, and changes nothing.
func (w *Writer) DryRun(ctx context.Context, c Command) (Result, error) {
	result, err := w.ApplyIf(ctx, c, func(Result) error { return errDryRun })
	if errors.Is(err, errDryRun) {
		return result, nil
	}
	return result, err
}

// ApplyIf shows the result to approve before the commit. If that fails, nothing
// changes, and its error is returned along with the result.
func (w *Writer) ApplyIf(ctx context.Context, c Command, approve func(Result) error) (result Result, err error) {
	var held *locks
	err = w.DB.Transact(ctx, func(tx *pg.Tx) (err error) {
		held = newLocks(tx, held)
		if result, err = w.run(ctx, transaction{w.DB, tx, held}, c); err != nil {
			return err
		}
		return approve(result)
	})
	if err != nil {
		return result, fmt.Errorf("update entitlements: %w", err)
	}
	return result, nil
}

func (w *Writer) run(ctx context.Context, t transaction, c Command) (Result, error) {
	rules := rules{policy: w.Policy, readable: w.Readable, now: w.Now()}

	// No row may be written before its lock is held, or this could deadlock with the holder.
	t.locks.take(c.lockKeys(w.DB.Hash)...)
	scope, err := c.record(ctx, t)
	if err != nil {
		return Result{}, err
	}
	if scope, err = assignFacts(ctx, t, scope); err != nil {
		return Result{}, err
	}

	// What the rules ask for, and who else depends on what changed, shows only as they run. So makePlan
	// says what it lacks, starting from nothing, until it has all. If one of these later locks is held
	// elsewhere, the transaction starts again and waits for them all at once.
	loaded := newSnapshot(scope)
	p, missing := makePlan(loaded, scope, rules)
	for !missing.empty() {
		t.locks.take(missing.lockKeys()...)
		rows, err := load(ctx, t.tx, missing, w.Policy)
		if err != nil {
			return Result{}, err
		}
		loaded.add(missing, rows)
		p, missing = makePlan(loaded, scope, rules)
	}

	if err := write(ctx, t.tx, w.Outbox, p); err != nil {
		return Result{}, err
	}
	if p.result.Changes, err = announce(ctx, t.tx, p.audience, rules.now); err != nil {
		return Result{}, err
	}
	return p.result, nil
}
