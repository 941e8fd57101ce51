package paddle_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/provider/paddle"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

// summary gives each purchase's kind, terms and analytics rows. It is empty if nothing changes.
func summary(facts []billing.Fact) string {
	var purchases []string
	for _, f := range facts {
		if f.Purchase == "" {
			continue
		}
		words := []string{f.Purchase[:3]}
		if f.Terms.Status != "" {
			words = append(words, string(f.Terms.Status), strings.Repeat("+", len(f.Terms.Items)))
		}
		if !f.Terms.CancelAt.IsZero() {
			words = append(words, "stopping")
		}
		for _, b := range f.Business {
			words = append(words, string(b.Name))
			if b.Amount != nil {
				words = append(words, b.Amount.String())
			}
		}
		purchases = append(purchases, strings.Join(words, " "))
	}
	return strings.Join(purchases, "; ")
}

// subscriptionsAre answers every request for subscriptions with the body.
func subscriptionsAre(body []byte) fake.Fault {
	return func(w http.ResponseWriter, r *http.Request, real http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/subscriptions") {
			_, _ = w.Write(body)
			return
		}
		real.ServeHTTP(w, r)
	}
}

func TestSamples(t *testing.T) {
	dir := providertest.Samples(t, "paddle")
	sample := func(t *testing.T, name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return data
	}
	p, v := setup(t)

	t.Run("webhooks", func(t *testing.T) {
		verdicts := map[string]string{
			"subscription.created":   "sub active ++",
			"subscription.activated": "sub active ++",
			"subscription.updated":   "sub active +++",
			"subscription.trialing":  "sub trial + trial_started",
			"subscription.past_due":  "sub past_due ++ billing_issue",
			"subscription.canceled":  "sub ended +++ expired",
			"transaction.completed":  "sub purchased 652.15; txn active +",
			"transaction.paid":       "", "transaction.payment_failed": "", "transaction.created": "", "transaction.billed": "",
			"adjustment.created": "", "customer.created": "",
		}
		files, err := os.ReadDir(filepath.Join(dir, "webhooks"))
		require.NoError(t, err)
		require.Len(t, files, len(verdicts))
		for name, want := range verdicts {
			require.Equal(t, want, summary(providertest.Decode(t, p, sample(t, "webhooks/"+name+".json"))), name)
		}
	})

	for _, name := range []string{"price-created", "customer-created"} {
		t.Run(name, func(t *testing.T) {
			body, vector := sample(t, "signed/"+name+".body"), gjson.ParseBytes(sample(t, "signed/"+name+".vector.json"))
			p, err := paddle.New(paddle.Config{WebhookSecret: []string{vector.Get("published_test_secret").Str}, SignatureTolerance: time.Second}, nil)
			require.NoError(t, err)
			header := http.Header{"Paddle-Signature": {vector.Get("paddle_signature").Str}}
			synctest.Test(t, func(t *testing.T) {
				<-time.After(time.Until(time.Unix(vector.Get("now_unix").Int(), 0))) // Sets the bubble's clock, and takes no time.
				require.NoError(t, p.Admit(t.Context(), header))
			})
			require.NoError(t, p.Verify(header, body))
			for i := range body {
				changed := bytes.Clone(body)
				changed[i]++
				require.Error(t, p.Verify(header, changed))
			}
			require.Empty(t, summary(providertest.Decode(t, p, body)))
		})
	}

	t.Run("api", func(t *testing.T) {
		one := sample(t, "api/subscription-get.json")
		v.API().Fail(subscriptionsAre(one))
		require.Regexp(t, `^sub active \++$`, summary(read(t, p, gjson.GetBytes(one, "data.id").Str)))

		v.API().Fail(subscriptionsAre(sample(t, "api/subscriptions-list.json")))
		page, err := p.Reader().Backfill(t.Context(), "")
		require.NoError(t, err)
		require.Equal(t, "sub trial +; sub ended ++; sub active +; sub active ++ stopping", summary(page.Facts))
		require.Equal(t, "transactions:", page.Next)

		v.API().Fail(fake.Body(string(sample(t, "api/notifications-list.json"))))
		missed, err := p.Reader().MissedEvents(t.Context(), now, "")
		require.NoError(t, err)
		require.Len(t, missed.Bodies, 8)
		var facts []billing.Fact
		for _, body := range missed.Bodies {
			facts = append(facts, providertest.Decode(t, p, body)...)
		}
		require.Equal(t, "sub trial ++ trial_started", summary(facts))

		listed := gjson.GetBytes(sample(t, "api/events-list.json"), "data").Array()
		require.Len(t, listed, 3)
		for i, want := range []string{`^(sub|txn) .*(purchased|renewed) \d`, `^$`, `^sub active`} {
			require.Regexp(t, want, summary(providertest.Decode(t, p, []byte(listed[i].Raw))))
		}

		throttled := sample(t, "api/error-429.json")
		v.API().Fail(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			fake.Status(http.StatusTooManyRequests, "60")(w, r, nil)
			_, _ = w.Write(throttled)
		})
		var answer *provider.APIError
		require.ErrorAs(t, p.Reader().Check(t.Context()), &answer)
		require.Equal(t, time.Minute, answer.RetryAfter())
	})
}
