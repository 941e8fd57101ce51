package fakeapple

import (
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

const pageSize = 20

// A host is one of the vendor's servers.
type host struct {
	*Vendor
	isSandbox bool
}

func (v *Vendor) routes(isSandbox bool) http.Handler {
	h, mux := host{v, isSandbox}, http.NewServeMux()
	mux.HandleFunc("GET /inApps/v1/subscriptions/{id}", h.withCustomer(v.statuses))
	mux.HandleFunc("GET /inApps/v1/transactions/{id}", h.withCustomer(v.transaction))
	mux.HandleFunc("GET /inApps/v2/history/{id}", h.withCustomer(v.transactions))
	mux.HandleFunc("POST /inApps/v1/notifications/history", h.history)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !v.authorized(r) || (!isSandbox && v.unreleased.Load()) {
			http.Error(w, "Unauthenticated", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// knows reports whether the notification's environment is served here.
func (h host) knows(n Notification) bool {
	return h.sandbox.Load() == nil || h.isSandbox == (n.Environment == sandbox)
}

func (v *Vendor) authorized(r *http.Request) bool {
	var claims struct {
		jwt.RegisteredClaims
		BundleID string `json:"bid"`
	}
	token, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return v.apiKey.Public(), nil },
		jwt.WithValidMethods([]string{"ES256"}), jwt.WithIssuer(issuerID), jwt.WithAudience("appstoreconnect-v1"), jwt.WithExpirationRequired())
	return err == nil && token.Header["kid"] == keyID && claims.BundleID == BundleID &&
		claims.IssuedAt != nil && claims.ExpiresAt.Sub(claims.IssuedAt.Time) <= time.Hour
}

// refuse answers with one of Apple's codes, which start with their HTTP status.
func refuse(w http.ResponseWriter, code int, message string) {
	fake.Reply(w, code/10000, struct {
		Code    int    `json:"errorCode"`
		Message string `json:"errorMessage"`
	}{code, message})
}
