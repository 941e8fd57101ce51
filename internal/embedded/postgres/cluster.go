package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const dataName = "data"

// A cluster is PostgreSQL's folder, with the programs and the user that work on it.
type cluster struct {
	dir string
	// seenAs is the path by which the server reaches dir.
	seenAs string
	handle *os.File
	bin    string
	// user is set when we are root, which PostgreSQL refuses to run as.
	user *syscall.Credential
}

func openCluster(dir string) (*cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &cluster{dir: dir, seenAs: dir}
	version, _ := os.ReadFile(filepath.Join(dir, dataName, "PG_VERSION")) // A new cluster takes any.
	if c.bin, err = Binaries(strings.TrimSpace(string(version))); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if c.user, err = unprivileged(); err != nil {
			return nil, err
		}
		c.seenAs = inheritedPath(dir)
	}
	if err := c.own(dir); err != nil {
		return nil, err
	}
	c.handle, err = os.Open(dir)
	return c, err
}

func (c *cluster) close() { _ = c.handle.Close() }

func unprivileged() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		if u, err := user.Lookup(name); err == nil {
			uid, badUID := strconv.Atoi(u.Uid)
			gid, badGID := strconv.Atoi(u.Gid)
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(badUID, badGID)
		}
	}
	return nil, errors.New("PostgreSQL cannot run as root, and this machine has no user named postgres or nobody")
}

func (c *cluster) own(path string) error {
	if c.user == nil {
		return nil
	}
	return os.Chown(path, int(c.user.Uid), int(c.user.Gid))
}

func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, program), args...)
	// Our environment holds secrets, and PG* variables meant for another server.
	cmd.Env, cmd.Dir, cmd.ExtraFiles = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}, "/", []*os.File{c.handle}
	// In a group of its own, Ctrl-C does not stop it before we have drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.user, Setpgid: true}
	endWithParent(cmd.SysProcAttr)
	return cmd
}

// initialise builds the cluster under another name, so that a crash leaves no half of one.
func (c *cluster) initialise(ctx context.Context) error {
	const draft = dataName + ".new"
	if _, err := os.Stat(filepath.Join(c.dir, dataName)); err == nil {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(c.dir, draft)); err != nil {
		return err
	}
	said, err := c.command(ctx, "initdb", "-D", filepath.Join(c.seenAs, draft), "-U", "entitled",
		"--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("create the private database: %w\n%s", err, said)
	}
	return os.Rename(filepath.Join(c.dir, draft), filepath.Join(c.dir, dataName))
}

var installPatterns = []string{
	"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*", "/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin", "/usr/local/pgsql/bin", "/Applications/Postgres.app/Contents/Versions/*/bin",
}

// Binaries finds the folder of PostgreSQL's server programs: of the given major version, or of any.
func Binaries(major string) (string, error) {
	var installed []string
	for _, pattern := range installPatterns {
		dirs, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.Reverse(dirs)
		installed = append(installed, dirs...)
	}
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), installed...) {
		initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb"))
		if err != nil || !filepath.IsAbs(initdb) {
			continue
		}
		if said, err := exec.Command(initdb, "--version").Output(); err == nil && (major == "" || strings.Contains(string(said), ") "+major)) {
			return filepath.Dir(initdb), nil
		}
	}
	return "", fmt.Errorf("the server programs of %s are not on this machine: install them (apt-get install postgresql, brew install postgresql@17), or set ENTITLED_DATABASE_URL",
		strings.TrimSpace("PostgreSQL "+major))
}
