// Package pg opens our PostgreSQL database, and runs transactions on it.
//
// Each package keeps its own SQL. A statement that runs by itself is in that package's
// sqlc folder. One that shares a Tx with others is a named constant beside its caller.
package pg

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/pg/sqlc"
	"github.com/entitled-go/entitled/migrations"
)

// A DB is safe for concurrent use, also by many processes.
type DB struct {
	Pool *pgxpool.Pool
	// Reserved serves acknowledgements and reads of access, which must not queue behind other work.
	Reserved *pgxpool.Pool

	// Keys encrypt what is stored, and Hash hides IDs.
	Keys *keyring.Ring
	Hash idhash.Hasher

	// Deployment identifies this database among others.
	Deployment uuid.UUID
	// Location differs in a database that was restored from a dump of this one.
	Location string
}

const (
	// ReservedShare is how many of the Reserved connections each of their two users may take,
	// and ReservedTimeout how long a statement on one may run.
	ReservedShare   = 2
	ReservedTimeout = 4 * time.Second

	// PageSize is how many rows a background job takes in one transaction.
	PageSize = 200
	// ExpiryBatch keeps each transaction of a retention pass short.
	ExpiryBatch = 1000

	connectTimeout = 5 * time.Second
)

// Every query of ours is a lookup by key. A plan made while a table was small must
// not turn into a scan as it grows, nor be made again for each call.
const sessionSettings = `
	SET search_path = entitled; SET plan_cache_mode = force_generic_plan; SET jit = off;
	SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '30s'`

// ParseURL reads a connection string. Its error does not repeat it, since it may hold a password.
func ParseURL(setting, url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || url == "" {
		return nil, fmt.Errorf("%s must be a PostgreSQL URL, such as postgres://user:password@host:5432/database", setting)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

// Migrate brings the schema up to date, and needs no other setting.
func Migrate(ctx context.Context, url string) error {
	config, err := ParseURL("ENTITLED_DATABASE_URL", url)
	if err != nil {
		return err
	}
	if err := migrations.Apply(ctx, *config.ConnConfig); err != nil {
		return fmt.Errorf("prepare the database at ENTITLED_DATABASE_URL: %w", err)
	}
	return nil
}

// Open migrates the database, and checks that the keys open what it holds.
func Open(ctx context.Context, url string, poolSize int, keys *keyring.Ring) (_ *DB, err error) {
	if err := Migrate(ctx, url); err != nil {
		return nil, err
	}
	db := &DB{Keys: keys}
	if db.Pool, err = connect(ctx, url, poolSize); err != nil {
		return nil, err
	}
	if db.Reserved, err = connect(ctx, url, 2*ReservedShare); err != nil {
		db.Pool.Close()
		return nil, err
	}
	if err := db.openDeployment(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func connect(ctx context.Context, url string, size int) (*pgxpool.Pool, error) {
	config, err := ParseURL("ENTITLED_DATABASE_URL", url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(size)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

func (db *DB) openDeployment(ctx context.Context) error {
	q := sqlc.New(db.Pool)
	if err := q.CreateDeployment(ctx, sqlc.CreateDeploymentParams{HashKey: db.Keys.Seal([]byte(rand.Text()+rand.Text()), hashKeyRow), Rules: billing.RulesVersion}); err != nil {
		return fmt.Errorf("record the deployment: %w", err)
	}
	row, err := q.GetDeployment(ctx)
	if err != nil {
		return fmt.Errorf("read the deployment: %w", err)
	}
	db.Deployment, db.Location = row.ID, row.Location
	if db.Hash, err = db.Keys.Open(row.HashKey, hashKeyRow); err != nil {
		return err
	}
	return db.CheckKeys(ctx)
}

// Close releases the connections.
func (db *DB) Close() {
	db.Pool.Close()
	db.Reserved.Close()
}

// Ping checks that events could be stored.
func (db *DB) Ping(ctx context.Context) error { return db.Reserved.Ping(ctx) }
