package apitypes

import (
	"time"

	"github.com/entitled-go/entitled/internal/billing"
)

// A Purchase is one subscription or one-time buy, as operators see it.
type Purchase struct {
	// Key is ours, and ID the provider's.
	Key      string         `json:"key"`
	Provider string         `json:"provider"`
	ID       string         `json:"id"`
	Store    string         `json:"store"`
	Sandbox  bool           `json:"sandbox"`
	OneTime  bool           `json:"one_time"`
	Status   billing.Status `json:"status"`
	Products []string       `json:"products"`
	Unmapped []string       `json:"unmapped"`
	Owner    *string        `json:"subject_id"`
	// Customers are the outside IDs that could make a subject its owner.
	Customers  []string      `json:"customers"`
	Unresolved bool          `json:"unresolved"`
	Rivals     []string      `json:"rivals"`
	Doubt      billing.Doubt `json:"uncertain,omitempty"`
	Missing    bool          `json:"missing"`
	CheckedAt  *time.Time    `json:"checked_at"`
	CreatedAt  time.Time     `json:"created_at"`
}

// A Queue is a kind of purchase that needs an operator's attention.
type Queue string

// The queues.
const (
	QueueUnresolved Queue = "unresolved"
	QueueConflicts  Queue = "conflicts"
	QueueUnmapped   Queue = "unmapped"
	QueueUncertain  Queue = "uncertain"
	QueueMissing    Queue = "missing"
)

// Matches is what an ID turned out to be.
type Matches struct {
	Subjects  []string   `json:"subjects"`
	Purchases []Purchase `json:"purchases"`
	Events    []Event    `json:"events"`
}

// A LogEntry is one change to what a purchase gave a subject.
type LogEntry struct {
	At       time.Time             `json:"at"`
	Subject  string                `json:"subject_id"`
	Purchase string                `json:"purchase"`
	Cause    billing.Cause         `json:"cause"`
	Origin   string                `json:"origin,omitempty"`
	Before   []billing.LoggedGrant `json:"before"`
	After    []billing.LoggedGrant `json:"after"`
}

// An AssignRequest gives a purchase to a subject.
type AssignRequest struct {
	Subject string `json:"subject_id"`
}
