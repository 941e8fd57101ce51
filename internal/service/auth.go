package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/service/sqlc"
)

// A Scope is a set of things that a token may do.
type Scope string

// The scopes. Admin includes the others.
const (
	ScopeApplication Scope = "application"
	ScopeSupport     Scope = "support"
	ScopeErase       Scope = "erase"
	ScopeAdmin       Scope = "admin"
)

// An Actor is whoever holds a token.
type Actor struct {
	Name   string
	Scopes []Scope
}

// Can reports whether the actor has a scope.
func (a Actor) Can(scope Scope) bool {
	return slices.Contains(a.Scopes, scope) || slices.Contains(a.Scopes, ScopeAdmin)
}

// Require fails unless the actor has one of the scopes.
func (a Actor) Require(scopes ...Scope) error {
	if slices.ContainsFunc(scopes, a.Can) {
		return nil
	}
	return apperror.New(apperror.Forbidden, "this takes a token with the %s scope", scopes[0])
}

const tokenPrefix = "ent_"

// Authenticate finds whose a token is.
func (s *Service) Authenticate(ctx context.Context, token string) (Actor, error) {
	hash := sha256.Sum256([]byte(token))
	matches := func(configured string) bool {
		want := sha256.Sum256([]byte(configured))
		return subtle.ConstantTimeCompare(hash[:], want[:]) == 1
	}
	switch {
	case slices.ContainsFunc(s.AdminTokens, matches):
		return Actor{Name: "ADMIN_TOKEN", Scopes: []Scope{ScopeAdmin}}, nil
	case slices.ContainsFunc(s.APITokens, matches):
		return Actor{Name: "API_TOKEN", Scopes: []Scope{ScopeApplication}}, nil
	case !strings.HasPrefix(token, tokenPrefix):
		return Actor{}, apperror.New(apperror.Unauthenticated, "the token is missing or wrong: send it as Authorization: Bearer <token>")
	}
	named, err := s.sql().FindToken(ctx, hash[:])
	actor := Actor{Name: named.Name}
	for _, scope := range named.Scopes {
		actor.Scopes = append(actor.Scopes, Scope(scope))
	}
	return actor, pg.OrMissing(err, apperror.New(apperror.Unauthenticated, "the token is wrong or revoked"))
}

func toToken(row sqlc.Token) apitypes.Token {
	return apitypes.Token{Name: row.Name, Scopes: row.Scopes, CreatedAt: row.CreatedAt, RevokedAt: row.RevokedAt}
}

// Lower case, so that no name can pass for a token from the settings.
var tokenName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)

// CreateToken makes a named token.
func (s *Service) CreateToken(ctx context.Context, actor Actor, req apitypes.TokenRequest) (apitypes.NewToken, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return apitypes.NewToken{}, err
	}
	if !tokenName.MatchString(req.Name) {
		return apitypes.NewToken{}, apperror.New(apperror.Invalid, "the name must be up to 64 lower-case letters, digits and the signs . _ @ -")
	}
	unknown := func(scope string) bool {
		return !slices.Contains([]Scope{ScopeApplication, ScopeSupport, ScopeErase, ScopeAdmin}, Scope(scope))
	}
	if len(req.Scopes) == 0 || slices.ContainsFunc(req.Scopes, unknown) {
		return apitypes.NewToken{}, apperror.New(apperror.Invalid, "scopes must be one or more of application, support, erase and admin")
	}
	secret := tokenPrefix + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	token, err := s.sql().CreateToken(ctx, sqlc.CreateTokenParams{Name: req.Name, Hash: hash[:], Scopes: req.Scopes})
	if err != nil {
		return apitypes.NewToken{}, pg.OrMissing(err, apperror.New(apperror.Conflict, "a token has, or had, the name %q", req.Name))
	}
	return apitypes.NewToken{Token: toToken(token), Secret: secret}, s.audit(ctx, actor, apitypes.AuditEntry{Action: "create token", Target: req.Name, Detail: strings.Join(req.Scopes, ", ")})
}

// RevokeToken ends a named token, at once and in every process.
func (s *Service) RevokeToken(ctx context.Context, actor Actor, name string) (apitypes.Token, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return apitypes.Token{}, err
	}
	token, err := s.sql().RevokeToken(ctx, name)
	if err != nil {
		return apitypes.Token{}, pg.OrMissing(err, apperror.New(apperror.NotFound, "no token has the name %q", name))
	}
	return toToken(token), s.audit(ctx, actor, apitypes.AuditEntry{Action: "revoke token", Target: name})
}

// Tokens lists the named tokens.
func (s *Service) Tokens(ctx context.Context, actor Actor) ([]apitypes.Token, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return nil, err
	}
	rows, err := s.sql().Tokens(ctx)
	return pg.Convert(rows, toToken), err
}
