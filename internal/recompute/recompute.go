// Package recompute works stored purchases out again, a page at a time, when what
// they were worked out from changes: the catalogue, the settings or the rules.
package recompute

import (
	"context"
	"encoding/json"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/recompute/sqlc"
	"github.com/entitled-go/entitled/internal/settle"
)

// A Recomputer keeps its progress in the database, so any worker can go on with a job.
type Recomputer struct {
	DB        *pg.DB
	Writer    *settle.Writer
	Inbox     *inbox.Inbox
	Providers provider.Set
	// Brake refuses a loss of access that is too wide to be ordinary.
	Brake func(losers, read int) error
}

func (r *Recomputer) sql() *sqlc.Queries { return sqlc.New(r.DB.Pool) }

// A job is a row of resettlements: the purchases that await working out again.
type job struct {
	id int64
	// product is the stored key of the one whose mapping changed. If the settings did, it is empty, and the job covers all purchases.
	product string
	// after is the key of the last purchase that is done.
	after string
}

// AdoptPolicy has all purchases worked out again if the rules or the access settings have changed.
func (r *Recomputer) AdoptPolicy(ctx context.Context) error {
	// An upgrade covers the settings too, so this leaves the second statement nothing to do.
	if err := r.sql().AdoptRules(ctx, sqlc.AdoptRulesParams{Rules: billing.RulesVersion, Policy: r.policyDigest()}); err != nil {
		return err
	}
	return r.sql().AdoptSettings(ctx, r.policyDigest())
}

func (r *Recomputer) policyDigest() string {
	policy, _ := json.Marshal(r.Writer.Policy) // Numbers, flags and text always encode.
	return idhash.Digest(policy)
}

// NextPage works out one page of the purchases that a catalogue edit or new settings
// have yet to reach, and reports whether there may be more.
func (r *Recomputer) NextPage(ctx context.Context) (more bool, err error) {
	row, err := r.sql().NextJob(ctx, r.policyDigest())
	if err != nil {
		return false, pg.OrMissing(err, nil)
	}
	_, err = r.advance(ctx, &job{id: row.ID, product: row.Needs, after: row.After})
	return true, err
}

func (r *Recomputer) advance(ctx context.Context, j *job) (done bool, err error) {
	page := settle.Recompute{Cause: billing.CauseCatalogue}
	if j.product != "" {
		page.Purchases, err = r.sql().PurchasesOfProduct(ctx, sqlc.PurchasesOfProductParams{Product: j.product, After: j.after, Most: pg.PageSize})
	} else {
		page.Cause = billing.CauseSettings
		page.Purchases, err = r.sql().AllPurchases(ctx, sqlc.AllPurchasesParams{After: j.after, Most: pg.PageSize})
	}
	if err != nil {
		return false, err
	}
	if _, err := r.Writer.Apply(ctx, page); err != nil {
		return false, err
	}
	if len(page.Purchases) < pg.PageSize {
		return true, r.sql().DeleteJob(ctx, j.id)
	}
	j.after = page.Purchases[pg.PageSize-1]
	return false, r.sql().AdvanceJob(ctx, sqlc.AdvanceJobParams{After: j.after, ID: j.id})
}
