// Package e2e_test runs the real programs on real PostgreSQL and Temporal.
package e2e_test

import (
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

var update = flag.Bool("update", false, "write the runbook's screenshots again")

func TestMain(m *testing.M) { testenv.Main(m) }

func revenueCat(t *testing.T) *rc.Vendor {
	v := rc.New()
	t.Cleanup(v.API().Close)
	return v
}

// deploy runs a receiver and a worker that take RevenueCat's webhooks, and do not read its API.
func deploy(t *testing.T, settings ...testenv.Settings) (*testenv.Site, *rc.Vendor) {
	t.Parallel()
	v := revenueCat(t)
	return testenv.Deploy(t, append([]testenv.Settings{v.WebhookSettings()}, settings...)...), v
}

var lives atomic.Int64

// purchase is a running subscription of a new user.
func purchase() fake.Life {
	n := lives.Add(1)
	return fake.Purchase(fmt.Sprint(3000000+n), fmt.Sprintf("00000000-0000-4000-8000-%012x", n+0xabc000), time.Now())
}

// then adds a step a day after the last.
func then(life fake.Life, action fake.Action) fake.Life {
	step := life.Steps[len(life.Steps)-1]
	step.Action, step.At, step.Renews = action, step.At.Add(fake.Day), action == fake.Uncancel
	life.Steps = append(life.Steps, step)
	return life
}

// crowd posts one purchase each for n registered subjects, and waits for them all.
func crowd(s *testenv.Site, v fake.Vendor, n int) (all []fake.Life) {
	var users []string
	for range n {
		all = append(all, purchase())
		users = append(users, all[len(all)-1].User)
	}
	s.Register(users...)
	for _, life := range all {
		s.Post(v, v.Play(life)...)
	}
	s.Drain()
	return all
}

func runs(t *testing.T, s *testenv.Site, query string) []*workflow.WorkflowExecutionInfo {
	found, err := s.Temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
	require.NoError(t, err)
	return found.GetExecutions()
}

// awaitRun waits for Temporal's search to find a run.
func awaitRun(t *testing.T, s *testenv.Site, query string) (found []*workflow.WorkflowExecutionInfo) {
	testenv.Until(t, query, func() bool {
		found = runs(t, s, query)
		return len(found) > 0
	})
	return found
}

func historyOf(t *testing.T, s *testenv.Site, id string) (events []*history.HistoryEvent) {
	for all := s.Temporal.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
		event, err := all.Next()
		require.NoError(t, err)
		events = append(events, event)
	}
	return events
}

// effects describes everything that events have caused, to compare before and after.
func effects(t *testing.T, s *testenv.Site) string {
	var parts []string
	for _, table := range []string{"grants", "analytics_events", "changes", "access_log"} {
		var sum string
		require.NoError(t, s.DB.QueryRow(t.Context(), `SELECT count(*) || ' ' || coalesce(md5(string_agg(t::text, '' ORDER BY t::text)), '') FROM entitled.`+table+` t`).Scan(&sum))
		parts = append(parts, table+" "+sum)
	}
	return strings.Join(parts, "\n")
}

// breakTable makes every insert into one of our tables fail, until the returned function is called.
func breakTable(s *testenv.Site, table string) (mend func()) {
	s.Exec(`ALTER TABLE entitled.` + table + ` ADD CONSTRAINT broken_on_purpose CHECK (false) NOT VALID`)
	return func() { s.Exec(`ALTER TABLE entitled.` + table + ` DROP CONSTRAINT broken_on_purpose`) }
}
