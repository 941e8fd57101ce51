package testenv

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/config"
)

// Settings are environment variables. A name gets the prefix ENTITLED_ unless it starts with "=".
type Settings = map[string]string

// Merge combines settings. Later ones win.
func Merge(all ...Settings) Settings {
	merged := Settings{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}

// Environ gives a program these settings and no others. Every vendor's URL that
// they leave out points at a closed port on loopback.
func Environ(settings Settings) []string {
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent"}
	for _, s := range config.Settings() {
		if strings.HasPrefix(s.Default, "https://") {
			environ = append(environ, s.Name+"=http://127.0.0.1:1")
		}
	}
	for name, value := range settings {
		name, raw := strings.CutPrefix(name, "=")
		if !raw {
			name = config.Prefix + name
		}
		environ = append(environ, name+"="+value)
	}
	return environ
}

// A Process is one of our programs. It can be stopped and started again.
type Process struct {
	// Settings take effect at the next Start.
	Settings Settings

	t    T
	path string
	args []string

	mu     sync.Mutex
	output bytes.Buffer
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a program. It ends with the test, which shows its output if it failed.
func NewProcess(t T, name string, settings Settings, args ...string) *Process {
	return newProcess(t, Program(t, name), settings, args)
}

// NewPlainProcess is NewProcess for the program as it is shipped, without the race detector.
func NewPlainProcess(t T, name string, settings Settings) *Process {
	return newProcess(t, plainProgram(t, name), settings, nil)
}

func newProcess(t T, path string, settings Settings, args []string) *Process {
	p, name := &Process{t: t, path: path, args: args, Settings: maps.Clone(settings)}, filepath.Base(path)
	t.Cleanup(func() {
		if t.Failed() {
			output := p.Output()
			t.Logf("%s said:\n%s", name, output[max(0, len(output)-4000):])
		}
		// A clean stop, so that a private PostgreSQL has gone before its folder does.
		p.Stop()
		if _, report, found := strings.Cut(p.Output(), "WARNING: DATA RACE"); found {
			t.Errorf("%s has a data race:%s", name, report[:min(len(report), 8000)])
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that the program has printed, across restarts.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Start starts the program, and waits until it has printed the given text.
func (p *Process) Start(await string) *Process {
	p.t.Helper()
	before := len(p.Output())
	cmd, exited := exec.Command(p.path, p.args...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.Dir = Environ(p.Settings), p, p, os.TempDir()
	require.NoError(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Wait and Stop give the exit code.
		close(exited)
	}()
	Until(p.t, await, func() bool {
		ended := !p.Running()
		output := p.Output()[before:]
		require.True(p.t, !ended || strings.Contains(output, await), "%s ended: %s", p.path, output)
		return strings.Contains(output, await)
	})
	return p
}

// What programs print when they serve requests, and when they have also reached Temporal.
const (
	Listening = "setting=API_ADDR"
	Ready     = "msg=ready"
	Running   = "entitled is running"
)

// Running reports whether the program is alive.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// PID is the running program's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stop ends the program gracefully, and gives its exit code.
func (p *Process) Stop() int { return p.end(syscall.SIGTERM) }

// Kill ends the program at once.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

func (p *Process) end(signal syscall.Signal) int {
	if p.cmd == nil {
		return 0
	}
	_ = p.cmd.Process.Signal(signal) // It may have ended already.
	return p.Wait()
}

// Wait gives the exit code once the program has ended.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}
