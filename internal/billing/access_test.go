package billing_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
)

func TestAPeriodAppliesFromItsStart(t *testing.T) {
	ending, next := period(-29.5, 0.5), period(0.5, 30.5)
	old, downgrade := says(-29.5, active, ending, of(gold), transaction), says(-0.1, active, next, transaction)
	check(t, []row{
		{name: "a downgrade is charged early", want: "gold to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(old, downgrade)},
		{name: "and only a read tells", want: "gold to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(old, says(0, active, next, transaction, read))},
		{name: "and a read shows the old period", want: "gold to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(old, downgrade, says(0, active, ending, of(gold), transaction, read))},
		{name: "and a read does not say which period it is about", want: "gold to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(old, downgrade, says(0, active, ending, of(gold), read))},
		{name: "and the old period is heard of later", want: "gold to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(downgrade, says(-0.05, active, ending, of(gold), transaction))},
		{name: "and the new period is refunded", want: "gold to 0.5", facts: facts(old, downgrade, says(-0.05, billing.Refunded, next, transaction))},
		{name: "and the old period is refunded", want: "pro to 30.5, renewing", facts: facts(old, downgrade, says(-0.05, billing.Refunded, ending, of(gold), transaction))},
		{name: "a renewal is charged early", want: "pro to 30.5, renewing", facts: facts(says(-29.5, active, ending, of(item("yearly", 1)), transaction), downgrade)},
		{name: "with fewer seats", want: "pro x5 to 0.5; pro from 0.5 to 30.5, renewing", facts: facts(says(-29.5, active, ending, of(item("pro", 5)), transaction), downgrade)},
		{name: "a test clock has run a month ahead", want: "gold to 50, renewing", facts: facts(says(-1, active), says(-0.5, active, period(20, 50), of(gold)))},
		{name: "a first period applies at once", want: "pro to 30.5, renewing", facts: facts(downgrade)},
	})
}

func TestAStoresOwnEndsAndGrace(t *testing.T) {
	grace := func(moves bool) change {
		return terms(func(t *billing.Terms) {
			t.End, t.GraceUntil, t.GraceMoves, t.ChargeFailed = day(-0.1), day(-0.1), moves, true
		})
	}
	replaced := of(billing.Item{Product: "pro", Replaced: true})
	endedAt := terms(func(t *billing.Terms) { t.EndedAt = day(-0.5) })
	check(t, []row{
		{name: "a firm deadline has passed", want: "none", facts: facts(says(-2, billing.Grace, grace(false)))},
		{name: "one that moves has passed", want: "pro to -0.1 (2.9), renewing", facts: facts(says(-2, billing.Grace, grace(true)))},
		{name: "and the store has said so", want: "none", facts: facts(says(-2, billing.Grace, grace(true)), says(-0.05, billing.OnHold, period(-10, -2)))},
		{name: "a plan has been replaced", want: "pro to -0.5 (2.5)", facts: facts(says(-0.5, billing.Expired, replaced, endedAt))},
		{name: "and its successor is known", want: "none", facts: facts(says(-0.5, billing.Expired, replaced, endedAt), says(-0.4, billing.Ended, endedAt))},
		{name: "a plan is to be replaced", want: "pro to 20 (23)", facts: facts(says(-1, active, replaced))},
		{name: "by one without its entitlement", want: "pro to 20 (23)", facts: facts(says(-1, active, of(billing.Item{Product: "pro", Next: "gold"})))},
		{name: "by one with it", want: "pro to 20, renewing", facts: facts(says(-1, active, of(billing.Item{Product: "pro", Replaced: true, Next: "yearly"})))},
		{name: "an add-on stops", want: "gold to 20; pro to 20, renewing", facts: facts(says(-1, active, of(pro, billing.Item{Product: "gold", Stops: true})))},
	})
}

func TestACopyNeverOutranksItsOriginal(t *testing.T) {
	nameless := func(f *billing.Fact) { f.Names.User = nil }
	customer := func(id billing.ID) change { return func(f *billing.Fact) { f.Names = billing.Names{Customer: id} } }
	check(t, []row{
		{name: "an old bill is paid after a change of owner", want: "B: pro to 20, renewing", facts: facts(says(-10, active), says(-5, active, by("B")), paid(-1, firstBill, by("A")))},
		{name: "a bill names someone new", want: "pro to 20, renewing", doubt: billing.DoubtOwner, facts: facts(says(-10, active), paid(-1, firstBill, by("B")))},
		{name: "a copy fills a gap", want: "B: pro to 20, renewing", facts: facts(paid(-10, firstBill, by("B")), says(-5, active, nameless))},
		{name: "an old bill names the former customer", want: "B: pro to 20, renewing", facts: facts(says(-5, active, customer("B")), paid(-1, firstBill, customer("A")))},
	})
}

func TestEveryLineIsReadForWhatItIs(t *testing.T) {
	meter := billing.Item{Product: "pro", Price: "usage", Metered: true}
	withGold, withFee := selling(firstBill, gold), selling(firstBill, billing.Item{Product: "pro", Price: "fee"})
	bought := func(at float64, quantity int) change {
		return func(f *billing.Fact) {
			f.Terms.Start, f.Seats = day(at), []billing.SeatsBought{{Product: "pro", At: day(at), Until: day(20), Quantity: quantity}}
		}
	}
	ended := says(-1, billing.Ended)
	check(t, []row{
		{name: "seats and a meter", want: "pro x5 to 20, renewing", facts: facts(says(-10, active, of(item("pro", 5), meter)))},
		{name: "a meter alone", want: "pro x0 to 20, renewing", facts: facts(says(-10, active, of(meter)))},
		{name: "an add-on with no seats", want: "pro to 20, renewing", facts: facts(says(-10, active, of(pro, billing.Item{Product: "gold", Empty: true})))},
		{name: "seats that end at different times", want: "pro x2 to 20, renewing; pro x5 to 355, renewing", facts: facts(
			says(-10, active, of(item("pro", 2), billing.Item{Product: "yearly", Quantity: 5, End: day(355)})))},
		{name: "a one-time item", want: "gold for life", facts: facts(paid(-10, withGold), ended)},
		{name: "that is not paid", want: "pro to 20, renewing", facts: facts(says(-10, active), about(-10, withGold))},
		{name: "that is refunded", want: "none", facts: facts(paid(-10, withGold), reversed(-2, billing.Reversal{Payment: "first", Amount: decimal.NewFromInt(10)}), ended)},
		{name: "beside another bill that is refunded", want: "gold for life", facts: facts(
			paid(-10, withGold), paid(-3, upgrade), reversed(-2, billing.Reversal{Payment: "upgrade", Full: true}), ended)},
		{name: "a one-time price of the plan's own product", want: "none", facts: facts(paid(-10, withFee), ended)},
		{name: "whose bill comes before any status", want: "none", facts: facts(paid(-10, withFee, by("A")))},
		{name: "after which the plan changes", want: "none", facts: facts(says(-10, active), paid(-10, withFee), says(-1, billing.Ended, of(gold)))},
		{name: "a one-time price of a metered product", want: "none", facts: facts(
			paid(-10, withGold), says(-10, active, of(pro, billing.Item{Product: "gold", Price: "usage", Metered: true})), ended)},
		{name: "a one-time price of a product that renews at another time", want: "none", facts: facts(
			says(-40, active, lastMonth, of(pro, gold)), paid(-10, selling(renewal, billing.Item{Product: "gold", Price: "fee"})), ended)},
		{name: "a one-time item whose product is rented later", want: "gold for life", facts: facts(paid(-10, withGold), says(-1, billing.Ended, of(gold)))},
		{name: "an upgrade that keeps the end is no addition", want: "gold to 20, renewing", facts: facts(says(-10, active, transaction, bought(-10, 1)),
			says(-5, active, transaction, of(gold), bought(-5, 1), func(f *billing.Fact) { f.Seats[0].Product = "gold" }), says(-4, billing.Refunded, transaction, bought(-10, 0)))},
		{name: "seats are added within a period", want: "pro x8 to 20, renewing", facts: facts(says(-10, active, transaction, bought(-10, 5)), says(-5, active, transaction, bought(-5, 3)))},
		{name: "and some of the first are refunded", want: "pro x7 to 20", facts: facts(says(-10, active, transaction, bought(-10, 5)), says(-5, active, transaction, bought(-5, 3)),
			says(-1, active, transaction, bought(-10, 4), terms(func(t *billing.Terms) { t.Renews = new(false) })))},
	})
}

func TestAClockStartsAtTheRightMoment(t *testing.T) {
	pass := func(at float64, status billing.Status, changes ...change) billing.Fact {
		return says(at, status, append(changes, of(item("pass", 1)), period(-8, 0), oneTime)...)
	}
	taken := func(at float64) change { return func(f *billing.Fact) { f.Payment = &billing.Payment{At: day(at)} } }
	sandbox := func(at float64, opening billing.Opening) billing.Fact {
		f := says(at, active, period(at, at+2), transaction)
		f.Store, f.Sandbox, f.Terms.Opening = billing.StoreApple, true, opening
		return f
	}
	check(t, []row{
		{name: "a pass is paid days after its order", want: "pro to 6.5", facts: facts(pass(-8, billing.Pending), pass(-0.5, active, taken(-0.5)))},
		{name: "and the order is lost", want: "pro to 6.5", facts: facts(pass(-0.5, active, taken(-0.5)))},
		{name: "and no source says when", want: "pro to 6.5", facts: facts(pass(-8, billing.Pending), pass(-0.5, active))},
		{name: "and a read knows only when the payment began", want: "pro to 6.5", facts: facts(pass(-0.5, active, taken(-0.5)), pass(0, active, taken(-8), read))},
		{name: "a read alone does not restart it", want: "none", facts: facts(pass(0, active, read))},
		{name: "a hold is captured", want: "pro to 6", facts: facts(pass(-8, billing.Pending), changed(billing.Fact{Purchase: "1", At: day(-1)}, []change{taken(-1)}))},
		{name: "and only a read tells", want: "pro to 7", facts: facts(pass(-8, billing.Pending), pass(0, billing.Pending, taken(-8), read))},

		{name: "a sandbox buyer subscribes again", want: "pro to 0.75, renewing", facts: facts(sandbox(-3, billing.Bought), sandbox(-0.25, billing.Bought))},
		{name: "which only the gap tells", want: "pro to 0.75, renewing", facts: facts(sandbox(-3, ""), sandbox(-0.25, ""))},
		{name: "a sandbox renewal", want: "none", facts: facts(sandbox(-3, billing.Bought), sandbox(-0.25, billing.Renewed))},
		{name: "which only the lack of a gap tells", want: "none", facts: facts(sandbox(-2.25, ""), sandbox(-0.25, ""))},
	})
}

func TestPassesQueueUp(t *testing.T) {
	passes := []billing.Pass{{PaidAt: day(-1), Days: 30}, {PaidAt: day(-50), Days: 7}, {PaidAt: day(-3), Days: 7}}
	require.Equal(t, []billing.Turn{{Start: day(4), End: day(34)}, {End: day(-43)}, {End: day(4)}}, billing.QueuePasses(passes))
}

func TestAPassThatWentBackLeavesTheQueue(t *testing.T) {
	for _, r := range []billing.Reversal{{Payment: "p", Full: true}, {Payment: "p", Dispute: true}} {
		// It goes back after its own days, which is within its turn if it had to wait.
		s := billing.Fold(facts(says(-8, active, of(item("pass", 1)), period(-8, 0), oneTime), reversed(-0.5, r)))
		grants := defaults.Grants(s, defaults.Own(s, directory, nil), catalogue, epoch)
		require.Len(t, grants, 1)
		require.Zero(t, grants[0].Pass)
	}
}

func TestAnAPIThatLagsIsReadAgain(t *testing.T) {
	const minute = 1.0 / 24 / 60
	notified := func(at float64, statuses ...billing.Status) billing.Fact {
		return billing.Fact{Purchase: "1", At: day(at), Doubt: billing.DoubtNoDetails, Expects: &billing.Expectation{Statuses: statuses, EndsAfter: day(at)}}
	}
	recovered, onHold := notified(-10*minute, active), func(at float64) billing.Fact { return says(at, billing.OnHold, lastMonth, read) }
	check(t, []row{
		{name: "the read is made at once", want: "none", doubt: billing.DoubtLagging, facts: facts(recovered, onHold(-9.9*minute))},
		{name: "the read is made later", want: "none", doubt: billing.DoubtLagging, facts: facts(recovered, onHold(-minute))},
		{name: "the API shows the period before", want: "none", doubt: billing.DoubtLagging, facts: facts(recovered, says(-minute, active, lastMonth, read))},
		{name: "the API catches up", want: "pro to 20, renewing", facts: facts(recovered, onHold(-9.9*minute), says(-9.8*minute, active, read))},
		{name: "a newer event agrees with the API", want: "none", facts: facts(recovered, billing.Fact{
			Purchase: "1", At: day(-5 * minute), Doubt: billing.DoubtNoDetails, Expects: &billing.Expectation{Statuses: billing.WithoutAccess}}, onHold(-minute))},
		{name: "the event is too old for that", want: "none", facts: facts(notified(-4, active), onHold(0))},
		{name: "a read of an older transaction undoes nothing", want: "gold to 29, renewing", facts: facts(
			says(-1, active, period(-1, 29), of(gold), transaction), says(0, active, transaction, read))},
	})

	s := billing.Fold(facts(recovered))
	require.True(t, billing.Check{Known: day(-minute), Last: epoch, Missing: true}.Behind(s, epoch), "a new purchase is not found")
	require.False(t, billing.Check{Known: day(-4), Last: epoch, Missing: true}.Behind(s, epoch), "it has not been for days")
}

func TestWhenAPurchaseIsReadAheadOfRoutine(t *testing.T) {
	for name, c := range map[string]struct {
		fact billing.Fact
		want time.Time
	}{
		"a renewal":                 {says(-10, active), day(20).Add(time.Hour)},
		"its soonest item":          {says(-10, active, period(-10, 355), of(billing.Item{Product: "pro", End: day(20)}, gold)), day(20).Add(time.Hour)},
		"not an item that stops":    {says(-10, active, of(pro, billing.Item{Product: "gold", End: day(5), Stops: true})), day(20).Add(time.Hour)},
		"a deadline that moves":     {says(-1, billing.Grace, lastMonth, terms(func(t *billing.Terms) { t.GraceUntil, t.GraceMoves = day(2), true })), day(2)},
		"the end of a pause":        {says(-1, billing.Paused, terms(func(t *billing.Terms) { t.ResumesAt = day(9) })), day(9)},
		"daily while on hold":       {says(-1, billing.OnHold), day(1)},
		"but not for ever":          {says(-70, billing.OnHold), time.Time{}},
		"never once it has expired": {says(-1, billing.Expired), time.Time{}},
	} {
		s := billing.Fold(facts(c.fact))
		urgentAt, _ := billing.Check{Known: day(-90), Last: epoch}.NextRead(s, defaults.Standing(s, time.Time{}))
		require.Equal(t, c.want, urgentAt, name)
	}
}
