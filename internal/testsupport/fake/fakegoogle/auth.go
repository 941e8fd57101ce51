package fakegoogle

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// Claims are those of a push's OIDC token.
type Claims struct {
	jwt.RegisteredClaims
	Email         string `json:"email"`
	EmailVerified bool   `json:"email_verified"`
}

// PushClaims are the claims that WebhookSettings make entitled accept.
func PushClaims() Claims {
	now := time.Now()
	return Claims{Email: PushAccount, EmailVerified: true, RegisteredClaims: jwt.RegisteredClaims{
		Issuer: "https://accounts.google.com", Audience: []string{Audience},
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(time.Hour)),
	}}
}

// IDToken signs any claims, as Google would for any of its customers.
func (v *Vendor) IDToken(claims Claims) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.key.sign(claims)
}

// RotateKey replaces the key that signs OIDC tokens.
func (v *Vendor) RotateKey() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.key, v.pushTokenMade = newSigningKey(), time.Time{}
}

type signingKey struct {
	id  string
	key *rsa.PrivateKey
}

func newSigningKey() signingKey {
	return signingKey{rand.Text(), must(rsa.GenerateKey(rand.Reader, 2048))}
}

func (k signingKey) sign(claims Claims) string {
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, claims)
	token.Header["kid"] = k.id
	return must(token.SignedString(k.key))
}

func (v *Vendor) authRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /oauth2/v3/certs", v.certs)
	mux.HandleFunc("POST /token", v.signIn)
	return mux
}

func (v *Vendor) certs(w http.ResponseWriter, _ *http.Request) {
	type jwk struct {
		Type     string `json:"kty"`
		ID       string `json:"kid"`
		Modulus  string `json:"n"`
		Exponent string `json:"e"`
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	w.Header().Set("Cache-Control", "public, max-age=7200, must-revalidate")
	fake.Reply(w, http.StatusOK, struct {
		Keys []jwk `json:"keys"`
	}{[]jwk{{"RSA", v.key.id, base64.RawURLEncoding.EncodeToString(v.key.key.N.Bytes()), "AQAB"}}})
}

func (v *Vendor) signIn(w http.ResponseWriter, r *http.Request) {
	var claims struct {
		jwt.RegisteredClaims
		Scope string `json:"scope"`
	}
	_, err := jwt.ParseWithClaims(r.PostFormValue("assertion"), &claims, func(*jwt.Token) (any, error) { return v.accountKey.Public(), nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(apiAccount), jwt.WithAudience("http://"+r.Host+"/token"), jwt.WithExpirationRequired())
	if err != nil || claims.Scope != "https://www.googleapis.com/auth/androidpublisher" || r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	fake.Reply(w, http.StatusOK, struct {
		Token   string `json:"access_token"`
		Seconds int    `json:"expires_in"`
	}{v.accessToken, 3599})
}
