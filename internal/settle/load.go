package settle

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/pg"
)

// An answer is the rows that a request found.
type answer struct {
	purchases  []storedPurchase
	facts      []factstore.Row
	ids        []idRow
	ties       []tieRow
	products   []productRow
	dependents []string
}

// A storedPurchase is what planning needs of a purchase's row.
type storedPurchase struct {
	Key        string
	StoreID    string
	Products   []string
	Grants     []billing.Grant
	Doubt      billing.Doubt
	Checkpoint *billing.Checkpoint
	Consulted  []string

	Unresolved bool
	Rivals     []string
	Candidates []billing.ID
	OwnerSince []time.Time
	OwnerIDs   []string
	Pin        *billing.Pin

	CheckedAt *time.Time
	Missing   bool
	CreatedAt time.Time
}

func (p storedPurchase) exists() bool { return p.Key != "" }

// ownership is as much of it as is stored.
func (p storedPurchase) ownership() billing.Ownership {
	o := billing.Ownership{Rivals: p.Rivals, Candidates: p.Candidates}
	for i, since := range p.OwnerSince {
		o.History = append(o.History, billing.Tenure{Since: since, Subject: p.OwnerIDs[i]})
	}
	return o
}

type idRow struct {
	Key string
	// Ref and Subject are those of the ID's subject, and empty without one.
	Ref, Subject string
	Erased       bool
	// RecordedRef is the Ref that the ID had when its purchases were last worked out, and nil if none has been.
	RecordedRef *string
}

type tieRow struct {
	Anchor billing.ID
	At     time.Time
	Tie    billing.Tie
}

type productRow struct {
	Product
	billing.Mapping
}

const (
	selectPurchases = `
		SELECT key, store_id, products, grants, doubt, checkpoint, consulted, unresolved, rivals, candidates,
		       owner_since, owner_ids, pin, checked_at, missing, created_at
		FROM purchases WHERE key = ANY(@keys)`

	selectIDs = `
		SELECT key, coalesce(subject_ref, '') AS ref, coalesce(subject_id, '') AS subject, erased, settled AS recorded_ref
		FROM id_subjects WHERE key = ANY(@keys)`

	selectTies = `SELECT anchor, at, body AS tie FROM ties WHERE anchor = ANY(@keys)`

	selectProducts = `
		SELECT provider, product AS id, entitlements, days
		FROM unnest(@providers::text[], @products::text[]) wanted (provider, product) JOIN products USING (provider, product)`

	selectDependents = `SELECT purchase FROM dependencies WHERE needs = ANY(@keys)`

	// When an alias was first seen matters only to a choice among several subjects.
	selectContestedDependents = `
		SELECT purchase FROM dependencies JOIN purchases ON key = purchase
		WHERE needs = ANY(@keys) AND (rivals <> '{}' OR cardinality(owner_ids) > 1 OR @shared)`
)

// load answers a request in one round trip. It writes nothing.
func load(ctx context.Context, tx *pg.Tx, r request, policy billing.Policy) (got answer, err error) {
	if len(r.purchases) > 0 {
		pg.Select(tx, &got.purchases, selectPurchases, pg.Args{"keys": r.purchases})
		factstore.SelectRecent(tx, &got.facts, r.purchases)
	}
	if len(r.histories) > 0 {
		factstore.SelectAll(tx, &got.facts, r.histories)
	}
	if len(r.ids) > 0 {
		pg.Select(tx, &got.ids, selectIDs, pg.Args{"keys": r.ids})
		pg.Select(tx, &got.ties, selectTies, pg.Args{"keys": r.ids})
	}
	if len(r.products) > 0 {
		pg.Select(tx, &got.products, selectProducts, pg.Args{
			"providers": pg.Convert(r.products, func(p Product) string { return p.Provider }),
			"products":  pg.Convert(r.products, func(p Product) string { return p.ID }),
		})
	}
	if len(r.changedIDs) > 0 {
		pg.SelectColumn(tx, &got.dependents, selectDependents, pg.Args{"keys": r.changedIDs})
	}
	if len(r.backdatedIDs) > 0 {
		pg.SelectColumn(tx, &got.dependents, selectContestedDependents, pg.Args{"keys": r.backdatedIDs, "shared": policy.Share})
	}
	err = tx.Flush(ctx)
	return got, err
}
