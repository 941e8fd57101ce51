package googleplay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

// spans gives each grant as its entitlement, its expiry and the end of its access in days, and whether it renews.
func spans(a providertest.Answer) string {
	var all []string
	for _, g := range a.Grants {
		all = append(all, fmt.Sprintf("%s %.0f %.0f %t", g.Entitlement, g.ExpiresAt.Sub(now).Hours()/24, g.AccessUntil.Sub(now).Hours()/24, g.WillRenew))
	}
	return strings.Join(all, "; ")
}

func TestEachLineHasItsOwnAccess(t *testing.T) {
	p, v := setup(t)
	line := func(product string, expiry int, renews bool, order string) fakegoogle.Line {
		l := fakegoogle.Line{Product: product, Expiry: days(expiry), Order: order}
		l.Plan.Renews = renews
		return l
	}
	pro, stopping := line(fake.Product, 20, true, "GPA.1"), line(fake.AddOn, 5, false, "GPA.1")
	outgoing, incoming := line(fake.Gold, 20, false, "GPA.1"), fakegoogle.Line{Product: fake.Product, Plan: pro.Plan}
	outgoing.Deferred.Product = fake.Product
	removed, committed, lastInstallment := line(fake.AddOn, 5, true, "GPA.1"), pro, pro
	removed.Removed, lastInstallment.Plan.Installments.Canceled = true, true
	committed.Plan.Installments.Canceled, committed.Plan.Installments.Remaining = true, 2

	for _, c := range []struct {
		name, state string
		lines       []fakegoogle.Line
		want        string
	}{
		{"one does not renew", "ACTIVE", []fakegoogle.Line{pro, stopping}, "extra 5 5 false; pro 20 23 true"},
		{"one is being removed", "ACTIVE", []fakegoogle.Line{pro, removed}, "extra 5 5 false; pro 20 23 true"},
		{"one is in silent grace", "ACTIVE", []fakegoogle.Line{pro, line(fake.AddOn, -1, true, "GPA.1")}, "extra -1 2 true; pro 20 23 true"},
		{"a deferred downgrade", "ACTIVE", []fakegoogle.Line{incoming, outgoing}, "gold 20 23 false"},
		{"a deferred downgrade that is cancelled", "CANCELED", []fakegoogle.Line{incoming, outgoing}, "gold 20 20 false"},
		{"grace beside a paid line", "IN_GRACE_PERIOD", []fakegoogle.Line{pro, line(fake.AddOn, 2, true, "GPA.1")}, "extra 2 5 true; pro 20 23 true"},
		{"grace beside a line never paid", "IN_GRACE_PERIOD", []fakegoogle.Line{pro, line(fake.AddOn, 2, true, "")}, "pro 20 23 true"},
		{"grace with no orders named", "IN_GRACE_PERIOD", []fakegoogle.Line{line(fake.Product, 2, true, "")}, "pro 2 5 true"},
		{"installments are left", "ACTIVE", []fakegoogle.Line{committed}, "pro 20 23 true"},
		{"the last installment", "ACTIVE", []fakegoogle.Line{lastInstallment}, "pro 20 20 false"},
	} {
		s := subscription(c.state, 0)
		s.Lines = c.lines
		v.SetSubscription("t", s)
		require.Equal(t, c.want, spans(judge(t, "t", process(t, p, changed(17, "t", days(-1))))), c.name)
	}
}

func TestAReplacedTokenBridgesToItsSuccessor(t *testing.T) {
	p, v := setup(t)
	for _, state := range []string{"CANCELED", "EXPIRED"} {
		s := subscription(state, -1)
		s.Canceled.Replacement = true
		v.SetSubscription("t", s)
		require.Equal(t, "pro -1 2 false", spans(judge(t, "t", process(t, p, changed(13, "t", days(-1))))), state)
	}
}

func TestATokenEndsThoughItsSuccessorWasNeverAnnounced(t *testing.T) {
	p, v := setup(t)
	v.SetSubscription("a", subscription("ACTIVE", 20))
	facts := process(t, p, changed(4, "a", days(-10)))
	b, c := subscription("ACTIVE", 25).ReplacedAt(days(-1)), subscription("ACTIVE", 29)
	b.Linked, c.Linked = "a", "b"
	v.SetSubscription("b", b)
	v.SetSubscription("c", c)
	facts = append(facts, process(t, p, changed(4, "c", days(-1)))...)
	for token, active := range map[string]bool{"a": false, "b": false, "c": true} {
		require.Equal(t, active, judge(t, token, facts).Active, token)
	}
}

func TestAPurchaseIsReadWhenGoogleMayChangeItUnannounced(t *testing.T) {
	p, v := setup(t)
	paused, grace := subscription("PAUSED", -1), subscription("IN_GRACE_PERIOD", 20)
	paused.Paused.Until = days(12)
	grace.Lines = append(grace.Lines, grace.Lines[0])
	grace.Lines[1].Product, grace.Lines[1].Expiry = fake.AddOn, days(2)
	for due, s := range map[time.Time]fakegoogle.Subscription{days(12): paused, days(2): grace} {
		v.SetSubscription("t", s)
		state := judge(t, "t", process(t, p, changed(11, "t", days(-1)))).State
		at, _ := billing.Check{Known: now, Last: now}.NextRead(state, state.Terms)
		require.Equal(t, due, at, s.State)
	}
}
