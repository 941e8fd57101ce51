package googleplay

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

type pauses struct {
	fake.OpenGate
	apis []string
}

func (g *pauses) Pause(_ context.Context, api string, _ time.Duration) error {
	g.apis = append(g.apis, api)
	return nil
}

func TestAUsedUpQuotaPausesCalls(t *testing.T) {
	_, v := setup(t)
	gate := &pauses{}
	p, err := New(providertest.Config[Config](t, "GOOGLE_PLAY_", v.APISettings()), gate)
	require.NoError(t, err)
	v.API().Fail(fakegoogle.QuotaExceeded.On("/"))
	_, err = p.Reader().ReadProof(t.Context(), "t")
	for _, err := range []error{err, p.Reader().Check(t.Context())} {
		require.ErrorIs(t, err, errQuota)
		require.NotRegexp(t, "credentials|permission", err.Error())
	}
	require.Equal(t, []string{Name, Name + "-voided"}, gate.apis)
}

func TestCheckNamesEachMissingPermission(t *testing.T) {
	readOnly, v := setup(t)
	p := configured(t, v.APISettings(), map[string]string{"GOOGLE_PLAY_ACKNOWLEDGE": "true"})
	require.NoError(t, p.Reader().Check(t.Context()))
	signIns := v.Auth().Calls()
	for path, want := range map[string]string{
		"voidedpurchases": "voided purchases", ordersPath: "read orders", subscriptionsPath: "read subscriptions",
		productsPath: "one-time purchases", ":acknowledge": "Manage orders",
	} {
		v.API().Fail(fakegoogle.PermissionDenied.On(path))
		err := p.Reader().Check(t.Context())
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), ";", "the others are not blamed")
	}
	require.Equal(t, signIns, v.Auth().Calls(), "this 401 is no stale token")

	v.API().Fail(fakegoogle.PermissionDenied.On(":acknowledge"))
	require.NoError(t, readOnly.Reader().Check(t.Context()))
	wrongApp := configured(t, v.APISettings(), map[string]string{"GOOGLE_PLAY_PACKAGE_NAME": "rival"})
	require.ErrorIs(t, wrongApp.Reader().Check(t.Context()), errWrongApp)
}

func TestUnknownValuesAreCountedAndRead(t *testing.T) {
	p, v := setup(t)
	for part, want := range map[string]string{
		`"subscriptionNotification":{"notificationType":99,"purchaseToken":"t"}`:            "notificationType",
		`"oneTimeProductNotification":{"notificationType":9,"purchaseToken":"t"}`:           "notificationType",
		`"voidedPurchaseNotification":{"productType":9,"refundType":1,"purchaseToken":"t"}`: "productType",
		`"voidedPurchaseNotification":{"productType":1,"refundType":9,"purchaseToken":"t"}`: "refundType",
		`"futureNotification":{"purchaseToken":"t"}`:                                        "notification",
	} {
		data := `{"packageName":"` + fakegoogle.PackageName + `","eventTimeMillis":"1",` + part + `}`
		f := providertest.Decode(t, p, []byte(`{"message":{"messageId":"7","data":"`+base64.StdEncoding.EncodeToString([]byte(data))+`"}}`))[0]
		require.Equal(t, []string{want, "t"}, []string{f.Unknown, f.Secret})
		require.NotEmpty(t, f.Doubt)
	}

	v.SetSubscription("subscriptionState", subscription("NEVER_SEEN", 20))
	v.SetProduct("purchaseState", fakegoogle.Product{State: "NEVER_SEEN"})
	for _, field := range []string{"subscriptionState", "purchaseState"} {
		_, err := p.Reader().ReadProof(t.Context(), field)
		unreadable, _ := errors.AsType[provider.Unreadable](err)
		require.Equal(t, field, unreadable.Unknown)
	}

	// One body serves as both the subscription and its order.
	const subscribed = `{"subscriptionState":"SUBSCRIPTION_STATE_EXPIRED","lineItems":[{"latestSuccessfulOrderId":"GPA.1"}],"orderId":"GPA.1","createTime":"2020-01-01T00:00:00Z",`
	for rest, want := range map[string]string{
		`"state":"NEVER_SEEN"}`: "order.state",
		`"state":"REFUNDED","orderHistory":{"refundEvent":{"refundReason":"NEVER_SEEN"}}}`: "refundReason",
		`"state":"PROCESSED","canceledStateContext":{"neverSeen":{}}}`:                     "canceledStateContext",
	} {
		v.API().Fail(fake.Body(subscribed + rest))
		require.Equal(t, want, process(t, p, changed(4, "t", days(-1)))[1].Unknown)
	}
}

func TestAVoidedPurchaseNeedsNoOrder(t *testing.T) {
	p, v := setup(t)
	v.API().Fail(fake.Body(`{"voidedPurchases":[{"purchaseToken":"secret-token","voidedTimeMillis":"5","voidedReason":"1"}]}`))
	page, err := p.Reader().MissedEvents(t.Context(), now, "")
	require.NoError(t, err)
	f := providertest.Decode(t, p, page.Bodies[0])[0]
	require.True(t, f.Reversal.Full)
	require.NotContains(t, f.Source+string(fake.JSON(f)), "secret-token")
}
