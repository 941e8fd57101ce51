package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestAnAPIThatLagsIsReadUntilItCatchesUp(t *testing.T) {
	t.Parallel()
	google := fakegoogle.New()
	t.Cleanup(google.Close)
	s := testenv.Deploy(t, testenv.Vendors(google))
	s.Map(google)
	justNow := func() fake.Life {
		life := purchase()
		s.Register(life.User)
		return fake.Purchase(life.ID, life.User, time.Now().Add(10*fake.Day))
	}
	// Each event is finished, and has been read again in vain, before the API catches up.
	lags := func(life fake.Life, e fake.Event, catchUp func()) {
		s.Send(google, e)
		calls := google.API().Calls()
		testenv.Until(t, "another read", func() bool { return google.API().Calls() > calls })
		require.False(t, s.Pro(life.User).Active)
		catchUp()
		testenv.Until(t, "access", func() bool { return s.Pro(life.User).Active })
		require.NoError(t, s.Temporal.GetWorkflow(t.Context(), e.ID, "").Get(t.Context(), nil))
	}

	bought := justNow()
	google.API().Fail(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte(`{"error":{"code":404,"errors":[{"reason":"purchaseTokenNotFound"}]}}`))
	})
	lags(bought, google.Play(bought)[0], func() { google.API().Fail(nil) })
	require.Equal(t, "9.99", testenv.Revenue(s.Analytics(bought.User)))

	recovered := justNow()
	google.Play(recovered)
	token, onHold := fakegoogle.Token(recovered), fakegoogle.Present(recovered)
	onHold.State, onHold.Lines[0].Expiry = "SUBSCRIPTION_STATE_ON_HOLD", time.Now().Add(-fake.Day)
	google.SetSubscription(token, onHold)
	notice := fakegoogle.Notification{At: time.Now(), Subscription: fakegoogle.Change{Type: 1, Token: token}}.Event("recovered")
	lags(recovered, notice, func() { google.SetSubscription(token, fakegoogle.Present(recovered)) })
}
