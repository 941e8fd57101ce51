package billing_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/entitled-go/entitled/internal/billing"
)

// join plays facts, each written as its handles. A leading ? marks a fact that lacks the purchase's own ID.
func join(facts ...string) (purchaseOf map[string]string, merges []billing.Merge) {
	handles, purchaseOf := billing.Handles{}, map[string]string{}
	for _, f := range facts {
		keys, provisional := strings.CutPrefix(f, "?")
		_, merged := handles.Join(strings.Fields(keys), provisional)
		merges = append(merges, merged...)
	}
	for key, h := range handles {
		purchaseOf[key] = h.Purchase
	}
	return purchaseOf, merges
}

func TestFactsThatShareAHandleAreOnePurchaseInAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		facts []string
		want  map[string]string
	}{
		"nothing in common":         {[]string{"sub invoice", "?payment"}, map[string]string{"sub": "sub", "invoice": "sub", "payment": "payment"}},
		"a refund of an invoice":    {[]string{"sub invoice", "?invoice"}, map[string]string{"sub": "sub", "invoice": "sub"}},
		"a chain":                   {[]string{"sub invoice", "?invoice payment", "?payment charge"}, map[string]string{"sub": "sub", "invoice": "sub", "payment": "sub", "charge": "sub"}},
		"two stand-ins":             {[]string{"?a", "?b", "?a b"}, map[string]string{"a": "a", "b": "a"}},
		"a stand-in proves lasting": {[]string{"?z a", "?a", "z"}, map[string]string{"a": "z", "z": "z"}},
	} {
		reversed := slices.Clone(c.facts)
		slices.Reverse(reversed)
		for _, facts := range [][]string{c.facts, reversed} {
			for i := range facts {
				order := slices.Concat(facts[i:], facts[:i])
				got, _ := join(slices.Repeat(order, 2)...)
				assert.Equal(t, c.want, got, "%s: %q", name, order)
			}
		}
	}
}

func TestWhichPurchaseAMergeKeeps(t *testing.T) {
	for name, c := range map[string]struct {
		facts []string
		want  []billing.Merge
	}{
		"the lasting one, if it comes last":  {[]string{"?invoice", "sub invoice"}, []billing.Merge{{From: "invoice", To: "sub"}}},
		"the lasting one, if it comes first": {[]string{"sub invoice", "?charge", "?charge invoice"}, []billing.Merge{{From: "charge", To: "sub"}}},
		"the lower of two stand-ins":         {[]string{"?a", "?b", "?b a"}, []billing.Merge{{From: "b", To: "a"}}},
		"several at once":                    {[]string{"?x", "?y", "sub x y"}, []billing.Merge{{From: "x", To: "sub"}, {From: "y", To: "sub"}}},
		"both of two lasting ones":           {[]string{"old payment", "new payment"}, nil},
		"a repeat merges nothing":            {[]string{"sub invoice", "sub invoice"}, nil},
	} {
		_, merges := join(c.facts...)
		assert.Equal(t, c.want, merges, name)
	}
}

func TestJoinReportsTheHandlesToStore(t *testing.T) {
	handles := billing.Handles{}
	for _, step := range []struct {
		keys        []string
		provisional bool
		want        []string
	}{
		{[]string{"sub", "invoice"}, true, []string{"sub", "invoice"}},
		{[]string{"sub", "invoice", "payment"}, true, []string{"payment"}},
		{[]string{"sub"}, false, []string{"sub"}},
		{[]string{"sub", "payment"}, false, nil},
	} {
		added, _ := handles.Join(step.keys, step.provisional)
		assert.Equal(t, step.want, added, step)
	}
}
