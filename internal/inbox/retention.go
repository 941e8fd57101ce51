package inbox

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/inbox/sqlc"
	"github.com/entitled-go/entitled/internal/pg"
)

// ExpireBodies deletes one batch of the decoded bodies that were received before the cutoff, and counts them.
func (in *Inbox) ExpireBodies(ctx context.Context, cutoff time.Time) (int, error) {
	ids, err := in.sql.ExpiredBodies(ctx, sqlc.ExpiredBodiesParams{KeyIDs: in.db.Keys.IDs(), Cutoff: cutoff, Most: pg.ExpiryBatch})
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	var deleted int
	err = in.db.Transact(ctx, func(tx *pg.Tx) error {
		DeleteBodies(tx, &deleted, ids)
		return nil
	})
	return deleted, err
}

// The added empty string makes the planner look the events up by ID, and not walk the index of all that have a body.
const deleteBodies = `
	WITH deleted AS (
		UPDATE provider_events SET raw_event = NULL, key_id = NULL, decoded = true
		WHERE id = ANY(@ids) AND key_id || '' IS NOT NULL RETURNING id)
	SELECT count(*) FROM deleted`

// DeleteBodies queues the deletion of events' bodies, and counts those that were there. The events'
// rows stay, so that a redelivery is still a duplicate.
func DeleteBodies(tx *pg.Tx, deleted *int, ids []string) {
	pg.SelectValue(tx, deleted, deleteBodies, pg.Args{"ids": ids})
}
