package console

import (
	"net/http"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/service"
	"github.com/entitled-go/entitled/internal/web"
)

type signInForm struct{ Next, Problem string }

var signInPage = newPage[signInForm]("signin")

func (c *console) token(v *visit) string {
	if token := web.Bearer(v.r); token != "" {
		return token
	}
	cookie, err := v.r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return openSession(c.keys, cookie.Value, time.Now())
}

// remember sets the cookie until the browser closes, or for no value removes it.
func (v *visit) remember(value string) {
	cookie := &http.Cookie{
		Name: cookieName, Value: value, Path: root, HttpOnly: true,
		// Lax, so that a link in a ticket opens signed in. Every action is a POST.
		SameSite: http.SameSiteLaxMode,
		Secure:   v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(v.r.Header.Get("Origin"), "https://"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

// refused reports whether the answer of Authenticate calls for another token.
func refused(actor service.Actor, err error) bool {
	return apperror.Is(err, apperror.Unauthenticated) || (err == nil && !actor.Can(service.ScopeSupport))
}

// turnAway shows the sign-in form, with the reason if a token was tried.
func turnAway(v *visit, err error, tried bool, next string) error {
	form := signInForm{Next: next}
	if err == nil {
		form.Problem = "This token has no console access. Ask your administrator for one with the support scope."
		return signInPage.show(v, http.StatusForbidden, "Sign in", form)
	}
	if tried {
		form.Problem = "That token is wrong or has been revoked. Check that you copied all of it."
	}
	v.w.Header().Set("WWW-Authenticate", "Bearer")
	return signInPage.show(v, http.StatusUnauthorized, "Sign in", form)
}

func (*console) showSignIn(v *visit) error {
	return signInPage.show(v, http.StatusOK, "Sign in", signInForm{Next: root})
}

func (c *console) signIn(v *visit) error {
	token, next := v.typed("token"), ownPage(v.typed("next"))
	actor, err := c.service.Authenticate(v, token)
	if refused(actor, err) {
		return turnAway(v, err, true, next)
	}
	if err != nil {
		return err
	}
	v.remember(sealSession(c.keys, token, time.Now()))
	return v.redirect(next)
}

func (*console) signOut(v *visit) error {
	v.remember("")
	return v.finish(nil, root+"/sign-in", signedOut)
}
