package billing_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/entitled-go/entitled/internal/billing"
)

func holds(id string, until float64, changes ...func(*billing.Entitlement)) billing.Entitlement {
	e := billing.Entitlement{ID: id, Active: true, ExpiresAt: new(day(until)), AccessUntil: new(day(until + 3)), WillRenew: true, Quantity: 1}
	for _, c := range changes {
		c(&e)
	}
	return e
}

func TestComparingAccess(t *testing.T) {
	type access = []billing.Entitlement
	inactive := func(e *billing.Entitlement) { e.Active = false }
	forLife := func(e *billing.Entitlement) { e.ExpiresAt, e.AccessUntil = nil, nil }
	elsewhere := func(e *billing.Entitlement) { e.ExpiresAt = new(e.ExpiresAt.In(time.FixedZone("east", 3600))) }
	running := access{holds("pro", 20)}
	for name, c := range map[string]struct {
		before, after access
		want          string
	}{
		"a first purchase":          {nil, running, "pro granted"},
		"a return":                  {access{holds("pro", -9, inactive)}, running, "pro granted"},
		"no change":                 {running, access{holds("pro", 20)}, ""},
		"another time zone":         {running, access{holds("pro", 20, elsewhere)}, ""},
		"a renewal":                 {running, access{holds("pro", 50)}, "pro updated"},
		"a cancellation":            {running, access{holds("pro", 20, func(e *billing.Entitlement) { e.WillRenew = false })}, "pro updated"},
		"less leeway":               {running, access{holds("pro", 20, func(e *billing.Entitlement) { e.AccessUntil = e.ExpiresAt })}, "pro updated"},
		"more seats":                {running, access{holds("pro", 20, func(e *billing.Entitlement) { e.Quantity = 5 })}, "pro updated"},
		"a lifetime":                {running, access{holds("pro", 20, forLife)}, "pro updated"},
		"a refund":                  {running, access{holds("pro", -1, inactive)}, "pro revoked early"},
		"a transfer away":           {running, nil, "pro revoked early"},
		"a lifetime is taken":       {access{holds("pro", 0, forLife)}, nil, "pro revoked early"},
		"time runs out":             {access{holds("pro", -3)}, access{holds("pro", -3, inactive)}, "pro revoked"},
		"old history comes in":      {nil, access{holds("pro", -90, inactive)}, ""},
		"old history changes":       {access{holds("pro", -90, inactive)}, access{holds("pro", -60, inactive)}, ""},
		"gains come before a loss":  {access{holds("gold", 20)}, access{holds("gold", -1, inactive), holds("pro", 20)}, "pro granted, gold revoked early"},
		"the others are left alone": {running, access{holds("gold", 20), holds("pro", 20)}, "gold granted"},
	} {
		var got []string
		for _, change := range billing.CompareAccess("A", c.before, c.after, epoch) {
			text := fmt.Sprint(change.Entitlement, " ", strings.TrimPrefix(string(change.Type), "entitlement."))
			if change.CutShort {
				text += " early"
			}
			got = append(got, text)
			assert.Equal(t, "A", change.Subject, name)
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), name)
	}
}

func TestTheBrakeCountsSubjectsAndNotEntitlements(t *testing.T) {
	assert.Equal(t, 2, billing.SubjectsCutShort([]billing.AccessChange{
		{Subject: "A", Entitlement: "pro", CutShort: true}, {Subject: "A", Entitlement: "gold", CutShort: true},
		{Subject: "B", Entitlement: "pro", CutShort: true}, {Subject: "C", Entitlement: "pro"},
	}))
}
