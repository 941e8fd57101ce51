// Package config reads the settings from the environment.
package config

import (
	"log/slog"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/outbound"
	"github.com/entitled-go/entitled/internal/provider/registry"
	"github.com/entitled-go/entitled/internal/sink"
)

// Prefix starts the name of every setting.
const Prefix = "ENTITLED_"

// Config holds every setting. Its tags are the source of the settings reference.
type Config struct {
	Service      Service         `section:"Service"`
	Access       billing.Policy  `section:"Access"`
	Subjects     Subjects        `section:"Subjects"`
	Repair       Repair          `section:"Repair"`
	Providers    registry.Config `section:"Providers"`
	Destinations sink.Config     `section:"Analytics and notifications"`
}

// Service holds the settings of the programs themselves.
type Service struct {
	DatabaseURL    string   `env:"DATABASE_URL" secret:"true" help:"PostgreSQL 14 or later. Without it, entitled starts a private one; receiver and worker require it."`
	PoolSize       int      `env:"DATABASE_POOL_SIZE" envDefault:"12" help:"Connections per process, besides four that are kept for webhooks and reads of access."`
	DataDir        string   `env:"DATA_DIR" help:"Where entitled keeps its private database and generated secrets. By default ~/.local/share/entitled."`
	EncryptionKeys []string `env:"ENCRYPTION_KEYS" secret:"true" help:"Base64 of 32 bytes each. The first encrypts, and all decrypt."`
	APITokens      []string `env:"API_TOKEN" secret:"true" help:"The application's bearer token: read access, register, link, sync, report purchases and read changes."`
	AdminTokens    []string `env:"ADMIN_TOKEN" secret:"true" help:"The bearer token for everything."`

	WebhookAddr    Addr             `env:"WEBHOOK_ADDR" envDefault:":8080" help:"Where webhooks, and nothing else, are served."`
	APIAddr        Addr             `env:"API_ADDR" envDefault:"127.0.0.1:8081" help:"Where the API, console, health checks and metrics are served."`
	WorkerAddr     Addr             `env:"WORKER_ADDR" envDefault:"127.0.0.1:8082" help:"Where a separate worker serves health checks and metrics."`
	TemporalAddr   Addr             `env:"TEMPORAL_ADDR" envDefault:"127.0.0.1:7233" help:"Where the embedded Temporal server listens. It has no authentication."`
	TemporalUIAddr Addr             `env:"TEMPORAL_UI_ADDR" envDefault:"127.0.0.1:8233" help:"Where the embedded Temporal Web UI listens. It has no authentication."`
	TemporalUIURL  outbound.BaseURL `env:"TEMPORAL_UI_URL" help:"The Temporal Web UI that links should point to. By default the embedded one, if any."`

	Steps       Steps `env:"STEPS" envDefault:"local" help:"With regular, steps skip their local attempt: slower, with a reset point before each."`
	Concurrency int   `env:"CONCURRENCY" envDefault:"48" help:"Events that one process keeps under way in Temporal. The rest wait in PostgreSQL."`

	RawRetention    time.Duration `env:"RAW_RETENTION" envDefault:"2160h" help:"How long a decoded raw event is kept."`
	ChangeRetention time.Duration `env:"CHANGE_RETENTION" envDefault:"720h" help:"How long the change feed, and notifications that ran out of retries, are kept."`
	SubjectWait     time.Duration `env:"ANALYTICS_SUBJECT_WAIT" envDefault:"1h" help:"How long an unresolved event waits for its subject before sinks get it under a pseudonym."`
	NotifyRetryFor  time.Duration `env:"NOTIFY_RETRY_FOR" envDefault:"72h" help:"How long a notification is retried before it is set aside."`
	LogLevel        slog.Level    `env:"LOG_LEVEL" envDefault:"info" help:"One of debug, info, warn and error."`
}

// Subjects holds the settings of the lookup.
type Subjects struct {
	Query       string `env:"SUBJECT_QUERY" help:"A read-only query that takes one candidate as $1 and returns the subject's ID, or no row."`
	DatabaseURL string `env:"SUBJECT_DATABASE_URL" secret:"true" help:"The database that the query runs in. By default our own."`
	Pattern     string `env:"SUBJECT_PATTERN" help:"A regular expression for IDs that are subjects. Without ^ or $ it must match the whole ID."`
}

// Repair holds the settings of sweeps, syncs and the brake.
type Repair struct {
	SweepInterval time.Duration `env:"SWEEP_INTERVAL" envDefault:"15m" help:"How often each provider is swept for drift. 0 turns the schedule off."`
	SweepBudget   int           `env:"SWEEP_BUDGET" envDefault:"200" help:"API calls per provider after which a sweep begins no further read."`
	SweepAge      time.Duration `env:"SWEEP_AGE" envDefault:"168h" help:"How long a purchase that looks fine goes between routine checks."`
	BrakePercent  int           `env:"BRAKE_PERCENT" envDefault:"25" help:"A sweep, catalogue edit, batch replay or upgrade waits for an operator if it would cut paid access short for more than this share of what it reads."`
	BrakeMinimum  int           `env:"BRAKE_MINIMUM" envDefault:"10" help:"The fewest subjects for whom the brake applies."`
	SyncTimeout   time.Duration `env:"SYNC_TIMEOUT" envDefault:"8s" help:"How long a sync or a reported purchase waits for the providers."`
}

// Brake refuses a loss of access that is too wide to be ordinary.
func (c Repair) Brake(losers, read int) error {
	if losers < c.BrakeMinimum || losers*100 <= read*c.BrakePercent {
		return nil
	}
	return apperror.New(apperror.Conflict, "this would cut short the paid access of %d subjects, among %d purchases looked at: check it, and confirm to go ahead", losers, read)
}
