package apitypes

import (
	"encoding/json"
	"time"

	"github.com/shopspring/decimal"

	"github.com/entitled-go/entitled/internal/billing"
)

// An AnalyticsEvent is one business event.
type AnalyticsEvent struct {
	InsertID   string           `json:"insert_id"`
	Name       string           `json:"name"`
	OccurredAt time.Time        `json:"occurred_at"`
	Subject    *string          `json:"subject_id"`
	Provider   string           `json:"provider"`
	Store      string           `json:"store"`
	Product    *string          `json:"product"`
	Amount     *decimal.Decimal `json:"amount"`
	Currency   *string          `json:"currency"`
	Sandbox    bool             `json:"sandbox"`
}

// A Notification is one change, as the application gets it by webhook or from the feed.
type Notification struct {
	ID        string                   `json:"id"`
	Type      billing.NotificationType `json:"type"`
	Timestamp time.Time                `json:"timestamp"`
	Data      json.RawMessage          `json:"data"`
}

// A FailedDelivery was rejected, or ran out of retries.
type FailedDelivery struct {
	Item     int64     `json:"item"`
	About    string    `json:"about"`
	QueuedAt time.Time `json:"queued_at"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
}

// A ResendRequest names a failed delivery. Zero is all.
type ResendRequest struct {
	Item int64 `json:"item,omitempty"`
}
