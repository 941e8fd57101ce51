package billing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// refundCycles splits a refund, its reversal and a further refund of one transaction into
// separate movements, which their keys alone would not. Reports in a row of the same kind are
// one movement. For each key it gives the index of the fact that begins each movement.
// Further facts can only add movements, so the order of arrival does not matter.
func refundCycles(facts []Fact) map[string][]int {
	var order []int
	for i, f := range facts {
		if len(f.Business) == 1 && f.Business[0].Repeatable {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := facts[i], facts[j]
		// Within one instant, a refund comes before its reversal.
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(b.Business[0].Name, a.Business[0].Name), cmp.Compare(a.Source, b.Source))
	})
	cycles, last := map[string][]int{}, map[string]string{}
	for _, i := range order {
		key := facts[i].Business[0].Key
		if _, transaction, _ := strings.Cut(key, ":"); last[transaction] != key {
			cycles[key], last[transaction] = append(cycles[key], i), key
		}
	}
	return cycles
}

// A Repeat is a business event that counts a movement again, under a key of its own.
type Repeat struct {
	// Fact is the index of the fact whose event may stand for it.
	Fact  int
	Event BusinessEvent
}

// Repeats lists the movements that refundCycles finds after the first of each key. With a refund, its reversal
// and a second refund, that is the second refund, whose key gets the suffix #2. An event has only one row,
// and the second refund's may have arrived first and taken the plain key. So each movement is listed under
// its own fact and then under the others of its key, and the caller records the first that is still free.
func Repeats(facts []Fact) (repeats []Repeat) {
	cycles := refundCycles(facts)
	for _, key := range slices.Sorted(maps.Keys(cycles)) {
		for n, starts := 1, cycles[key]; n < len(starts); n++ {
			for _, i := range slices.Concat(starts[n:], starts[:n]) {
				event := facts[i].Business[0]
				event.Key = fmt.Sprint(key, "#", n+1)
				repeats = append(repeats, Repeat{i, event})
			}
		}
	}
	return repeats
}
