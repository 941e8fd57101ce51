package revenuecat_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

var now = time.Now().Truncate(time.Second)

// day gives a time in days from now.
func day(n float64) time.Time { return now.Add(time.Duration(n * float64(fake.Day))) }

type edit func(*rc.Event)

// event is about the user's purchase 1 of pro, in the period from start to end.
func event(kind string, at, start, end float64, edits ...edit) rc.Event {
	e := rc.Event{
		Type: kind, At: rc.At(day(at)), User: user, Original: "1", Transaction: "1", Product: "pro", Entitlements: []string{"pro"},
		PeriodType: "NORMAL", Start: rc.At(day(start)), End: rc.At(day(end)), Price: "0",
	}
	if kind == "INITIAL_PURCHASE" || kind == "RENEWAL" {
		e.Price = "9.99"
	}
	for _, change := range edits {
		change(&e)
	}
	return e
}

func bought(start, end float64, edits ...edit) rc.Event {
	return event("INITIAL_PURCHASE", start, start, end, edits...)
}

func trial(e *rc.Event)         { e.PeriodType, e.Price = "TRIAL", "0" }
func gold(e *rc.Event)          { e.Product, e.Entitlements = "gold", []string{"gold"} }
func free(e *rc.Event)          { e.Price = "0" }
func billingError(e *rc.Event)  { e.CancelReason = "BILLING_ERROR" }
func noTransaction(e *rc.Event) { e.Original, e.Transaction = "", "" }
func noEnvironment(e *rc.Event) { e.NoEnvironment = true }
func sandbox(e *rc.Event)       { e.Environment = "SANDBOX" }
func lifetime(e *rc.Event)      { e.End = 0 }
func order2(e *rc.Event)        { e.Original, e.Transaction = "2", "2" }

func decode(t *testing.T, p provider.Provider, store string, events ...rc.Event) (facts []billing.Fact) {
	for i, e := range events {
		e.ID, e.Store = fmt.Sprint("event", i), store
		facts = append(facts, providertest.Decode(t, p, e.Webhook().Body)...)
	}
	return facts
}

// accessAt puts the grants that run on a day in a few words, such as "pro to 20, renewing".
func accessAt(t *testing.T, at float64, facts []billing.Fact) string {
	var has []string
	for _, g := range providertest.JudgeAll(t, user, facts).Grants {
		if when := day(at).Add(time.Minute); g.AccessUntil.After(when) && !g.StartsAt.After(when) {
			text := fmt.Sprintf("%s to %.3g", g.Entitlement, g.ExpiresAt.Sub(now).Hours()/24)
			if g.WillRenew {
				text += ", renewing"
			}
			has = append(has, text)
		}
	}
	slices.Sort(has)
	return cmp.Or(strings.Join(has, "; "), "none")
}

type cases map[string]struct {
	want   string
	events []rc.Event
}

func (all cases) run(t *testing.T, stores ...string) {
	p, _ := setup(t)
	for name, c := range all {
		for _, store := range stores {
			assert.Equal(t, c.want, accessAt(t, 0, decode(t, p, store, c.events...)), "%s: %s", store, name)
		}
	}
}

func TestAnUnpaidPeriodIsNotGiven(t *testing.T) {
	failed := func(at, start, end float64, edits ...edit) rc.Event {
		return event("BILLING_ISSUE", at, start, end, edits...)
	}
	converts := func(e *rc.Event) { e.TrialConversion = true }
	cases{
		"a debit on its way":     {"pro to 355, renewing", []rc.Event{bought(-10, 355)}},
		"a bounced debit":        {"none", []rc.Event{bought(-10, 355), failed(-5, -10, 355)}},
		"and then paid":          {"pro to 355, renewing", []rc.Event{bought(-10, 355), failed(-5, -10, 355), event("RENEWAL", -2, -10, 355)}},
		"a declined card":        {"none", []rc.Event{bought(-1, 29), failed(-1, -1, 29), event("CANCELLATION", -1, -1, 29, billingError)}},
		"with the purchase last": {"none", []rc.Event{bought(-1, 29, func(e *rc.Event) { e.At += 5 }), failed(-1, -1, 29)}},
		"with the purchase lost": {"none", []rc.Event{failed(-1, -1, 29, func(e *rc.Event) { e.RenewalNumber = 1 })}},

		"a failure after a trial":      {"none", []rc.Event{bought(-8, -1, trial), failed(-1, -1, 29)}},
		"with the trial lost":          {"none", []rc.Event{failed(-1, -1, 29, trial)}},
		"with a conversion that fails": {"none", []rc.Event{event("RENEWAL", -2, -2, 28, converts), failed(-1, -2, 28)}},

		"a failed renewal":                      {"pro to 4", []rc.Event{bought(-40, -10), failed(-10, -10, 20)}},
		"that was announced":                    {"pro to 5, renewing", []rc.Event{bought(-40, -10), event("RENEWAL", -10, -10, 20), failed(-9, -10, 20)}},
		"told by its cancellation":              {"pro to 4", []rc.Event{bought(-40, -10), event("CANCELLATION", -10, -10, 20, billingError)}},
		"past its grace":                        {"none", []rc.Event{bought(-385, -20), failed(-20, -20, 345)}},
		"ended within its grace":                {"none", []rc.Event{bought(-40, -10), failed(-10, -10, 20), event("EXPIRATION", -1, -10, -1)}},
		"with a deadline of its own":            {"pro to 15, renewing", []rc.Event{bought(-31, -1), failed(-1, -31, -1, func(e *rc.Event) { e.GraceUntil = rc.At(day(15)) })}},
		"a failed upgrade":                      {"pro to 20, renewing", []rc.Event{bought(-10, 20), event("RENEWAL", -2, -10, 20, gold), failed(-2, -10, 20, gold)}},
		"told by a change of product":           {"pro to 355", []rc.Event{bought(-10, 355), event("PRODUCT_CHANGE", -2, -10, 355), failed(-2, -10, 355), event("CANCELLATION", -2, -10, 355, billingError)}},
		"a failure late in the period":          {"pro to 265, renewing", []rc.Event{bought(-100, 265), failed(-20, -100, 265)}},
		"a change after a failure":              {"none", []rc.Event{bought(-385, -20), event("RENEWAL", -20, -20, 345), failed(-19, -20, 345), event("PRODUCT_CHANGE", -2, -20, 345)}},
		"an invoice on net terms":               {"none", []rc.Event{bought(-35, 330), failed(-5, -35, 330)}},
		"an upgrade's debit bounces":            {"pro to 265, renewing", []rc.Event{bought(-100, 265), event("RENEWAL", -6, -100, 265, gold), failed(-2, -100, 265, gold)}},
		"a change, and the first debit bounces": {"none", []rc.Event{bought(-10, 355), event("PRODUCT_CHANGE", -8, -10, 355), failed(-5, -10, 355)}},
		"a change with a renewal that fails": {"none", []rc.Event{
			bought(-385, -20), event("RENEWAL", -20, -20, 345, gold), event("PRODUCT_CHANGE", -19.999, -385, -20), failed(-19.95, -20, 345, gold),
		}},
		"a full discount":               {"pro to 20, renewing", []rc.Event{bought(-40, -10), event("RENEWAL", -10, -10, 20, free)}},
		"free renewals after a failure": {"none", []rc.Event{failed(-70, -70, -40), event("RENEWAL", -40, -40, -10, free), event("RENEWAL", -10, -10, 20, free)}},
		"priced in USD alone": {"none", []rc.Event{
			failed(-40, -40, -10), event("RENEWAL", -10, -10, 20, func(e *rc.Event) { e.Price, e.PriceUSD = "", "0" }),
		}},
	}.run(t, "STRIPE", "PADDLE")
}

func TestAStoresOwnGraceIsHonoured(t *testing.T) {
	grace := func(e *rc.Event) { e.GraceUntil = rc.At(day(6)) }
	cases{
		"after a trial":          {"pro to 6, renewing", []rc.Event{bought(-8, -1, trial), event("BILLING_ISSUE", -1, -8, -1, trial, grace)}},
		"in a period of its own": {"pro to 6", []rc.Event{bought(-31, -1), event("BILLING_ISSUE", -1, -1.01, 0, grace)}},
		"until it is paid":       {"pro to 29, renewing", []rc.Event{event("BILLING_ISSUE", -1, -1.01, 0, grace), event("RENEWAL", -0.5, -1.01, 29)}},
	}.run(t, "APP_STORE", "PLAY_STORE", "RC_BILLING")
}

func TestANegativePriceIsARefund(t *testing.T) {
	back := func(e *rc.Event) { e.CancelReason, e.Price = "DEVELOPER_INITIATED", "-9.99" }
	cases{
		"a subscription": {"none", []rc.Event{bought(-10, 20), event("CANCELLATION", -2, -10, 20, back)}},
		"for life":       {"none", []rc.Event{event("NON_RENEWING_PURCHASE", -10, -10, 0, lifetime), event("CANCELLATION", -2, -10, 0, lifetime, back)}},
	}.run(t, "PLAY_STORE")
}

func TestATemporaryGrant(t *testing.T) {
	grant := func(at float64, edits ...edit) rc.Event {
		return event("TEMPORARY_ENTITLEMENT_GRANT", at, at, 30, append(edits, noEnvironment)...)
	}
	noStart := func(e *rc.Event) { e.Start = 0 }
	cases{
		"lasts a day":                       {"pro to 0.5", []rc.Event{grant(-0.5)}},
		"also without a transaction":        {"pro to 0.5", []rc.Event{grant(-0.5, noTransaction)}},
		"yields to the purchase":            {"pro to 20, renewing", []rc.Event{grant(-0.5), event("INITIAL_PURCHASE", -0.4, -0.6, 20)}},
		"and to an expiration":              {"none", []rc.Event{grant(-0.5), event("EXPIRATION", -0.1, -0.5, -0.1)}},
		"that has few fields":               {"none", []rc.Event{grant(-0.5), event("EXPIRATION", -0.1, 0, -0.1, noStart, noEnvironment)}},
		"but not to one that names nothing": {"pro to 0.5", []rc.Event{grant(-0.5, noTransaction), event("EXPIRATION", -0.1, 0, 0, noTransaction, noStart)}},
	}.run(t, "APP_STORE")
}

func TestAReplacedPlayOrderStopsRenewing(t *testing.T) {
	cases{
		"deferred":           {"pro to 20", []rc.Event{bought(-10, 20), event("PRODUCT_CHANGE", -2, -10, 20)}},
		"with its leeway":    {"pro to -1", []rc.Event{bought(-31, -1), event("PRODUCT_CHANGE", -9, -31, -1)}},
		"at once":            {"gold to 25, renewing", []rc.Event{bought(-10, 20), event("PRODUCT_CHANGE", -5, -10, -5), bought(-5, 25, gold, order2)}},
		"not a newer period": {"gold to 363, renewing", []rc.Event{bought(-10, 20), event("RENEWAL", -2, -2, 363, gold), event("PRODUCT_CHANGE", -1.9, -10, 20)}},
	}.run(t, "PLAY_STORE")
}

func TestAppStoreClocks(t *testing.T) {
	cases{
		"a downgrade that is charged early": {"gold to 0.25", []rc.Event{bought(-30, 0.25, gold), event("RENEWAL", -0.1, 0.25, 30)}},
		"a return to the sandbox":           {"pro to 0.5, renewing", []rc.Event{bought(-3, -2.9, sandbox), event("RENEWAL", -0.5, -0.5, 2, sandbox)}},
	}.run(t, "APP_STORE")
}

func TestWhatIsReadAndCounted(t *testing.T) {
	p, _ := setup(t)
	for _, c := range []struct {
		store, kind   string
		edit          edit
		read, unknown string
	}{
		{store: "STRIPE", kind: "INITIAL_PURCHASE"},
		{store: "STRIPE", kind: "RENEWAL"},
		{store: "STRIPE", kind: "CANCELLATION"},
		{store: "STRIPE", kind: "BILLING_ISSUE", read: "purchase"},
		{store: "STRIPE", kind: "CANCELLATION", edit: billingError, read: "purchase"},
		{store: "STRIPE", kind: "EXPIRATION", read: "customer"},
		{store: "STRIPE", kind: "PRODUCT_CHANGE", read: "purchase"},
		{store: "RC_BILLING", kind: "PRODUCT_CHANGE", read: "purchase"},
		{store: "PLAY_STORE", kind: "PRODUCT_CHANGE", read: "purchase"},
		{store: "NEW_STORE", kind: "RENEWAL", read: "purchase", unknown: "store"},
		{kind: "PRODUCT_CHANGE"},
		{kind: "BILLING_ISSUE"},
		{kind: "EXPIRATION"},
		{kind: "EXPIRATION", edit: noTransaction, read: "customer"},
		{kind: "CANCELLATION", edit: lifetime, read: "purchase"},
		{kind: "CANCELLATION", edit: func(e *rc.Event) { e.Price = "-1" }, read: "purchase"},
		{kind: "CANCELLATION", edit: func(e *rc.Event) { e.CancelReason = "NEW" }, read: "purchase", unknown: "cancel_reason"},
		{kind: "RENEWAL", edit: func(e *rc.Event) { e.PeriodType = "NEW" }, read: "purchase", unknown: "period_type"},
		{kind: "TEMPORARY_ENTITLEMENT_GRANT", edit: func(e *rc.Event) { e.Entitlements = nil }, read: "customer"},
		{kind: "NEVER_SEEN", read: "customer", unknown: "type"},
		{kind: "NEVER_SEEN", edit: func(e *rc.Event) { e.At = 1 << 60 }, read: "customer", unknown: "type"},
		{kind: "NEVER_SEEN", edit: func(e *rc.Event) { e.User = "" }, read: "purchase", unknown: "type"},
		{kind: "TEST"},
		{kind: "INVOICE_ISSUANCE"},
		{kind: "PRICE_INCREASE_CONSENT_REQUIRED"},
		{kind: "PAYWALL_IMPRESSION"},
	} {
		e := event(c.kind, -1, -10, 20)
		if c.edit != nil {
			c.edit(&e)
		}
		var read, unknown string
		for _, f := range decode(t, p, c.store, e) {
			if unknown += f.Unknown; f.Doubt != "" && f.Purchase != "" {
				read += "purchase"
			} else if f.Doubt != "" && f.IDs() != nil {
				read += "customer"
			}
		}
		assert.Equal(t, []string{c.read, c.unknown}, []string{read, unknown}, "%+v", e)
	}
}

func TestPublishedSamplesHoldNoUnknownValue(t *testing.T) {
	p, _ := setup(t)
	files, err := filepath.Glob(filepath.Join(providertest.Samples(t, "revenuecat"), "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Empty(t, providertest.Decode(t, p, body)[0].Unknown, file)
	}
}
