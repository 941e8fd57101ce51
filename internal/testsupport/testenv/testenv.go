// Package testenv runs the real programs, PostgreSQL and Temporal for tests and benchmarks.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// T is the part of testing.TB that a benchmark program can supply too.
type T interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Context() context.Context
	Failed() bool
	Logf(format string, args ...any)
}

// Patience bounds every wait. It is long because it is spent only on failure, or on a very busy machine.
const Patience = 2 * time.Minute

// Eventually waits until the assertions in check all hold.
func Eventually(t T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 25*time.Millisecond)
}

// Until waits for a condition, which it tests on the caller's goroutine.
func Until(t T, what string, holds func() bool) {
	t.Helper()
	for end, pause := time.Now().Add(Patience), time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		require.True(t, time.Now().Before(end), "waited in vain for %s", what)
		time.Sleep(pause)
	}
}

// Root is the module's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// portLocks are held until the program ends, so that no test of any package is given a port twice.
var portLocks sync.Map

// FreeAddr gives a loopback address below the range of outgoing connections, so that it stays free across a restart.
func FreeAddr() string {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("entitled-test-ports-", os.Getuid()))
	for {
		port := strconv.Itoa(10000 + rand.IntN(22000))
		lock, addr := flock.New(filepath.Join(dir, port)), "127.0.0.1:"+port
		err := os.MkdirAll(dir, 0o700)
		locked, lockErr := lock.TryLock()
		if err := errors.Join(err, lockErr); err != nil {
			panic(err)
		}
		if !locked {
			continue
		}
		portLocks.Store(port, lock)
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr
		}
	}
}

// TempDir gives a folder that goes with the test.
func TempDir(t T) string {
	dir, err := os.MkdirTemp("", "entitled-test-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
