package paddle_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/provider/paddle"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakepaddle"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

const user = "user-a"

var now = time.Now().UTC().Truncate(time.Second)

func day(n int) time.Time { return now.Add(time.Duration(n) * fake.Day) }

func running() fakepaddle.Subscription {
	return fakepaddle.NewSubscription("1", user, day(-10), day(20))
}

var goldForLife = fakepaddle.Item{Product: fake.Gold, Price: "pri_once", Quantity: 1, Total: 500, OneTime: true}

// withAddOn is the first transaction of running, with a one-time item for 5.00 as well.
func withAddOn() fakepaddle.Transaction {
	t := running().Transaction("1", "web")
	t.Items = append(t.Items, goldForLife)
	return t
}

var addOn = withAddOn().ID + ":" + withAddOn().LineID(1)

func with[T any](v T, change func(*T)) T {
	change(&v)
	return v
}

func setup(t testing.TB, settings ...map[string]string) (*paddle.Provider, *fakepaddle.Vendor) {
	v := fakepaddle.New()
	t.Cleanup(v.Close)
	settings = append([]map[string]string{v.WebhookSettings(), v.APISettings()}, settings...)
	p, err := paddle.New(providertest.Config[paddle.Config](t, "PADDLE_", settings...), fake.OpenGate{})
	require.NoError(t, err)
	return p, v
}

func decode(t *testing.T, p provider.Provider, events ...fake.Event) (facts []billing.Fact) {
	t.Helper()
	for _, e := range events {
		facts = append(facts, providertest.Decode(t, p, e.Body)...)
	}
	return facts
}

// judge folds the facts that are filed under one purchase, or provisionally under one of its handles.
func judge(t *testing.T, purchase string, facts []billing.Fact) providertest.Answer {
	t.Helper()
	var handles []string
	for _, f := range facts {
		if f.Purchase == purchase {
			handles = append(handles, f.Handles...)
		}
	}
	return providertest.Judge(t, user, slices.DeleteFunc(slices.Clone(facts), func(f billing.Fact) bool {
		return f.Purchase != purchase && (!f.Provisional || !slices.Contains(handles, f.Purchase))
	}))
}

func TestConform(t *testing.T) {
	p, v := setup(t)
	providertest.Conform(t, p, v)
}

func FuzzDecode(f *testing.F) {
	p, v := setup(f)
	f.Add(withAddOn().Completed(now).Body)
	f.Add(withAddOn().Adjust("1", "chargeback").Event("adjustment.created", now).Body)
	providertest.Fuzz(f, p, v)
}

func TestSignature(t *testing.T) {
	p, _ := setup(t, map[string]string{"PADDLE_WEBHOOK_SECRET": "pdl_new,pdl_old,"})
	body := []byte("{ \"event_id\" :\t\"evt_\\u0031\" }\n")
	at := time.Now()
	signed := func(at time.Time, secret string) string {
		return fmt.Sprintf("ts=%d;h1=%s", at.Unix(), fakepaddle.MAC(secret, at, body))
	}
	for name, c := range map[string]struct {
		header string
		valid  bool
	}{
		"first secret":  {signed(at, "pdl_new"), true},
		"second secret": {signed(at, "pdl_old"), true},
		"several h1":    {signed(at, "pdl_other") + ";h1=" + fakepaddle.MAC("pdl_new", at, body), true},
		"too old":       {signed(at.Add(-6*time.Minute), "pdl_new"), false},
		"in the future": {signed(at.Add(6*time.Minute), "pdl_new"), false},
		"wrong secret":  {signed(at, "pdl_other"), false},
		"empty secret":  {signed(at, ""), false},
		"absent":        {"", false},
	} {
		header := http.Header{"Paddle-Signature": {c.header}}
		require.Equal(t, c.valid, p.Admit(t.Context(), header) == nil && p.Verify(header, body) == nil, name)
		require.Error(t, p.Verify(header, body[:len(body)-1]), name)
	}
}

func TestUnconfigured(t *testing.T) {
	for _, cfg := range []paddle.Config{{}, {Sandbox: true}} {
		p, err := paddle.New(cfg, nil)
		require.NoError(t, err)
		require.False(t, p.Receives())
		require.True(t, p.Reader() == nil)
		f := decode(t, p, running().Event("subscription.created", now))[0]
		require.Equal(t, running().ID, f.Purchase)
		require.Equal(t, cfg.Sandbox, f.Sandbox)
		require.Empty(t, f.Scope)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	_, v := setup(t)
	for name, settings := range map[string]map[string]string{
		"PADDLE_SIGNATURE_TOLERANCE": {"PADDLE_SIGNATURE_TOLERANCE": "0s"},
		"PADDLE_SANDBOX=true":        {"PADDLE_API_URL": "https://sandbox-api.paddle.com"},
		"PADDLE_API_URL must be":     {"PADDLE_API_URL": "https://api.paddle.com", "PADDLE_SANDBOX": "true"},
	} {
		// New makes no call, and without a gate none could be made.
		_, err := paddle.New(providertest.Config[paddle.Config](t, "PADDLE_", v.WebhookSettings(), v.APISettings(), settings), nil)
		require.ErrorContains(t, err, name)
	}
}
