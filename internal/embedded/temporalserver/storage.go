package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/tools/common/schema"
	sqltool "go.temporal.io/server/tools/sql"
)

// prepareStorage keeps Temporal's two stores in schemas of our own database, so that
// one backup covers everything and no right to create databases is needed.
func prepareStorage(ctx context.Context, conn *pgx.Conn, logger log.Logger) (config.Persistence, error) {
	// Held while conn is open. The wait covers a predecessor that has just been killed.
	if _, err := conn.Exec(ctx, `SET lock_timeout = '5s'; SELECT pg_advisory_lock(hashtext('entitled temporal server'))`); err != nil {
		return config.Persistence{}, fmt.Errorf("another entitled seems to be using this database; to run several processes, use receiver and worker: %w", err)
	}
	stores := map[string]config.DataStore{}
	for name, embedded := range map[string]string{"temporal": "postgresql/v12/temporal", "temporal_visibility": "postgresql/v12/visibility"} {
		sql, err := connection(conn.Config(), name)
		if err != nil {
			return config.Persistence{}, err
		}
		// Temporal files its schema's version under the database's name, which a restored backup may not have kept.
		if _, err := conn.Exec(ctx, `CREATE SCHEMA IF NOT EXISTS `+name+`;
			DO $$ BEGIN UPDATE `+name+`.schema_version SET db_name = current_database(); EXCEPTION WHEN undefined_table THEN END $$`); err != nil {
			return config.Persistence{}, fmt.Errorf("create the schema %s: %w", name, err)
		}
		if err := upgrade(*sql, embedded, logger); err != nil {
			return config.Persistence{}, fmt.Errorf("upgrade the schema %s: %w", name, err)
		}
		stores[name] = config.DataStore{SQL: sql}
	}
	return config.Persistence{DefaultStore: "temporal", VisibilityStore: "temporal_visibility", NumHistoryShards: shards, DataStores: stores}, nil
}

func upgrade(sql config.SQL, embedded string, logger log.Logger) error {
	db, err := sqltool.NewConnection(&sql, logger)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ReadSchemaVersion(); err != nil {
		if err := schema.NewSetupSchemaTask(db, &schema.SetupConfig{InitialVersion: "0.0"}, logger).Run(); err != nil {
			return err
		}
	}
	return schema.NewUpdateSchemaTask(db, &schema.UpdateConfig{SchemaName: embedded}, logger).Run()
}

// connection restates a URL in the parts that Temporal builds its own from.
func connection(from *pgx.ConnConfig, schema string) (*config.SQL, error) {
	parsed, err := url.Parse(from.ConnString())
	if err != nil || !strings.HasPrefix(parsed.Scheme, "postgres") {
		return nil, errors.New("ENTITLED_DATABASE_URL must be a URL that starts with postgres://")
	}
	attributes := map[string]string{"sslmode": "prefer"}
	for name, values := range parsed.Query() {
		if !strings.HasPrefix(name, "pool_") {
			attributes[name] = values[0]
		}
	}
	attributes["search_path"], attributes["host"] = schema, from.Host
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX, ConnectProtocol: "tcp", ConnectAddr: net.JoinHostPort("localhost", strconv.Itoa(int(from.Port))),
		DatabaseName: from.Database, User: url.QueryEscape(from.User), Password: from.Password, ConnectAttributes: attributes,
		MaxConns: 10, MaxIdleConns: 10,
	}, nil
}
