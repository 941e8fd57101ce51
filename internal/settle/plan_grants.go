package settle

import (
	"maps"
	"slices"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/factstore"
	"github.com/entitled-go/entitled/internal/pg"
)

// A grantChange replaces what one purchase gives one subject.
type grantChange struct {
	subject       string
	before, after []billing.Grant
	// sandbox and relayed describe the purchase.
	sandbox, relayed bool
	// log is nil if the access log has nothing to show.
	log *logRow
}

// subjectsOf lists those who have or had grants from the purchase, sorted.
func subjectsOf(e evaluation) []string {
	subjects := pg.Convert(slices.Concat(e.stored.Grants, e.grants), func(g billing.Grant) string { return g.Subject })
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

func planGrants(e evaluation, s scope) (changes []grantChange) {
	for _, subject := range subjectsOf(e) {
		others := func(g billing.Grant) bool { return g.Subject != subject }
		c := grantChange{
			subject: subject, sandbox: e.state.Sandbox, relayed: e.state.Relayed,
			before: slices.DeleteFunc(slices.Clone(e.stored.Grants), others), after: slices.DeleteFunc(slices.Clone(e.grants), others),
		}
		if slices.EqualFunc(c.before, c.after, billing.Grant.Equal) {
			continue
		}
		// An erasure must leave no entry that names the subject.
		if before, after := billing.LoggedGrants(c.before), billing.LoggedGrants(c.after); s.cause != billing.CauseErasure && !slices.Equal(before, after) {
			c.log = &logRow{
				Subject: subject, Purchase: e.key, Cause: s.cause, Origin: originOf(e, s.facts), Correction: s.cause.Corrects(), Before: before, After: after,
			}
		}
		changes = append(changes, c)
	}
	return changes
}

// originOf names the statement behind a change: one about the purchase, or else about its customer.
func originOf(e evaluation, incoming []factstore.Row) string {
	if e.incoming != nil {
		return e.incoming[0].Origin
	}
	for _, r := range incoming {
		if slices.ContainsFunc(r.Body.IDs(), func(id billing.ID) bool { return e.used.ids[id] }) {
			return r.Origin
		}
	}
	return ""
}

// An audience is the subjects whose access a command may have changed.
type audience struct {
	cause    billing.Cause
	subjects map[string]bool
	// owners are those among them who are being given a purchase or a grant, and so must not have been erased meanwhile.
	owners map[string]bool
	// passHolders have passes that must be put in order again.
	passHolders []string
	// If quiet is set, only newBuyers are notified, and anyone whose access has changed with time.
	quiet     bool
	newBuyers map[string]bool
}

func planAudience(evaluations []evaluation, purchases []purchasePlan, s scope) audience {
	a := audience{cause: s.cause, quiet: !s.quietBefore.IsZero(), subjects: map[string]bool{}, owners: map[string]bool{}, newBuyers: map[string]bool{}}
	for _, subject := range s.subjects {
		a.subjects[subject] = true
	}
	for _, p := range purchases {
		for _, c := range p.grants {
			a.subjects[c.subject] = true
			if slices.ContainsFunc(slices.Concat(c.before, c.after), func(g billing.Grant) bool { return g.Pass.Days > 0 }) {
				a.passHolders = append(a.passHolders, c.subject)
			}
		}
	}
	for _, e := range evaluations {
		// The same grants may add up to other seats under new rules, or once a relay's copy is recognised.
		if s.cause == billing.CauseUpgrade || e.state.StoreID != e.stored.StoreID {
			for _, subject := range subjectsOf(e) {
				a.subjects[subject] = true
			}
		}
	}
	for _, e := range evaluations {
		for _, g := range e.grants {
			if a.subjects[g.Subject] {
				a.owners[g.Subject] = true
				a.newBuyers[g.Subject] = a.newBuyers[g.Subject] || e.state.Began().After(s.quietBefore)
			}
		}
		// A new owner is locked even without a change of grants, since their erasure may be under way.
		for _, tenure := range e.owner.History {
			if tenure.Subject != "" && !slices.Contains(e.stored.OwnerIDs, tenure.Subject) {
				a.owners[tenure.Subject] = true
			}
		}
	}
	maps.Copy(a.subjects, a.owners)
	return a
}
