package settle

import (
	"slices"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/settle/identity"
)

// planLateErasure finds what the command brings about people who were erased.
// One origin may speak of many people, as a page of a backfill does, so each fact is judged alone.
func planLateErasure(loaded *snapshot, incoming []factstore.Row, purchases []evaluation) (e identity.LateErasure) {
	digests, named := map[string]bool{}, map[billing.ID]bool{}
	for _, p := range purchases {
		if !p.owner.Erased {
			continue
		}
		if p.incoming != nil || p.stored.Unresolved {
			e.Purchases = append(e.Purchases, identity.ErasedPurchase{
				Key: p.key, Customer: p.state.Names().Customer, Candidates: p.owner.Candidates, HadNoOwner: p.stored.Unresolved || p.absorbed,
			})
		}
		for _, r := range p.incoming {
			digests[r.Digest] = true
			for _, id := range r.Body.IDs() {
				named[id] = true
			}
		}
	}
	for _, r := range incoming {
		ids := r.Body.IDs()
		theirs := digests[r.Digest] || r.Purchase == "" && slices.ContainsFunc(ids, func(id billing.ID) bool { return named[id] })
		if theirs || slices.ContainsFunc(ids, func(id billing.ID) bool { return loaded.ids[id].Erased }) {
			e.Facts = append(e.Facts, identity.ErasedFact{Origin: r.Origin, IDs: ids, Theirs: theirs})
		}
	}
	return e
}
