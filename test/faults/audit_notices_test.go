package faults

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

type notice struct {
	ID, Type string
	Data     struct {
		Subject      string `json:"subject_id"`
		Version      int
		Entitlements []holding
		InsertID     string `json:"insert_id"`
		Product      string
		Amount       decimal.Decimal
	}
}

func (a *auditor) checkNotifications(access map[string]holding, analytics map[string]analyticsRow) {
	bySubject := a.receivedNotices()
	for _, c := range a.customers {
		notices := bySubject[c.User]
		delete(bySubject, c.User)
		if c.arrival == never || c.arrival == erased {
			a.expect(noGuessing, len(notices) == 0, "the application heard %+v: %s", notices, c)
			continue
		}
		var ofMoney, ofAccess []notice
		for _, n := range notices {
			if n.Type == "purchase.paid" || n.Type == "purchase.refunded" {
				ofMoney = append(ofMoney, n)
			} else {
				ofAccess = append(ofAccess, n)
			}
		}
		a.checkMoneyNotices(c, ofMoney, analytics)
		a.checkAccessNotices(c, c.User, ofAccess, access[c.User])
		if c.heir != "" {
			a.checkAccessNotices(c, c.heir, bySubject[c.heir], access[c.heir])
			delete(bySubject, c.heir)
		}
	}
	a.expect(noGuessing, len(bySubject) == 0, "the application heard of subjects who bought nothing: %+v", bySubject)
}

// receivedNotices gives what the application accepted, once each, by subject and in
// the order of the feed. The order of arrival is not promised.
func (a *auditor) receivedNotices() map[string][]notice {
	refused := a.appAPI.unauthorized.Load()
	a.expect(noticesSound, refused == 0, "%d signatures did not verify", refused)
	bodies := map[string][]byte{}
	for _, m := range a.app.Messages() {
		earlier, again := bodies[m.ID]
		a.expect(noticesSound, !again || bytes.Equal(earlier, m.Body), "%s came as %s and as %s", m.ID, earlier, m.Body)
		bodies[m.ID] = m.Body
	}
	type page struct {
		Changes []json.RawMessage
		Next    string
	}
	bySubject := map[string][]notice{}
	for p := testenv.Get[page](a.Site, "/changes?limit=1000"); len(p.Changes) > 0; p = testenv.Get[page](a.Site, "/changes?limit=1000&after="+p.Next) {
		for _, change := range p.Changes {
			var n notice
			require.NoError(a.t, json.Unmarshal(change, &n))
			if a.expect(noticesSound, sameJSON(change, bodies[n.ID]), "the feed has %s, and the application got %q", change, bodies[n.ID]) {
				bySubject[n.Data.Subject] = append(bySubject[n.Data.Subject], n)
			}
			delete(bodies, n.ID)
		}
	}
	for _, body := range bodies {
		ofErased := slices.ContainsFunc(a.customers, func(c *customer) bool { return c.arrival == erased && bytes.Contains(body, []byte(c.User)) })
		a.expect(noticesSound, ofErased, "the feed lacks %s", body)
	}
	return bySubject
}

func (a *auditor) checkMoneyNotices(c *customer, notices []notice, analytics map[string]analyticsRow) {
	var money ledger
	told := map[string]bool{}
	for _, n := range notices {
		amount, id := n.Data.Amount, n.Data.InsertID
		fits := amount.Equal(analytics[id].Amount) && amount.IsPositive() == (n.Type == "purchase.paid")
		a.expect(oneMoneyNotice, fits && !told[id], "%+v is a repeat, or does not fit %+v: %s", n, analytics[id], c)
		a.expect(oneMoneyNotice, n.Data.Product == fake.Product, "%+v does not name the product: %s", n, c)
		told[id] = true
		money.add(amount)
	}
	a.expect(oneMoneyNotice, len(notices) == c.Outcome().Movements && money.sum.Equal(c.revenue()),
		"%d notifications of %s for %d movements of %s: %s", len(notices), money.sum, c.Outcome().Movements, c.revenue(), c)
}

func (a *auditor) checkAccessNotices(c *customer, subject string, notices []notice, real holding) {
	// Part of a running history can look like a lapse in two ways: it has a failed charge,
	// or a cancellation takes the leeway from a period whose renewal has not been heard of yet.
	const leeway = 72 * time.Hour
	did := func(action fake.Action, since time.Time) bool {
		return slices.ContainsFunc(c.Steps, func(s fake.Step) bool { return s.Action == action && s.At.After(since) })
	}
	mayLapse := subject != c.owner() || !c.Outcome().Active || did(fake.FailCharge, time.Time{}) ||
		did(fake.Cancel, time.Time{}) && did(fake.Renew, time.Now().Add(-leeway-time.Hour))
	var told holding
	version := 0
	for _, n := range notices {
		now, want := activeOf(n.Data.Entitlements...), "entitlement.updated"
		switch {
		case !told.Active:
			want = "entitlement.granted"
		case !now.Active:
			want = "entitlement.revoked"
		}
		a.expect(noticesCurrent, n.Data.Version > version, "version %d follows %d: %s", n.Data.Version, version, c)
		a.expect(noticesCurrent, now != told && n.Type == want, "%+v does not follow from %+v: %s", n, told, c)
		a.expect(neverRevoked, now.Active || mayLapse, "%+v: %s", n, c)
		told, version = now, n.Data.Version
	}
	a.expect(noticesCurrent, told == real, "the application last heard %+v, and the API gives %+v: %s", told, real, c)
}
