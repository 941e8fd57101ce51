package rules_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakepaddle"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func (r *rig) backfill(provider string, dryRun bool) apitypes.Backfill {
	b, err := r.Repairer.BeginBackfill(r.Context(), provider, dryRun, false)
	for ended := false; err == nil && !ended; {
		ended, err = r.Repairer.BackfillPage(r.Context(), b.ID)
	}
	require.NoError(r, err)
	b, _, err = r.Repairer.Backfill(r.Context(), b.ID)
	require.NoError(r, err)
	return b
}

func paddleFake(t *testing.T) *fakepaddle.Vendor {
	v := fakepaddle.New()
	t.Cleanup(v.Close)
	return v
}

func TestABackfillDatesPastDueByTheOldestUnpaidBill(t *testing.T) {
	paddle := paddleFake(t)
	r, _, _, pay := repairRig(t, testenv.Vendors(paddle), testenv.Settings{"SUBJECT_PATTERN": "user.*"})
	// Bills of days -70, -40 and -10, of which "x" is unpaid.
	histories := map[string]string{"..x": "to 4, renewing", ".xx": "none", "x.x": "to 4, renewing"}
	for bills := range histories {
		id := newCast().id
		s := with(fakestripe.NewSubscription(id, "user-stripe"+bills, day(-10), day(20)), "past_due")
		p := fakepaddle.NewSubscription(id, "user-paddle"+bills, day(-10), day(20))
		p.Status = "past_due"
		pay.PutSubscription(s)
		paddle.PutSubscription(p)
		for i, bill := range bills {
			in, tx := s.Invoice(fmt.Sprint(id, i), "subscription_cycle"), p.Transaction(fmt.Sprint(id, i), "subscription_recurring")
			in.End, tx.End = day(float64(30*i-40)), day(float64(30*i-40))
			if in.Start, tx.Start = day(float64(30*i-70)), day(float64(30*i-70)); bill == 'x' {
				in.Open, tx.Status = true, "past_due"
			}
			pay.PutInvoice(in)
			paddle.PutTransaction(tx)
		}
	}
	for _, provider := range []string{stripe, paddle.Name()} {
		r.backfill(provider, false)
		for bills, want := range histories {
			assert.Equal(t, want, r.access("user-"+provider+bills), "%s %s", provider, bills)
		}
	}
}

func TestAReadMovesPastDueOnlyForAMissedRecovery(t *testing.T) {
	r, _, _, pay := repairRig(t)
	for _, k := range []struct {
		heard, billed float64
		want          string
	}{{-9.5, -10, "to 4.5, renewing"}, {-40, -10, "to 4, renewing"}, {-10, -40, "to 4, renewing"}} {
		c := newCast()
		r.register(c.a)
		due := with(c.subscription(), "past_due")
		in := due.Invoice(c.id, "subscription_cycle")
		in.Open, in.Start = true, day(k.billed)
		pay.PutSubscription(due)
		pay.PutInvoice(in)
		r.deliver(stripe, due.Updated(day(k.heard), c.subscription()))
		r.sync(stripe, c.a)
		assert.Equal(t, k.want, r.access(c.a), "%+v", k)
	}
}

func TestAnOldUnpaidBillPredatesNoKnownGoodStanding(t *testing.T) {
	r, c, _, pay := repairRig(t)
	in := c.subscription().Invoice(c.id, "subscription_cycle")
	in.Open, in.Start = true, day(-40)
	pay.PutSubscription(with(c.subscription(), "past_due"))
	pay.PutInvoice(in)
	r.deliver(stripe, c.subscription().Created(day(-10)))
	r.sync(stripe, c.a)
	assert.Equal(t, "to 4, renewing", r.access(c.a))
}

func TestAReadRightAfterAFailedChargeLeavesItsGrace(t *testing.T) {
	r, c, _, pay := repairRig(t)
	due := with(c.subscription(), "past_due")
	in := due.Invoice(c.id, "subscription_cycle")
	in.Open, in.Start = true, day(-40)
	pay.PutSubscription(due)
	pay.PutInvoice(in)
	r.deliver(stripe, due.Updated(time.Now(), c.subscription()))
	r.sync(stripe, c.a)
	assert.WithinDuration(t, time.Now().Add(14*fake.Day), *r.pro(c.a).ExpiresAt, time.Hour)
}

func TestPastDueIsReadWithAKeyThatCannotSeeInvoices(t *testing.T) {
	r, c, _, pay := repairRig(t)
	pay.PutSubscription(with(c.subscription(), "past_due"))
	pay.API().Fail(func(w http.ResponseWriter, req *http.Request, real http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/invoices") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		real.ServeHTTP(w, req)
	})
	r.backfill(stripe, false)
	assert.WithinDuration(t, time.Now().Add(14*fake.Day), *r.pro(c.a).ExpiresAt, time.Hour)
}

func TestABackfillSkipsAndListsWhatItCannotRead(t *testing.T) {
	paddle := paddleFake(t)
	r, c, _, pay := repairRig(t, testenv.Vendors(paddle))
	odd, endless := fakepaddle.NewSubscription("1", c.a, day(-10), day(20)), fakestripe.NewSubscription("2", c.b, day(-10), day(20).AddDate(9000, 0, 0))
	odd.Status = "hibernating"
	paddle.PutSubscription(odd)
	paddle.PutSubscription(fakepaddle.NewSubscription("2", c.b, day(-10), day(20)))
	pay.PutSubscription(with(fakestripe.NewSubscription("1", c.b, day(-10), day(20)), "hibernating"))
	pay.PutSubscription(endless)
	pay.PutSubscription(c.subscription())

	for provider, want := range map[string][]string{stripe: {"sub_1", endless.ID}, paddle.Name(): {odd.ID}} {
		b := r.backfill(provider, false)
		var skipped []string
		for _, s := range b.Skipped {
			skipped = append(skipped, s.Record)
			assert.Regexp(t, "status|years", s.Cause)
		}
		assert.ElementsMatch(t, want, skipped)
		assert.Empty(t, b.Error)
	}
	assert.Equal(t, []string{"to 20, renewing", "to 20, renewing"}, []string{r.access(c.a), r.access(c.b)})
}

func TestABackfillEndsWhenNothingCanBeRead(t *testing.T) {
	r, c, _, pay := repairRig(t)
	for i := range 1200 {
		pay.PutSubscription(with(fakestripe.NewSubscription(fmt.Sprint(i), c.a, day(-10), day(20)), "hibernating"))
	}
	assert.Contains(t, r.backfill(stripe, false).Error, "more than 1000 records could not be read, such as this: its status")
}

func TestUnreadablePurchasesDoNotStopASweep(t *testing.T) {
	r, c, _, pay := repairRig(t)
	for i := range 5 {
		s := fakestripe.NewSubscription(fmt.Sprint(i), c.a, day(-10), day(20))
		r.deliver(stripe, s.Created(day(-10)))
		pay.PutSubscription(with(s, "hibernating"))
	}
	report, err := r.Repairer.Sweep(t.Context(), apitypes.SweepRequest{Provider: stripe, All: true})
	assert.ErrorContains(t, err, "status", "a sweep that can read nothing has failed")
	assert.Equal(t, 5, report.Failed)
	assert.Equal(t, "5 seats to 20, renewing", r.access(c.a))
}

func TestADryRunSeesBuyersThatOnlyTheSessionNames(t *testing.T) {
	r, c, _, pay := repairRig(t)
	r.register(c.b, apitypes.Link{Provider: stripe, ID: "cus_linked"})
	for id, buyer := range map[string]string{"named": c.a, "linked": c.b} {
		s := fakestripe.NewSubscription(id, "", day(-10), day(20))
		pay.PutSubscription(s)
		pay.PutSession(s.Session(id, buyer))
	}
	assert.EqualValues(t, 2, r.backfill(stripe, true).Changed)
	assert.Equal(t, "none", r.access(c.a))
	done := r.backfill(stripe, false)
	assert.EqualValues(t, 2, done.Changed)
	assert.Zero(t, done.Unresolved)
	assert.Equal(t, "to 20, renewing", r.access(c.a))
}

func TestAQuietBackfillStillTellsOfAPurchaseMadeWhileItRuns(t *testing.T) {
	r, c, _, pay := repairRig(t)
	_, err := r.Repairer.BeginBackfill(t.Context(), stripe, false, false)
	require.NoError(t, err)
	fresh := fakestripe.NewSubscription("fresh", c.b, time.Now().Add(time.Second), day(30))
	pay.PutSubscription(c.subscription())
	pay.PutSubscription(fresh)
	r.backfill(stripe, false)
	r.deliver(stripe, fresh.Created(fresh.Start))
	told := func(subject string) int {
		return r.count(`SELECT count(*) FROM entitled.changes WHERE type = 'entitlement.granted' AND subject_id = $1`, subject)
	}
	assert.Equal(t, []int{0, 1}, []int{told(c.a), told(c.b)})
}
