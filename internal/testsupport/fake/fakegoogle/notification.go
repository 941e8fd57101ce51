package fakegoogle

import (
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A Notification is a developer notification. One of its last three fields is set.
type Notification struct {
	// PackageName defaults to the vendor's.
	PackageName  string    `json:"packageName"`
	At           time.Time `json:"-"`
	Subscription Change    `json:"subscriptionNotification,omitzero"`
	Product      Change    `json:"oneTimeProductNotification,omitzero"`
	Voided       Voided    `json:"voidedPurchaseNotification,omitzero"`
}

// A Change says that something happened to a token.
type Change struct {
	Type  int    `json:"notificationType"`
	Token string `json:"purchaseToken"`
}

// Voided says that an order was refunded. The types are 1 for a subscription and
// a full refund, and 2 for a one-time product and a partial refund.
type Voided struct {
	Token       string `json:"purchaseToken"`
	Order       string `json:"orderId"`
	ProductType int    `json:"productType"`
	RefundType  int    `json:"refundType"`
}

// Event wraps the notification as a Pub/Sub push with the given message ID.
func (n Notification) Event(id string) fake.Event {
	if n.PackageName == "" {
		n.PackageName = PackageName
	}
	type message struct {
		Data      []byte    `json:"data"`
		ID        string    `json:"messageId"`
		Published time.Time `json:"publishTime"`
	}
	data := fake.JSON(struct {
		Version string `json:"version"`
		Millis  int64  `json:"eventTimeMillis,string"`
		Notification
	}{"1.0", n.At.UnixMilli(), n})
	return fake.Event{ID: id, Body: fake.JSON(struct {
		Message      message `json:"message"`
		Subscription string  `json:"subscription"`
	}{message{data, id, n.At.UTC()}, "projects/example/subscriptions/entitled"})}
}
