package billing

import (
	"cmp"
	"slices"
	"time"
)

// Ownership says whose a purchase is, and whose it was.
type Ownership struct {
	// Owners has several subjects only when purchases are shared.
	Owners []string
	// Rivals lists the subjects in a conflict that no operator has settled.
	Rivals []string
	// Candidates are the IDs of the present customer.
	Candidates []ID
	// Erased says that nobody owns the purchase because its customer was erased.
	Erased bool
	// History starts at the beginning of time, and decides whose each payment was.
	History []Tenure
	// Contests are the conflicts along the way, newest first.
	Contests []Contest
	ClosedAt time.Time
}

// A Tenure is one subject's time as owner. Subject is empty while nobody was.
type Tenure struct {
	Since   time.Time `json:"since"`
	Subject string    `json:"subject"`
}

// Unresolved reports whether the purchase waits for a subject.
func (o Ownership) Unresolved() bool { return len(o.Owners) == 0 && !o.Erased }

// OwnerAt gives the subject who owned the purchase at a time, if any.
func (o Ownership) OwnerAt(at time.Time) (subject string) {
	for _, tenure := range o.History {
		if !tenure.Since.After(at) {
			subject = tenure.Subject
		}
	}
	return subject
}

// A holder is a customer who had the purchase from some time on.
type holder struct {
	since time.Time
	ids   []ID
	// user is the application's own ID, if a fact gave one.
	user []ID
	// named says that a fact picked this customer, rather than leaving it open.
	named bool
	// movedAt is the last transfer so far. Whoever was named before it has no say.
	movedAt time.Time
}

// A Contest is a time during which several subjects had a claim to the purchase.
type Contest struct {
	Since      time.Time
	Rivals     []string
	Winner     string
	Candidates []ID
}

// Own works out who owns a purchase.
func (p Policy) Own(s State, d Directory, pin *Pin) Ownership {
	var o Ownership
	if customer := s.Names().Customer; customer != "" {
		for _, tie := range d.ties([]ID{customer}, TieClosed) {
			o.ClosedAt = tie.At
		}
	}
	holders, own := s.holders(d)
	o.History = make([]Tenure, len(holders))
	for i, h := range slices.Backward(holders) {
		namings := slices.DeleteFunc(slices.Clone(own), func(n Tie) bool { return n.At.Before(h.movedAt) })
		claims := s.claimsOn(h, holders)
		// A client's report fills a gap. Against a subject whom the purchase names, it is only a rival.
		ids, taken := slices.Clone(h.ids), d.subjects(h.ids) != nil
		for _, c := range claims {
			ids = append(ids, c.ID)
			if !taken {
				namings = append(namings, Tie{At: c.At, IDs: []ID{c.ID}})
			}
		}
		if ids = idSet(ids); taken && claims != nil {
			namings = append(namings, Tie{At: Forever, IDs: h.ids})
		}
		owners, rivals := p.choose(ids, namings, d, pin)
		erased := len(owners) == 0 && len(rivals) == 0 && d.anyErased(ids)
		o.History[i].Since = h.since
		switch {
		case len(owners) > 0 && (!p.Share || !erasedCameFirst(ids, namings, d)):
			o.History[i].Subject = owners[0]
		case !h.named && !erased && i+1 < len(holders):
			// Checkout names the buyer a moment after the invoice that they paid.
			o.History[i].Subject = o.History[i+1].Subject
		}
		if rivals != nil {
			o.Contests = append(o.Contests, Contest{Since: h.since, Rivals: rivals, Winner: o.History[i].Subject, Candidates: ids})
		}
		if i == len(holders)-1 {
			o.Owners, o.Rivals, o.Candidates, o.Erased = owners, rivals, ids, erased
		}
	}
	o.History = slices.CompactFunc(o.History, func(a, b Tenure) bool { return a.Subject == b.Subject })
	o.History[0].Since = time.Time{}
	return o
}

// claimsOn gives the reports that were made while the purchase had the holder's user ID, or like it none.
func (s State) claimsOn(h holder, holders []holder) (claims []claim) {
	for _, c := range s.Claims {
		then := holders[0]
		for _, other := range holders {
			if !other.since.After(c.At) {
				then = other
			}
		}
		if slices.Equal(then.user, h.user) {
			claims = append(claims, c)
		}
	}
	return claims
}

// erasedCameFirst reports whether a shared purchase's revenue was an erased subject's, and so is now nobody's.
func erasedCameFirst(ids []ID, namings []Tie, d Directory) bool {
	const erased = "\x00"
	remembering := Directory(func(id ID) Entry {
		entry := d(id)
		if entry.Erased {
			entry.Subject = erased
		}
		return entry
	})
	first, _ := namedAloneFirst(namings, remembering.subjects(ids), remembering)
	return first == erased
}

// holders lists the purchase's customers in order, and each occasion on which
// the purchase's own facts and transfers named someone.
func (s State) holders(d Directory) (holders []holder, own []Tie) {
	var movedAt time.Time
	for i, n := range s.Namings {
		direct := n.Names.direct(d)
		own = append(own, Tie{At: n.From, IDs: direct})
		h := holder{since: n.From, ids: direct, user: n.Names.User, movedAt: movedAt, named: n.Names.User != nil || n.Names.Aliases != nil}
		switch {
		case n.Names.User == nil && n.Names.Aliases != nil:
			h.ids = d.customer(direct)
		case !h.named && n.Names.Customer != "" && s.Terms.Status == "" && d.subjects(direct) == nil:
			// Bare money, such as a refund that names no invoice, follows the customer's
			// other payments. Access never does: that would be a guess.
			for _, tie := range d.ties([]ID{payerAnchor(n.Names.Customer)}, TiePayer) {
				h.ids = idSet(slices.Concat(h.ids, tie.IDs))
			}
		}
		holders = append(holders, h)

		next := Forever
		if i+1 < len(s.Namings) {
			next = s.Namings[i+1].From
		}
		var done []Tie
		for after := n.Until; ; {
			move, ok := s.nextTransfer(d, h.ids, after, done)
			if !ok || !move.At.Before(next) {
				break
			}
			movedAt = move.At
			h = holder{since: move.At, ids: d.customer(move.Transfer.To), named: true, movedAt: movedAt}
			holders, own = append(holders, h), append(own, Tie{At: move.At, IDs: move.Transfer.To})
			after, done = move.At, append(done, move)
		}
	}
	if len(holders) == 0 {
		holders = []holder{{}}
	}
	return holders, own
}

func (s State) nextTransfer(d Directory, customer []ID, after time.Time, done []Tie) (Tie, bool) {
	moves := slices.DeleteFunc(d.ties(customer, TieTransfer), func(move Tie) bool {
		t := move.Transfer
		return move.At.Before(after) || len(t.To) == 0 ||
			(t.Store != "" && t.Store != s.Store) || (t.Sandbox != nil && *t.Sandbox != s.Sandbox) ||
			slices.ContainsFunc(done, func(had Tie) bool { return compareMoves(had, move) == 0 })
	})
	if len(moves) == 0 {
		return Tie{}, false
	}
	return slices.MinFunc(moves, compareMoves), true
}

func compareMoves(a, b Tie) int {
	return cmp.Or(a.At.Compare(b.At), slices.Compare(a.Transfer.To, b.Transfer.To), slices.Compare(a.Transfer.From, b.Transfer.From))
}

// choose picks the owners among one customer's IDs. The first owner gets the revenue.
func (p Policy) choose(ids []ID, own []Tie, d Directory, pin *Pin) (owners, rivals []string) {
	known := d.subjects(ids)
	if len(known) > 1 {
		rivals = known
	}
	if pin.Covers(ids) && (pin.Settled || !p.Share) {
		if pin.Subject != "" {
			owners = []string{pin.Subject}
		} else {
			rivals = known
		}
		if pin.Settled {
			rivals = nil
		}
		return owners, rivals
	}
	if len(known) < 2 {
		return known, nil
	}
	first, found := namedAloneFirst(own, known, d)
	if !found {
		first, _ = namedAloneFirst(d.ties(ids, TieAlias), known, d)
	}
	switch {
	case p.Share:
		slices.SortStableFunc(known, func(a, b string) int { return compareBool(b == first, a == first) })
		return known, nil
	case first == "":
		return nil, rivals
	}
	return []string{first}, rivals
}

// namedAloneFirst finds the rival that was named alone earliest. If two were named at once, it finds nobody.
func namedAloneFirst(namings []Tie, rivals []string, d Directory) (subject string, found bool) {
	var at time.Time
	for _, n := range namings {
		named := d.subjects(n.IDs)
		switch {
		case len(named) != 1 || !slices.Contains(rivals, named[0]):
		case !found || n.At.Before(at):
			subject, at, found = named[0], n.At, true
		case n.At.Equal(at) && named[0] != subject:
			subject = ""
		}
	}
	return subject, found
}
