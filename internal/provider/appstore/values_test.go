package appstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakeapple"
	"github.com/entitled-go/entitled/internal/testsupport/providertest"
)

func TestUnknownValuesAreReadAndCounted(t *testing.T) {
	p, v := setup(t)
	for field, spoil := range map[string]change{
		"notificationType":            func(n *note) { n.Type = "NEW" },
		"subtype":                     func(n *note) { n.Subtype = "NEW" },
		"status":                      inStatus(9),
		"type":                        func(n *note) { n.Transaction.Type = "NEW" },
		"inAppOwnershipType":          func(n *note) { n.Transaction.Ownership = "NEW" },
		"transactionReason":           func(n *note) { n.Transaction.Reason = "NEW" },
		"additionalTransactionReason": func(n *note) { n.Transaction.ExtraReason = "NEW" },
		"revocationType":              func(n *note) { n.Transaction.RevokedAs = "NEW" },
		"offerDiscountType":           func(n *note) { n.Transaction.Discount = "NEW" },
		"autoRenewStatus":             func(n *note) { n.Renewal.AutoRenew = 2 },
	} {
		facts := providertest.Decode(t, p, v.Signer.Event(bought(-1, spoil)).Body)
		require.Equal(t, field, facts[0].Unknown)
		require.Equal(t, billing.DoubtUnknown, providertest.Judge(t, user, facts).State.Doubt(), field)
	}

	v.Send(bought(-1, func(n *note) { n.Transaction.Ownership = "NEW" }))
	facts, err := p.Reader().ReadPurchase(t.Context(), provider.Lookup{ID: "1000"})
	require.NoError(t, err)
	require.Equal(t, "inAppOwnershipType", facts[0].Unknown)
	require.Equal(t, billing.Active, facts[0].Terms.Status)
}

func TestPayloadsWithAnotherObjectAreAccepted(t *testing.T) {
	p, v := setup(t)
	body := func(kind, object, bundle string) []byte {
		return v.Signer.Event(note{UUID: "1", Type: kind, At: now, Object: object, BundleID: bundle, AppID: fakeapple.AppID, Environment: "Production"}).Body
	}
	unclaimed, unknown := body("UNCLAIM_SEATS", "unclaimInfo", fakeapple.BundleID), body("NEW", "newInfo", fakeapple.BundleID)
	require.NoError(t, p.Verify(nil, unclaimed))
	require.Empty(t, providertest.Decode(t, p, unclaimed))
	require.NoError(t, p.Verify(nil, unknown))
	require.Equal(t, []billing.Fact{{Source: "1", At: now, Unknown: "notificationType"}}, providertest.Decode(t, p, unknown))
	require.ErrorIs(t, p.Verify(nil, body("NEW", "newInfo", "com.example.rival")), errBundle)
}

func TestAMigrationHasBothPurchasesRead(t *testing.T) {
	p, v := setup(t)
	for _, kind := range []string{"MIGRATION", "MIGRATE"} {
		doubts := map[string]billing.Doubt{}
		for _, f := range providertest.Decode(t, p, v.Signer.Event(notice(kind, "", -1, -10, func(n *note) { n.Transaction.MigratedFrom = "900" })).Body) {
			doubts[f.Scope+f.Purchase] = f.Doubt
		}
		require.Equal(t, map[string]billing.Doubt{"production1000": doubtMigrated, "production900": doubtMigrated}, doubts, kind)
	}
}
