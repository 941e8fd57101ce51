// Entitled runs everything in one process: the receiver, the worker, the Temporal
// server and its Web UI and, unless it is given a database, a private PostgreSQL.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"

	"github.com/entitled-go/entitled/internal/app"
	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/demo"
	"github.com/entitled-go/entitled/internal/embedded/datadir"
	"github.com/entitled-go/entitled/internal/embedded/postgres"
	"github.com/entitled-go/entitled/internal/embedded/temporalserver"
	"github.com/entitled-go/entitled/internal/outbound"
)

var (
	playDemo     = flag.Bool("demo", false, "play a short story on throwaway data, and keep serving")
	temporalOnly = flag.Bool("temporal-only", false, "run only Temporal and its Web UI, to try a separate receiver and worker")
)

func main() {
	app.Main("entitled", "Runs the whole service in one process.", run)
}

func run(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	dir, err := datadir.Dir(cfg.Service.DataDir)
	if err != nil {
		return err
	}
	if *playDemo {
		if cfg, err = demo.Config(cfg); err != nil {
			return err
		}
		dir = filepath.Join(dir, datadir.DemoDir)
	}
	folder, err := datadir.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := fillSecrets(&cfg.Service, folder); err != nil {
		return err
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	endpoint := datadir.Endpoint{AdminToken: cfg.Service.AdminTokens[0]}
	if cfg.Service.DatabaseURL == "" {
		database, err := startDatabase(ctx, folder)
		if err != nil {
			return err
		}
		defer database.Stop()
		go func() {
			<-database.Exited
			fail(errDatabaseEnded)
		}()
		cfg.Service.DatabaseURL, endpoint.DatabaseURL = database.URL, database.URL
	}
	temporal, err := temporalserver.Start(ctx, temporalserver.Options{
		DatabaseURL: cfg.Service.DatabaseURL, Addr: string(cfg.Service.TemporalAddr), UIAddr: string(cfg.Service.TemporalUIAddr), Log: log,
	})
	if err != nil {
		return err
	}
	defer temporal.Stop()
	if cfg.Service.TemporalUIURL == "" {
		cfg.Service.TemporalUIURL = outbound.BaseURL(temporal.UIURL)
	}
	endpoint.Temporal, endpoint.TemporalUI = temporal.Addr, temporal.UIURL

	started := func(at app.Addresses) {
		endpoint.URL, endpoint.WebhookURL = at.API, at.Webhooks
		err := folder.Publish(endpoint)
		if err == nil && *playDemo {
			err = demo.Play(ctx, os.Stdout, endpoint, cfg)
		}
		if err != nil {
			fail(err)
			return
		}
		greet(endpoint, folder)
	}
	if *temporalOnly {
		started(app.Addresses{})
		<-ctx.Done()
	} else {
		err = app.Run(ctx, app.Options{Config: cfg, Temporal: client.Options{HostPort: temporal.Addr}, Log: log, Receiver: true, Worker: true, Started: started})
	}
	if cause := context.Cause(ctx); err == nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return err
}

var errDatabaseEnded = errors.New("the private PostgreSQL ended: see postgres/postgres.log in the data folder")

func startDatabase(ctx context.Context, folder *datadir.Folder) (*postgres.Server, error) {
	dir := filepath.Join(folder.Path, "postgres")
	if *playDemo {
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	return postgres.Start(ctx, dir)
}

// fillSecrets supplies those that the settings lack from the data folder.
func fillSecrets(cfg *config.Service, folder *datadir.Folder) error {
	var failures []error
	fill := func(setting *[]string, secret func() (string, error)) {
		if len(*setting) == 0 {
			value, err := secret()
			*setting, failures = []string{value}, append(failures, err)
		}
	}
	if cfg.DatabaseURL != "" && len(cfg.EncryptionKeys) == 0 && !*temporalOnly {
		return errors.New("ENTITLED_ENCRYPTION_KEYS must be set along with ENTITLED_DATABASE_URL, since a generated key could be lost while the data lives on: make one with `openssl rand -base64 32`")
	}
	fill(&cfg.EncryptionKeys, folder.Key)
	fill(&cfg.APITokens, func() (string, error) { return folder.Token("api-token") })
	fill(&cfg.AdminTokens, func() (string, error) { return folder.Token("admin-token") })
	return errors.Join(failures...)
}

func greet(e datadir.Endpoint, folder *datadir.Folder) {
	line := func(label, value string) { fmt.Printf("  %-13s%s\n", label, value) }
	fmt.Println("\nentitled is running. Stop it with Ctrl-C.")
	if e.URL != "" {
		line("Webhooks", e.WebhookURL+"/webhooks/<provider>")
		line("API", e.URL+"/v1")
		line("Console", e.URL+"/console")
	}
	line("Temporal", e.Temporal)
	line("Temporal UI", e.TemporalUI)
	if e.DatabaseURL != "" {
		line("Database", e.DatabaseURL)
	}
	line("Data folder", folder.Path+" (it holds the tokens that were not set)")
}
