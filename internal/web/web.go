// Package web holds what the API and the console share about reading a request.
package web

import (
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/entitled-go/entitled/internal/apperror"
)

// NewRouter routes on the escaped path, so that an ID may hold any character, a slash too.
// It refuses a URL with text that PostgreSQL cannot hold.
func NewRouter() *chi.Mux {
	router := chi.NewRouter()
	router.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query, err := url.QueryUnescape(r.URL.RawQuery)
			if text := r.URL.Path + query; err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
				apperror.Write(w, apperror.New(apperror.Invalid, "the URL must be percent-encoded UTF-8 without NUL"))
				return
			}
			chi.RouteContext(r.Context()).RoutePath = r.URL.EscapedPath()
			next.ServeHTTP(w, r)
		})
	})
	router.Use(middleware.GetHead)
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		apperror.Write(w, apperror.New(apperror.NotFound, "there is no such route: /openapi.yaml lists them"))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
				w.Header().Add("Allow", method)
			}
		}
		apperror.Write(w, apperror.New(http.StatusMethodNotAllowed, "this route takes another method: /openapi.yaml lists them"))
	})
	return router
}

// Param gives a part of the path, unescaped.
func Param(r *http.Request, name string) string {
	value, _ := url.PathUnescape(chi.URLParam(r, name)) // The server has refused a path that is badly escaped.
	return value
}

// Bearer gives the token in the Authorization header, if any.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
