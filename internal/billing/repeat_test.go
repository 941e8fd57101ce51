package billing_test

import (
	"fmt"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"

	"github.com/entitled-go/entitled/internal/billing"
)

func TestARefundAfterAReversalCountsAgain(t *testing.T) {
	moves := func(at float64, name billing.EventName, transaction string) billing.Fact {
		return billing.Fact{At: day(at), Business: []billing.BusinessEvent{billing.TransactionMoney(name, decimal.NewFromInt(10), "USD", "store", transaction)}}
	}
	first, undone, second := moves(-9, billing.EventRefunded, "1"), moves(-8, billing.EventRefundReversed, "1"), moves(-7, billing.EventRefunded, "1")
	for name, c := range map[string]struct {
		facts []billing.Fact
		want  []string
	}{
		"one refund, told twice":       {facts(first, second), nil},
		"a refund and its reversal":    {facts(first, undone), nil},
		"another transaction's":        {facts(first, moves(-8, billing.EventRefundReversed, "2"), second), nil},
		"a second refund":              {facts(first, undone, second), []string{"refunded:store:1#2 by fact 2", "refunded:store:1#2 by fact 0"}},
		"which was the first to reach": {facts(second, undone, first), []string{"refunded:store:1#2 by fact 0", "refunded:store:1#2 by fact 2"}},
	} {
		var got []string
		for _, r := range billing.Repeats(c.facts) {
			got = append(got, fmt.Sprint(r.Event.Key, " by fact ", r.Fact))
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhichReportsCountAsOne(t *testing.T) {
	money := billing.BusinessEvent{Key: "paid:store:1"}
	assert.Equal(t, "paid:store:1", money.DedupKey("evt_1", false))
	assert.Equal(t, "sandbox:paid:store:1", money.DedupKey("evt_1", true))
	assert.Equal(t, "event:evt_1", billing.BusinessEvent{}.DedupKey("evt_1", false))
}
