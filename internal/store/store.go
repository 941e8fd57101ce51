// Package store keeps everything in PostgreSQL. Apply is the one function that writes access.
package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/entitled-go/entitled/internal/batcher"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/migrations"
)

// Options configure a Store.
type Options struct {
	URL      string
	PoolSize int
	Keys     *keyring.Ring
	Policy   billing.Policy
	// Readable lists the providers whose API can be read.
	Readable []string
	// SubjectWait is how long an unresolved analytics row is kept from the sinks.
	SubjectWait time.Duration
}

// A Store is safe for concurrent use, also by many processes.
type Store struct {
	opts Options
	// front serves acknowledgements and reads of access, which must not queue behind other work.
	pool, front *pgxpool.Pool
	deployment  uuid.UUID
	location    string
	hashKey     []byte

	inbox  batcher.Batcher[sealedEvent, Receipt]
	access batcher.Batcher[string, []Entitlement]
}

const (
	frontLanes     = 2
	frontTimeout   = 4 * time.Second
	connectTimeout = 5 * time.Second
	hashKeyRow     = "hash key"
)

// Every query here is a lookup by key. A plan made while a table was small must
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
func Open(ctx context.Context, opts Options) (*Store, error) {
	if err := Migrate(ctx, opts.URL); err != nil {
		return nil, err
	}
	s := &Store{opts: opts}
	s.inbox = batcher.Batcher[sealedEvent, Receipt]{Run: s.insertEvents, Concurrency: frontLanes, MaxBatch: 128, MaxWaiting: 4096, Timeout: frontTimeout}
	s.access = batcher.Batcher[string, []Entitlement]{Run: s.readAccess, Concurrency: frontLanes, MaxBatch: 256, MaxWaiting: 16384, Timeout: frontTimeout}
	var err error
	if s.pool, err = connect(ctx, opts.URL, opts.PoolSize); err != nil {
		return nil, err
	}
	if s.front, err = connect(ctx, opts.URL, 2*frontLanes); err != nil {
		s.pool.Close()
		return nil, err
	}
	if err := s.openDeployment(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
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

func (s *Store) openDeployment(ctx context.Context) error {
	var sealed []byte
	err := s.transact(ctx, func(t *tx) error {
		t.exec(`INSERT INTO deployment (hash_key, rules) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
			s.opts.Keys.Seal([]byte(rand.Text()+rand.Text()), hashKeyRow), billing.RulesVersion)
		t.row(`SELECT id, hash_key FROM deployment`).into(&s.deployment, &sealed)
		t.row(`SELECT current_database() || '/' || (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || 'deployment'::regclass::oid`).into(&s.location)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the deployment: %w", err)
	}
	if s.hashKey, err = s.opts.Keys.Open(sealed, hashKeyRow); err != nil {
		return err
	}
	return s.CheckKeys(ctx)
}

// Close releases the connections.
func (s *Store) Close() {
	s.pool.Close()
	s.front.Close()
}

// Ping checks that events could be stored.
func (s *Store) Ping(ctx context.Context) error { return s.front.Ping(ctx) }

// Deployment identifies this database among others.
func (s *Store) Deployment() uuid.UUID { return s.deployment }

// Location differs in a database that was restored from a dump of this one.
func (s *Store) Location() string { return s.location }

// refLength is the length of a ref, and of every other hash that we store.
const refLength = 24

// short has no leading dash or other sign, so that a key can be typed as an argument.
func short(sum []byte) string { return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:15])) }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return short(sum[:])
}

// ref is the keyed hash that stands for an ID, the same for every provider.
func (s *Store) ref(id string) string {
	h := hmac.New(sha256.New, s.hashKey)
	h.Write([]byte(id))
	return short(h.Sum(nil))
}

func (s *Store) idKey(provider, id string) string { return s.ref(id) + ":" + provider }

// hasRef is the condition that key belongs to the ref in $1.
const hasRef = `key > $1 || ':' AND key < $1 || ';'`

func (s *Store) purchaseKey(provider, scope, id string) string {
	return s.ref(strings.Join([]string{"\x00purchase", provider, scope, id}, "\x00"))
}

// orMissing turns "no rows" into the given error.
func orMissing(err, missing error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return missing
	}
	return err
}

// Manual stands in the place of a provider for what operators decide by hand.
const Manual = "manual"

// ManualID names the purchase that holds operators' decisions on a subject's entitlement.
// It is a keyed hash, since purchases' IDs outlive erasure.
func (s *Store) ManualID(subject, entitlement string) string {
	return s.ref(subject + "\x00" + entitlement)
}
