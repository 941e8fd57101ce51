package billing

import "time"

// Doubt says why a state should be checked against the provider's API.
type Doubt string

// The reasons for doubt.
const (
	DoubtSameInstant Doubt = "simultaneous events disagree"
	DoubtTruncated   Doubt = "the list of items was truncated"
	DoubtNoDetails   Doubt = "the event gave no details"
	DoubtMoved       Doubt = "purchases moved between customers"
	DoubtUnplaced    Doubt = "the payment belongs to no known purchase"
	DoubtUnpaid      Doubt = "the store reported a renewal without a payment"
	DoubtReplaced    Doubt = "another purchase may have replaced this one"
	DoubtContested   Doubt = "a read disagrees with an event of about the same time"
	DoubtUnknown     Doubt = "the event holds a value that this version does not know"
	DoubtLagging     Doubt = "the provider's API does not show the newest event yet"
	DoubtArrears     Doubt = "the events do not settle what was paid for"
	DoubtOwner       Doubt = "a payment names another user than its purchase does"
)

// Doubt says why the provider's API should be asked about the purchase, if so.
func (s State) Doubt() Doubt {
	placed := s.Terms.Status != "" || !s.Ledger.Paid.IsZero()
	switch {
	case s.Terms.Status == Ended:
		return ""
	case s.lagging():
		return DoubtLagging
	case s.Question != "" && (s.Question != DoubtUnplaced || !placed):
		return s.Question
	}
	if a := s.arrears(false); a != nil && a.Inferred && !s.answered(latest(s.StatusAt, s.Bills.NewsAt)) {
		return DoubtArrears
	}
	return ""
}

// question raises or settles doubt after a fact has been applied.
func (s *State) question(f Fact) {
	switch {
	case f.Read:
		s.Question, s.LastRead = "", &Fact{At: f.At, Read: true, Terms: f.Terms}
	case s.answered(f.At):
		// The read is dated before this event, but was made after it. If the two
		// disagree, either may be the stale one.
		if reread := *s; speaks(f.Terms) {
			reread.apply(*s.LastRead)
			s.Question = ""
			if content(reread.Terms) != content(s.Terms) {
				s.Question = DoubtContested
			}
		}
	case f.Doubt == DoubtUnplaced && s.Question != "":
		// This doubt lapses by itself, so it must not hide one that does not.
	case f.Doubt != "":
		s.Question = f.Doubt
	case f.Terms.Status != "" && f.Terms.Items != nil:
		s.Question = ""
	}
}

// answered reports whether the last read was made after the given time.
func (s *State) answered(at time.Time) bool {
	return s.LastRead != nil && !at.After(s.LastRead.Learned())
}
