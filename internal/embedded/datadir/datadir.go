// Package datadir is the data folder of the all-in-one program: its lock, its generated
// secrets, and the note by which entitlectl finds it.
package datadir

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/entitled-go/entitled/internal/keyring"
)

const (
	// DemoDir is the demo's own folder within the data folder.
	DemoDir      = "demo"
	endpointFile = "endpoint.json"
)

// Dir gives the configured folder, or else the default one.
func Dir(configured string) (string, error) {
	if configured != "" {
		return filepath.Abs(configured)
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "entitled"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("ENTITLED_DATA_DIR must be set: %w", err)
	}
	return filepath.Join(home, ".local", "share", "entitled"), nil
}

// A Folder is a data folder that this process has to itself.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Open creates the folder if need be, and locks it. The lock ends with the process, however that ends.
func Open(path string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("ENTITLED_DATA_DIR must be a folder that we can write to: %w", err)
	}
	f := &Folder{Path: path, lock: flock.New(filepath.Join(path, "lock"))}
	if got, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("ENTITLED_DATA_DIR must be a folder that we can write to: %w", err)
	} else if !got {
		return nil, fmt.Errorf("another entitled is using the data folder %s: stop it, or set ENTITLED_DATA_DIR to another folder", path)
	}
	return f, nil
}

// Close withdraws the endpoint and releases the lock.
func (f *Folder) Close() {
	_ = os.Remove(filepath.Join(f.Path, endpointFile)) // There is none after a failed start.
	_ = f.lock.Unlock()
}

// Key gives the folder's encryption key, and makes one the first time.
func (f *Folder) Key() (string, error) { return f.secret("encryption-key", keyring.NewKey) }

// Token gives the named token, and makes one the first time.
func (f *Folder) Token(name string) (string, error) { return f.secret(name, rand.Text) }

func (f *Folder) secret(name string, generate func() string) (string, error) {
	data, err := os.ReadFile(filepath.Join(f.Path, name))
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(generate())
		err = f.write(name, data)
	}
	return string(bytes.TrimSpace(data)), err
}

// write is whole and on disk before it returns, since data is about to depend on it.
func (f *Folder) write(name string, data []byte) error {
	draft, err := os.CreateTemp(f.Path, name+".*")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(f.Path, name))
}

// An Endpoint is how to reach a running entitled.
type Endpoint struct {
	URL         string `json:"url"`
	AdminToken  string `json:"admin_token"`
	WebhookURL  string `json:"webhook_url"`
	Temporal    string `json:"temporal"`
	TemporalUI  string `json:"temporal_ui"`
	DatabaseURL string `json:"database_url,omitempty"`
}

// Publish leaves the endpoint for the folder's owner to read.
func (f *Folder) Publish(e Endpoint) error {
	data, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return err
	}
	return f.write(endpointFile, data)
}

// Find gives the endpoint of the entitled that is running in a folder, or else of its demo.
func Find(dir string) (e Endpoint, ok bool) {
	for _, dir := range []string{dir, filepath.Join(dir, DemoDir)} {
		data, err := os.ReadFile(filepath.Join(dir, endpointFile))
		if err != nil || json.Unmarshal(data, &e) != nil {
			continue
		}
		// A killed process leaves its endpoint, whose port may be someone else's by now.
		lock := flock.New(filepath.Join(dir, "lock"))
		free, err := lock.TryRLock()
		if _ = lock.Unlock(); err == nil && !free {
			return e, true
		}
	}
	return Endpoint{}, false
}
