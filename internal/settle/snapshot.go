package settle

import (
	"maps"
	"slices"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/pg"
)

// A snapshot is all that has been loaded so far, under its locks. Nothing here touches the database.
type snapshot struct {
	purchases map[string]*loadedPurchase
	// ids has an empty entry for an ID that we know nothing of, and products nil for one that is not mapped.
	ids      map[billing.ID]billing.Entry
	products map[Product]*billing.Mapping
	// resolved lists the IDs whose subject is not the one on record.
	resolved []resolvedID
	// pending is what the last round of loading showed to be needed too.
	pending request

	// lookedUp are the IDs that have been through the lookup, and absorbed the purchases that another was merged into.
	lookedUp, absorbed map[string]bool
}

// A request lists what to load.
type request struct {
	// purchases need their row and recent facts, and histories all of their facts.
	purchases, histories []string
	ids                  []string
	products             []Product
	// changedIDs and backdatedIDs, as in scope, need the purchases that depend on them.
	changedIDs, backdatedIDs []string
}

func (r request) empty() bool {
	return len(r.purchases)+len(r.histories)+len(r.ids)+len(r.products)+len(r.changedIDs)+len(r.backdatedIDs) == 0
}

func (r request) lockKeys() []string { return slices.Concat(r.purchases, r.ids) }

// A loadedPurchase is a purchase as it stood before the command, with the command's facts among its own.
type loadedPurchase struct {
	// stored is zero for a new purchase.
	stored storedPurchase
	// facts are those that the checkpoint does not cover or, with wholeHistory, all of them.
	facts, withdrawn []factstore.Row
	wholeHistory     bool
	// state is the fold of the facts. It is nil while the whole history is awaited.
	state *billing.State
}

// checkpoint is where the fold of the loaded facts starts.
func (p *loadedPurchase) checkpoint() billing.Checkpoint {
	if p.wholeHistory {
		return billing.Checkpoint{}
	}
	return pg.ZeroIfNull(p.stored.Checkpoint)
}

// A resolvedID records the subject that an ID had when its purchases were last worked out.
// The ref is the hash of that subject, and empty for none.
type resolvedID struct{ key, ref string }

// newSnapshot has nothing loaded, and asks for all that the scope names.
func newSnapshot(s scope) *snapshot {
	loaded := &snapshot{
		purchases: map[string]*loadedPurchase{}, ids: map[billing.ID]billing.Entry{}, products: map[Product]*billing.Mapping{},
		lookedUp: map[string]bool{}, absorbed: map[string]bool{},
	}
	maps.Copy(loaded.products, s.trialMappings)
	for _, m := range s.merges {
		loaded.absorbed[m.To] = true
	}
	named := newDependencies()
	for _, key := range s.namedIDs() {
		loaded.lookedUp[key], named.ids[billing.ID(key)] = true, true
	}
	// The rules will ask for these, so loading them now saves a round.
	for _, r := range s.facts {
		for _, it := range r.Body.Terms.Items {
			if !it.Named {
				named.products[Product{r.Provider, it.Product}], named.products[Product{r.Provider, it.Price}] = true, true
			}
		}
	}
	loaded.pending = request{purchases: slices.Compact(slices.Sorted(slices.Values(s.purchases))), changedIDs: s.changedIDs, backdatedIDs: s.backdatedIDs}
	loaded.pending = loaded.missing(named)
	return loaded
}

// missing gives what is pending, and whichever of the dependencies have not been loaded.
func (s *snapshot) missing(needed dependencies) request {
	r := s.pending
	r.ids, r.products = slices.Clone(r.ids), slices.Clone(r.products)
	for id := range needed.ids {
		if _, have := s.ids[id]; !have {
			r.ids = append(r.ids, string(id))
		}
	}
	for product := range needed.products {
		if _, have := s.products[product]; !have {
			r.products = append(r.products, product)
		}
	}
	return r
}

// add takes in the answer to a request.
func (s *snapshot) add(asked request, got answer) {
	s.pending = request{}
	s.addPurchases(asked, got)
	s.addIDs(asked, got)
	for _, product := range asked.products {
		s.products[product] = nil
	}
	for _, row := range got.products {
		s.products[row.Product] = &row.Mapping
	}
	slices.Sort(got.dependents)
	s.pending.purchases = slices.DeleteFunc(slices.Compact(got.dependents), func(key string) bool { return s.purchases[key] != nil })
}

func (s *snapshot) addPurchases(asked request, got answer) {
	for _, key := range asked.purchases {
		s.purchases[key] = &loadedPurchase{}
	}
	for _, row := range got.purchases {
		s.purchases[row.Key].stored = row
	}
	for _, key := range asked.histories {
		s.purchases[key] = &loadedPurchase{stored: s.purchases[key].stored, wholeHistory: true}
	}
	for _, r := range got.facts {
		if p := s.purchases[r.Purchase]; r.Withdrawn {
			p.withdrawn = append(p.withdrawn, r)
		} else {
			p.facts = append(p.facts, r)
		}
	}
	for _, key := range slices.Concat(asked.purchases, asked.histories) {
		p := s.purchases[key]
		facts := factstore.Facts(p.facts)
		// A checkpoint may hold a fact that has since been withdrawn or moved away, and lacks those that a merge brought.
		stale := p.withdrawn != nil || p.stored.Checkpoint != nil && (s.absorbed[key] || len(facts) == 0)
		if !p.wholeHistory && (stale || !p.checkpoint().Admits(facts)) {
			s.pending.histories = append(s.pending.histories, key)
		} else {
			p.state = new(p.checkpoint().Resume(facts))
		}
	}
}

func (s *snapshot) addIDs(asked request, got answer) {
	for _, key := range asked.ids {
		s.ids[billing.ID(key)] = billing.Entry{}
	}
	for _, row := range got.ids {
		entry := billing.Entry{Subject: row.Subject, Erased: row.Erased}
		unrecorded := row.RecordedRef == nil
		switch {
		case pg.ZeroIfNull(row.RecordedRef) != row.Ref:
			entry.Latecomer = !unrecorded && *row.RecordedRef == ""
			s.resolved, s.pending.changedIDs = append(s.resolved, resolvedID{row.Key, row.Ref}), append(s.pending.changedIDs, row.Key)
		case unrecorded && s.lookedUp[row.Key]:
			// Only an ID that has been through the lookup is known to be nobody's.
			s.resolved = append(s.resolved, resolvedID{row.Key, ""})
		}
		s.ids[billing.ID(row.Key)] = entry
	}
	for _, row := range got.ties {
		entry := s.ids[row.Anchor]
		row.Tie.At = row.At
		entry.Ties = append(entry.Ties, row.Tie)
		s.ids[row.Anchor] = entry
	}
}
