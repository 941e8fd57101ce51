package store

import (
	"context"

	"github.com/entitled-go/entitled/internal/apperror"
)

// Changes reads the feed from after a position. Each notification's Item is its position.
func (s *Store) Changes(ctx context.Context, after int64, limit int) (changes []Notification, err error) {
	var pruned int64
	err = s.transact(ctx, func(t *tx) error {
		changes = []Notification{}
		// Positions go only to committed rows, by one transaction at a time, so none appears behind a reader.
		t.exec(`SELECT pg_advisory_xact_lock($1, 0)`, lockFeed)
		t.exec(`
			UPDATE changes c SET position = placed.position
			FROM (SELECT id, nextval('change_positions') AS position FROM (SELECT id FROM changes WHERE position IS NULL ORDER BY id LIMIT $1) next) placed
			WHERE c.id = placed.id`, limit)
		t.row(`SELECT feed_pruned FROM deployment`).into(&pruned)
		collect(t, &changes, `SELECT position, `+notificationColumns+` FROM changes c WHERE position > $1 ORDER BY position LIMIT $2`, after, limit)
		return nil
	})
	if err == nil && after != 0 && after < pruned {
		return nil, apperror.New(apperror.Gone, "changes after this cursor have expired: read each subject's entitlements, and start again without a cursor")
	}
	return changes, err
}
