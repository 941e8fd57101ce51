package deploy_test

import (
	"debug/buildinfo"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	for program, unwanted := range map[string]string{
		"entitlectl": `^github\.com/jackc/|^go\.temporal\.io/`, "receiver": `^go\.temporal\.io/server`, "worker": `^go\.temporal\.io/server`,
	} {
		info, err := buildinfo.ReadFile(testenv.Program(t, program))
		require.NoError(t, err)
		require.NotEmpty(t, info.Deps)
		for _, module := range info.Deps {
			assert.NotRegexp(t, unwanted, module.Path, program)
		}
	}
}
