package apitypes

import (
	"time"

	"github.com/entitled-go/entitled/internal/billing"
)

// A Link says that a provider's ID belongs to a subject.
type Link struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

// A Registration makes a subject known, with any links.
type Registration struct {
	ID    string `json:"id"`
	Links []Link `json:"links,omitempty"`
}

// A LinksRequest is the body of a registration.
type LinksRequest struct {
	Links []Link `json:"links"`
}

// An ImportRequest registers many subjects.
type ImportRequest struct {
	Subjects []Registration `json:"subjects"`
}

// An ImportReport says what an import did.
type ImportReport struct {
	Registered int `json:"registered"`
	// Erased counts subjects that were left out, since an old export must not bring them back.
	Erased  int `json:"erased"`
	Changed int `json:"changed"`
}

// Access is the answer to "what may this subject use?".
type Access struct {
	Entitlements []billing.Entitlement `json:"entitlements"`
}

// A SyncRequest may name a purchase whose webhook has not come yet.
type SyncRequest struct {
	// CheckoutSession is short for the provider stripe with that proof.
	CheckoutSession string `json:"checkout_session_id,omitempty"`
	Proof
}

// A Proof is what a client was given at purchase.
type Proof struct {
	Provider string `json:"provider,omitempty"`
	Proof    string `json:"proof,omitempty"`
}

// Synced is a subject's access after a sync.
type Synced struct {
	Access
	// Complete is false if a provider did not answer. Access is then as good as it was before.
	Complete  bool           `json:"complete"`
	Providers []ProviderRead `json:"providers"`
}

// A ProviderRead says how one provider's part of a sync went.
type ProviderRead struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
}

// An Override is an operator's decision on one entitlement. It replaces their last one on it.
type Override struct {
	Action OverrideAction `json:"action"`
	Until  time.Time      `json:"until,omitzero"`
	Reason string         `json:"reason"`
	// Quantity is the seats granted, and 1 if left out.
	Quantity int `json:"quantity,omitempty"`
}

// OverrideAction is what an Override does.
type OverrideAction string

// The actions. Withdraw blocks the entitlement even if it is paid for, and Clear ends a grant or a block.
const (
	Grant    OverrideAction = "grant"
	Withdraw OverrideAction = "withdraw"
	Clear    OverrideAction = "clear"
)

// An Erasure counts what was removed.
type Erasure struct {
	IDs    int `json:"ids"`
	Bodies int `json:"raw_events"`
}
