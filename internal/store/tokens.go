package store

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
)

// A Token is a named credential for the API. Only its hash is stored.
type Token struct {
	Name      string     `json:"name"`
	Scopes    []string   `json:"scopes"`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at"`
}

const tokenColumns = `name, scopes, created_at, revoked_at`

// CreateToken stores a token. A name is never reused, so that the audit log stays unambiguous.
func (s *Store) CreateToken(ctx context.Context, name string, hash []byte, scopes []string) (Token, error) {
	t, err := one[Token](ctx, s, `INSERT INTO tokens (name, hash, scopes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING `+tokenColumns, name, hash, scopes)
	return t, orMissing(err, apperror.New(apperror.Conflict, "a token has, or had, the name %q", name))
}

// FindToken finds a token that has not been revoked.
func (s *Store) FindToken(ctx context.Context, hash []byte) (Token, error) {
	t, err := one[Token](ctx, s, `SELECT `+tokenColumns+` FROM tokens WHERE hash = $1 AND revoked_at IS NULL`, hash)
	return t, orMissing(err, apperror.New(apperror.Unauthenticated, "the token is wrong or revoked"))
}

// RevokeToken takes effect at once, in every process.
func (s *Store) RevokeToken(ctx context.Context, name string) (Token, error) {
	t, err := one[Token](ctx, s, `UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE name = $1 RETURNING `+tokenColumns, name)
	return t, orMissing(err, apperror.New(apperror.NotFound, "no token has the name %q", name))
}

// Tokens lists all tokens.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return list[Token](ctx, s, `SELECT `+tokenColumns+` FROM tokens ORDER BY name`)
}
