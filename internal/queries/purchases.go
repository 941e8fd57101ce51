package queries

import (
	"context"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/queries/sqlc"
)

func toPurchase(r sqlc.PurchaseDetail) apitypes.Purchase {
	return apitypes.Purchase{
		Key: r.Key, Provider: r.Provider, ID: r.ID, Store: r.Store, Sandbox: r.Sandbox, OneTime: r.OneTime, Status: billing.Status(r.Status),
		Products: r.Products, Unmapped: r.Unmapped, Owner: r.OwnerID, Customers: billing.WithoutAnonymous(r.Customers),
		Unresolved: r.Unresolved, Rivals: r.Rivals, Doubt: billing.Doubt(r.Doubt), Missing: r.Missing, CheckedAt: r.CheckedAt, CreatedAt: r.CreatedAt,
	}
}

// Purchases lists a queue, from after the given key.
func (q *Queries) Purchases(ctx context.Context, queue apitypes.Queue, after string, limit int) ([]apitypes.Purchase, error) {
	var rows []sqlc.PurchaseDetail
	var err error
	switch queue {
	case apitypes.QueueUnresolved:
		rows, err = q.sql.UnresolvedPurchases(ctx, sqlc.UnresolvedPurchasesParams{After: after, Most: limit})
	case apitypes.QueueConflicts:
		rows, err = q.sql.ConflictingPurchases(ctx, sqlc.ConflictingPurchasesParams{After: after, Most: limit})
	case apitypes.QueueUnmapped:
		rows, err = q.sql.UnmappedPurchases(ctx, sqlc.UnmappedPurchasesParams{After: after, Most: limit})
	case apitypes.QueueUncertain:
		rows, err = q.sql.UncertainPurchases(ctx, sqlc.UncertainPurchasesParams{After: after, Most: limit})
	case apitypes.QueueMissing:
		rows, err = q.sql.MissingPurchases(ctx, sqlc.MissingPurchasesParams{After: after, Most: limit})
	default:
		return nil, apperror.New(apperror.Invalid, "queue must be unresolved, conflicts, unmapped, uncertain or missing")
	}
	return pg.Convert(rows, toPurchase), err
}

// PurchasesOf lists up to 1,000 purchases that a subject owns, owned or is named in: subscriptions first, and then the newest.
func (q *Queries) PurchasesOf(ctx context.Context, subject string) ([]apitypes.Purchase, error) {
	keys, err := q.sql.PurchaseKeysOf(ctx, sqlc.PurchaseKeysOfParams{Subject: subject, Ref: q.db.Hash.Ref(subject)})
	if err != nil {
		return nil, err
	}
	rows, err := q.sql.PurchasesByKey(ctx, keys)
	return pg.Convert(rows, toPurchase), err
}

// Products lists the catalogue.
func (q *Queries) Products(ctx context.Context) ([]apitypes.Product, error) {
	rows, err := q.sql.Products(ctx)
	return pg.Convert(rows, func(r sqlc.Product) apitypes.Product { return apitypes.Product(r) }), err
}

// Unmapped lists the products that need mapping, from up to countedMax purchases.
func (q *Queries) Unmapped(ctx context.Context) ([]apitypes.UnmappedProduct, error) {
	rows, err := q.sql.UnmappedProducts(ctx, countedMax)
	return pg.Convert(rows, func(r sqlc.UnmappedProductsRow) apitypes.UnmappedProduct { return apitypes.UnmappedProduct(r) }), err
}
