package settle

import (
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

// A Result is what a command did.
type Result struct {
	// Purchases are those that were worked out, in the order of their keys.
	Purchases []Purchase
	Changes   []billing.AccessChange
	// Doubts are those that the command's facts raise themselves, and that a provider's API can answer.
	Doubts []Doubt

	// ErasureLifted says that a Register brought an erased subject or ID back.
	ErasureLifted bool
	// Erased counts what an Erase removed.
	Erased apitypes.Erasure
}

// CutShort counts the subjects who lose time that was paid for.
func (r Result) CutShort() int { return billing.SubjectsCutShort(r.Changes) }

// A Purchase is how one stands after a command.
type Purchase struct {
	Key        string
	Owners     []string
	Unresolved bool
	// Origins are those of the command's facts about this purchase.
	Origins []string
	// Uncertain says that the provider can and should be asked about it now.
	Uncertain bool
	// Lagging says that it was asked, and its API had not caught up with a recent event.
	Lagging bool
}

// HasNewFacts reports whether the command brought facts about the purchase.
func (p Purchase) HasNewFacts() bool { return len(p.Origins) > 0 }

// A Doubt is a fact's request for a read, of its purchase or else of its customers.
type Doubt struct {
	Origin        string
	Doubt         billing.Doubt
	AboutPurchase bool
}
