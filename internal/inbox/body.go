package inbox

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/inbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/provider"
)

// A Body is a stored event, decrypted. Raw is nil once it has expired or been erased.
type Body struct {
	ID       string
	Provider string
	Status   apitypes.EventStatus
	Raw      []byte
}

// Bodies opens stored events, in the order given.
func (in *Inbox) Bodies(ctx context.Context, ids ...string) ([]Body, error) {
	rows, err := in.sql.Bodies(ctx, ids)
	if err != nil {
		return nil, err
	}
	bodies := make([]Body, len(ids))
	for i, id := range ids {
		at := slices.IndexFunc(rows, func(row sqlc.BodiesRow) bool { return row.ID == id })
		if at < 0 {
			return nil, ErrNoEvent
		}
		row := rows[at]
		if bodies[i] = (Body{ID: id, Provider: row.Provider, Status: row.Status}); row.RawEvent != nil {
			if bodies[i].Raw, err = in.db.Keys.Open(row.RawEvent, id); err != nil {
				return nil, err
			}
		}
	}
	return bodies, nil
}

// Body opens one stored event.
func (in *Inbox) Body(ctx context.Context, id string) (Body, error) {
	bodies, err := in.Bodies(ctx, id)
	if err != nil {
		return Body{}, err
	}
	return bodies[0], nil
}

// A Position is an event's place in the order of receipt.
type Position struct {
	ReceivedAt time.Time
	ID         string
}

// BodiesBefore opens a page of the events that have a body and have not failed, newest first.
// next is nil after the last page. A body that is damaged, or whose key is gone, is left out.
func (in *Inbox) BodiesBefore(ctx context.Context, before Position) (bodies []Body, next *Position, err error) {
	rows, err := in.sql.BodiesBefore(ctx, sqlc.BodiesBeforeParams{ReceivedAt: before.ReceivedAt, ID: before.ID, Most: pg.PageSize})
	for _, row := range rows {
		if raw, unreadable := in.db.Keys.Open(row.RawEvent, row.ID); unreadable == nil {
			bodies = append(bodies, Body{ID: row.ID, Provider: row.Provider, Status: row.Status, Raw: raw})
		}
	}
	if len(rows) == pg.PageSize {
		last := rows[len(rows)-1]
		next = &Position{last.ReceivedAt, last.ID}
	}
	return bodies, next, err
}

// Decode gives the event's statement, which replaces its earlier one. Its error is an apperror.Invalid.
func (b Body) Decode(providers provider.Set) (factstore.Statement, error) {
	p := providers.Named(b.Provider)
	if p == nil {
		return factstore.Statement{}, apperror.New(apperror.Invalid, "this version has no provider named %s", b.Provider)
	}
	facts, err := p.Decode(b.Raw)
	for i := 0; err == nil && i < len(facts); i++ {
		_, err = facts[i].Tidy()
	}
	if err != nil {
		return factstore.Statement{}, apperror.New(apperror.Invalid, "%v", err)
	}
	return factstore.Statement{Provider: b.Provider, Origin: b.ID, Source: b.ID, Facts: facts}, nil
}

// stringsMax bounds the strings by which an undecodable body can be found.
const stringsMax = 2000

// moneyKey matches the keys of amounts, which some providers write as strings that look like numeric IDs.
var moneyKey = regexp.MustCompile(`^[a-z_]*(amount|total|tax|discount|fee|earnings|balance|credit)$`)

// FailUndecodable records why an event cannot be decoded. Nobody knows which of its strings
// name people, so it keeps a hash of each, by which erasure and search can find the event.
func (in *Inbox) FailUndecodable(ctx context.Context, b Body, reason string) error {
	refs := []string{}
	var previous string
	for tokens := json.NewDecoder(bytes.NewReader(b.Raw)); len(refs) < stringsMax; {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		text, _ := token.(string)
		if billing.ID(text).CheckText() == nil && !moneyKey.MatchString(previous) {
			refs = append(refs, in.db.Hash.Ref(text))
		}
		previous = text
	}
	return in.sql.FailUndecodable(ctx, sqlc.FailUndecodableParams{ID: b.ID, Reason: reason, Refs: refs})
}
