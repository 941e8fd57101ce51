// Package demo plays a short story through the real webhook route.
package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/config"
	"github.com/entitled-go/entitled/internal/embedded/datadir"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/provider/stripe"
)

// throwaway starts the secrets that last for one demo, and so may be printed.
const throwaway = "demo-"

// Config keeps only the addresses and tokens of the real settings, so that the demo
// can touch no real database, take no real webhook and feed no real sink.
func Config(real config.Config) (config.Config, error) {
	cfg, err := config.Load(nil)
	from, to := real.Service, &cfg.Service
	to.WebhookAddr, to.APIAddr, to.TemporalAddr, to.TemporalUIAddr = from.WebhookAddr, from.APIAddr, from.TemporalAddr, from.TemporalUIAddr
	to.APITokens, to.AdminTokens, to.LogLevel = from.APITokens, from.AdminTokens, slog.LevelWarn
	if len(to.AdminTokens) == 0 {
		to.AdminTokens = []string{throwaway + rand.Text()}
	}
	cfg.Providers.RevenueCat.Authorization = []string{throwaway + rand.Text()}
	cfg.Providers.Stripe.WebhookSecret = []string{"whsec_" + rand.Text()}
	return cfg, err
}

// A player remembers its first failure, after which it does nothing.
type player struct {
	ctx      context.Context
	out      io.Writer
	endpoint datadir.Endpoint
	api      client.Client
	cfg      config.Config
	now      time.Time
	step     int
	err      error
}

// Play tells the story, and leaves enough data behind to show each page of the console.
func Play(ctx context.Context, out io.Writer, e datadir.Endpoint, cfg config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	p := &player{ctx: ctx, out: out, endpoint: e, api: client.Client{URL: e.URL, Token: e.AdminToken}, cfg: cfg, now: time.Now()}
	p.story()
	p.backdrop()
	if p.err != nil {
		return fmt.Errorf("the demo failed: %w", p.err)
	}
	fmt.Fprintf(out, "\nSee it in the console: %s/console/subjects/user-1\n", e.URL)
	if strings.HasPrefix(e.AdminToken, throwaway) {
		fmt.Fprintf(out, "Sign in with the token %s\n", e.AdminToken)
	}
	fmt.Fprintf(out, "Send events of your own to %s/webhooks/revenuecat with the header\n  Authorization: %s\n", e.WebhookURL, cfg.Providers.RevenueCat.Authorization[0])
	return nil
}

func (p *player) call(method, path string, body any) {
	if p.err == nil {
		_, p.err = p.api.Raw(p.ctx, method, path, body)
	}
}

func (p *player) register(subject string) {
	p.call(http.MethodPut, client.Path("subjects", subject), nil)
}

// send posts a webhook, and waits for its final status.
func (p *player) send(name, id string, body []byte) (event apitypes.EventDetail) {
	if p.err != nil {
		return event
	}
	req, _ := http.NewRequestWithContext(p.ctx, http.MethodPost, p.endpoint.WebhookURL+"/webhooks/"+name, bytes.NewReader(body))
	if name == stripe.Name {
		req.Header = provider.Signature{
			Header: "Stripe-Signature", TimeKey: "t", MACKey: "v1", Separator: ",", Joint: ".", Secrets: p.cfg.Providers.Stripe.WebhookSecret,
		}.Sign(body, time.Now())
	}
	req.Header.Set("Authorization", p.cfg.Providers.RevenueCat.Authorization[0])
	res, err := http.DefaultClient.Do(req)
	if p.err = err; err != nil {
		return event
	}
	if p.err = res.Body.Close(); res.StatusCode != http.StatusOK {
		p.err = errors.New("the webhook route answered " + res.Status)
	}
	for event.Status = apitypes.Pending; p.err == nil && event.Status == apitypes.Pending; time.Sleep(20 * time.Millisecond) {
		event, p.err = client.Get[apitypes.EventDetail](p.ctx, p.api, client.Path("events", id))
	}
	return event
}

// tell prints a step, with the subject's access and analytics after it.
func (p *player) tell(subject, text string, event apitypes.EventDetail) {
	if p.err != nil {
		return
	}
	explained, badAccess := client.Get[apitypes.Explanation](p.ctx, p.api, client.Path("subjects", subject, "explain"))
	rows, badRows := client.Get[apitypes.List[apitypes.AnalyticsEvent]](p.ctx, p.api, "/analytics?subject="+subject)
	event, p.err = client.Get[apitypes.EventDetail](p.ctx, p.api, client.Path("events", event.ID))
	if p.err = errors.Join(p.err, badAccess, badRows); p.err != nil {
		return
	}
	var analytics []string
	for _, row := range rows.Items {
		if row.Amount != nil {
			row.Name += " " + row.Amount.String() + " " + *row.Currency
		}
		analytics = append(analytics, row.Name)
	}
	if analytics == nil {
		analytics = []string{"none"}
	}
	p.step++
	fmt.Fprintf(p.out, "\n%d. %s\n   Event      %s, %s\n   Access     %s\n   Analytics  %s\n",
		p.step, text, event.Status, event.WorkflowURL, explained.Answer, strings.Join(analytics, "; "))
}
