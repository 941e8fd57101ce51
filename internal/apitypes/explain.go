package apitypes

import (
	"encoding/json"
	"time"

	"github.com/entitled-go/entitled/internal/billing"
)

// An Explanation says what a subject may use, and why.
type Explanation struct {
	Subject string `json:"subject_id"`
	// Answer is one plain sentence.
	Answer       string                 `json:"answer"`
	Known        bool                   `json:"known"`
	Erased       bool                   `json:"erased"`
	Entitlements []ExplainedEntitlement `json:"entitlements"`
	Purchases    []ExplainedPurchase    `json:"purchases"`
	// Unfinished are the pending and failed events that name the subject.
	Unfinished []Event `json:"unfinished"`
	Links      []Link  `json:"links"`
	// Log holds the latest changes of access, and Actions operators' latest actions.
	Log     []LogEntry   `json:"log"`
	Actions []AuditEntry `json:"actions"`
}

// An ExplainedEntitlement names the purchase, by key, and the source that decided it.
type ExplainedEntitlement struct {
	billing.Entitlement
	Purchase  string `json:"purchase"`
	DecidedBy string `json:"decided_by"`
}

// An ExplainedPurchase is a purchase that the subject owns, owned or is named in.
type ExplainedPurchase struct {
	Purchase
	// Reason is a phrase such as "refunded on 3 May 2026".
	Reason string `json:"reason"`
	// Warnings name whatever is unresolved, unmapped, sandbox or uncertain.
	Warnings  []string `json:"warnings"`
	DecidedBy string   `json:"decided_by"`
	Timeline  []Moment `json:"timeline"`
	// ExpiresAt and AccessUntil are those of the longest access that it gives or gave the subject, for drawing. They are zero without any.
	ExpiresAt   time.Time `json:"-"`
	AccessUntil time.Time `json:"-"`
}

// A Moment is one fact in a purchase's history.
type Moment struct {
	// Source is an event's ID if EventType is set, and otherwise a read, a report or an operator's action.
	Source     string     `json:"source"`
	EventType  string     `json:"event_type,omitempty"`
	At         time.Time  `json:"at"`
	ReceivedAt *time.Time `json:"received_at,omitempty"`
	// Late says that it came over an hour after it happened, or after a newer event.
	Late bool `json:"late"`
	// Lost says why its terms do not stand, if they do not.
	Lost billing.Verdict `json:"lost,omitempty"`

	Status      billing.Status `json:"status,omitempty"`
	PeriodStart time.Time      `json:"period_start,omitzero"`
	PeriodEnd   time.Time      `json:"period_end,omitzero"`
	GraceUntil  time.Time      `json:"grace_until,omitzero"`
	// Meaning is its word in the analytics vocabulary, if it has one.
	Meaning billing.EventName `json:"meaning,omitempty"`
}

// An Export is everything that is held about a subject.
type Export struct {
	Explanation
	Analytics []AnalyticsEvent `json:"analytics"`
	Events    []ExportedEvent  `json:"events"`
}

// An ExportedEvent has its body only for an actor who may decrypt.
type ExportedEvent struct {
	Event
	Raw json.RawMessage `json:"raw_event,omitempty"`
}
