package rules_test

import (
	"testing"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakepaddle"
)

func TestPaddleAccessFollowsWhatWasPaid(t *testing.T) {
	gold := fakepaddle.Item{Product: fake.Gold, Price: "pri_once", Quantity: 1, Total: 500, OneTime: true}
	subscription := func(c cast) fakepaddle.Subscription { return fakepaddle.NewSubscription(c.id, c.a, day(-10), day(20)) }
	// disputed is a lifetime purchase, and one adjustment a day.
	disputed := func(actions ...string) func(cast) []fake.Event {
		return func(c cast) []fake.Event {
			paid := fakepaddle.NewTransaction(c.id, c.a, day(-10))
			events := []fake.Event{paid.Completed(day(-10))}
			for i, action := range actions {
				events = append(events, paid.Adjust(c.id+action, action).Event("adjustment.created", day(float64(i-5))))
			}
			return events
		}
	}
	runCases(t, "paddle", []known{
		{name: "a warning", events: disputed("chargeback_warning"), a: "none", revenueA: "0.00"},
		{name: "a warning is reversed", events: disputed("chargeback_warning", "chargeback_warning_reverse"), a: "for life", revenueA: "9.99"},
		{name: "a warning and a chargeback", events: disputed("chargeback_warning", "chargeback"), a: "none", revenueA: "0.00"},
		{name: "only the warning is reversed", events: disputed("chargeback_warning", "chargeback", "chargeback_warning_reverse"), a: "none", revenueA: "0.00"},
		{name: "the chargeback is reversed", events: disputed("chargeback_warning", "chargeback", "chargeback_reverse"), a: "for life", revenueA: "9.99"},
		{name: "one of two lines is refunded", a: "for life", revenueA: "9.99", events: func(c cast) []fake.Event {
			paid := fakepaddle.NewTransaction(c.id, c.a, day(-10))
			paid.Items = append(paid.Items, gold)
			return []fake.Event{paid.Completed(day(-10)), paid.Adjust(c.id, "refund", 0, 500).Event("adjustment.updated", day(-5))}
		}},
		{name: "an invoice is credited in full", a: "none", revenueA: "0.00", events: func(c cast) []fake.Event {
			invoice := fakepaddle.NewTransaction(c.id, c.a, day(-10))
			invoice.Manual, invoice.Status = true, "billed"
			credited := invoice.Adjust(c.id, "credit").Event("adjustment.created", day(-5))
			invoice.Status, invoice.Credit = "completed", fake.PriceCents
			return []fake.Event{credited, invoice.Completed(day(-5))}
		}},
		{name: "a one-time charge is charged back", a: "to 20, renewing", revenueA: "0.00", events: func(c cast) []fake.Event {
			s := subscription(c)
			charge := s.Transaction(c.id, "subscription_charge")
			charge.BilledAt, charge.Items = day(-5), []fakepaddle.Item{gold}
			return []fake.Event{s.Event("subscription.created", day(-10)), charge.Completed(day(-5)), charge.Adjust(c.id, "chargeback").Event("adjustment.created", day(-2))}
		}},
		{name: "a first payment does not name its subscription", a: "gold for life; to 20, renewing", revenueA: "14.99", events: func(c cast) []fake.Event {
			s := subscription(c)
			first := s.Transaction(c.id, "web")
			s.FirstTransaction, first.Subscription, first.Items = first.ID, "", append(first.Items, gold)
			return []fake.Event{first.Completed(day(-10)), s.Event("subscription.created", day(-10))}
		}},
		{name: "an old invoice names the former owner", a: "none", b: "to 20, renewing", events: func(c cast) []fake.Event {
			s := subscription(c)
			created, invoice := s.Event("subscription.created", day(-10)), s.Transaction(c.id, "api")
			s.User = c.b
			return []fake.Event{created, s.Event("subscription.updated", day(-5)), invoice.Completed(day(-2))}
		}},
	})
}
