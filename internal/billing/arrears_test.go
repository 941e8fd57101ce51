package billing_test

import (
	"testing"

	"github.com/shopspring/decimal"

	"github.com/entitled-go/entitled/internal/billing"
)

const (
	active, trial, pastDue = billing.Active, billing.Trial, billing.PastDue
	unsure                 = billing.DoubtArrears
)

var (
	lastMonth = period(-40, -10)
	firstBill = bill("first", billing.FirstBill, -10, 20, pro)
	oldBill   = bill("old", billing.FirstBill, -40, -10, pro)
	renewal   = bill("renewal", billing.RenewalBill, -10, 20, pro)
	upgrade   = crediting(bill("upgrade", billing.ChangeBill, -2, 20, gold), pro)
)

func TestAStatusIsNoProofOfPayment(t *testing.T) {
	year, debit := period(-10, 355), bill("debit", billing.FirstBill, -10, 355, pro)
	free := forNothing(bill("free", billing.FirstBill, -17, -10, pro))
	onTerms := terms(func(t *billing.Terms) { t.OnCredit = true })
	unbilled := terms(func(t *billing.Terms) { t.UnbilledUntil = billing.Forever })
	endUnbilled := func(p *billing.Policy) { p.UnbilledEnds = true }
	graceTrials := func(p *billing.Policy) { p.GraceTrials = true }
	longPause := facts(says(-310, active, period(-310, -280)))
	for at := -280.0; at < 0; at += 30 {
		longPause = append(longPause, says(at, active, period(at, at+30), unbilled))
	}
	fee := bill("fee", billing.OtherBill, -8, -8)
	check(t, []row{
		{name: "a first debit is on its way", want: "pro to 355, renewing", facts: facts(says(-10, active, year), about(-10, debit))},
		{name: "it bounces", want: "none", doubt: unsure, facts: facts(says(-10, active, year), failed(-6, debit), closed(-6, debit))},
		{name: "and a read still says active", want: "none", facts: facts(says(-10, active, year), failed(-6, debit), closed(-6, debit), says(0, active, year, read))},
		{name: "and a later period is active too", want: "none", doubt: unsure, facts: facts(says(-40, active, lastMonth), failed(-36, oldBill), says(-10, active))},
		{name: "and a one-off charge is paid", want: "none", doubt: unsure, facts: facts(says(-10, active, year), paid(-8, fee), failed(-6, debit), closed(-6, debit))},
		{name: "and the plan is paid on a bill made by hand", want: "pro to 355, renewing", facts: facts(says(-10, active, year), failed(-6, debit), closed(-6, debit),
			paid(-1, selling(bill("by hand", billing.OtherBill, -1, -1), billing.Item{Product: "pro", Price: "once"})))},
		{name: "until a bill is paid", want: "pro to 20, renewing", facts: facts(says(-40, active, lastMonth), failed(-36, oldBill), says(-10, active), paid(-6, renewal))},
		{name: "a card is declined and accepted in one instant", want: "pro to 20, renewing", facts: facts(says(-10.1, billing.Pending), failed(-10, firstBill), says(-10, active))},
		{name: "a first bill is cancelled", want: "none", doubt: unsure, facts: facts(says(-10, active), closed(-6, firstBill))},
		{name: "a payment whose bill is known only from its failure", want: "pro to 20, renewing", facts: facts(says(-10, active), failed(-10, firstBill),
			billing.Fact{Purchase: "1", At: day(-9), Payment: &billing.Payment{IDs: []string{"first"}, Amount: decimal.NewFromInt(10)}})},

		{name: "a renewal is forgiven", want: "pro to 20, renewing", facts: facts(paid(-40, oldBill), says(-10, active), closed(-9, renewal))},
		{name: "a renewal bounces, and stays active", want: "pro to 8, renewing", doubt: unsure, facts: facts(paid(-40, oldBill), says(-10, active), failed(-6, renewal), closed(-6, renewal))},
		{name: "a renewal fails", want: "pro to 4, renewing", facts: facts(says(-40, active, lastMonth), says(-10, active), says(-10, pastDue, func(f *billing.Fact) { f.Rank = 1 }))},
		{name: "it recovers, and its paid bill is lost", want: "pro to 20, renewing", facts: facts(says(-10, pastDue), failed(-10, renewal), says(-5, active))},
		{name: "it is paid, and the new status is lost", want: "pro to 20, renewing", doubt: unsure, facts: facts(paid(-40, oldBill), says(-10, pastDue), failed(-10, renewal), paid(-5, renewal))},
		{name: "nothing is known but past due", want: "pro to 4, renewing", doubt: unsure, facts: facts(says(-10, pastDue))},
		{name: "an old bill is overdue, and this period is paid", want: "pro to 20, renewing", facts: facts(
			failed(-30, bill("older", billing.RenewalBill, -40, -10, pro)), paid(-10, renewal), says(0, pastDue, read))},

		{name: "the first charge after a trial fails", want: "none", facts: facts(says(-17, trial, period(-17, -10)), paid(-17, free), says(-10, active), says(-9.9, pastDue))},
		{name: "though a set-up fee was paid", want: "none", facts: facts(says(-17, trial, period(-17, -10)),
			paid(-17, free, func(f *billing.Fact) { f.Payment = &billing.Payment{Amount: decimal.NewFromInt(5), Until: day(-10)} }), says(-10, active), says(-9.9, pastDue))},
		{name: "with grace for that", want: "pro to 4.1, renewing", policy: graceTrials, facts: facts(says(-17, trial, period(-17, -10)), says(-10, active), says(-9.9, pastDue))},
		{name: "a second charge after a trial fails, and the first bill is lost", want: "pro to 4, renewing", facts: facts(
			says(-47, trial, period(-47, -40)), says(-40, active, lastMonth), says(-10, pastDue))},
		{name: "a trial is paused, and resuming fails", want: "none", policy: graceTrials, facts: facts(
			says(-17, trial, period(-17, -10)), says(-10, billing.Paused), says(-2, pastDue, period(-2, 28)))},
		{name: "a payer pauses, and resuming fails", want: "none", facts: facts(
			says(-40, active, lastMonth), paid(-40, oldBill), says(-10, billing.Paused, lastMonth), says(-2, active, period(-2, 28)), says(-1.9, pastDue, period(-2, 28)))},
		{name: "the same, from a read", want: "none", facts: facts(
			says(0, pastDue, period(-2, 28), listing(paid(-40, oldBill), failed(-2, bill("resume", billing.RenewalBill, -2, 28, pro))), read))},
		{name: "net terms are running", want: "pro to 355, renewing", facts: facts(says(-10, active, year, onTerms))},
		{name: "net terms are overdue", want: "none", doubt: unsure, facts: facts(says(-10, active, year, onTerms), says(-1, pastDue, year))},

		{name: "collection is paused", want: "pro to 20, renewing", facts: facts(says(-40, active, lastMonth), says(-10, active, unbilled), closed(-10, renewal))},
		{name: "and the setting ends it", want: "none", policy: endUnbilled, facts: facts(says(-40, active, lastMonth), says(-10, active, unbilled))},
		{name: "however long it lasts", want: "none", policy: endUnbilled, facts: longPause},
		{name: "but not before the paid period ends", want: "pro to 20", policy: endUnbilled, facts: facts(says(-10, active), says(-5, active, unbilled))},
		{name: "which a read can tell", want: "none", policy: endUnbilled, facts: facts(says(0, active, unbilled, listing(paid(-40, oldBill), closed(-10, renewal)), read))},
		{name: "and collection resumes", want: "pro to 20, renewing", policy: endUnbilled, facts: facts(says(-40, active, lastMonth), says(-10, active, unbilled), says(-1, active))},

		{name: "a renewal for nothing follows a failure", want: "none", doubt: billing.DoubtUnpaid, facts: facts(
			says(-40, active, lastMonth, transaction), says(-39, "", lastMonth, transaction, terms(func(t *billing.Terms) { t.ChargeFailed = true })),
			says(-10, active, transaction, func(f *billing.Fact) { f.Doubt = billing.DoubtUnpaid }))},
	})
}

func TestAFailureTakesAwayNothingThatWasPaid(t *testing.T) {
	bought, golden := says(-10, active), of(gold)
	five, ten := item("pro", 5), item("pro", 10)
	yearly, fee := billing.Item{Product: "gold", End: day(325)}, bill("fee", billing.OtherBill, -25, -25)
	check(t, []row{
		{name: "an upgrade fails", want: "pro to 20, renewing", facts: facts(bought, says(-2, pastDue, golden), failed(-2, upgrade))},
		{name: "with no word of its bill", want: "pro to 20, renewing", doubt: unsure, facts: facts(bought, says(-2, active, golden), says(-1, pastDue, golden))},
		{name: "with no word of the earlier status", want: "pro to 20, renewing", doubt: unsure, facts: facts(paid(-10, firstBill), says(-2, pastDue, golden))},
		{name: "with nothing but the failed bill", want: "pro to 20, renewing", facts: facts(says(-2, pastDue, golden), failed(-2, upgrade))},
		{name: "with nothing but the change", want: "pro to 20, renewing", doubt: unsure, facts: facts(says(-2, pastDue, golden, func(f *billing.Fact) { f.Before = &bought.Terms }))},
		{name: "and a read names only its entitlements", want: "pro to 20, renewing", facts: facts(
			says(-10, active, of(billing.Item{Product: "a", Named: true, Entitlements: []string{"pro"}})),
			says(0, pastDue, of(billing.Item{Named: true, Entitlements: []string{"gold"}}), read))},
		{name: "and is then paid", want: "gold to 20, renewing", facts: facts(bought, says(-2, pastDue, golden), failed(-2, upgrade), paid(-1, upgrade), says(-1, active, golden))},
		{name: "and the provider ends it", want: "none", facts: facts(bought, says(-2, pastDue, golden), says(-1, billing.Ended, golden))},
		{name: "and the provider stops retrying", want: "pro to 20, renewing", facts: facts(bought, says(-2, pastDue, golden), failed(-2, upgrade), says(-1, billing.OnHold, golden))},
		{name: "and the paid period has ended", want: "none", doubt: unsure, facts: facts(says(-31, active, period(-31, -1)), says(-3, pastDue, golden, period(-3, 362)))},
		{name: "and then the renewal", want: "pro to 13, renewing", doubt: unsure, facts: facts(
			says(-31, active, period(-31, -1)), says(-20, pastDue, golden, period(-31, -1)), says(-1, pastDue, golden, period(-1, 29)))},
		{name: "an upgrade that never applied fails", want: "pro to 20, renewing", facts: facts(bought, failed(-2, upgrade), closed(-1.5, upgrade))},
		{name: "and is made again, to be billed later", want: "gold to 20, renewing", facts: facts(bought, failed(-2, upgrade), closed(-1.5, upgrade), says(-1, active, golden))},
		{name: "an upgrade's payment is lost in a dispute", want: "pro to 20, renewing", facts: facts(
			bought, paid(-10, firstBill), says(-2, active, golden), paid(-2, upgrade), reversed(-1, billing.Reversal{Payment: "upgrade", Dispute: true}))},
		{name: "a month is disputed after a paid change to a year", want: "pro to 363, renewing", facts: facts(
			bought, paid(-10, firstBill), says(-2, active, period(-2, 363), of(item("yearly", 1))),
			paid(-2, crediting(bill("annual", billing.ChangeBill, -2, 363, item("yearly", 1)), pro)), reversed(-1, billing.Reversal{Payment: "first", Dispute: true}))},
		{name: "a monthly item is disputed beside a yearly one", want: "gold to 325, renewing", facts: facts(
			says(-40, active, lastMonth, of(pro, yearly)), says(-10, active, of(pro, yearly)), paid(-10, renewal), reversed(-1, billing.Reversal{Payment: "renewal", Dispute: true}))},
		{name: "an upgrade to a plan with a meter fails", want: "pro to 20, renewing", facts: facts(
			bought, paid(-10, firstBill), says(-2, pastDue, of(gold, billing.Item{Product: "gold", Price: "usage", Metered: true})), failed(-2, upgrade))},
		{name: "an upgrade from a meter fails", want: "pro x0 to 20, renewing", facts: facts(
			says(-10, active, of(billing.Item{Product: "pro", Metered: true})), says(-2, pastDue, golden), failed(-2, upgrade))},
		{name: "seats are credited, and then an upgrade fails", want: "pro x7 to 20, renewing", facts: facts(
			says(-10, active, of(ten)), says(-5, active, of(item("pro", 7))), paid(-5, forNothing(crediting(bill("fewer", billing.ChangeBill, -5, 20), item("pro", 3)))),
			says(-2, pastDue, of(item("gold", 7))), failed(-2, swap("up", -2, 20, item("pro", 7), item("gold", 7))))},
		{name: "the billing date is put off, and an upgrade fails", want: "pro to 50, renewing", facts: facts(
			bought, paid(-10, firstBill), says(-5, active, period(-10, 50)), says(-2, pastDue, period(-10, 50), golden), failed(-2, swap("up", -2, 50, pro, gold)))},
		{name: "the billing date is put off, and the renewal fails", want: "pro to 9, renewing", facts: facts(
			says(-40, active, lastMonth), says(-20, active, period(-40, -5)), says(-5, pastDue, period(-5, 25)),
			says(0, pastDue, period(-5, 25), listing(paid(-40, oldBill), failed(-5, bill("late", billing.RenewalBill, -5, 25, pro))), read))},
		{name: "more seats fail", want: "pro x5 to 20, renewing", doubt: unsure, facts: facts(says(-10, active, of(five)), says(-2, pastDue, of(ten)))},
		{name: "a renewal with fewer seats fails", want: "pro x5 to 4, renewing", facts: facts(says(-40, active, lastMonth, of(ten)), says(-10, pastDue, of(five)))},
		{name: "a renewal as another plan fails", want: "pro to 4, renewing", facts: facts(says(-40, active, lastMonth), says(-10, pastDue, golden))},
		{name: "a monthly item fails beside a yearly one", want: "gold to 325, renewing; pro to 4, renewing", facts: facts(
			says(-40, active, lastMonth, of(pro, yearly)), says(-10, pastDue, of(pro, yearly)))},
		{name: "a one-off charge fails", want: "pro to 20, renewing", facts: facts(bought, failed(-2, bill("fee", billing.OtherBill, -2, -2)), says(-2, pastDue))},
		{name: "two do, and the first is paid", want: "pro to 265, renewing", facts: facts(says(-100, active, period(-100, 265)),
			failed(-25, fee), says(-25, pastDue, period(-100, 265)), failed(-22, bill("second", billing.OtherBill, -22, -22)), paid(-21, fee))},
		{name: "one fails on the day of an upgrade that is billed later", want: "gold to 20, renewing", facts: facts(
			bought, says(-2, active, golden), failed(-1.8, bill("fee", billing.OtherBill, -1.8, -1.8)), says(-1.8, pastDue, golden))},
		{name: "a scheduled end still holds", want: "pro to 5", doubt: unsure, facts: facts(bought, says(-2, pastDue, golden, terms(func(t *billing.Terms) { t.CancelAt = day(5) })))},

		{name: "past due and active at one instant", want: "pro to 20, renewing", doubt: billing.DoubtSameInstant, facts: facts(says(-2, pastDue), says(-2, active))},
		{name: "and the upgrade's failure too", want: "pro to 20, renewing", doubt: billing.DoubtSameInstant, facts: facts(
			bought, says(-2, pastDue, golden), says(-2, active, golden), failed(-2, upgrade))},
		{name: "five seats and ten at one instant", want: "pro x10 to 20, renewing", doubt: billing.DoubtSameInstant, facts: facts(says(-2, active, of(five)), says(-2, active, of(ten)))},
	})
}

func TestASmallPaymentDoesNotSettleALargeOne(t *testing.T) {
	five, six, twoGold := item("pro", 5), item("pro", 6), item("gold", 2)
	lastYear, thisYear := period(-385, -20), period(-20, 345)
	year := func(it billing.Item) billing.Bill { return bill("year", billing.RenewalBill, -20, 345, it) }
	unpaidYear := func(it billing.Item, more ...billing.Fact) []billing.Fact {
		return append(more, says(-385, active, lastYear, of(it)), paid(-385, bill("before", billing.FirstBill, -385, -20, it)),
			says(-20, pastDue, thisYear, of(it)), failed(-20, year(it)))
	}
	lastBill := bill("last", billing.RenewalBill, -40, -10, pro)
	check(t, []row{
		{name: "a downgrade follows a failed year", want: "none", facts: unpaidYear(gold, says(-15, pastDue, thisYear), paid(-15, forNothing(swap("down", -15, 345, gold, pro))))},
		{name: "one seat is paid, and the year is written off", want: "none", doubt: unsure, facts: unpaidYear(five,
			says(-15, active, thisYear, of(six)), paid(-15, swap("seat", -15, 345, five, six)), closed(-2, year(five)))},
		{name: "a one-off charge brings the status back", want: "none", doubt: unsure, facts: unpaidYear(pro,
			paid(-15, bill("fee", billing.OtherBill, -15, -15)), says(-15, active, thisYear))},
		{name: "a one-off charge fails after the year has", want: "none", facts: facts(says(-385, active, lastYear), says(-20, active, thisYear),
			says(-19.9, pastDue, thisYear), failed(-3, bill("fee", billing.OtherBill, -3, -3)))},
		{name: "a seat is added to an upgrade that was written off", want: "pro to 20, renewing", doubt: unsure, facts: facts(
			says(-10, active), says(-2, pastDue, of(gold)), failed(-2, upgrade), closed(-1.5, upgrade), says(-1.5, active, of(gold)),
			says(-1, active, of(twoGold)), paid(-1, swap("seat", -1, 20, gold, twoGold)))},
		{name: "each failed renewal is written off", want: "none", facts: facts(
			says(-70, active, period(-70, -40)), says(-40, pastDue, lastMonth), failed(-40, lastBill), closed(-20, lastBill), says(-20, active, lastMonth),
			says(-10, active), says(-9.9, pastDue), failed(-9.9, renewal))},
		{name: "a year is written off, and months are bought instead", want: "pro to 29.99, renewing", facts: unpaidYear(pro, closed(-16, year(pro)),
			says(-15, active, period(-15, -0.01)), paid(-15, bill("month", billing.RenewalBill, -15, -0.01, pro)), says(-0.01, active, period(-0.01, 29.99)))},
	})
}
