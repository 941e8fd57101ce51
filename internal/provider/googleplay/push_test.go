package googleplay

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
)

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func withHeader(token, header string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(header)) + token[strings.Index(token, "."):]
}

// clock stops the provider's time, and returns a way to move it.
func clock(p *Provider) func(time.Duration) {
	at := time.Now()
	p.push.now = func() time.Time { return at }
	return func(d time.Duration) { at = at.Add(d) }
}

func TestAdmitRefusesOthersTokens(t *testing.T) {
	p, v := setup(t)
	type claims = fakegoogle.Claims
	token := func(alter func(*claims)) string {
		c := fakegoogle.PushClaims()
		alter(&c)
		return v.IDToken(c)
	}
	good := token(func(c *claims) { c.Issuer = "accounts.google.com" })
	unsigned := good[:strings.LastIndex(good, ".")+1]
	another := token(func(c *claims) { c.Subject = "another" })
	for _, c := range [][2]string{
		{"issuer", token(func(c *claims) { c.Issuer = "https://example.com" })},
		{"audience", token(func(c *claims) { c.Audience = []string{"https://example.com"} })},
		{"audience", token(func(c *claims) { c.Audience = nil })},
		{"e-mail", token(func(c *claims) { c.Email = "rival@example.iam.gserviceaccount.com" })},
		{"e-mail", token(func(c *claims) { c.EmailVerified = false })},
		{"expired", token(func(c *claims) { c.ExpiresAt = jwt.NewNumericDate(now.Add(-2 * time.Minute)) })},
		{"expired", token(func(c *claims) { c.ExpiresAt = nil })},
		{"RS256", withHeader(unsigned, `{"alg":"none"}`)},
		{"RS256", withHeader(good, `{"alg":"HS256"}`)},
		{"malformed", "junk"},
	} {
		require.ErrorContains(t, p.Admit(t.Context(), bearer(c[1])), c[0])
	}
	require.ErrorContains(t, p.Admit(t.Context(), http.Header{}), "no bearer token")
	require.Zero(t, v.Auth().Calls())
	require.NoError(t, p.Admit(t.Context(), bearer(good)))
	require.ErrorContains(t, p.Admit(t.Context(), bearer(unsigned+another[strings.LastIndex(another, ".")+1:])), "not signed by Google")
}

func TestAdmittedTokenStillExpires(t *testing.T) {
	p, v := setup(t)
	advance := clock(p)
	require.NoError(t, p.Admit(t.Context(), v.Sign(nil)))
	advance(2 * time.Hour)
	require.ErrorContains(t, p.Admit(t.Context(), v.Sign(nil)), "expired")
}

func TestMadeUpKeysForceNoFetches(t *testing.T) {
	p, v := setup(t)
	advance, good := clock(p), v.IDToken(fakegoogle.PushClaims())
	for i := range 50 {
		require.ErrorContains(t, p.Admit(t.Context(), bearer(withHeader(good, fmt.Sprintf(`{"alg":"RS256","kid":"%d"}`, i)))), "not one of Google's")
	}
	require.Equal(t, 1, v.Auth().Calls())
	v.RotateKey()
	advance(fetchGap)
	require.NoError(t, p.Admit(t.Context(), v.Sign(nil)))
}

func TestKeyServerOutage(t *testing.T) {
	p, v := setup(t)
	advance := clock(p)
	fresh := func() error {
		c := fakegoogle.PushClaims()
		c.ExpiresAt = jwt.NewNumericDate(p.push.now().Add(time.Hour))
		return p.Admit(t.Context(), bearer(v.IDToken(c)))
	}
	for i, fault := range []fake.Fault{fake.Status(http.StatusInternalServerError, ""), fake.Body("{}"), fake.HalfReply} {
		v.Auth().Fail(fault)
		require.ErrorIs(t, fresh(), provider.ErrUnavailable)
		require.ErrorIs(t, fresh(), provider.ErrUnavailable)
		require.Equal(t, i+1, v.Auth().Calls())
		advance(fetchGap)
	}
	v.Auth().Fail(nil)
	require.NoError(t, fresh())
	v.Auth().Fail(fake.Status(http.StatusInternalServerError, ""))
	advance(90 * time.Minute)
	require.NoError(t, fresh())
	require.Equal(t, 4, v.Auth().Calls(), "the keys are kept for their max-age")
	advance(time.Hour)
	require.NoError(t, fresh(), "known keys bridge an outage")
	advance(staleKeysFor)
	require.ErrorIs(t, fresh(), provider.ErrUnavailable)
}
