package e2e_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// refuses requires that a program stops by itself, with a failure that says the given thing.
func refuses(t *testing.T, program string, settings testenv.Settings, says string) string {
	t.Helper()
	p := testenv.NewProcess(t, program, settings).Start(says)
	assert.Equal(t, 1, p.Wait())
	return p.Output()
}

func TestBadSettingsStopStartUp(t *testing.T) {
	s, _ := deploy(t)
	good := testenv.Merge(s.Settings, testenv.Settings{"WEBHOOK_ADDR": "127.0.0.1:0", "API_ADDR": "127.0.0.1:0"})
	for name, c := range map[string]struct{ value, says string }{
		"DATABASE_URL":          {"mysql://root:hunter2@db", "must be a PostgreSQL URL"},
		"ENCRYPTION_KEYS":       {"hunter2", ": key 1 is not the base64 of 32 bytes"},
		"RENEWAL_LEEWAY":        {"3 days", "must be a duration"},
		"STEPS":                 {"fast", "must be local or regular"},
		"CONCURRENCY":           {"0", "must be a whole number from 1 up"},
		"API_ADDR":              {s.Settings["API_ADDR"], "must be a free address"},
		"STRIPE_API_URL":        {"http://127.0.0.1:1/v1", "must be a scheme and a host"},
		"SUBJECT_PATTERN":       {"(", "must be a regular expression"},
		"SUBJECT_QUERY":         {"SELECT id FROM nowhere WHERE id = $1", "must be a query"},
		"REVENUECAT_PROJECT_ID": {"", "must be set along with the API key"},
	} {
		settings := testenv.Merge(good, testenv.Settings{"REVENUECAT_API_KEY": "hunter2", "REVENUECAT_PROJECT_ID": "p"}, testenv.Settings{name: c.value})
		assert.NotContains(t, refuses(t, "receiver", settings, strings.Replace("ENTITLED_"+name+" "+c.says, " :", ":", 1)), "hunter2")
	}
	refuses(t, "worker", testenv.Merge(good, testenv.Settings{"ENCRYPTION_KEYS": keyring.NewKey()}), "ENTITLED_ENCRYPTION_KEYS lacks the key")
	refuses(t, "receiver", testenv.Merge(good, testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t)}), "belongs to a deployment with another database")
	refuses(t, "entitled", testenv.Settings{"DATABASE_URL": s.DatabaseURL, "DATA_DIR": t.TempDir()}, "ENTITLED_ENCRYPTION_KEYS must be set")
}

func TestEventsAreTakenWhileTemporalIsDown(t *testing.T) {
	t.Parallel()
	v, server := revenueCat(t), testenv.StartTemporal(t, testenv.SharedPostgres().Database(t))
	s := testenv.Prepare(t, testenv.SharedPostgres().Database(t), server, v.WebhookSettings())
	server.Kill()
	s.Receiver.Start(testenv.Listening)
	life := purchase()
	s.Register(life.User)
	s.Post(v, v.Play(life)...)
	assert.HTTPSuccess(t, forward(s.URL), http.MethodGet, "/readyz", nil)
	assert.EqualValues(t, 1, testenv.Get[apitypes.Summary](s, "/status").Events.Pending)

	// The receiver that stored it dies too, and nobody redelivers.
	s.Receiver.Kill()
	s.Receiver.Start(testenv.Listening)
	server.Start(testenv.Running)
	s.Worker.Start(testenv.Ready)
	s.Drain()
	assert.True(t, s.Pro(life.User).Active)
}

// forward answers with the status that a running server gives.
func forward(baseURL string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		res, err := testenv.HTTP.Get(baseURL + r.URL.Path)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_ = res.Body.Close()
		w.WriteHeader(res.StatusCode)
	}
}

func TestWhatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	s, v := deploy(t)
	e := v.Play(purchase())[0]
	mend := breakTable(s, "provider_events")
	req, err := http.NewRequest(http.MethodPost, s.WebhookURL+"/webhooks/revenuecat", strings.NewReader(string(e.Body)))
	require.NoError(t, err)
	req.Header = v.Sign(e.Body)
	res, err := testenv.HTTP.Do(req)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	assert.Equal(t, http.StatusServiceUnavailable, res.StatusCode)
	assert.NotEmpty(t, res.Header.Get("Retry-After"))
	mend()
	s.Send(v, e)
}

func TestAGracefulStopLosesNoRequest(t *testing.T) {
	s, v := deploy(t)
	e := v.Play(purchase())[0]
	conn, err := net.Dial("tcp", s.Settings["WEBHOOK_ADDR"])
	require.NoError(t, err)
	fmt.Fprintf(conn, "POST /webhooks/revenuecat HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: %d\r\n", len(e.Body))
	require.NoError(t, v.Sign(e.Body).Write(conn))
	fmt.Fprint(conn, "\r\n")
	replies := bufio.NewReader(conn)
	status := func() int {
		res, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		require.NoError(t, res.Body.Close())
		return res.StatusCode
	}
	require.Equal(t, http.StatusContinue, status())

	var stopping sync.WaitGroup
	stopping.Go(func() { assert.Zero(t, s.Receiver.Stop()) })
	testenv.Until(t, "the listener to close", func() bool {
		probe, err := net.Dial("tcp", s.Settings["WEBHOOK_ADDR"])
		return err != nil || probe.Close() != nil
	})
	_, err = conn.Write(e.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, status())
	stopping.Wait()
	assert.Equal(t, 1, s.Count(`SELECT count(*) FROM entitled.provider_events`))
}

func TestSlowAndHugeStrangersStarveNobody(t *testing.T) {
	pay := fakestripe.New()
	t.Cleanup(pay.Close)
	s, v := deploy(t, pay.WebhookSettings())
	// The race detector would triple the memory.
	s.Receiver.Stop()
	s.Receiver = testenv.NewPlainProcess(t, "receiver", s.Settings).Start(testenv.Ready)
	bulk := make([]byte, 1<<20)
	for i := range 1500 {
		conn, err := net.Dial("tcp", s.Settings["WEBHOOK_ADDR"])
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		fmt.Fprintf(conn, "POST /webhooks/stripe HTTP/1.1\r\nHost: x\r\nStripe-Signature: t=%d,v1=00\r\nContent-Length: 2000000\r\n\r\n", time.Now().Unix())
		if i%5 == 0 {
			require.NoError(t, conn.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
			_, _ = conn.Write(bulk) // Most are refused part of the way.
		}
	}
	s.Send(v, v.Play(purchase())...)
	s.Send(pay, pay.Play(purchase())...)
	if status, err := os.ReadFile(fmt.Sprint("/proc/", s.Receiver.PID(), "/status")); err == nil {
		var peakKB int
		_, after, _ := strings.Cut(string(status), "VmHWM:")
		_, err := fmt.Sscan(after, &peakKB)
		require.NoError(t, err)
		assert.Less(t, peakKB, 300<<10, "they declared 3 GB, and sent 300 MB")
	}
}

func TestTheAllInOneSurvivesAKill(t *testing.T) {
	t.Parallel()
	v := revenueCat(t)
	// A folder that only its owner can enter, and too deep for a socket's path.
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep folder/", 8))
	s := testenv.AllInOne(t, testenv.Merge(v.WebhookSettings(), testenv.Settings{"DATA_DIR": dir, "ADMIN_TOKEN": testenv.AdminToken, "API_TOKEN": ""}))
	refuses(t, "entitled", testenv.Settings{"DATA_DIR": dir}, "another entitled is using the data folder")

	var all []fake.Life
	for range 30 {
		life := purchase()
		s.Register(life.User)
		s.Post(v, v.Play(life)...)
		all = append(all, life)
	}
	s.Receiver.Kill()
	s.Receiver.Start(testenv.Running)
	s.Drain()
	for _, life := range all {
		assert.True(t, s.Pro(life.User).Active)
		assert.Len(t, s.Analytics(life.User), 1)
	}

	ctl := testenv.NewProcess(t, "entitlectl", testenv.Settings{"DATA_DIR": dir}, "status").Start("30 processed")
	assert.Zero(t, ctl.Wait(), "entitlectl finds it with no flags")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&fs.FileMode(0o077), entry.Name())
	}
	assert.Zero(t, s.Receiver.Stop())
}

func TestTheDemoTellsItsStoryOnItsOwnData(t *testing.T) {
	t.Parallel()
	v, real := revenueCat(t), testenv.SharedPostgres().Database(t)
	s := testenv.AllInOne(t, testenv.Merge(v.WebhookSettings(), testenv.Settings{"DATABASE_URL": real}), "--demo")
	for _, line := range []string{
		"Analytics  purchased 9.99 USD; renewed 9.99 USD; cancelled\n", "Event      unresolved, " + s.UIURL + "/namespaces/default/workflows/demo-stranger\n",
		"6. user-2 registers, and the purchase is theirs.\n   Event      processed",
	} {
		assert.Contains(t, s.Receiver.Output(), line)
	}
	assert.Empty(t, testenv.LinesWith(testenv.Dump(t, real), "CREATE"))
	e := v.Play(purchase())[0]
	status, _, err := testenv.Deliver(s.WebhookURL, v.Name(), v.Sign(e.Body), e.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, status, "a real event must not vanish into the demo")
}

func TestMigrationsCanRunAsAStepOfTheirOwn(t *testing.T) {
	t.Parallel()
	v, url := revenueCat(t), testenv.SharedPostgres().Database(t)
	assert.Zero(t, testenv.NewProcess(t, "worker", testenv.Settings{"DATABASE_URL": url}, "--migrate").Start("").Wait())
	s := testenv.Prepare(t, url, testenv.SharedTemporal(), v.WebhookSettings(),
		testenv.Settings{"DATABASE_URL": strings.Replace(url, "entitled@", "entitled_service@", 1)})
	s.Exec(testenv.DocumentedSQL(t, "production.md", "entitled_service"))
	s.Start()
	crowd(s, v, 1)

	s.Exec(testenv.DocumentedSQL(t, "api.md", "CREATE ROLE"))
	read := func(sql string) error {
		return testenv.PostgresTool(t, "psql", strings.Replace(url, "entitled@", "entitled_reader@", 1), "-c", sql).Run()
	}
	assert.NoError(t, read(`SELECT 1 / count(*) FROM entitled.active_entitlements`))
	for _, hidden := range []string{"provider_events", "outside_ids", "grants", "entitlements", "analytics_events"} {
		assert.Error(t, read(`TABLE entitled.`+hidden), hidden)
	}
}
