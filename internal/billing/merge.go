package billing

// A Handle is one of the IDs that a purchase goes by: its own, or that of a transaction, invoice or payment.
type Handle struct {
	// Key stands for the ID, and Purchase for the purchase's own ID. They are equal in the purchase's own handle.
	Key, Purchase string
	// Lasting says that some fact has given the purchase's own ID. Otherwise its ID is a stand-in: see Fact.Provisional.
	Lasting bool
}

// A Merge moves everything from one purchase to another, which turned out to be the same.
type Merge struct{ From, To string }

// Handles holds the known handles by key.
type Handles map[string]Handle

// HandleIDs lists the IDs by which the fact knows its purchase, starting with Fact.Purchase.
func (f Fact) HandleIDs() []string {
	if f.Purchase == "" {
		return nil
	}
	return append([]string{f.Purchase}, f.Handles...)
}

// Join makes the keys of one fact's HandleIDs belong to one purchase. It returns the keys that
// are new or have become a purchase's own, and the merges in order. Two lasting purchases never merge.
func (h Handles) Join(keys []string, provisional bool) (added []string, merges []Merge) {
	merge := func(from, to Handle) {
		for key, handle := range h {
			if handle.Purchase == from.Purchase {
				h[key] = Handle{Key: key, Purchase: to.Purchase, Lasting: to.Lasting}
			}
		}
		if from.Purchase != to.Purchase {
			merges = append(merges, Merge{From: from.Purchase, To: to.Purchase})
		}
	}
	first := keys[0]
	before, known := h[first]
	if isOwnID := before.Lasting && before.Purchase == first; !known || !provisional && !isOwnID {
		h[first], added = Handle{Key: first, Purchase: first, Lasting: !provisional}, append(added, first)
		if known && !before.Lasting {
			merge(before, h[first])
		}
	}
	for _, key := range keys[1:] {
		ours := h[first]
		switch theirs, known := h[key]; {
		case !known:
			h[key], added = Handle{Key: key, Purchase: ours.Purchase, Lasting: ours.Lasting}, append(added, key)
		case theirs.Purchase == ours.Purchase, theirs.Lasting && ours.Lasting:
		// A lasting purchase wins, and between two stand-ins the lower key.
		case theirs.Lasting, !ours.Lasting && theirs.Purchase < ours.Purchase:
			merge(ours, theirs)
		default:
			merge(theirs, ours)
		}
	}
	return added, merges
}
