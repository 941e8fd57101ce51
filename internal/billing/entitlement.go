package billing

import (
	"slices"
	"time"
)

// An Entitlement is one thing that a subject may or might use: the sum of their grants of it.
// Its times are nil for a lifetime. The JSON form is stored, and applications see it.
type Entitlement struct {
	ID          string     `json:"id"`
	Active      bool       `json:"active"`
	ExpiresAt   *time.Time `json:"expires_at"`
	AccessUntil *time.Time `json:"access_until"`
	WillRenew   bool       `json:"will_renew"`
	Quantity    int64      `json:"quantity"`
	Sandbox     bool       `json:"sandbox"`
	Withheld    bool       `json:"withheld"`
}

// Equal compares by value.
func (e Entitlement) Equal(other Entitlement) bool {
	same := func(a, b *time.Time) bool { return a == b || (a != nil && b != nil && a.Equal(*b)) }
	times := same(e.ExpiresAt, other.ExpiresAt) && same(e.AccessUntil, other.AccessUntil)
	e.ExpiresAt, e.AccessUntil = other.ExpiresAt, other.AccessUntil
	return times && e == other
}

// An AccessChange is one entitlement that a subject gained, kept on other terms, or lost.
type AccessChange struct {
	Subject     string           `json:"subject_id"`
	Entitlement string           `json:"entitlement_id"`
	Type        NotificationType `json:"type"`
	// CutShort marks a loss of time that was paid for, as opposed to time running out.
	CutShort bool `json:"-"`
}

// CompareAccess lists what a subject has gained or kept on other terms, and then what they have lost.
func CompareAccess(subject string, before, after []Entitlement, now time.Time) (changes []AccessChange) {
	for _, e := range after {
		switch had, wasActive := findActive(before, e.ID); {
		case e.Active && !wasActive:
			changes = append(changes, AccessChange{Subject: subject, Entitlement: e.ID, Type: EntitlementGranted})
		case e.Active && !e.Equal(had):
			changes = append(changes, AccessChange{Subject: subject, Entitlement: e.ID, Type: EntitlementUpdated})
		}
	}
	for _, had := range before {
		if _, stillActive := findActive(after, had.ID); had.Active && !stillActive {
			paidUp := had.ExpiresAt == nil || had.ExpiresAt.After(now)
			changes = append(changes, AccessChange{Subject: subject, Entitlement: had.ID, Type: EntitlementRevoked, CutShort: paidUp})
		}
	}
	return changes
}

func findActive(all []Entitlement, id string) (Entitlement, bool) {
	if i := slices.IndexFunc(all, func(e Entitlement) bool { return e.ID == id && e.Active }); i >= 0 {
		return all[i], true
	}
	return Entitlement{}, false
}

// SubjectsCutShort counts the subjects who lose time that was paid for.
func SubjectsCutShort(changes []AccessChange) int {
	subjects := map[string]bool{}
	for _, c := range changes {
		if c.CutShort {
			subjects[c.Subject] = true
		}
	}
	return len(subjects)
}
