// Package postgres runs a private PostgreSQL from the machine's binaries. It listens
// only on a socket in a folder that nobody else can enter.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	startTimeout = 2 * time.Minute
	// socketDirMax leaves room for the socket's own name within the system's limit of about 104.
	socketDirMax = 85
	tempPrefix   = "entitled-socket-"
)

// A Server is a running PostgreSQL.
type Server struct {
	// URL connects as the superuser.
	URL string
	// Exited is closed when the server has ended.
	Exited chan struct{}

	process *os.Process
	tempDir string
}

// Start runs the cluster in dir, and creates it if need be. The caller must have dir to itself.
func Start(ctx context.Context, dir string) (*Server, error) {
	c, err := openCluster(dir)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.initialise(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		leftOver := c.stopLeftOver(ctx)
		s, err := c.start(ctx)
		// The processes of a killed server take a moment to go, and block a new one until then.
		if err == nil || !leftOver || ctx.Err() != nil {
			return s, err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func socketURL(dir string) string {
	return "postgres://entitled@/postgres?sslmode=disable&port=5432&host=" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(dir))
}

// stopLeftOver asks a server that outlived its entitled to stop, and reports whether there was a trace of one.
func (c *cluster) stopLeftOver(ctx context.Context) bool {
	data, err := os.ReadFile(filepath.Join(c.dir, dataName, "postmaster.pid"))
	lines := strings.Split(string(data), "\n")
	if err != nil || len(lines) < 5 {
		return err == nil
	}
	socketDir := c.dir
	if strings.HasPrefix(filepath.Base(lines[4]), tempPrefix) {
		socketDir = lines[4]
		defer func() { _ = os.Remove(socketDir) }() // It goes once it is empty.
	}
	// The number may be another program's by now, so it is trusted only if the socket answers.
	if pid, err := strconv.Atoi(lines[0]); err == nil && pid > 1 && ping(ctx, socketURL(socketDir)) == nil {
		_ = syscall.Kill(pid, syscall.SIGINT) // If it has gone already, so much the better.
	}
	return true
}

func (c *cluster) start(ctx context.Context) (*Server, error) {
	s := &Server{URL: socketURL(c.dir), Exited: make(chan struct{})}
	socketDir := c.seenAs
	if len(c.dir) > socketDirMax {
		var err error
		if s.tempDir, err = os.MkdirTemp("/tmp", tempPrefix); err != nil {
			return nil, err
		}
		if err := c.own(s.tempDir); err != nil {
			return nil, err
		}
		socketDir, s.URL = s.tempDir, socketURL(s.tempDir)
	}
	logPath := filepath.Join(c.dir, "postgres.log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := c.command(context.WithoutCancel(ctx), "postgres", "-D", filepath.Join(c.seenAs, dataName), "-p", "5432",
		"-c", "listen_addresses=", "-c", `unix_socket_directories="`+socketDir+`"`, "-c", "max_connections=200",
		"-c", "shared_buffers=256MB", "-c", "max_wal_size=2GB",
		// Details and statements can quote a row.
		"-c", "log_error_verbosity=terse", "-c", "log_min_error_statement=panic", "-c", "log_checkpoints=off")
	cmd.Stdout, cmd.Stderr = log, log

	started := make(chan error)
	go func() {
		// The signal at our death is tied to the thread that started the child.
		runtime.LockOSThread()
		defer close(s.Exited)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // Its log says why it ended.
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	s.process = cmd.Process
	for ping(ctx, s.URL) != nil {
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-s.Exited:
		case <-ctx.Done():
		}
		s.Stop()
		said, _ := os.ReadFile(logPath)
		return nil, errors.Join(ctx.Err(), fmt.Errorf("PostgreSQL did not start:\n%s", said))
	}
	return s, nil
}

func ping(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Stop shuts the server down cleanly, and waits.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server without a checkpoint, so that its next start must recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	_ = s.process.Signal(signal) // It may have ended already.
	<-s.Exited
	if s.tempDir != "" {
		_ = os.RemoveAll(s.tempDir)
	}
}
