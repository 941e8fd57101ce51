package testenv

import (
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/embedded/postgres"
)

// PostgresTool prepares one of PostgreSQL's own programs.
func PostgresTool(t T, name string, args ...string) *exec.Cmd {
	dir, err := postgres.Binaries("")
	require.NoError(t, err)
	return exec.CommandContext(t.Context(), filepath.Join(dir, name), args...)
}

// Dump gives a whole database as SQL.
func Dump(t T, url string, args ...string) string {
	dump, err := PostgresTool(t, "pg_dump", append(args, url)...).Output()
	require.NoError(t, err)
	return string(dump)
}

// DocumentedSQL gives the first SQL block of a page under docs that holds the given text.
func DocumentedSQL(t T, page, holding string) string {
	text, err := os.ReadFile(filepath.Join(Root(), "docs", page))
	require.NoError(t, err)
	for _, rest := range strings.Split(string(text), "```sql\n")[1:] {
		if block, _, _ := strings.Cut(rest, "```"); strings.Contains(block, holding) {
			return block
		}
	}
	require.Fail(t, "no such SQL in the docs", "%s: %s", page, holding)
	return ""
}

// LinesWith gives the lines of a long text that hold the needle, as it is or as PostgreSQL dumps bytes.
func LinesWith(text, needle string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, needle) || strings.Contains(line, hex.EncodeToString([]byte(needle))) {
			lines = append(lines, line)
		}
	}
	return lines
}
