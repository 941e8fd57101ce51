package paddle_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakepaddle"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

func overdue(s sub) sub { s.Status = "past_due"; return s }

func invoiced(s sub) sub { s.Manual = true; return s }

func as(t transaction, status string) transaction { t.Status = status; return t }

// access puts what the facts give in a few words, such as "gold for life; pro to 20".
func access(t *testing.T, facts []billing.Fact) string {
	var has []string
	for _, g := range providertest.JudgeAll(t, user, facts).Grants {
		text := fmt.Sprintf("%s to %.0f", g.Entitlement, g.ExpiresAt.Sub(now).Hours()/24)
		if g.ExpiresAt.Equal(billing.Forever) {
			text = g.Entitlement + " for life"
		}
		if g.Quantity > 1 {
			text = fmt.Sprint(g.Quantity, " ", text)
		}
		if g.AccessUntil.After(time.Now()) {
			has = append(has, text)
		}
	}
	slices.Sort(has)
	return cmp.Or(strings.Join(has, "; "), "none")
}

// A story is what happened to one purchase, oldest first.
type story []happening

type happening struct {
	event fake.Event
	put   func(*fakepaddle.Vendor)
}

func (s story) then(more ...happening) story { return slices.Concat(s, more) }

func shows(s sub, at int) happening {
	return happening{s.Event("subscription.updated", day(at).Add(time.Second)), func(v *fakepaddle.Vendor) { v.PutSubscription(s) }}
}

// failsAt comes just after the snapshot that shows the charge's period or plan as active.
func failsAt(s sub, at int) happening {
	h := shows(overdue(s), at)
	h.event = overdue(s).Event("subscription.past_due", day(at).Add(3*time.Second))
	return h
}

func becomes(t transaction, status string, at int) happening {
	t.Status = status
	return happening{t.Event("transaction."+status, day(at).Add(2*time.Second)), func(v *fakepaddle.Vendor) { v.PutTransaction(t) }}
}

func adjusts(t transaction, action string, at int, amounts ...int64) happening {
	return approves(t.Adjust(fmt.Sprint(-at), action, amounts...), at)
}

func approves(a adjustment, at int) happening {
	return happening{a.Event("adjustment.created", day(at)), func(v *fakepaddle.Vendor) { v.PutAdjustment(a) }}
}

// What it takes to tell a story's outcome.
type evidence int

const (
	// basicEvents are all but transaction.past_due and transaction.canceled.
	basicEvents evidence = iota
	allEvents
	aRead
)

type storyCase struct {
	story story
	want  string
	needs evidence
}

// runStories judges each from its events, from a read alone, and from both. The rules take facts as a set, so order cannot matter.
func runStories(t *testing.T, purchase string, cases map[string]storyCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p, v := setup(t)
			var all, basic []billing.Fact
			for _, h := range c.story {
				h.put(v)
				facts := decode(t, p, h.event)
				if all = append(all, facts...); !bytes.Contains(h.event.Body, []byte("transaction.past_due")) && !bytes.Contains(h.event.Body, []byte("transaction.canceled")) {
					basic = append(basic, facts...)
				}
			}
			if c.needs <= basicEvents {
				assert.Equal(t, c.want, access(t, basic), "from the basic events")
			}
			if c.needs <= allEvents {
				assert.Equal(t, c.want, access(t, all), "from all events")
			}
			answer := read(t, p, purchase)
			assert.Equal(t, c.want, access(t, answer), "from a read")
			assert.Equal(t, c.want, access(t, append(basic, answer...)), "from the basic events and a read")
			assert.Equal(t, c.want, access(t, append(all, answer...)), "from all events and a read")
		})
	}
}

func during(s sub, start, end int) sub { s.Start, s.End = day(start), day(end); return s }

func TestAStatusIsNoProofOfPayment(t *testing.T) {
	s := running()
	onTerms := invoiced(fakepaddle.NewSubscription("1", user, day(-20), day(345)))
	invoice := onTerms.Transaction("1", "api")
	lateInvoice := story{shows(onTerms, -20), becomes(invoice, "past_due", -6), failsAt(onTerms, -6)}

	first := invoiced(fakepaddle.NewSubscription("1", user, day(-50), day(-20)))
	second := during(first, -20, 10)
	renewed, renewal := story{shows(first, -50), becomes(first.Transaction("1", "api"), "completed", -45), shows(second, -20)}, second.Transaction("2", "subscription_recurring")

	// failedResume follows a first period that was paused as it ended.
	failedResume := func(began sub, bill transaction) story {
		paused, resumed := with(began, func(s *sub) { s.Status, s.StoppedAt = "paused", s.End }), with(during(began, -2, 28), func(s *sub) { s.Status = "active" })
		return story{shows(began, -50), becomes(bill, "completed", -50), shows(paused, -20), shows(resumed, -2), becomes(resumed.Transaction("2", "subscription_update"), "past_due", -2), failsAt(resumed, -2)}
	}
	payer := fakepaddle.NewSubscription("1", user, day(-50), day(-20))
	trial := with(payer, func(s *sub) { s.Status, s.TrialEnd = "trialing", s.End })
	free := with(trial.Transaction("1", "web"), func(t *transaction) { t.Items[0].Total = 0 })
	converted := with(during(trial, -10, 20), func(s *sub) { s.Status = "active" })
	feeAlone := with(free, func(t *transaction) {
		t.Items = append(t.Items, with(goldForLife, func(it *fakepaddle.Item) { it.Product = "prod_fee" }))
	})

	before := fakepaddle.NewSubscription("1", user, day(-40), day(-10))
	failedRenewal := func(change func(*transaction)) story {
		next := during(before, -10, 20)
		return story{shows(before, -40), becomes(with(before.Transaction("1", "web"), change), "completed", -40),
			shows(next, -10), becomes(next.Transaction("2", "subscription_recurring"), "past_due", -10), failsAt(next, -10)}
	}
	unchanged := func(*transaction) {}

	runStories(t, s.ID, map[string]storyCase{
		"an invoice within its terms":   {story{shows(invoiced(s), -10), becomes(invoiced(s).Transaction("1", "api"), "billed", -10)}, "pro to 20", basicEvents},
		"the first invoice is overdue":  {lateInvoice, "none", basicEvents},
		"and is then paid":              {lateInvoice.then(becomes(invoice, "completed", -3), shows(onTerms, -3)), "pro to 345", basicEvents},
		"the first invoice is canceled": {story{shows(onTerms, -20), becomes(invoice, "canceled", -15)}, "none", allEvents},
		"a renewal is forgiven":         {renewed.then(becomes(renewal, "canceled", -15)), "pro to 10", basicEvents},
		"a renewal invoice is overdue":  {renewed.then(becomes(renewal, "past_due", -6), failsAt(second, -6)), "pro to 8", basicEvents},

		"a trial's resume fails": {failedResume(trial, free), "none", basicEvents},
		"a payer's resume fails": {failedResume(payer, payer.Transaction("1", "web")), "none", basicEvents},
		"a trial with a fee, whose first charge fails": {story{shows(trial, -50), becomes(feeAlone, "completed", -50),
			shows(converted, -10), becomes(converted.Transaction("2", "subscription_recurring"), "past_due", -10), failsAt(converted, -10)}, "none", basicEvents},

		"a renewal fails":               {failedRenewal(unchanged), "pro to 4", basicEvents},
		"after a bill without a period": {failedRenewal(func(t *transaction) { t.End = time.Time{} }), "pro to 4", basicEvents},
		"after a free extension":        {failedRenewal(func(t *transaction) { t.End = day(-20) }), "pro to 4", basicEvents},
		"after a full discount":         {failedRenewal(func(t *transaction) { t.Items[0].Total, t.Discount = 0, 999 }), "pro to 4", basicEvents},
		"after paying from the balance": {failedRenewal(func(t *transaction) { t.Credit = 999 }), "pro to 4", basicEvents},
		"a new card pays for nothing": {
			failedRenewal(unchanged).then(becomes(s.Transaction("3", "subscription_payment_method_change"), "completed", -5)), "pro to 4", basicEvents,
		},
		"nor does a one-time charge": {failedRenewal(unchanged).then(becomes(charge(s, "prod_coins"), "completed", -5)), "pro to 4", basicEvents},
	})
}

// charge is a one-time charge on the subscription, five days ago.
func charge(s sub, product string) transaction {
	return with(s.Transaction("5", "subscription_charge"), func(t *transaction) {
		t.BilledAt, t.Items = day(-5), []fakepaddle.Item{with(goldForLife, func(it *fakepaddle.Item) { it.Product = product })}
	})
}

// change bills the difference between two snapshots, two days ago.
func change(from, to sub) transaction {
	return with(to.Transaction("6", "subscription_update"), func(t *transaction) {
		unused := from.Items[0]
		unused.Quantity, unused.Total, unused.ProratedUntil = -unused.Quantity, -500, from.End
		t.BilledAt, t.Items[0].ProratedUntil = day(-2), to.End
		t.Items = append(t.Items, unused)
	})
}

func TestAFailureTakesAwayNothingThatWasPaid(t *testing.T) {
	s := running()
	first := s.Transaction("1", "web")
	bought := story{shows(s, -10), becomes(first, "completed", -10)}
	gold := with(s, func(s *sub) { s.Items = []fakepaddle.Item{fakepaddle.Gold()} })
	seats := with(s, func(s *sub) {
		s.Items = []fakepaddle.Item{with(s.Items[0], func(it *fakepaddle.Item) { it.Quantity = 5 })}
	})
	fails := func(began story, to sub, bill transaction) story {
		return began.then(shows(to, -2), becomes(bill, "past_due", -2), failsAt(to, -2))
	}
	upgrade := change(s, gold)
	failed := fails(bought, gold, upgrade)
	undated := story{shows(s, -10), becomes(with(first, func(t *transaction) { t.End = time.Time{} }), "completed", -10)}
	uncredited := with(upgrade, func(t *transaction) { t.Items = t.Items[:1] })

	runStories(t, s.ID, map[string]storyCase{
		"an upgrade fails":        {failed, "pro to 20", basicEvents},
		"and is then paid":        {failed.then(becomes(upgrade, "completed", -1), shows(gold, -1)), "gold to 20", basicEvents},
		"and Paddle ends it":      {failed.then(shows(with(gold, func(s *sub) { s.Status, s.StoppedAt = "canceled", day(-1) }), -1)), "none", basicEvents},
		"to a yearly plan":        {fails(bought, during(gold, -2, 363), change(s, during(gold, -2, 363))), "pro to 20", basicEvents},
		"with bare transactions":  {fails(undated, gold, uncredited), "pro to 20", basicEvents},
		"more seats fail":         {fails(bought, seats, change(s, seats)), "pro to 20", basicEvents},
		"a change is prevented":   {bought.then(becomes(upgrade, "canceled", -2)), "pro to 20", basicEvents},
		"a one-time charge fails": {bought.then(becomes(charge(s, fake.Gold), "past_due", -5), failsAt(s, -5)), "pro to 20", basicEvents},
	})
}

func TestMoneyThatWentBackFromASubscription(t *testing.T) {
	s := running()
	first, extra := s.Transaction("1", "web"), charge(s, fake.Gold)
	bought := story{shows(s, -10), becomes(first, "completed", -10)}
	gold := with(s, func(s *sub) { s.Items = []fakepaddle.Item{fakepaddle.Gold()} })
	older := with(s.Transaction("0", "web"), func(t *transaction) { t.Start, t.End = day(-40), time.Time{} })
	unlisted := with(withAddOn().Adjust("1", "refund", 0), func(a *adjustment) { a.Type = "full" })

	runStories(t, s.ID, map[string]storyCase{
		"a chargeback":                      {bought.then(adjusts(first, "chargeback", -3)), "none", basicEvents},
		"a warning":                         {bought.then(adjusts(first, "chargeback_warning", -3)), "none", basicEvents},
		"that is reversed":                  {bought.then(adjusts(first, "chargeback_warning", -3), adjusts(first, "chargeback_warning_reverse", -2)), "pro to 20", basicEvents},
		"of a one-time charge":              {bought.then(becomes(extra, "completed", -5), adjusts(extra, "chargeback", -3)), "pro to 20", basicEvents},
		"of an upgrade":                     {bought.then(shows(gold, -2), becomes(change(s, gold), "completed", -2), adjusts(change(s, gold), "chargeback", -1)), "pro to 20", basicEvents},
		"of an undated old bill":            {story{becomes(older, "completed", -40), shows(s, -10), becomes(s.Transaction("1", "subscription_recurring"), "completed", -10), adjusts(older, "chargeback", -3)}, "pro to 20", basicEvents},
		"a full refund that lists no lines": {story{shows(s, -10), becomes(withAddOn(), "completed", -10), approves(unlisted, -3)}, "pro to 20", aRead},
	})
}

func TestOneTimeLinesOfASubscription(t *testing.T) {
	s := running()
	fee := with(withAddOn(), func(t *transaction) { t.Items[1].Product = fake.Product })
	invoice := with(withAddOn(), func(t *transaction) { t.Manual, t.Status, t.Credit = true, "billed", 500 })
	runStories(t, addOn, map[string]storyCase{
		"another product":              {story{shows(s, -10), becomes(withAddOn(), "completed", -10)}, "gold for life; pro to 20", basicEvents},
		"a set-up fee is not for life": {story{shows(s, -10), becomes(fee, "completed", -10)}, "pro to 20", basicEvents},
		"credited before it was paid":  {story{shows(s, -10), adjusts(invoice, "credit", -9, 0, 500), becomes(invoice, "completed", -8)}, "pro to 20", basicEvents},
	})
}

func TestMoneyThatWentBackFromAOneTimePurchase(t *testing.T) {
	both := with(fakepaddle.NewTransaction("2", user, day(-10)), func(t *transaction) { t.Items = append(t.Items, goldForLife) })
	bought, warned := story{becomes(both, "completed", -10)}, adjusts(both, "chargeback_warning", -5)
	invoice := with(both, func(t *transaction) { t.Manual, t.Status = true, "billed" })
	completed := func(credit int64) happening {
		return becomes(with(invoice, func(t *transaction) { t.Credit = credit }), "completed", -4)
	}
	undone := with(invoice.Adjust("9", "credit", 0, 500), func(a *adjustment) { a.Status = "reversed" })
	const all = "gold for life; pro for life"

	runStories(t, both.ID, map[string]storyCase{
		"a warning":                          {bought.then(warned), "none", basicEvents},
		"is reversed":                        {bought.then(warned, adjusts(both, "chargeback_warning_reverse", -3)), all, basicEvents},
		"is reversed after a chargeback":     {bought.then(warned, adjusts(both, "chargeback", -4), adjusts(both, "chargeback_warning_reverse", -3)), "none", basicEvents},
		"leads to a chargeback that is won":  {bought.then(warned, adjusts(both, "chargeback", -4), adjusts(both, "chargeback_reverse", -3)), all, basicEvents},
		"one line is refunded":               {bought.then(adjusts(both, "refund", -5, 0, 500)), "pro for life", basicEvents},
		"in part":                            {bought.then(adjusts(both, "refund", -5, 0, 499)), all, basicEvents},
		"in two parts":                       {bought.then(adjusts(both, "refund", -5, 0, 499), adjusts(both, "refund", -4, 1, 1)), "pro for life", basicEvents},
		"an invoice is credited in full":     {story{adjusts(invoice, "credit", -5), completed(1499)}, "none", basicEvents},
		"in two credits":                     {story{adjusts(invoice, "credit", -6, 1, 1), adjusts(invoice, "credit", -5, 998, 499), completed(1499)}, "none", basicEvents},
		"its larger line is credited":        {story{adjusts(invoice, "credit", -5, 999), completed(999)}, "gold for life", basicEvents},
		"it is paid from the credit balance": {story{completed(1499)}, all, basicEvents},
		"a credit is reversed": {
			story{adjusts(invoice, "credit", -9, 0, 500), {adjusts(invoice, "credit_reverse", -8, 0, 500).event, approves(undone, -8).put}, completed(0)}, all, aRead,
		},
	})
}

func TestWhichEventsAskForARead(t *testing.T) {
	p, _ := setup(t)
	s := running()
	invoice := with(fakepaddle.NewTransaction("2", user, day(-10)), func(t *transaction) { t.Manual = true })
	paid := story{shows(s, -10), becomes(withAddOn(), "completed", -10)}
	next := during(s, -1, 29)
	for name, c := range map[string]struct {
		story story
		asks  bool
	}{
		"a purchase":              {paid, false},
		"a purchase on terms":     {story{shows(invoiced(s), -10)}, false},
		"a failed renewal":        {story{shows(during(s, -31, -1), -31), shows(next, -1), failsAt(next, -1)}, false},
		"a paid invoice":          {story{becomes(invoice, "completed", -5)}, false},
		"one covered by credit":   {story{becomes(with(invoice, func(t *transaction) { t.Credit = 999 }), "completed", -5)}, true},
		"a credit's reverse":      {paid.then(adjusts(withAddOn(), "credit_reverse", -5)), true},
		"a dispute without lines": {paid.then(adjusts(withAddOn(), "chargeback", -5, 0)), true},
	} {
		var facts []billing.Fact
		for _, h := range c.story {
			facts = append(facts, decode(t, p, h.event)...)
		}
		assert.Equal(t, c.asks, providertest.JudgeAll(t, user, facts).Uncertain, name)
	}
}

func TestAPassStartsWhenItIsPaid(t *testing.T) {
	p, _ := setup(t)
	week := func(string) *billing.Mapping { return &billing.Mapping{Entitlements: []string{"pass"}, Days: 7} }
	for name, paid := range map[string]transaction{"alone": fakepaddle.NewTransaction("2", user, day(-10)), "on a subscription's bill": withAddOn()} {
		captured := with(paid, func(t *transaction) { t.CapturedAt = day(-2) })
		uncaptured := with(paid, func(t *transaction) { t.Credit = 1499 })
		for end, bill := range map[int]transaction{5: captured, 6: uncaptured} {
			facts := decode(t, p, bill.Completed(day(-1)))
			grants := billing.Policy{}.Grants(billing.Fold(facts[len(facts)-1:]), billing.Ownership{Owners: []string{user}}, week, now)
			require.Equal(t, day(end), grants[0].ExpiresAt, name)
		}
	}
}

func TestAScheduledResumeIsKnown(t *testing.T) {
	p, _ := setup(t)
	paused := with(running(), func(s *sub) { s.Status, s.StoppedAt, s.Scheduled, s.ScheduledAt = "paused", day(-1), "resume", day(9) })
	require.Equal(t, day(9), decode(t, p, paused.Event("subscription.paused", day(-1)))[0].Terms.ResumesAt)
}

func TestAFeeThatIsBilledByItselfIsNotForLife(t *testing.T) {
	p, v := setup(t)
	s := running()
	fee := s.Transaction("2", "subscription_charge")
	fee.Items = []fakepaddle.Item{{Product: fake.Product, Price: "pri_overage", Quantity: 1, Total: 500, OneTime: true}}
	v.PutSubscription(s)
	v.PutTransaction(fee)
	facts := decode(t, p, s.Event("subscription.created", day(-10)), fee.Completed(day(-2)))
	line := facts[len(facts)-1]
	require.NotEmpty(t, line.Doubt, "only a read can tell")
	require.Equal(t, "pro to 20", access(t, append(facts, read(t, p, line.Purchase)...)))
}
