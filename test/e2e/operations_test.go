package e2e_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// fails requires that entitlectl fails, and gives all that it printed.
func fails(t *testing.T, s *testenv.Site, args ...string) string {
	t.Helper()
	stdout, stderr, code := s.Try(args...)
	require.Equal(t, 1, code, stdout+stderr)
	return stdout + stderr
}

// awaitOutput is for commands that give Temporal only a moment, which a busy machine can miss.
func awaitOutput(t *testing.T, s *testenv.Site, pattern string, code int, args ...string) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		stdout, stderr, got := s.Try(args...)
		assert.Equal(c, code, got)
		assert.Regexp(c, pattern, stdout+stderr)
	})
}

func TestABatchReplayChangesNothing(t *testing.T) {
	s, v := deploy(t)
	crowd(s, v, 1000)
	// A step whose answer came too late is still repeated after its event is processed.
	testenv.Until(t, "every run to close", func() bool {
		closed, err := s.Temporal.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: `EntitledOutcome = "processed"`})
		return err == nil && closed.GetCount() >= 1000
	})
	before, began := effects(t, s), time.Now()
	assert.Contains(t, s.Ctl("replay", "--all", "--dry-run"), "Would replay 1000 events: 0 changes")
	require.Zero(t, s.Count(`SELECT count(*) FROM entitled.provider_events WHERE status = 'pending' OR processed_at > $1`, began))

	assert.Contains(t, s.Ctl("replay", "--provider", "revenuecat", "--since", "1h"), "Replaying 1000 events: 0 changes")
	s.Drain()
	assert.Equal(t, 1000, s.Count(`SELECT count(*) FROM entitled.provider_events WHERE status = 'processed' AND processed_at > $1`, began))
	assert.Equal(t, before, effects(t, s))
}

func TestEventsOutliveTheirWorkflowsAndBodies(t *testing.T) {
	s, v := deploy(t, testenv.Settings{"RAW_RETENTION": "1s"})
	life := crowd(s, v, 1)[0]
	e, before := v.Play(life)[0], effects(t, s)
	testenv.Until(t, "the schedule to delete the body", func() bool { return !s.Await(e.ID).HasBody })
	assert.Contains(t, fails(t, s, "events", "raw", e.ID), "expired")

	_, err := s.Temporal.WorkflowService().DeleteWorkflowExecution(t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: s.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: e.ID},
	})
	require.NoError(t, err)
	testenv.Until(t, "Temporal to forget", func() bool {
		_, err := s.Temporal.DescribeWorkflowExecution(t.Context(), e.ID, "")
		return errors.As(err, new(*serviceerror.NotFound))
	})
	s.Send(v, e)
	assert.Nil(t, s.Await(e.ID).Workflow, "a redelivery starts nothing")

	assert.Contains(t, s.Ctl("replay", e.ID), "processed")
	assert.NotEmpty(t, historyOf(t, s, e.ID))
	assert.Equal(t, before, effects(t, s))
	assert.Contains(t, s.Ctl("explain", life.User), e.ID)
}

func TestTheBrakeGuardsTheCatalogueAndReplays(t *testing.T) {
	pay := fakestripe.New()
	t.Cleanup(pay.Close)
	s, _ := deploy(t, pay.WebhookSettings())
	s.Map(pay)
	crowd(s, pay, 12)
	active := func() int {
		return s.Count(`SELECT count(*) FROM entitled.active_entitlements WHERE entitlement_id = 'pro'`)
	}

	assert.Contains(t, fails(t, s, "products", "set", "stripe", fake.Product, "typo"), "12 subjects")
	assert.Contains(t, fails(t, s, "products", "remove", "stripe", fake.Product), "12 subjects")
	s.Ctl("products", "set", "stripe", fake.Product, "pro", "extra")
	assert.Equal(t, 12, active())
	s.Ctl("products", "remove", "stripe", fake.Product, "--confirm")
	assert.Zero(t, active())
	assert.Regexp(t, `UNMAPPED.*\nstripe +`+fake.Product+` +12`, s.Ctl("products"))
	s.Map(pay)

	s.Restart(testenv.Settings{"STRIPE_USER_KEYS": "wrong_key"})
	assert.Contains(t, fails(t, s, "replay", "--all"), "12 subjects")
	assert.Equal(t, 12, active())
}

func TestKeyRotation(t *testing.T) {
	google := testenv.AllVendors(t)[3]
	s, v := deploy(t, google.WebhookSettings())
	s.Map(google)
	kept, erased, played := crowd(s, v, 1)[0], crowd(s, v, 1)[0], crowd(s, google, 1)[0]
	s.Ctl("erase", erased.User, "--confirm")

	old, next := s.Settings["ENCRYPTION_KEYS"], keyring.NewKey()
	s.Restart(testenv.Settings{"ENCRYPTION_KEYS": next + "," + old})
	crowd(s, v, 1)
	assert.Contains(t, s.Ctl("keys"), "still needed")
	assert.Regexp(t, `\n2 +\w+ +0 +can go`, s.Ctl("keys", "rotate"))

	s.Restart(testenv.Settings{"ENCRYPTION_KEYS": next, "SUBJECT_PATTERN": "0000.*"})
	assert.Equal(t, string(v.Play(kept)[0].Body), s.Ctl("events", "raw", v.Play(kept)[0].ID))
	assert.Regexp(t, `google-play +yes`, s.Ctl("sync", played.User), "the purchase token still opens")
	s.Send(v, v.Play(then(erased, fake.Uncancel))...)
	assert.Contains(t, s.Ctl("explain", erased.User), "erased")
	assert.Empty(t, testenv.LinesWith(testenv.Dump(t, s.DatabaseURL), erased.User))
}

func TestSupportWork(t *testing.T) {
	s, v := deploy(t)
	life := then(purchase(), fake.Refund)
	events := v.Play(life)
	s.Send(v, events[1], events[0])
	assert.Contains(t, s.Ctl("purchases", "unresolved"), life.User)
	assert.Contains(t, s.Ctl("import", file(t, "Our users\r\n\r\nUser ID;RevenueCat ID\r\nmember;"+life.User+"\r\n")), "Registered 1 subjects with 1 links")
	for _, id := range []string{"member", life.User, life.ID, events[0].ID} {
		assert.Contains(t, s.Ctl("search", id), "Subject member\n", id)
	}
	explained := s.Ctl("explain", "member")
	assert.Contains(t, explained, "No access: refunded on "+life.Steps[1].At.UTC().Format("2 January 2006"))
	assert.Regexp(t, events[0].ID+` +INITIAL_PURCHASE +lost: a newer fact replaced it; came late\n.*`+events[1].ID+` +CANCELLATION +decides`, explained)

	token := strings.TrimSpace(s.Ctl("tokens", "create", "helpdesk", "support"))
	s.Ctl("--token", token, "grant", "member", "pro", "--until", "7d", "--reason", "goodwill")
	assert.WithinDuration(t, time.Now().Add(7*fake.Day), *s.Pro("member").ExpiresAt, time.Minute)
	s.Ctl("clear", "member", "pro", "--reason", "granted by mistake")
	assert.False(t, s.Pro("member").Active)
	payer := crowd(s, v, 1)[0].User
	s.Ctl("withdraw", payer, "pro", "--until", "1d", "--reason", "abuse")
	assert.Contains(t, s.Ctl("explain", payer), "No access: withdrawn by an operator")
	assert.Zero(t, s.Count(`SELECT count(*) FROM entitled.active_entitlements`))
	s.Ctl("clear", payer, "pro", "--reason", "appeal upheld")
	assert.True(t, s.Pro(payer).Active)

	assert.Contains(t, fails(t, s, "--token", token, "erase", "member", "--confirm"), "erase scope")
	assert.Contains(t, fails(t, s, "--token", token, "events", "raw", events[0].ID), "admin scope")
	assert.NotContains(t, s.Ctl("--token", token, "export", "member"), "raw_event")
	var export apitypes.Export
	require.NoError(t, json.Unmarshal([]byte(s.Ctl("export", "member")), &export))
	require.Len(t, export.Events, 2)
	assert.JSONEq(t, string(events[1].Body), string(export.Events[0].Raw))

	s.Ctl("erase", "leaver", "--confirm")
	_, err := client.Do[apitypes.Access](t.Context(), client.Client{URL: s.URL, Token: token}, http.MethodPut, "/subjects/leaver", nil)
	assert.True(t, apperror.Is(err, apperror.Conflict), "support cannot lift an erasure")

	s.Ctl("events", "raw", events[0].ID)
	s.Ctl("tokens", "revoke", "helpdesk")
	_, err = client.Get[apitypes.Summary](t.Context(), client.Client{URL: s.URL, Token: token}, "/status")
	assert.True(t, apperror.Is(err, apperror.Unauthenticated))
	assert.Regexp(t, `(?s)ADMIN_TOKEN +decrypt event.*helpdesk +grant +member +pro +until .*: goodwill`, s.Ctl("audit"))

	differences := fails(t, s, "compare", file(t, "user,entitlement,active\nmember,pro,yes\n"+payer+",pro,yes\n"))
	assert.Regexp(t, `2 +member +pro +active +no access\n1 of 2 answers differ`, differences)
	assert.Contains(t, fails(t, s, "import", file(t, "id\nfine\n1.23E+11\n")), "line 3")
	assert.False(t, testenv.Get[apitypes.Explanation](s, "/subjects/fine/explain").Known, "a bad row stops the import before it begins")
}

func TestDoctorAndTestEvents(t *testing.T) {
	vendors := testenv.AllVendors(t)
	s, _ := deploy(t, testenv.Vendors(vendors...))
	for _, v := range vendors {
		assert.Contains(t, s.Ctl("test-event", v.Name()), "processed")
	}
	assert.Zero(t, s.Count(`SELECT count(*) FROM entitled.purchases`))
	awaitOutput(t, s, `(.* yes .*\n){10}`, 0, "doctor")

	vendors[1].API().Fail(fake.Status(http.StatusUnauthorized, ""))
	s.Worker.Stop()
	awaitOutput(t, s, `(?s)worker +no +no worker answered.*stripe API +no +.*401`, 1, "doctor")
}

func TestTheLookupFindsAUserWhoseRowCameLater(t *testing.T) {
	t.Parallel()
	v := revenueCat(t)
	s := testenv.Prepare(t, testenv.SharedPostgres().Database(t), testenv.SharedTemporal(), v.WebhookSettings(), testenv.Settings{"SUBJECT_QUERY": "SELECT id FROM users WHERE id = $1"})
	s.Exec(`CREATE TABLE users (id uuid)`)
	s.Start()
	read, unread := purchase(), purchase()
	s.Send(v, v.Play(read)[0], v.Play(unread)[0])
	s.Worker.Stop()
	s.Exec(`INSERT INTO users VALUES ($1), ($2)`, read.User, unread.User)
	assert.True(t, s.Pro(read.User).Active, "when their access is read")
	s.Worker.Start(testenv.Ready)
	testenv.Until(t, "the background lookup", func() bool { return s.Count(`SELECT count(*) FROM entitled.active_entitlements`) == 2 })
}
