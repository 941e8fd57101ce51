package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// target gives the address that the pattern's group finds in a page.
func target(t *testing.T, page, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	require.NotNil(t, match, "%s in %s", pattern, page)
	return html.UnescapeString(match[1])
}

func TestQueuesArePaged(t *testing.T) {
	s := setup(t)
	s.Worker.Stop()
	for i := range 31 {
		s.Post(s.vendor, purchase(fmt.Sprint("waiting-", i), "ada").Webhook())
	}
	s.Exec(`UPDATE entitled.provider_events SET received_at = received_at + CASE id WHEN 'waiting-0' THEN interval '1 hour' ELSE interval '-2 minutes' END`)

	assert.Contains(t, s.page(s.support, "/console"), "<b>25&#43;</b> Stuck")
	first := s.page(s.support, "/console/queues/stuck")
	second := s.page(s.support, target(t, first, `rel="next" href="([^"]+)"`))
	for i := range 31 {
		assert.Equal(t, min(i, 1), strings.Count(first+second, fmt.Sprintf(`/workflows/waiting-%d"`, i)), "event %d", i)
	}
	assert.Contains(t, s.page(s.support, "/console/events/waiting-1"), "not been applied yet")
}

func TestMappingAProduct(t *testing.T) {
	stripe := fakestripe.New()
	t.Cleanup(stripe.Close)
	s := setup(t, testenv.Vendors(stripe), testenv.Settings{"BRAKE_MINIMUM": "1"})
	s.Register("ada")
	s.Send(stripe, stripe.Play(fake.Purchase("1", "ada", time.Now()))...)
	const admin = testenv.AdminToken

	queue := s.page(s.support, "/console/queues/unmapped")
	assert.Contains(t, queue, "Ask an administrator")
	workflow := s.request(http.MethodGet, target(t, queue, `href="([^"]+/workflow)"`), bearer(s.support), nil)
	assert.Contains(t, workflow.header.Get("Location"), s.UIURL+"/namespaces/"+s.Namespace+"/workflows/evt_")

	action := target(t, s.page(admin, "/console/queues/unmapped"), `action="(/console/products[^"]+)"`)
	s.post(admin, action, url.Values{"entitlements": {"pro, extra"}, "confirm": {"yes"}})
	require.True(t, s.Pro("ada").Active)
	assert.Contains(t, s.page(s.support, "/console/products"), "unlocks extra, pro")

	s.post(admin, action, url.Values{"entitlements": {"pro"}, "days": {"30"}, "confirm": {"yes"}, "despite_brake": {"yes"}})
	assert.Contains(t, s.page(admin, "/console/products"), `name="days" value="30"`, "a later change keeps the days")

	braked := s.post(admin, action, confirmed)
	assert.Equal(t, http.StatusConflict, braked.status)
	require.True(t, s.Pro("ada").Active)
	again := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(.*?)" value="(.*?)"`).FindAllStringSubmatch(braked.body, -1) {
		again.Set(field[1], field[2])
	}
	s.post(admin, action, again)
	assert.False(t, s.Pro("ada").Active)
}

func TestAnAnonymousPurchaseHasItsHistory(t *testing.T) {
	s := setup(t)
	s.Send(s.vendor, purchase("nameless", "$RCAnonymousID:0f3a").Webhook())
	queue := s.page(s.support, "/console/queues/unresolved")
	assert.Contains(t, s.page(s.support, target(t, queue, `class="name" href="([^"]+)"`)), `href="/console/events/nameless"`)
	workflow := s.request(http.MethodGet, target(t, queue, `href="([^"]+/workflow)"`), bearer(s.support), nil)
	assert.Contains(t, workflow.header.Get("Location"), "/workflows/nameless")
}

func TestActingOnACustomer(t *testing.T) {
	s := setup(t)
	s.Register("ada", "bo", "cy")
	act := func(path string, form url.Values) string {
		r := s.post(s.support, path, form)
		require.Equal(t, http.StatusSeeOther, r.status, r.body)
		return s.page(s.support, r.header.Get("Location"))
	}

	s.vendor.Play(fake.Purchase("100", "ada", time.Now())) // Its webhook never comes.
	synced := act("/console/subjects/ada/sync", nil)
	assert.Contains(t, synced, "Has pro")
	assert.NotContains(t, synced, "link=ada", "their own ID is no link")

	grant := url.Values{"entitlement": {"pro"}, "reason": {"ticket 7"}, "until": {"2001-01-01"}}
	assert.Contains(t, s.post(s.support, "/console/subjects/bo/grant", grant).body, "Choose a last day")
	grant.Set("until", "2099-05-03")
	assert.Contains(t, act("/console/subjects/bo/grant", grant), "Has pro (until 3 May 2099)")

	s.Send(s.vendor, purchase("stray", "device/9").Webhook())
	page := act("/console/subjects/cy/link", url.Values{"provider": {"revenuecat"}, "link": {"device/9"}})
	assert.Contains(t, page, "Has pro")
	assert.Contains(t, act(target(t, page, `action="([^"]+/unlink[^"]+)"`), confirmed), "No access")
}
