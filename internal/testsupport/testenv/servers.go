package testenv

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/entitled-go/entitled/internal/embedded/postgres"
)

var serial atomic.Int64

// A Postgres is a real server with default durability.
type Postgres struct {
	*postgres.Server
	dir string
}

// StartPostgres starts a server that ends with the test.
func StartPostgres(t T) *Postgres {
	p := &Postgres{dir: TempDir(t)}
	p.Start(t)
	t.Cleanup(func() { p.Crash() })
	return p
}

// Start starts the server again after Stop or Crash.
func (p *Postgres) Start(t T) {
	var err error
	p.Server, err = postgres.Start(context.Background(), p.dir)
	require.NoError(t, err)
}

// Socket is the path of the server's socket.
func (p *Postgres) Socket() string { return p.dir + "/.s.PGSQL.5432" }

// Database creates an empty database, and gives its URL.
func (p *Postgres) Database(t T) string {
	conn, err := pgx.Connect(t.Context(), p.URL)
	require.NoError(t, err)
	name := fmt.Sprint("test", serial.Add(1))
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	require.NoError(t, conn.Close(t.Context()))
	return strings.Replace(p.URL, "/postgres?", "/"+name+"?", 1)
}

// A Temporal is a real server with its Web UI, in a process of its own. Start it again with Start(Running).
type Temporal struct {
	*Process
	Addr, UIURL string
}

// StartTemporal starts a server on the given database.
func StartTemporal(t T, databaseURL string) *Temporal {
	addr, ui := FreeAddr(), FreeAddr()
	settings := Settings{"DATABASE_URL": databaseURL, "DATA_DIR": TempDir(t), "TEMPORAL_ADDR": addr, "TEMPORAL_UI_ADDR": ui}
	return &Temporal{NewProcess(t, "entitled", settings, "--temporal-only").Start(Running), addr, "http://" + ui}
}

// Silent logs nothing.
var Silent = slog.New(slog.DiscardHandler)

// TemporalOptions are those of a quiet client.
func TemporalOptions(addr, namespace string) client.Options {
	return client.Options{HostPort: addr, Namespace: namespace, Logger: sdklog.NewStructuredLogger(Silent)}
}

func dial(t T, addr, namespace string) client.Client {
	c, err := client.NewLazyClient(TemporalOptions(addr, namespace))
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// Namespace registers a new one.
func (s *Temporal) Namespace(t T) string {
	name := fmt.Sprint("test", serial.Add(1))
	_, err := dial(t, s.Addr, name).WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	return name
}

// A Scope is a T for work outside any one test. A failure ends the program.
type Scope struct {
	// Parent, if set, is closed too on a failure.
	Parent *Scope

	mu       sync.Mutex
	cleanups []func()
	failed   atomic.Bool
}

// Close runs the clean-ups, last first.
func (s *Scope) Close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// Cleanup implements T.
func (s *Scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

// Errorf implements T.
func (s *Scope) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.Logf(format, args...)
}

// FailNow implements T.
func (s *Scope) FailNow() {
	for ; s != nil; s = s.Parent {
		s.Close()
	}
	os.Exit(1)
}

// Helper implements T.
func (*Scope) Helper() {}

// Context implements T.
func (*Scope) Context() context.Context { return context.Background() }

// Failed implements T.
func (s *Scope) Failed() bool { return s.failed.Load() }

// Logf implements T.
func (*Scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

var shared Scope

// The servers that a package's tests share, started at first use. The package's TestMain must call Main.
var (
	SharedPostgres = sync.OnceValue(func() *Postgres { return StartPostgres(&shared) })
	SharedTemporal = sync.OnceValue(func() *Temporal { return StartTemporal(&shared, SharedPostgres().Database(&shared)) })
)

// Main runs a package's tests, stops the shared servers, and fails if any goroutine is left.
func Main(m *testing.M, ignored ...goleak.Option) { goleak.VerifyTestMain(thenClose{m}, ignored...) }

type thenClose struct{ tests *testing.M }

func (m thenClose) Run() int {
	defer shared.Close()
	// These belong to no test, and would otherwise wait for their servers to hang up.
	defer HTTP.CloseIdleConnections()
	defer http.DefaultClient.CloseIdleConnections()
	return m.tests.Run()
}
