package settle

import (
	"context"
	"slices"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/pg"
)

// handleKeys gives the keys of the IDs by which a fact knows its purchase.
func handleKeys(hash idhash.Hasher, provider string, f billing.Fact) []string {
	return pg.Convert(f.HandleIDs(), func(id string) string { return hash.PurchaseKey(provider, f.Scope, id) })
}

// assignFacts locks what the command's facts name, stores their ties, and puts each
// fact under its purchase. It returns the scope with all that this has touched.
func assignFacts(ctx context.Context, t transaction, s scope) (scope, error) {
	keys := pg.Convert(s.facts, func(r factstore.Row) []string { return handleKeys(t.db.Hash, r.Provider, r.Body) })
	for _, r := range s.facts {
		if r.Purchase != "" {
			s.purchases = append(s.purchases, r.Purchase)
		}
	}
	allKeys := slices.Concat(keys...)
	t.locks.take(slices.Concat(allKeys, s.purchases, s.namedIDs())...)
	if len(s.facts) == 0 {
		return s, nil
	}

	var ties []changedTie
	if err := storeTies(ctx, t.tx, s.facts, &ties); err != nil {
		return s, err
	}
	handles, err := lockHandles(ctx, t, allKeys)
	if err != nil {
		return s, err
	}
	for _, tie := range ties {
		// When an alias or a transfer was first seen matters little, but a customer's closing has effect from its time.
		if tie.Backdated && tie.Kind != billing.TieClosed {
			s.backdatedIDs = append(s.backdatedIDs, tie.Anchor)
		} else {
			s.changedIDs = append(s.changedIDs, tie.Anchor)
		}
	}

	s.merges = joinHandles(t.tx, handles, s.facts, keys)
	for _, m := range s.merges {
		s.purchases = append(s.purchases, m.From, m.To)
	}
	var withdrawn []factstore.Row
	for i, r := range s.facts {
		switch {
		case r.Purchase != "":
			if purchase := handles[keys[i][0]].Purchase; purchase != "" && purchase != r.Purchase {
				factstore.Refile(t.tx, r, purchase)
				s.facts[i].Purchase, s.purchases = purchase, append(s.purchases, purchase)
			}
		case r.Withdrawn:
			// One about a purchase stays until the purchase has been folded without it.
			withdrawn = append(withdrawn, r)
		}
	}
	factstore.DeleteWithdrawn(t.tx, withdrawn)
	return s, nil
}

const selectHandles = `
	SELECT h.key, h.purchase, (SELECT lasting FROM purchase_handles WHERE key = h.purchase) AS lasting
	FROM purchase_handles h WHERE h.key = ANY(@keys)`

// lockHandles flushes the transaction, loads the handles that exist, and locks their purchases.
func lockHandles(ctx context.Context, t transaction, keys []string) (billing.Handles, error) {
	for {
		var rows []billing.Handle
		if len(keys) > 0 {
			pg.Select(t.tx, &rows, selectHandles, pg.Args{"keys": keys})
		}
		if err := t.tx.Flush(ctx); err != nil {
			return nil, err
		}
		// A purchase can be merged away until we hold its lock, so look again after taking a new one.
		if t.locks.take(pg.Convert(rows, func(h billing.Handle) string { return h.Purchase })...) {
			continue
		}
		handles := make(billing.Handles, len(rows))
		for _, h := range rows {
			handles[h.Key] = h
		}
		return handles, nil
	}
}

const (
	// The emptied purchase is deleted once it has been worked out to nothing. Its pin passes on, if the other has none.
	mergePurchases = `
		WITH moved_handles AS (UPDATE purchase_handles SET purchase = @to WHERE purchase = @from),
		moved_facts AS (UPDATE facts SET purchase = @to, folded = false WHERE purchase = @from)
		UPDATE purchases p SET pin = emptied.pin FROM purchases emptied
		WHERE emptied.key = @from AND emptied.pin IS NOT NULL AND p.key = @to AND p.pin IS NULL`

	upsertHandles = `
		INSERT INTO purchase_handles (key, purchase, value, scope, lasting)
		SELECT * FROM unnest(@keys::text[], @purchases::text[], @values::text[], @scopes::text[], @lasting::boolean[])
		ON CONFLICT (key) DO UPDATE SET purchase = excluded.purchase, lasting = excluded.lasting`
)

// joinHandles adds the facts' handles, whose keys are given fact by fact, and queues the merges that follow.
func joinHandles(tx *pg.Tx, handles billing.Handles, facts []factstore.Row, keys [][]string) (merges []billing.Merge) {
	var added, values, scopes []string
	seen := map[string]bool{}
	for i, r := range facts {
		if r.Purchase == "" || r.Withdrawn {
			continue
		}
		fresh, merged := handles.Join(keys[i], r.Body.Provisional)
		merges = append(merges, merged...)
		for _, key := range fresh {
			if !seen[key] {
				value := r.Body.HandleIDs()[slices.Index(keys[i], key)]
				seen[key], added, values, scopes = true, append(added, key), append(values, value), append(scopes, r.Body.Scope)
			}
		}
	}
	for _, m := range merges {
		tx.Exec(mergePurchases, pg.Args{"from": m.From, "to": m.To})
	}
	if added != nil {
		tx.Exec(upsertHandles, pg.Args{
			"keys": added, "values": values, "scopes": scopes,
			"purchases": pg.Convert(added, func(key string) string { return handles[key].Purchase }),
			// Only a purchase's own handle says whether it is lasting.
			"lasting": pg.Convert(added, func(key string) bool { return handles[key].Lasting && handles[key].Purchase == key }),
		})
	}
	return merges
}
