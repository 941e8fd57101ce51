// Package deploy_test holds the deployment files to the programs that they deploy.
package deploy_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	require.NoError(t, err)
	return string(data)
}
