// Package console_test uses the support console as its users do, on the real programs.
package console_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type site struct {
	*testenv.Site
	t      *testing.T
	vendor *fakerevenuecat.Vendor
	// support is a token with that scope alone.
	support string
}

func setup(t *testing.T, settings ...testenv.Settings) *site {
	t.Parallel()
	vendor := fakerevenuecat.New()
	t.Cleanup(vendor.API().Close)
	s := &site{Site: testenv.Deploy(t, append(settings, testenv.Vendors(vendor))...), t: t, vendor: vendor}
	s.support = testenv.Do[apitypes.NewToken](s.Site, http.MethodPost, "/tokens", apitypes.TokenRequest{Name: "sam", Scopes: []string{"support"}}).Secret
	return s
}

// purchase is a month that began yesterday.
func purchase(id, user string) fakerevenuecat.Event {
	start := time.Now().AddDate(0, 0, -1)
	return fakerevenuecat.Event{
		ID: id, Type: "INITIAL_PURCHASE", At: fakerevenuecat.At(start), User: user, Original: "original-" + id, Transaction: "transaction-" + id,
		Product: fake.Product, Entitlements: []string{fake.Entitlement}, PeriodType: "NORMAL",
		Start: fakerevenuecat.At(start), End: fakerevenuecat.At(start.AddDate(0, 1, 0)), Price: "9.99",
	}
}

// customer registers a subject who has paid.
func (s *site) customer(event, subject string) {
	s.Register(subject)
	s.Send(s.vendor, purchase(event, subject).Webhook())
	require.True(s.t, s.Pro(subject).Active)
}

type reply struct {
	status int
	header http.Header
	body   string
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// request follows no redirect.
func (s *site) request(method, path string, header http.Header, form url.Values) reply {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	if header != nil {
		req.Header = header.Clone()
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := testenv.HTTP.Transport.RoundTrip(req)
	require.NoError(s.t, err)
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(res.Body)
	require.NoError(s.t, err)
	return reply{res.StatusCode, res.Header, string(body)}
}

// page requires a page, and gives its HTML.
func (s *site) page(token, path string) string {
	s.t.Helper()
	r := s.request(http.MethodGet, path, bearer(token), nil)
	require.Equal(s.t, http.StatusOK, r.status, "%s: %s", path, r.body)
	return r.body
}

func (s *site) post(token, path string, form url.Values) reply {
	s.t.Helper()
	return s.request(http.MethodPost, path, bearer(token), form)
}

var confirmed = url.Values{"confirm": {"yes"}}
