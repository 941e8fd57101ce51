// Package lookup finds subjects by the operator's SQL query and pattern.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/settle"
	"github.com/entitled-go/entitled/internal/settle/identity"
)

const poolSize = 4

// A Finder resolves outside IDs. With nothing configured it finds none.
type Finder struct {
	writer  *settle.Writer
	query   string
	pool    *pgxpool.Pool
	pattern *regexp.Regexp
}

// New checks the settings. A database that cannot be reached now is no error: events wait for it.
func New(ctx context.Context, cfg config.Subjects, ownURL string, writer *settle.Writer) (*Finder, error) {
	f := &Finder{writer: writer, query: cfg.Query}
	if pattern := cfg.Pattern; pattern != "" {
		if !strings.HasPrefix(pattern, "^") && !strings.HasSuffix(pattern, "$") {
			pattern = "^(?:" + pattern + ")$"
		}
		var err error
		if f.pattern, err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("ENTITLED_SUBJECT_PATTERN must be a regular expression in Go's syntax: %w", err)
		}
	}
	if cfg.Query == "" {
		return f, nil
	}
	if cfg.DatabaseURL == "" {
		cfg.DatabaseURL = ownURL
	}
	pool, err := pg.ParseURL("ENTITLED_SUBJECT_DATABASE_URL", cfg.DatabaseURL)
	if err != nil {
		return nil, err
	}
	pool.MaxConns = poolSize
	if f.pool, err = pgxpool.NewWithConfig(ctx, pool); err != nil {
		return nil, err
	}
	if err := f.Check(ctx); errors.Is(err, errBadQuery) {
		f.Close()
		return nil, err
	}
	return f, nil
}

var errBadQuery = errors.New("ENTITLED_SUBJECT_QUERY must be a query that takes $1 and returns one column, such as SELECT id FROM users WHERE id = $1")

// Check proves that the query can run.
func (f *Finder) Check(ctx context.Context) error {
	if f.pool == nil {
		return nil
	}
	return f.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		shape, err := conn.Conn().PgConn().Prepare(ctx, "", f.query, nil)
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
			return fmt.Errorf("%w: %s", errBadQuery, refused.Message)
		}
		if err == nil && (len(shape.ParamOIDs) != 1 || len(shape.Fields) != 1) {
			return errBadQuery
		}
		return err
	})
}

// Close releases the connections.
func (f *Finder) Close() {
	if f.pool != nil {
		f.pool.Close()
	}
}

// Enabled reports whether anything could be found.
func (f *Finder) Enabled() bool { return f.pool != nil || f.pattern != nil }

// Queries reports whether finding asks a database.
func (f *Finder) Queries() bool { return f.pool != nil }

// find resolves what it can of the candidates.
func (f *Finder) find(ctx context.Context, candidates []apitypes.Link) (found []identity.Found, err error) {
	for _, c := range candidates {
		if billing.ID(c.ID).CheckSubject() != nil {
			continue
		}
		subject, err := f.ask(ctx, c.ID)
		if err != nil {
			return nil, err
		}
		if subject == "" && f.pattern != nil && f.pattern.MatchString(c.ID) {
			subject = c.ID
		}
		if billing.ID(subject).CheckSubject() == nil {
			found = append(found, identity.Found{Link: c, Subject: subject})
		}
	}
	return found, nil
}

// FindIn resolves the IDs that facts name.
func (f *Finder) FindIn(ctx context.Context, provider string, facts []billing.Fact) ([]identity.Found, error) {
	var candidates []apitypes.Link
	seen := map[billing.ID]bool{}
	for _, fact := range facts {
		for _, id := range fact.IDs() {
			if !seen[id] {
				seen[id], candidates = true, append(candidates, apitypes.Link{Provider: provider, ID: string(id)})
			}
		}
	}
	return f.find(ctx, candidates)
}

// ask sends the ID as text, and leaves it to PostgreSQL to convert to the column's type.
func (f *Finder) ask(ctx context.Context, id string) (subject string, err error) {
	if f.pool == nil {
		return "", nil
	}
	err = f.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		// The limits last for this transaction only: behind a pooler, the connection is the application's next.
		var batch pgconn.Batch
		batch.ExecParams(`SELECT set_config('transaction_read_only', 'on', true), set_config('statement_timeout', '5s', true)`, nil, nil, nil, nil)
		batch.ExecParams(f.query, [][]byte{[]byte(id)}, nil, nil, nil)
		results, err := conn.Conn().PgConn().ExecBatch(ctx, &batch).ReadAll()
		if err != nil {
			return err
		}
		// Several different subjects would be a guess.
		if rows := results[1].Rows; len(rows) > 0 && !slices.ContainsFunc(rows, func(row [][]byte) bool { return string(row[0]) != string(rows[0][0]) }) {
			subject = string(rows[0][0])
		}
		return nil
	})
	switch refused, ok := errors.AsType[*pgconn.PgError](err); {
	case ok && strings.HasPrefix(refused.Code, "22"):
		return "", nil // The ID does not fit the column, so it is not in it.
	case ok && strings.HasPrefix(refused.Code, "42"):
		return "", fmt.Errorf("ENTITLED_SUBJECT_QUERY failed; mend the query, its table or its permissions: %s", refused.Message)
	case ok:
		// Other messages may quote the ID.
		return "", fmt.Errorf("ENTITLED_SUBJECT_QUERY failed with SQLSTATE %s; see its database's log", refused.Code)
	case err != nil:
		return "", fmt.Errorf("ENTITLED_SUBJECT_QUERY cannot reach its database: %w", err)
	}
	return subject, nil
}
