package faults

import (
	"time"

	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A holding is an entitlement as the API and notifications give it.
type holding struct {
	ID          string    `json:"id"`
	Active      bool      `json:"active"`
	ExpiresAt   time.Time `json:"expires_at"`
	AccessUntil time.Time `json:"access_until"`
	WillRenew   bool      `json:"will_renew"`
	Quantity    int       `json:"quantity"`
}

// activeOf gives the active holding in a form that == can compare, or zero.
func activeOf(holdings ...holding) holding {
	for _, h := range holdings {
		if h.Active {
			h.ExpiresAt, h.AccessUntil = h.ExpiresAt.UTC(), h.AccessUntil.UTC()
			return h
		}
	}
	return holding{}
}

// checkAccess gives each subject's access according to the API.
func (a *auditor) checkAccess() map[string]holding {
	type viewRow struct {
		Subject string
		holding
	}
	view, access := map[string]holding{}, map[string]holding{}
	for _, row := range records[viewRow](a.rig, `
		SELECT subject_id, entitlement_id, true, coalesce(expires_at, 'epoch'), coalesce(access_until, 'epoch'), will_renew, quantity FROM entitled.active_entitlements`) {
		a.expect(accessRight, row.ID == fake.Entitlement, "the view has %+v, which nobody sells", row)
		view[row.Subject] = activeOf(row.holding)
	}
	holdingsOf := func(subject string) []holding {
		all := testenv.Get[struct{ Entitlements []holding }](a.Site, client.Path("subjects", subject, "entitlements")).Entitlements
		access[subject] = activeOf(all...)
		a.expect(accessRight, access[subject] == view[subject], "the API gives %s %+v, and the view %+v", subject, access[subject], view[subject])
		delete(view, subject)
		return all
	}
	for _, c := range a.customers {
		if c.heir != "" {
			kept := holdingsOf(c.User)
			a.expect(accessRight, !activeOf(kept...).Active, "the former owner has %+v: %s", kept, c)
		}
		all := holdingsOf(c.owner())
		got, want := activeOf(all...), c.Outcome()
		if c.arrival == never || c.arrival == erased {
			a.expect(noGuessing, len(all) == 0, "has %+v: %s", all, c)
			continue
		}
		right := got.Active == want.Active && got.ExpiresAt.Equal(want.ExpiresAt) && (!got.Active || got.Quantity == 1)
		a.expect(accessRight, right, "has %+v, and should have active=%t until %s: %s", got, want.Active, want.ExpiresAt, c)
		a.expect(accessRight, want.WillRenew == nil || got.WillRenew == *want.WillRenew, "will_renew is %t: %s", got.WillRenew, c)
	}
	a.expect(noGuessing, len(view) == 0, "subjects who bought nothing have access: %v", view)
	return access
}
