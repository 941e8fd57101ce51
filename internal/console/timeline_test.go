package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
)

func TestPeriodsAgreeWithAccess(t *testing.T) {
	on := func(day int) time.Time { return time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC) }
	month := apitypes.Moment{Status: billing.Active, PeriodStart: on(1), PeriodEnd: on(31)}
	failed := apitypes.Moment{PeriodStart: on(1), PeriodEnd: on(31), GraceUntil: on(45)}
	recovered := apitypes.Moment{Status: billing.Active, PeriodStart: on(35), PeriodEnd: on(65)}
	for name, c := range map[string]struct {
		moments        []apitypes.Moment
		expires, until time.Time
		want           []period
	}{
		"refunded":  {[]apitypes.Moment{month}, on(10), on(10), []period{{paid, on(1), on(10)}, {idle, on(10), on(31)}}},
		"not owned": {[]apitypes.Moment{month}, time.Time{}, time.Time{}, []period{{idle, on(1), on(31)}}},
		"overdue":   {[]apitypes.Moment{month}, on(31), on(34), []period{{paid, on(1), on(31)}, {awaited, on(31), on(34)}}},
		"recovered": {[]apitypes.Moment{month, failed, recovered}, on(65), on(68), []period{{paid, on(1), on(31)}, {grace, on(31), on(35)}, {paid, on(35), on(65)}}},
	} {
		assert.Equal(t, c.want, periodsOf(apitypes.ExplainedPurchase{Timeline: c.moments, ExpiresAt: c.expires, AccessUntil: c.until}, on(36)), name)
	}
}

func TestALongHistoryMakesAShortPage(t *testing.T) {
	p := apitypes.ExplainedPurchase{ExpiresAt: time.Now(), AccessUntil: time.Now()}
	for i := range 1000 {
		start := p.ExpiresAt.Add(time.Duration(i-1000) * oneDay)
		p.Timeline = append(p.Timeline, apitypes.Moment{
			Source: "event", EventType: "RENEWAL", At: start, Late: i == 500, Status: billing.Active, PeriodStart: start, PeriodEnd: start.Add(oneDay),
		})
	}
	page := httptest.NewRecorder()
	v := &visit{w: page, r: httptest.NewRequest(http.MethodGet, "/?zoom=all&page=999", nil)}
	h := readHistory(v, "/", []apitypes.ExplainedPurchase{p})
	require.NoError(t, subjectPage.show(v, http.StatusOK, "", subjectView{History: h}))

	assert.Less(t, page.Body.Len(), 40_000)
	assert.Contains(t, page.Body.String(), "976–1000 of 1,000 events")
	assert.Equal(t, 1, strings.Count(page.Body.String(), `class="mark late" x=`))
	var drawn int
	for _, m := range h.Timeline.Lanes[0].Marks {
		drawn += m.Count
	}
	assert.Equal(t, 1000, drawn)
}
