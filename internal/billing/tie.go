package billing

import (
	"slices"
	"time"
)

// A Tie is a relation between customers' IDs, such as an alias or a transfer, that holds apart from
// any one purchase. It is filed under each of its Anchors, the IDs that lead to it. The JSON form is stored.
type Tie struct {
	Kind TieKind `json:"kind"`
	// At is the time of the earliest fact that stated the tie.
	At  time.Time `json:"-"`
	IDs []ID      `json:"ids,omitempty"`
	// Transfer and When are set for a TieTransfer: each one is a tie of its own.
	Transfer *Transfer `json:"transfer,omitempty"`
	When     time.Time `json:"when,omitzero"`

	Anchors []ID `json:"-"`
}

// TieKind tells ties apart.
type TieKind string

// The kinds of tie.
const (
	TieAlias    TieKind = "alias"
	TieTransfer TieKind = "transfer"
	TieClosed   TieKind = "closed"
	// TiePayer says whom a provider's customer has paid for.
	TiePayer TieKind = "payer"
)

// Ties extracts the fact's statements about customers.
func (f Fact) Ties() []Tie {
	var ties []Tie
	n := f.Names
	if len(n.Aliases) > 0 {
		ids := idSet(append(slices.Clone(n.Aliases), n.Claimant))
		ties = append(ties, Tie{Kind: TieAlias, At: f.At, IDs: ids, Anchors: ids})
	}
	if t := f.Transfer; t != nil {
		ties = append(ties, Tie{Kind: TieTransfer, At: f.At, When: f.At, Transfer: t, Anchors: t.From})
	}
	if n.Customer == "" {
		return ties
	}
	if f.ClosesCustomer {
		ties = append(ties, Tie{Kind: TieClosed, At: f.At, Anchors: []ID{n.Customer}})
	}
	if users := idSet(append(slices.Clone(n.User), n.Reference)); len(users) > 0 {
		ties = append(ties, Tie{Kind: TiePayer, At: f.At, IDs: users, Anchors: []ID{payerAnchor(n.Customer)}})
	}
	return ties
}

// payerAnchor keeps payer ties, which can be many and are seldom needed, apart
// from the ties that every purchase of the customer reads.
func payerAnchor(customer ID) ID { return customer + "/payer" }

// An Entry is what is known about one ID.
type Entry struct {
	// Subject is empty for an unknown or erased ID.
	Subject string
	Erased  bool
	// Latecomer marks an ID that purchases last saw as unknown, and that has just become a subject's.
	Latecomer bool
	Ties      []Tie
}

// A Directory looks up an ID. Ownership depends on exactly the IDs that it asks for.
type Directory func(ID) Entry

// customer follows aliases from ids to all names of the same customer.
func (d Directory) customer(ids []ID) []ID {
	names := slices.Clone(ids)
	seen := make(map[ID]bool, len(ids))
	for _, id := range ids {
		seen[id] = true
	}
	for i := 0; i < len(names); i++ {
		for _, tie := range d(names[i]).Ties {
			for _, id := range tie.IDs {
				if tie.Kind == TieAlias && !seen[id] {
					seen[id], names = true, append(names, id)
				}
			}
		}
	}
	return idSet(names)
}

func (d Directory) ties(ids []ID, kind TieKind) (ties []Tie) {
	for _, id := range ids {
		for _, tie := range d(id).Ties {
			if tie.Kind == kind {
				ties = append(ties, tie)
			}
		}
	}
	return ties
}

func (d Directory) anyErased(ids []ID) bool {
	return slices.ContainsFunc(ids, func(id ID) bool { return d(id).Erased })
}

// subjects gives the known subjects among ids, sorted.
func (d Directory) subjects(ids []ID) (subjects []string) {
	for _, id := range ids {
		if subject := d(id).Subject; subject != "" {
			subjects = append(subjects, subject)
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
