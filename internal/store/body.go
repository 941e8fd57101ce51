package store

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
)

// A Body is a stored event, decrypted. Raw is nil once it has expired or been erased.
type Body struct {
	ID       string
	Provider string
	Status   Status
	Raw      []byte
}

// Bodies opens stored events, in the order given.
func (s *Store) Bodies(ctx context.Context, ids ...string) ([]Body, error) {
	bodies, err := list[Body](ctx, s, `
		SELECT id, provider, status, raw_event FROM unnest($1::text[]) WITH ORDINALITY wanted (name, n)
		JOIN provider_events ON id = name ORDER BY n`, ids)
	if err == nil && len(bodies) < len(ids) {
		return nil, errNoEvent
	}
	for i := 0; err == nil && i < len(bodies); i++ {
		if b := &bodies[i]; b.Raw != nil {
			b.Raw, err = s.opts.Keys.Open(b.Raw, b.ID)
		}
	}
	return bodies, err
}

// Body opens one stored event.
func (s *Store) Body(ctx context.Context, id string) (Body, error) {
	bodies, err := s.Bodies(ctx, id)
	if err != nil {
		return Body{}, err
	}
	return bodies[0], nil
}

// Decode gives the event's statement, which replaces its earlier one. Its error is a apperror.Invalid.
func (b Body) Decode(providers provider.Set) (Statement, error) {
	p := providers.Named(b.Provider)
	if p == nil {
		return Statement{}, apperror.New(apperror.Invalid, "this version has no provider named %s", b.Provider)
	}
	facts, err := p.Decode(b.Raw)
	for i := 0; err == nil && i < len(facts); i++ {
		_, err = facts[i].Tidy()
	}
	if err != nil {
		return Statement{}, apperror.New(apperror.Invalid, "%v", err)
	}
	return Statement{Provider: b.Provider, Origin: b.ID, Source: b.ID, Facts: facts}, nil
}

// stringsMax bounds the strings by which an undecodable body can be found.
const stringsMax = 2000

// moneyKey matches the keys of amounts, which some providers write as strings that look like numeric IDs.
var moneyKey = regexp.MustCompile(`^[a-z_]*(amount|total|tax|discount|fee|earnings|balance|credit)$`)

// FailEvent records why an event cannot succeed as it stands. Nobody knows which of its strings
// name people, so it keeps a hash of each, by which erasure and search can find the event.
func (s *Store) FailEvent(ctx context.Context, b Body, reason string) error {
	refs := []string{}
	var previous string
	for tokens := json.NewDecoder(bytes.NewReader(b.Raw)); len(refs) < stringsMax; {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		text, _ := token.(string)
		if billing.ID(text).CheckText() == nil && !moneyKey.MatchString(previous) {
			refs = append(refs, s.ref(text))
		}
		previous = text
	}
	_, err := s.exec(ctx, `
		WITH noted AS (INSERT INTO facts (origin, source, digest, provider, at, ids, body) VALUES ($1, 'strings', '', $3, now(), $4, '{}') ON CONFLICT DO NOTHING)
		UPDATE provider_events SET status = 'failed', error = $2, processed_at = now() WHERE id = $1`, b.ID, reason, b.Provider, refs)
	return err
}
