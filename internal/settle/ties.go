package settle

import (
	"context"
	"encoding/json"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/pg"
)

// A changedTie is an alias, transfer or other tie of the ID in Anchor that was added,
// removed or, if Backdated, given an earlier time.
type changedTie struct {
	Anchor    string
	Kind      billing.TieKind
	Backdated bool
}

const (
	deleteTie = `DELETE FROM ties WHERE anchor = ANY(@anchors) AND digest = @digest`

	// A row that was inserted, and not updated, has an xmax of zero.
	upsertTie = `
		INSERT INTO ties (anchor, digest, at, body)
		SELECT anchor, @digest, @at, @body FROM unnest(@anchors::text[]) given (anchor)
		WHERE NOT EXISTS (SELECT FROM ties t WHERE (t.anchor, t.digest) = (given.anchor, @digest) AND t.at <= @at)
		ON CONFLICT (anchor, digest) DO UPDATE SET at = least(ties.at, excluded.at)
		RETURNING anchor, body ->> 'kind' AS kind, NOT xmax = 0 AS backdated`
)

// storeTies queues the storing of what facts say about customers. changed is complete after the next flush.
func storeTies(ctx context.Context, tx *pg.Tx, facts []factstore.Row, changed *[]changedTie) error {
	var standing []factstore.Row
	var untied []string
	for _, r := range facts {
		if !r.Withdrawn {
			standing = append(standing, r)
			continue
		}
		for _, tie := range r.Body.Ties() {
			tx.Exec(deleteTie, pg.Args{"anchors": pg.Texts(tie.Anchors), "digest": idhash.Digest(tieJSON(tie))})
			for _, anchor := range tie.Anchors {
				*changed = append(*changed, changedTie{Anchor: string(anchor), Kind: tie.Kind})
			}
			untied = append(untied, pg.Texts(r.Body.IDs())...)
		}
	}
	if untied != nil {
		// Other facts may state the ties that were just deleted, so theirs are stored again.
		factstore.SelectByID(tx, &standing, untied)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
	}
	for _, r := range standing {
		for _, tie := range r.Body.Ties() {
			body := tieJSON(tie)
			pg.Select(tx, changed, upsertTie, pg.Args{"anchors": pg.Texts(tie.Anchors), "digest": idhash.Digest(body), "at": tie.At, "body": body})
		}
	}
	return nil
}

func tieJSON(tie billing.Tie) []byte {
	body, _ := json.Marshal(tie) // Its times came from JSON.
	return body
}
