package pg

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/pg/sqlc"
)

// hashKeyRow is the associated data with which the deployment's hash key is encrypted.
const hashKeyRow = "hash key"

// CheckKeys fails if anything is stored under an encryption key that is not configured.
func (db *DB) CheckKeys(ctx context.Context) error {
	used, err := sqlc.New(db.Pool).KeysInUse(ctx)
	for _, id := range used {
		if !slices.Contains(db.Keys.IDs(), id) {
			return keyring.Missing(id)
		}
	}
	return err
}

// CountSealed counts the values that are encrypted under a key.
func (db *DB) CountSealed(ctx context.Context, keyID string) (int64, error) {
	return sqlc.New(db.Pool).CountSealed(ctx, keyID)
}

// sealedColumns has, for each column that is encrypted, the statement that finds values
// under old keys and the one that replaces a value. sqlc/keys.sql lists the same columns.
var sealedColumns = []struct{ lock, update string }{
	{
		`SELECT id AS row, raw_event AS sealed FROM provider_events WHERE key_id = ANY(@old_keys) LIMIT 100 FOR UPDATE`,
		`UPDATE provider_events SET raw_event = @sealed, key_id = @key_id WHERE id = @row`,
	}, {
		`SELECT key AS row, sealed FROM purchase_secrets WHERE key_id = ANY(@old_keys) LIMIT 100 FOR UPDATE`,
		`UPDATE purchase_secrets SET sealed = @sealed, key_id = @key_id WHERE key = @row`,
	}, {
		`SELECT id AS row, cursor AS sealed FROM backfills WHERE key_id = ANY(@old_keys) LIMIT 100 FOR UPDATE`,
		`UPDATE backfills SET cursor = @sealed, key_id = @key_id WHERE id = @row`,
	}, {
		`SELECT 'hash key' AS row, hash_key AS sealed FROM deployment WHERE sealed_key_id(hash_key) = ANY(@old_keys) FOR UPDATE`,
		`UPDATE deployment SET hash_key = @sealed`,
	},
}

// Reencrypt moves one batch of values to the first key, and counts them.
func (db *DB) Reencrypt(ctx context.Context) (moved int, err error) {
	current, old := db.Keys.IDs()[0], db.Keys.IDs()[1:]
	err = db.Transact(ctx, func(tx *Tx) error {
		moved = 0
		for _, column := range sealedColumns {
			var values []struct {
				Row    string
				Sealed []byte
			}
			Select(tx, &values, column.lock, Args{"old_keys": old})
			if err := tx.Flush(ctx); err != nil {
				return err
			}
			for _, v := range values {
				plain, err := db.Keys.Open(v.Sealed, v.Row)
				if err != nil {
					return fmt.Errorf("re-encrypt %s: %w", v.Row, err)
				}
				tx.Exec(column.update, pgx.NamedArgs{"row": v.Row, "sealed": db.Keys.Seal(plain, v.Row), "key_id": current})
			}
			moved += len(values)
		}
		return nil
	})
	return moved, err
}
