package e2e_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testenv.T, testenv.Settings) *testenv.Site{
		"entitled":            func(t testenv.T, s testenv.Settings) *testenv.Site { return testenv.AllInOne(t, s) },
		"receiver and worker": func(t testenv.T, s testenv.Settings) *testenv.Site { return testenv.Deploy(t, s) },
		"regular steps": func(t testenv.T, s testenv.Settings) *testenv.Site {
			return testenv.Deploy(t, s, testenv.Settings{"STEPS": "regular"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := revenueCat(t)
			s := start(t, v.WebhookSettings())
			duplicates(t, s, v)
			strangers(t, s, v)
			outOfOrder(t, s, v)
			assert.Equal(t, apitypes.EventCounts{Processed: 5}, testenv.Get[apitypes.Summary](s, "/status").Events)
		})
	}
}

func duplicates(t *testing.T, s *testenv.Site, v fake.Vendor) {
	life := purchase()
	s.Register(life.User)
	e := v.Play(life)[0]
	var posts sync.WaitGroup
	for range 50 {
		posts.Go(func() {
			status, reply, err := testenv.Deliver(s.WebhookURL, v.Name(), v.Sign(e.Body), e.Body)
			assert.NoError(t, err)
			assert.Equal(t, http.StatusOK, status, reply)
		})
	}
	posts.Wait()
	assert.Equal(t, apitypes.Processed, s.Await(e.ID).Status)
	assert.Equal(t, 1, s.Count(`SELECT count(*) FROM entitled.provider_events`))
	assert.Len(t, awaitRun(t, s, fmt.Sprintf(`WorkflowId = %q AND EntitledOutcome = "processed" AND EntitledProvider = "revenuecat" AND EntitledEventType = "INITIAL_PURCHASE"`, e.ID)), 1)
	require.Len(t, s.Analytics(life.User), 1)
	assert.Equal(t, e.ID, s.Analytics(life.User)[0].InsertID)
	pro := s.Pro(life.User)
	assert.True(t, pro.Active && pro.WillRenew)
	assert.WithinDuration(t, life.Steps[0].End, *pro.ExpiresAt, 0)
	assert.WithinDuration(t, life.Steps[0].End.Add(72*time.Hour), *pro.AccessUntil, 0)
}

func strangers(t *testing.T, s *testenv.Site, v fake.Vendor) {
	life := purchase()
	life.User = "ünï/code user?#%41"
	e := v.Play(life)[0]
	status, _, err := testenv.Deliver(s.WebhookURL, v.Name(), rc.SignAt(e.Body, "wrong", time.Now()), e.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.Zero(t, s.Count(`SELECT count(*) FROM entitled.provider_events WHERE id = $1`, e.ID))

	s.Post(v, e)
	assert.Equal(t, apitypes.Unresolved, s.Await(e.ID).Status)
	assert.False(t, s.Pro(life.User).Active)
	assert.True(t, testenv.Do[apitypes.Access](s, http.MethodPut, client.Path("subjects", life.User), struct{}{}).Entitlements[0].Active)
	assert.Equal(t, apitypes.Processed, s.Await(e.ID).Status)
	assert.Equal(t, "9.99", testenv.Revenue(s.Analytics(life.User)))
}

func outOfOrder(t *testing.T, s *testenv.Site, v fake.Vendor) {
	life := then(then(purchase(), fake.Cancel), fake.Refund)
	s.Register(life.User)
	events := v.Play(life)
	s.Send(v, events[2], events[1], events[0])
	assert.False(t, s.Pro(life.User).Active)
	assert.Equal(t, "0.00", testenv.Revenue(s.Analytics(life.User)))
	assert.Len(t, s.Analytics(life.User), 3)
}

func TestBadInput(t *testing.T) {
	pay := fakestripe.New()
	t.Cleanup(pay.Close)
	s, v := deploy(t, pay.WebhookSettings(), testenv.Settings{"PADDLE_WEBHOOK_SECRET": " , "})
	for _, c := range []struct {
		provider, body string
		status         int
		says           string
	}{
		{"revenuecat", `{"event":`, 400, "not JSON"},
		{"revenuecat", ``, 400, "not JSON"},
		{"revenuecat", strings.Repeat("[", 100000), 400, "nested"},
		{"revenuecat", `{"event":{"id":7}}`, 400, "no ID"},
		{"revenuecat", `{"event":{"id":"a\u0000b"}}`, 400, "printable"},
		{"revenuecat", `{"event":{"id":"` + strings.Repeat("x", 300) + `"}}`, 400, "240 bytes"},
		{"revenuecat", `{"event":{"id":"big","x":"` + strings.Repeat("x", 2<<20) + `"}}`, 413, "2 MiB"},
		{"stripe", `{"id":"signed for another provider"}`, 401, "Stripe-Signature"},
		{"paddle", `{}`, 404, "no provider"},
	} {
		status, reply, err := testenv.Deliver(s.WebhookURL, c.provider, v.Sign([]byte(c.body)), []byte(c.body))
		require.NoError(t, err, c.says)
		assert.Equal(t, c.status, status, c.says)
		assert.Contains(t, reply, c.says)
	}
	assert.Zero(t, s.Count(`SELECT count(*) FROM entitled.provider_events`))

	for _, odd := range []string{`\u0000`, `\ud800`, strings.Repeat("x", 1<<20)} {
		for _, field := range []string{"product_id", "transaction_id", "store", "original_app_user_id"} {
			life := purchase()
			s.Register(life.User)
			e := v.Play(life)[0]
			e.Body = bytes.Replace(e.Body, []byte(`"`+field+`":"`), []byte(`"`+field+`" :  "`+odd), 1)
			s.Send(v, e)
			assert.True(t, s.Pro(life.User).Active, "%.9s in %s", odd, field)
		}
	}

	broken := fake.Event{ID: "broken", Body: []byte(`{"event":{"id":"broken","type":"RENEWAL","event_timestamp_ms":"soon"}}`)}
	s.Post(v, broken)
	assert.Equal(t, apitypes.Failed, s.Await(broken.ID).Status)
	assert.Contains(t, s.Await(broken.ID).Error, "event_timestamp_ms")
	awaitRun(t, s, `WorkflowId = "broken" AND ExecutionStatus = "Failed" AND EntitledOutcome = "failed"`)

	thin := fakestripe.ThinEvent("broken", time.Now())
	s.Post(pay, thin, thin)
	assert.Contains(t, s.Await("stripe:broken").Error, "Snapshot", "an ID that another provider holds gets a prefix")
}

func TestPublishedSamplesReachAFinalStatus(t *testing.T) {
	samples := providertest.Samples(t, "")
	vendors, settings := testenv.AllVendors(t), testenv.Settings{}
	for _, v := range vendors {
		settings = testenv.Merge(settings, v.WebhookSettings())
	}
	s, _ := deploy(t, settings)
	patterns := map[string]string{"revenuecat": "revenuecat/*.json", "stripe": "stripe/*.20??-??-??.json", "paddle": "paddle/webhooks/*.json"}
	sent := 0
	for _, v := range vendors {
		files, _ := filepath.Glob(filepath.Join(samples, patterns[v.Name()]))
		for _, file := range files {
			if patterns[v.Name()] == "" {
				continue
			}
			body, err := os.ReadFile(file)
			require.NoError(t, err)
			// The samples share IDs.
			id, old := v.Name()+"-"+filepath.Base(file), cmp.Or(gjson.GetBytes(body, "event.id").Str, gjson.GetBytes(body, "event_id").Str, gjson.GetBytes(body, "id").Str)
			s.Post(v, fake.Event{ID: id, Body: bytes.ReplaceAll(body, []byte(`"`+old+`"`), []byte(`"`+id+`"`))})
			assert.Contains(t, []apitypes.EventStatus{apitypes.Processed, apitypes.Unresolved}, s.Await(id).Status, "%s: %s", id, s.Await(id).Error)
			sent++
		}
	}
	assert.Greater(t, sent, 35)
}

func TestNoSecretOrPersonalDataLeaks(t *testing.T) {
	t.Parallel()
	const email, user = "planted.person@example.com", "planted-user-id"
	v := revenueCat(t)
	s := testenv.AllInOne(t, testenv.Merge(testenv.Vendors(v), testenv.Settings{"LOG_LEVEL": "debug"}))
	s.Register(user)
	life := purchase()
	good := rc.Event{
		ID: "good", Type: "RENEWAL", At: rc.At(life.Steps[0].At), User: user, Original: "1", Start: rc.At(life.Steps[0].Start), End: rc.At(life.Steps[0].End),
		Entitlements: []string{"pro"}, Attributes: map[string]rc.Attribute{"$email": {Value: email}},
	}
	broken := fake.Event{ID: "broken", Body: []byte(`{"event":{"id":"broken","type":"RENEWAL","app_user_id":"` + user + `","price":"` + email + `"}}`)}
	// The transfer's read fails with the address in the reply and the user in the URL.
	v.API().Fail(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, email, http.StatusBadRequest)
	})
	s.Send(v, good.Webhook(), broken, rc.Event{ID: "moved", Type: "TRANSFER", At: 1, TransferredTo: []string{user}}.Webhook())
	awaitRun(t, s, `EntitledStuckAt = "Reconcile"`)
	_, _, err := testenv.Deliver(s.WebhookURL, v.Name(), rc.SignAt(broken.Body, "wrong", time.Now()), broken.Body)
	require.NoError(t, err)
	require.True(t, s.Pro(user).Active)

	key, err := os.ReadFile(filepath.Join(s.Settings["DATA_DIR"], "encryption-key"))
	require.NoError(t, err)
	databaseLog, err := os.ReadFile(filepath.Join(s.Settings["DATA_DIR"], "postgres", "postgres.log"))
	require.NoError(t, err)
	outside := map[string]string{
		"logs": s.Receiver.Output() + string(databaseLog), "metrics": metricsOf(t, s.URL), "Temporal's tables": testenv.Dump(t, s.DatabaseURL, "--exclude-schema=entitled"),
		"histories": fmt.Sprint(historyOf(t, s, "good"), historyOf(t, s, "broken"), historyOf(t, s, "moved")),
	}
	ours := testenv.Dump(t, s.DatabaseURL, "--schema=entitled")
	require.NotEmpty(t, testenv.LinesWith(ours, user), "the search works")
	require.NotEmpty(t, testenv.LinesWith(outside["Temporal's tables"], "RecordAnalytics"), "in Temporal's bytes too")
	for _, planted := range []string{email, rc.Authorization, rc.SigningSecret, s.Settings["REVENUECAT_API_KEY"], testenv.AdminToken, string(key), user} {
		for where, text := range outside {
			assert.Empty(t, testenv.LinesWith(text, planted), where)
		}
		if planted != user {
			assert.Empty(t, testenv.LinesWith(ours, planted))
		}
	}
	assert.Contains(t, s.Ctl("events", "raw", "good"), email)
}

func metricsOf(t *testing.T, baseURL string) string {
	res, err := testenv.HTTP.Get(baseURL + "/metrics")
	require.NoError(t, err)
	text, err := io.ReadAll(res.Body)
	require.NoError(t, errors.Join(err, res.Body.Close()))
	return string(text)
}
