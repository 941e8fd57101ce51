package appstore

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakeapple"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

func answer(status int, body string) fake.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func TestReadPurchase(t *testing.T) {
	p, v := setup(t)
	read := func(l provider.Lookup) providertest.Answer {
		facts, err := p.Reader().ReadPurchase(t.Context(), l)
		require.NoError(t, err)
		return providertest.Judge(t, user, providertest.Tidy(t, "read", facts))
	}
	v.Send(bought(-40), notice("DID_RENEW", "", -10, -10), notice("REFUND", "", -2, -40, revoked))
	require.Equal(t, days(20), read(provider.Lookup{ID: "1000"}).ExpiresAt)
	require.Equal(t, days(20), read(provider.Lookup{ID: "970"}).ExpiresAt, "by another of its transactions")

	lifetime := oneTime("Non-Consumable")
	first := func(n *note) { n.Transaction.ID = "1000" }
	history := []note{notice("REFUND", "", -90, -99, lifetime, revoked, first)}
	v.Send(history...)
	require.Equal(t, billing.Refunded, read(provider.Lookup{ID: "1000"}).State.Terms.Status)
	for start := -80; start < -55; start++ {
		history = append(history, notice("REFUND", "", start, start, lifetime, revoked))
	}
	v.Send(append(history, notice("ONE_TIME_CHARGE", "", -1, -1, lifetime))...)
	require.Equal(t, billing.Forever, read(provider.Lookup{ID: "1000", OneTime: true}).ExpiresAt, "bought again, on the second page")

	for _, id := range []string{"404", "..", "1000?x=", "../transactions/1000"} {
		_, err := p.Reader().ReadPurchase(t.Context(), provider.Lookup{ID: id})
		require.ErrorIs(t, err, provider.ErrNotFound, id)
	}
}

func TestDoubtfulAnswersAreErrors(t *testing.T) {
	p, v := setup(t)
	fails := func(want string) {
		t.Helper()
		_, err := p.Reader().ReadPurchase(t.Context(), provider.Lookup{ID: "1000"})
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, provider.ErrNotFound)
	}
	v.Send(bought(-1, inStatus(9)))
	fails("its status is one that this version does not know")
	v.Send(bought(-1, inSandbox))
	fails("environment")
	v.Send(bought(-1, func(n *note) { n.RenewalSigner = fakeapple.NewSigner(nil) }))
	fails("trusted root")
	v.Send(bought(-1, func(n *note) { n.TransactionSigner = fakeapple.NewSigner(nil) }))
	fails("trusted root")

	require.ErrorContains(t, configured(t, v.WebhookSettings(), v.APISettings(), map[string]string{"APP_STORE_KEY_ID": "other"}).Reader().Check(t.Context()), "401")
	for _, body := range []string{"", `{"errorCode":4040002}`, `{"errorCode":4040003}`, `{"errorCode":4040006}`} {
		v.API().Fail(answer(http.StatusNotFound, body))
		fails("404")
	}
	v.API().Fail(fake.Body("{}"))
	require.ErrorIs(t, p.Reader().Check(t.Context()), errIncomplete)
}

func TestRetryAfterIsATime(t *testing.T) {
	p, v := setup(t)
	v.API().Fail(fake.Status(http.StatusTooManyRequests, strconv.FormatInt(time.Now().Add(10*time.Minute).UnixMilli(), 10)))
	var throttled *provider.APIError
	require.ErrorAs(t, p.Reader().Check(t.Context()), &throttled)
	require.InDelta(t, 10, throttled.Wait.Minutes(), 1)
}

func TestReadProof(t *testing.T) {
	p, v := setup(t)
	keyless, life := configured(t, v.WebhookSettings()), fake.Purchase("1000", user, now)
	report := func(p *Provider, proof string, known ...billing.Fact) providertest.Answer {
		facts, err := p.ReadProof(t.Context(), proof)
		require.NoError(t, err)
		return providertest.Judge(t, user, append(providertest.Tidy(t, "report", facts), known...))
	}
	proof := v.Proof(life)
	require.True(t, report(keyless, proof).Active)
	require.True(t, report(p, proof).Active, "the API does not know it yet")

	refund := v.Send(bought(-10), notice("REFUND", "", -2, -10, revoked, inStatus(5)))[1]
	require.False(t, report(p, proof).Active, "the API knows of the refund")
	require.False(t, report(keyless, proof, providertest.Decode(t, p, refund.Body)...).Active, "the refund is newer")

	signedNow := func(n note) string {
		n.Transaction.SignedDate = now.UnixMilli()
		return v.Signer.JWS(fake.JSON(n.Transaction))
	}
	grace := v.Signer.Event(notice("DID_FAIL_TO_RENEW", "GRACE_PERIOD", -5, -35, func(n *note) { n.Renewal.GraceUntil = days(9).UnixMilli() }))
	require.Equal(t, days(9), report(keyless, signedNow(bought(-35)), providertest.Decode(t, p, grace.Body)...).ExpiresAt)
	require.False(t, report(keyless, signedNow(bought(-5, func(n *note) { n.Transaction.Upgraded = true }))).Active)

	for _, bad := range []string{
		"", "junk", fakeapple.NewSigner(nil).JWS(fake.JSON(bought(-1).Transaction)), v.Signer.JWS(fake.JSON(bought(-1).Renewal)),
		signedNow(bought(-1, func(n *note) { n.Transaction.BundleID = "com.example.rival" })),
	} {
		_, err := p.Reader().ReadProof(t.Context(), bad)
		require.ErrorIs(t, err, provider.ErrNotFound)
	}
	v.API().Fail(fake.Status(http.StatusInternalServerError, ""))
	_, err := p.ReadProof(t.Context(), proof)
	require.True(t, provider.HasStatus(err, http.StatusInternalServerError))
}
