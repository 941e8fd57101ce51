package console_test

import (
	"html"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestSigningIn(t *testing.T) {
	s := setup(t)
	signIn := func(token, next string, header http.Header) reply {
		return s.request(http.MethodPost, "/console/sign-in", header, url.Values{"token": {token}, "next": {next}})
	}

	stranger := s.request(http.MethodGet, "/console/queues/failed", nil, nil)
	assert.Equal(t, http.StatusUnauthorized, stranger.status)
	assert.Contains(t, stranger.body, `name="next" value="/console/queues/failed"`)
	for token, want := range map[string]reply{
		"wrong":          {status: http.StatusUnauthorized, body: "wrong or has been revoked"},
		testenv.APIToken: {status: http.StatusForbidden, body: "no console access"},
	} {
		for _, r := range []reply{signIn(token, "", nil), s.request(http.MethodGet, "/console", bearer(token), nil)} {
			assert.Equal(t, want.status, r.status)
			assert.Contains(t, r.body, want.body)
			assert.Empty(t, r.header.Get("Set-Cookie"))
		}
	}

	r := signIn(s.support, "//elsewhere.invalid/console/", nil)
	assert.Equal(t, "/console", r.header.Get("Location"))
	cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.False(t, cookie.Secure)
	assert.Contains(t, signIn(s.support, "", http.Header{"X-Forwarded-Proto": {"https"}}).header.Get("Set-Cookie"), "; Secure")

	signedIn := http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}}
	overview := s.request(http.MethodGet, "/console", signedIn, nil)
	assert.Contains(t, overview.body, "No event has come yet")
	missing := s.request(http.MethodGet, "/console/nothing", signedIn, nil)
	assert.Equal(t, http.StatusNotFound, missing.status)
	for _, r := range []reply{stranger, overview, missing} {
		assert.Equal(t, "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'", r.header.Get("Content-Security-Policy"))
		assert.Equal(t, "no-store", r.header.Get("Cache-Control"))
		assert.Equal(t, "nosniff", r.header.Get("X-Content-Type-Options"))
		assert.Equal(t, "same-origin", r.header.Get("Referrer-Policy"))
	}

	testenv.Do[apitypes.Token](s.Site, http.MethodDelete, "/tokens/sam", nil)
	assert.Equal(t, http.StatusUnauthorized, s.request(http.MethodGet, "/console", signedIn, nil).status)
}

func TestErasingAndDecrypting(t *testing.T) {
	s := setup(t)
	const email, erase, decrypt = "ada@example.com", "/console/subjects/ada/erase", "/console/events/paid/decrypt"
	paid := purchase("paid", "ada")
	paid.Attributes = map[string]fakerevenuecat.Attribute{"$email": {Value: email}}
	s.Register("ada")
	s.Send(s.vendor, paid.Webhook())

	assert.NotContains(t, s.page(s.support, "/console/subjects/ada"), erase)
	assert.NotContains(t, s.page(s.support, "/console/events/paid"), decrypt)
	assert.Equal(t, http.StatusForbidden, s.post(s.support, erase, confirmed).status)
	assert.Equal(t, http.StatusForbidden, s.post(s.support, decrypt, nil).status)
	export := s.post(s.support, "/console/subjects/ada/export", nil)
	assert.Contains(t, export.body, `"subject_id": "ada"`)
	assert.NotContains(t, export.body, email)

	const admin = testenv.AdminToken
	assert.Contains(t, s.page(admin, "/console/subjects/ada"), erase)
	assert.Contains(t, s.page(admin, "/console/events/paid"), decrypt)
	assert.NotContains(t, s.request(http.MethodGet, decrypt, bearer(admin), nil).body, email)
	assert.Contains(t, s.post(admin, decrypt, nil).body, email)

	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://elsewhere.invalid"} {
		header := bearer(admin)
		header.Set(name, value)
		for _, path := range []string{erase, "/console/sign-in", "/console/sign-out"} {
			r := s.request(http.MethodPost, path, header, confirmed)
			assert.Equal(t, http.StatusForbidden, r.status)
			assert.Contains(t, r.body, "another site")
		}
	}
	assert.Contains(t, s.post(admin, erase, nil).body, "Erase ada for good?")
	require.True(t, s.Pro("ada").Active, "nothing so far has erased them")

	assert.Equal(t, http.StatusSeeOther, s.post(admin, erase, confirmed).status)
	for _, stale := range []string{"register", "link"} {
		form := url.Values{"confirm": {"yes"}, "provider": {"revenuecat"}, "link": {"device"}}
		assert.Equal(t, http.StatusConflict, s.post(admin, "/console/subjects/ada/"+stale, form).status, "a page left open lifts no erasure")
	}
	assert.False(t, s.Pro("ada").Active)
	assert.Contains(t, s.page(admin, "/console/subjects/ada"), "erased")
}

func TestProvidersTextStaysText(t *testing.T) {
	s := setup(t)
	const markup = `"><img/src=x>`
	event := purchase("event"+markup, "user"+markup)
	event.Product, event.Entitlements = "product"+markup, []string{"pro" + markup}
	s.Send(s.vendor, event.Webhook())
	key := testenv.Get[apitypes.Matches](s.Site, "/search?q="+url.QueryEscape(event.ID)).Purchases[0].Key
	subjectPage, eventPage := "/console/subjects/"+url.PathEscape(event.User), "/console/events/"+url.PathEscape(event.ID)

	const admin = testenv.AdminToken
	pages := []string{
		s.page(admin, "/console"), s.page(admin, "/console/queues/unresolved"), s.page(admin, "/console/purchases/"+url.PathEscape(key)),
		s.page(admin, "/console/search?q="+url.QueryEscape(event.Transaction)), s.page(admin, eventPage),
		s.post(admin, eventPage+"/decrypt", nil).body, s.post(admin, subjectPage+"/register", nil).body,
	}
	s.post(admin, subjectPage+"/register", confirmed)
	pages = append(pages, s.page(admin, subjectPage))
	assert.Contains(t, pages[len(pages)-1], "Has pro")
	for _, page := range pages {
		assert.Contains(t, page, html.EscapeString(markup))
		assert.NotContains(t, page, "<img/src")
	}
}
