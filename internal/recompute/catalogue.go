package recompute

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/recompute/sqlc"
	"github.com/entitled-go/entitled/internal/settle"
)

// PreviewProduct shows what SetProduct would do to a sample of the purchases that give access now.
func (r *Recomputer) PreviewProduct(ctx context.Context, p apitypes.Product) (settle.Result, error) {
	product := settle.Product{Provider: p.Provider, ID: p.Product}
	sample, err := r.sql().SampleOfProduct(ctx, sqlc.SampleOfProductParams{Product: product.StoredKey(), Most: pg.PageSize})
	if err != nil {
		return settle.Result{}, err
	}
	var mapping *billing.Mapping
	if p.Entitlements != nil {
		mapping = &billing.Mapping{Entitlements: p.Entitlements, Days: p.Days}
	}
	return r.Writer.PreviewMapping(ctx, product, mapping, sample)
}

const (
	deleteProduct = `DELETE FROM products WHERE (provider, product) = (@provider, @product)`
	upsertProduct = `
		INSERT INTO products (provider, product, entitlements, days) VALUES (@provider, @product, @entitlements, @days)
		ON CONFLICT (provider, product) DO UPDATE SET entitlements = @entitlements, days = @days`
	insertJob = `INSERT INTO resettlements (needs) VALUES (@product) RETURNING id`
)

// SetProduct maps a product, or with nil entitlements unmaps it. Existing purchases
// follow within the given time, or else in the background; it reports which.
func (r *Recomputer) SetProduct(ctx context.Context, p apitypes.Product, patience time.Duration) (done bool, err error) {
	j := job{product: settle.Product{Provider: p.Provider, ID: p.Product}.StoredKey()}
	err = r.DB.Transact(ctx, func(tx *pg.Tx) error {
		// Waits out every command that read the old mapping, so that the job finds their purchases.
		tx.Lock(pg.LockCatalogue)
		if p.Entitlements == nil {
			tx.Exec(deleteProduct, pg.Args{"provider": p.Provider, "product": p.Product})
		} else {
			tx.Exec(upsertProduct, pg.Args{"provider": p.Provider, "product": p.Product, "entitlements": p.Entitlements, "days": p.Days})
		}
		pg.SelectValue(tx, &j.id, insertJob, pg.Args{"product": j.product})
		return nil
	})
	for began := time.Now(); err == nil && !done && time.Since(began) < patience; {
		done, err = r.advance(ctx, &j)
	}
	return done, err
}
