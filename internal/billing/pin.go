package billing

import "slices"

// A Pin fixes the owner for as long as the purchase stays with the same customer. The JSON form is stored.
type Pin struct {
	// Subject may be empty, to keep a purchase from all rivals.
	Subject  string `json:"subject"`
	Customer []ID   `json:"customer"`
	// Settled marks an operator's decision. Other pins leave the conflict listed.
	Settled bool `json:"settled"`
}

// Covers reports whether there is a pin, and it is for the customer with these IDs.
func (pin *Pin) Covers(ids []ID) bool {
	return pin != nil && (len(pin.Customer) == 0 || overlap(pin.Customer, ids))
}

// AssignedPin records an operator's decision that the purchase is the subject's.
func AssignedPin(subject string, before Ownership) *Pin {
	return &Pin{Subject: subject, Customer: before.Candidates, Settled: true}
}

// PinAfterErasure gives the pin that a purchase needs once a subject is erased, so that nobody else gains
// or loses: a conflict keeps its outcome, and stays listed for an operator. The directory no longer knows the subject.
func PinAfterErasure(pin *Pin, erased string, before Ownership, d Directory) *Pin {
	othersRemain := d.subjects(before.Candidates) != nil
	if pin == nil && slices.Contains(before.Rivals, erased) {
		pin = &Pin{Subject: before.OwnerAt(Forever), Customer: before.Candidates}
	}
	switch {
	case pin == nil || pin.Subject != erased:
		return pin
	case othersRemain:
		return &Pin{Customer: pin.Customer}
	}
	return nil
}

// OwnAgain is Own for a purchase that may have had an owner. A subject must not lose it, or its past
// revenue, merely because another became known later, so it adds a pin where that would happen.
func (p Policy) OwnAgain(s State, d Directory, pin *Pin, before Ownership) (Ownership, *Pin) {
	o := p.Own(s, d, pin)
	if needed := pinAgainstLatecomer(o, before, d); needed != nil && !pin.Covers(o.Candidates) {
		return p.Own(s, d, needed), needed
	}
	return o, pin
}

func pinAgainstLatecomer(o, before Ownership, d Directory) *Pin {
	for _, contest := range o.Contests {
		owner := before.OwnerAt(contest.Since)
		if owner != contest.Winner && slices.Contains(contest.Rivals, owner) &&
			slices.ContainsFunc(contest.Candidates, func(id ID) bool { return d(id).Latecomer }) {
			return &Pin{Subject: owner, Customer: contest.Candidates}
		}
	}
	return nil
}
