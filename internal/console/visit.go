package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/service"
	"github.com/entitled-go/entitled/internal/web"
)

const formBytesMax = 64 << 10

// A visit is one request. Its actor is zero until they are signed in.
type visit struct {
	context.Context
	w     http.ResponseWriter
	r     *http.Request
	actor service.Actor
}

func (v *visit) readForm() error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, formBytesMax)
	if v.r.ParseForm() != nil {
		return apperror.New(apperror.Invalid, "the form is too long, or was damaged on its way")
	}
	for name, values := range v.r.PostForm {
		if text := name + " " + strings.Join(values, " "); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return apperror.New(apperror.Invalid, "the form holds characters that cannot be stored")
		}
	}
	return nil
}

// id is the ID in the path, or the one that pathTo could not put there.
func (v *visit) id() string {
	id := web.Param(v.r, "id")
	if dots := v.query("id"); id == dotsStandIn && isDots(dots) {
		return dots
	}
	return id
}

// query is exact. IDs that the console supplies travel here, since forms rewrite line breaks.
func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// typed is what a person entered, without the spaces that pasting brings along.
func (v *visit) typed(name string) string { return strings.TrimSpace(v.r.PostForm.Get(name)) }

// redirect does not use http.Redirect, which would tidy a path that holds an ID.
func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// finish ends an action: unless it failed, it goes to a page that says what was done.
func (v *visit) finish(err error, to string, done outcome) error {
	if err != nil {
		return err
	}
	return v.redirect(with(to, "done", string(done)))
}

// returnTo is the page to come back to after signing in. An action is never repeated unasked.
func (v *visit) returnTo() string {
	if v.r.Method == http.MethodGet {
		return ownPage(v.r.URL.RequestURI())
	}
	return v.cameFrom()
}

// cameFrom is the page that the visitor was on. A confirmation cannot be fetched again, so it carries its own.
func (v *visit) cameFrom() string {
	if back := v.typed(backField); back != "" {
		return ownPage(back)
	}
	from, err := url.Parse(v.r.Referer())
	if err != nil {
		return root
	}
	query := from.Query()
	query.Del("done")
	from.RawQuery = query.Encode()
	return ownPage(from.RequestURI())
}
