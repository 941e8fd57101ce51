package deploy_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// imagePackages lists all that the Dockerfile's programs are built from.
func imagePackages(t *testing.T) []string {
	programs := regexp.MustCompile(`\./cmd/\S+`).FindAllString(read(t, "Dockerfile"), -1)
	require.ElementsMatch(t, []string{"./cmd/receiver", "./cmd/worker", "./cmd/entitlectl"}, programs)
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, programs...)...)
	cmd.Dir = testenv.Root()
	listed, err := cmd.Output()
	require.NoError(t, err)
	packages := strings.Fields(string(listed))
	require.Contains(t, packages, "go.temporal.io/sdk/client")
	return packages
}

func TestImageLinksNoTemporalServer(t *testing.T) {
	for _, name := range imagePackages(t) {
		assert.NotContains(t, name, "go.temporal.io/server")
	}
}

func TestBuildContextHoldsEveryPackage(t *testing.T) {
	rules := strings.Split(read(t, ".dockerignore"), "\n")
	for _, name := range imagePackages(t) {
		if path, ours := strings.CutPrefix(name, "github.com/entitled-go/entitled/"); ours {
			folder, _, _ := strings.Cut(path, "/")
			assert.Contains(t, rules, "!"+folder)
		}
	}
}
