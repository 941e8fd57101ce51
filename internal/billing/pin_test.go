package billing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/entitled-go/entitled/internal/billing"
)

type entries map[billing.ID]billing.Entry

func (e entries) lookUp(id billing.ID) billing.Entry { return e[id] }

var (
	isA, isB  = billing.Entry{Subject: "A"}, billing.Entry{Subject: "B"}
	bothNames = []billing.ID{"A", "B"}
)

func called(names ...billing.ID) change {
	return func(f *billing.Fact) { f.Names = billing.Names{Aliases: names} }
}

func TestALatecomerTakesNothingFromTheOwner(t *testing.T) {
	// B was named alone first, and so would win if both had always been known.
	contested := billing.Fold(facts(says(-10, active, called("B")), says(-5, active, called("A", "B"))))
	lateB := billing.Entry{Subject: "B", Latecomer: true}
	for name, c := range map[string]struct {
		before, after entries
		pin, wantPin  *billing.Pin
		wantOwners    []string
	}{
		"the stronger claim comes late": {
			before: entries{"A": isA}, after: entries{"A": isA, "B": lateB},
			wantOwners: []string{"A"}, wantPin: &billing.Pin{Subject: "A", Customer: bothNames},
		},
		"the weaker claim comes late": {before: entries{"B": isB}, after: entries{"A": {Subject: "A", Latecomer: true}, "B": isB}, wantOwners: []string{"B"}},
		"nobody owned it":             {before: entries{}, after: entries{"A": isA, "B": lateB}, wantOwners: []string{"B"}},
		"new facts, not a latecomer":  {before: entries{"A": isA}, after: entries{"A": isA, "B": isB}, wantOwners: []string{"B"}},
		"an operator has decided": {
			before: entries{"A": isA}, after: entries{"A": isA, "B": lateB}, pin: &billing.Pin{Subject: "C", Customer: bothNames, Settled: true},
			wantOwners: []string{"C"}, wantPin: &billing.Pin{Subject: "C", Customer: bothNames, Settled: true},
		},
	} {
		before := defaults.Own(contested, c.before.lookUp, nil)
		after, pin := defaults.OwnAgain(contested, c.after.lookUp, c.pin, before)
		assert.Equal(t, c.wantOwners, after.Owners, name)
		assert.Equal(t, c.wantPin, pin, name)
	}
}

func TestAnErasureGivesNobodyAPurchase(t *testing.T) {
	conflict := billing.Ownership{Rivals: []string{"A", "B"}, Candidates: bothNames, History: []billing.Tenure{{Subject: "A"}}}
	alone := billing.Ownership{Candidates: []billing.ID{"A"}, History: []billing.Tenure{{Subject: "A"}}}
	assigned := billing.AssignedPin("A", conflict)
	for name, c := range map[string]struct {
		before    billing.Ownership
		erased    string
		remaining entries
		pin, want *billing.Pin
	}{
		"the only owner":           {before: alone, erased: "A"},
		"the winner of a conflict": {before: conflict, erased: "A", remaining: entries{"B": isB}, want: &billing.Pin{Customer: bothNames}},
		"the loser of a conflict":  {before: conflict, erased: "B", remaining: entries{"A": isA}, want: &billing.Pin{Subject: "A", Customer: bothNames}},
		"a stranger":               {before: conflict, erased: "C", remaining: entries{"A": isA, "B": isB}},
		"the assigned owner":       {before: conflict, erased: "A", remaining: entries{"B": isB}, pin: assigned, want: &billing.Pin{Customer: bothNames}},
		"and nobody remains":       {before: conflict, erased: "A", pin: assigned},
		"the other of the two":     {before: conflict, erased: "B", remaining: entries{"A": isA}, pin: assigned, want: assigned},
	} {
		assert.Equal(t, c.want, billing.PinAfterErasure(c.pin, c.erased, c.before, c.remaining.lookUp), name)
	}
}

func TestAnAssignmentLastsWhileTheCustomerDoes(t *testing.T) {
	bought := says(-10, active)
	pin := billing.AssignedPin("C", defaults.Own(billing.Fold(facts(bought)), directory, nil))
	for owner, all := range map[string][]billing.Fact{"C": facts(bought, says(-5, active)), "B": facts(bought, says(-5, active, by("B")))} {
		o := defaults.Own(billing.Fold(all), directory, pin)
		assert.Equal(t, []string{owner}, o.Owners)
		assert.Empty(t, o.Rivals)
	}
}
