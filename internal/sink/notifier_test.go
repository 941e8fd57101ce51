package sink

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakesink"
)

// publishedSecret is from the Standard Webhooks test vector.
const publishedSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

func startApp(t *testing.T) (*fakesink.App, Config) {
	app := fakesink.NewApp()
	t.Cleanup(app.API().Close)
	return app, configFrom(t, app.Settings())
}

func notifier(t *testing.T, url string, secrets ...string) *Notifier {
	t.Helper()
	n, err := NewNotifier(Config{NotifyURL: url, NotifySecret: secrets})
	require.NoError(t, err)
	return n
}

func TestPublishedVector(t *testing.T) {
	app, c := startApp(t)
	headers := make(chan http.Header, 1)
	app.API().Fail(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { headers <- r.Header })
	n := notifier(t, c.NotifyURL, publishedSecret)
	n.now = func() time.Time { return time.Unix(1614265330, 0) }

	require.NoError(t, n.Send(t.Context(), "msg_p5jXN8AQM9LWM0D4loKWxJek", []byte(`{"test": 2432232314}`)))
	header := <-headers
	require.Equal(t, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", header.Get("webhook-signature"))
	require.Equal(t, "1614265330", header.Get("webhook-timestamp"))
	require.Equal(t, "application/json", header.Get("Content-Type"))
}

func TestRotation(t *testing.T) {
	app, c := startApp(t)
	known, body := c.NotifySecret[0], []byte("{}")
	require.NoError(t, notifier(t, c.NotifyURL, known, publishedSecret).Send(t.Context(), "a", body))
	require.NoError(t, notifier(t, c.NotifyURL, publishedSecret, known).Send(t.Context(), "b", body))
	require.ErrorContains(t, notifier(t, c.NotifyURL, publishedSecret).Send(t.Context(), "c", body), "ENTITLED_NOTIFY_SECRET")
	require.Equal(t, []fakesink.Message{{ID: "a", Body: body}, {ID: "b", Body: body}}, app.Messages())
}

func TestEachAttemptIsSignedAfresh(t *testing.T) {
	_, c := startApp(t)
	n := notifier(t, c.NotifyURL, c.NotifySecret...)
	n.now = func() time.Time { return time.Now().Add(-time.Hour) }
	require.ErrorContains(t, n.Send(t.Context(), "a", nil), "401")
	n.now = time.Now
	require.NoError(t, n.Send(t.Context(), "a", nil))
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	app, c := startApp(t)
	other, elsewhere := startApp(t)
	for _, status := range []int{301, 302, 307, 308} {
		app.API().Fail(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, elsewhere.NotifyURL, status)
		})
		require.ErrorContains(t, notifier(t, c.NotifyURL, c.NotifySecret...).Send(t.Context(), "a", nil), "final address")
	}
	require.Zero(t, other.API().Calls())
}

func TestNotifierFailures(t *testing.T) {
	app, c := startApp(t)
	n := notifier(t, c.NotifyURL+"?token=private", c.NotifySecret...)
	require.ErrorContains(t, n.Send(t.Context(), "a.b", nil), "full stop")

	app.API().Fail(fake.Status(503, "30"))
	requireWait(t, 30*time.Second, n.Send(t.Context(), "a", nil))

	app.API().Fail(fake.Status(410, ""))
	require.ErrorContains(t, n.Send(t.Context(), "a", nil), "unset ENTITLED_NOTIFY_URL")

	app.API().Fail(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	err := n.Send(t.Context(), "a", nil)
	require.ErrorContains(t, err, "did not answer")
	requireDiscreet(t, err.Error())
}

func TestNotifierSettings(t *testing.T) {
	n, err := NewNotifier(Config{})
	require.NoError(t, err)
	require.Nil(t, n)

	const url = "http://127.0.0.1/private"
	for _, c := range []struct{ url, secrets, want string }{
		{"127.0.0.1/private", publishedSecret, "ENTITLED_NOTIFY_URL must be"},
		{"ftp://127.0.0.1/private", publishedSecret, "ENTITLED_NOTIFY_URL must be"},
		{url, "", "needs ENTITLED_NOTIFY_SECRET"},
		{url, "whsec_private1", "24 to 64"},
		{url, "whsec_" + strings.Repeat("private1", 11), "24 to 64"},
		{url, strings.Repeat("private1", 4), "whsec_"},
		{url, publishedSecret + " whsec_private!", "entry 2"},
	} {
		_, err := NewNotifier(Config{NotifyURL: c.url, NotifySecret: strings.Fields(c.secrets)})
		require.ErrorContains(t, err, c.want)
		requireDiscreet(t, err.Error())
	}
}
