package app

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/version"
)

// gcPercent trades some memory for less time collecting: the live heap is small, and most of what is allocated is not.
const gcPercent = 300

// Main does what all three servers do around their job: flags, settings, signals and the exit code.
func Main(name, about string, run func(context.Context, config.Config, *slog.Logger) error) {
	showVersion := flag.Bool("version", false, "print the version")
	migrate := flag.Bool("migrate", false, "bring the schema at ENTITLED_DATABASE_URL up to date, and stop")
	flag.Usage = func() {
		fmt.Fprintf(flag.CommandLine.Output(), "%s\nSettings are ENTITLED_* environment variables: see docs/settings.md.\n\n", about)
		flag.PrintDefaults()
	}
	flag.Parse()
	if *showVersion {
		fmt.Println(name, version.String())
		return
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.

	cfg, err := config.Load(os.Environ())
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.Service.LogLevel}))
	for _, unknown := range config.Unknown(os.Environ()) {
		log.Warn("this is not a setting, and is ignored", "name", unknown)
	}
	if err == nil && *migrate {
		err = pg.Migrate(ctx, cfg.Service.DatabaseURL)
	} else if err == nil {
		err = run(ctx, cfg, log)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// Separate runs a receiver or a worker on the Temporal cluster that the SDK's standard variables name.
func Separate(opts Options) func(context.Context, config.Config, *slog.Logger) error {
	return func(ctx context.Context, cfg config.Config, log *slog.Logger) (err error) {
		if opts.Temporal, err = envconfig.LoadDefaultClientOptions(); err != nil {
			return fmt.Errorf("the TEMPORAL_* settings are unusable: %w", err)
		}
		opts.Config, opts.Log = cfg, log
		return Run(ctx, opts)
	}
}
