package providertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// Conform runs the shared tests. p must be configured with all of v's settings.
func Conform(t *testing.T, p provider.Provider, v fake.Vendor) {
	t.Run("lifecycles", func(t *testing.T) { lifecycles(t, p, v) })
	t.Run("an API that lags", func(t *testing.T) { lag(t, p, v) })
	t.Run("test event", func(t *testing.T) {
		delivery := p.TestEvent("test-1", time.Now())
		if delivery.Header != nil {
			require.NoError(t, p.Admit(t.Context(), delivery.Header))
			require.NoError(t, p.Verify(delivery.Header, delivery.Body))
		}
		for _, f := range Decode(t, p, delivery.Body) {
			require.Empty(t, f.Purchase)
			require.Empty(t, f.Ties())
			require.Empty(t, f.Business)
		}
	})
	t.Run("a failing API gives no facts", func(t *testing.T) { faults(t, p, v) })
}

func randomLife(v fake.Vendor, seed uint64) (fake.Life, *rand.Rand) {
	rng := rand.New(rand.NewPCG(seed, 1))
	return fake.RandomLife(rng, fmt.Sprint(7000000+seed), fmt.Sprintf("00000000-0000-4000-8000-%012x", seed+0xabc), time.Now(), v.Traits()), rng
}

// receive gives the events' facts, with the reads of those that mean nothing without one.
func receive(t *testing.T, p provider.Provider, life fake.Life, events []fake.Event) (facts []billing.Fact) {
	for _, e := range events {
		for _, f := range Decode(t, p, e.Body) {
			require.Equal(t, e.ID, f.Source)
			if facts = append(facts, f); f.Doubt == billing.DoubtNoDetails && f.Purchase != "" {
				read, err := p.Reader().ReadPurchase(t.Context(), lookup(f, life))
				require.NoError(t, err)
				facts = append(facts, Tidy(t, e.ID, read)...)
			}
		}
	}
	return facts
}

// readAll reads each purchase that the facts are about, as a sweep would. The answers are undated.
func readAll(t *testing.T, p provider.Provider, life fake.Life, about []billing.Fact) (facts []billing.Fact) {
	asked := map[string]bool{"": true}
	for _, f := range about {
		if !f.Provisional && !asked[f.Purchase] {
			asked[f.Purchase], f.At, f.Hint = true, time.Time{}, ""
			read, err := p.Reader().ReadPurchase(t.Context(), lookup(f, life))
			if !errors.Is(err, provider.ErrNotFound) {
				require.NoError(t, err)
			}
			facts = append(facts, read...)
		}
	}
	return facts
}

func lifecycles(t *testing.T, p provider.Provider, v fake.Vendor) {
	played := map[fake.Action]bool{}
	for seed := range uint64(250) {
		life, rng := randomLife(v, seed)
		for _, step := range life.Steps {
			played[step.Action] = true
		}
		events := v.Play(life)
		first := Decode(t, p, events[0].Body)
		events = append(events, events[rng.IntN(len(events))])
		rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		for _, e := range events {
			header := v.Sign(e.Body)
			require.NoError(t, p.Admit(t.Context(), header))
			require.NoError(t, p.Verify(header, e.Body))
		}

		facts := receive(t, p, life, events)
		want, got := life.Outcome(), JudgeAll(t, life.User, facts)
		requireAccess(t, want, got, "seed %d: %s", seed, story(life))
		require.Equal(t, want.RevenueCents, got.RevenueCents, "seed %d: %s", seed, story(life))
		require.Equal(t, want.Movements, got.Movements, "seed %d: %s", seed, story(life))

		read := Tidy(t, "read", readAll(t, p, life, facts))
		requireAccess(t, want, JudgeAll(t, life.User, append(facts, read...)), "seed %d after a read: %s", seed, story(life))
		// With all webhooks lost, or all but the first, a read must still find the truth.
		for _, heard := range [][]billing.Fact{nil, first} {
			got := JudgeAll(t, life.User, append(heard, read...))
			require.Equal(t, want.Entitlements, got.Entitlements, "seed %d, a read after %d facts: %s", seed, len(heard), story(life))
		}
	}
	for _, action := range v.Traits().Actions {
		require.True(t, played[action], "no life had %s", action)
	}
}

// lag has the API still show the step before when a life's last events ask for a read.
// The answer must be right all the same, or else be marked for another read.
func lag(t *testing.T, p provider.Provider, v fake.Vendor) {
	for seed := uint64(1000); seed < 1150; seed++ {
		life, _ := randomLife(v, seed)
		if len(life.Steps) < 2 {
			continue
		}
		earlier, last := life, life.Steps[len(life.Steps)-1]
		earlier.Steps = life.Steps[:len(life.Steps)-1]
		var facts []billing.Fact
		for _, e := range v.Play(earlier) {
			facts = append(facts, Decode(t, p, e.Body)...)
		}
		stale := readAll(t, p, life, facts)

		facts = nil
		for _, e := range v.Play(life) {
			facts = append(facts, Decode(t, p, e.Body)...)
		}
		if !slices.ContainsFunc(facts, func(f billing.Fact) bool {
			return f.Purchase != "" && !f.Provisional && f.Doubt != "" && !f.At.Before(last.At)
		}) {
			continue
		}
		facts = append(facts, Tidy(t, "stale", provider.Dated(stale, last.At.Add(2*time.Minute)))...)
		if got := JudgeAll(t, life.User, facts); !got.Uncertain {
			requireAccess(t, life.Outcome(), got, "seed %d while the API lags: %s", seed, story(life))
		}
		facts = append(facts, Tidy(t, "fresh", readAll(t, p, life, facts))...)
		requireAccess(t, life.Outcome(), JudgeAll(t, life.User, facts), "seed %d once the API has caught up: %s", seed, story(life))
	}
}

// story tells a life in days from now.
func story(life fake.Life) (text string) {
	for _, s := range life.Steps {
		text += fmt.Sprintf("%s at %.1f; ", s.Action, time.Until(s.At).Hours()/24)
	}
	return text
}

func requireAccess(t *testing.T, want fake.Outcome, got Answer, format string, args ...any) {
	t.Helper()
	about := fmt.Sprintf(format, args...)
	require.Equal(t, want.Entitlements, got.Entitlements, about)
	require.WithinDuration(t, want.ExpiresAt, got.ExpiresAt, time.Second, about)
	if want.WillRenew != nil {
		require.Equal(t, *want.WillRenew, *got.WillRenew, about)
	}
}

func lookup(f billing.Fact, life fake.Life) provider.Lookup {
	return provider.Lookup{ID: f.Purchase, Scope: f.Scope, Store: f.Store, Secret: f.Secret, Sandbox: f.Sandbox, Customers: []string{life.User}, Hint: f.Hint, At: f.At}
}

func faults(t *testing.T, p provider.Provider, v fake.Vendor) {
	life := fake.Purchase("6999999", "00000000-0000-4000-8000-0000000000aa", time.Now())
	known := lookup(Decode(t, p, v.Play(life)[0].Body)[0], life)
	require.NoError(t, p.Reader().Check(t.Context()))
	defer v.API().Fail(nil)
	for name, fault := range map[string]fake.Fault{
		"401": fake.Status(http.StatusUnauthorized, ""), "429": fake.Status(http.StatusTooManyRequests, "1"),
		"500": fake.Status(http.StatusInternalServerError, ""), "page": fake.Body("<html>Maintenance</html>"),
		"empty object": fake.Body("{}"), "half": fake.HalfReply, "hang": fake.Hang,
	} {
		v.API().Fail(fault)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		facts, err := p.Reader().ReadPurchase(ctx, known)
		cancel()
		require.Error(t, err, name)
		require.NotErrorIs(t, err, provider.ErrNotFound, name)
		require.NotContains(t, err.Error(), life.User, name)
		require.Empty(t, facts, name)
	}
}

// Fuzz checks that no body makes the provider or the rules panic.
func Fuzz(f *testing.F, p provider.Provider, v fake.Vendor) {
	for seed := range uint64(3) {
		for _, e := range v.Play(fake.RandomLife(rand.New(rand.NewPCG(seed, 2)), fmt.Sprint(100+seed), "00000000-0000-4000-8000-0000000000bb", time.Now(), v.Traits())) {
			f.Add(e.Body)
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_ = p.Verify(v.Sign(nil), body)
		if _, err := p.Identify(body); err != nil {
			return
		}
		facts, err := p.Decode(body)
		if err != nil {
			require.Empty(t, facts)
			return
		}
		for _, fact := range facts {
			if tidy, err := fact.Tidy(); err == nil {
				require.NotEmpty(t, fake.JSON(tidy))
				Judge(t, "user", []billing.Fact{tidy})
			}
		}
	})
}
