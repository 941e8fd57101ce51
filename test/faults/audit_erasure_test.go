package faults

import (
	"strings"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func (a *auditor) checkErasures() {
	dumped, kept := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(testenv.Dump(a.t, a.DatabaseURL, "--schema=entitled", "--exclude-table-data=entitled.provider_events")) {
		for _, id := range anyUUID.FindAllString(line, -1) {
			dumped[id] = line
		}
	}
	for _, id := range rows[string](a.rig, `SELECT id FROM entitled.provider_events WHERE raw_event IS NOT NULL`) {
		kept[id] = true
	}
	for _, c := range a.customers {
		if c.arrival != erased {
			continue
		}
		a.expect(erasureHolds, dumped[c.User] == "", "the database has %q: %s", dumped[c.User], c)
		for _, e := range c.events {
			a.expect(erasureHolds, !kept[e.ID], "the body of %s is kept: %s", e.ID, c)
		}
	}
}
