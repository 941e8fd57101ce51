package billing

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An ID is an outside name for a person or team. Providers give the name itself;
// stored facts hold a keyed hash of it, which the rules treat alike.
type ID string

// Names are the ways in which a fact identifies a customer.
type Names struct {
	// User is the application's own ID, from metadata or an account token. It
	// decides, known or not. Several entries are spellings of one ID.
	User []ID `json:"user,omitempty"`
	// Reference and Customer are the candidates when no fact gives a User.
	Reference ID `json:"reference,omitempty"`
	Customer  ID `json:"customer,omitempty"`
	// Aliases are names of one customer, joined across all facts.
	Aliases []ID `json:"aliases,omitempty"`
	// Claimant is a subject whose client reported the purchase.
	Claimant ID `json:"claimant,omitempty"`
	// Mentions decide nothing. They let erasure and repair find the people concerned.
	Mentions []ID `json:"mentions,omitempty"`
}

// AnonymousPrefix starts a name that a provider package makes up to join purchases.
const AnonymousPrefix = "$anonymous:"

// IDBytesMax is the longest ID that any provider allows.
const IDBytesMax = 1500

var placeholders = []string{
	"", "no_user", "null", "none", "nil", "(null)", "nan", "\x00", "unidentified", "undefined",
	"unknown", "anonymous", "guest", "-1", "0", "[]", "{}", "[object object]",
}

// IsPlaceholder reports whether id is what buggy clients send for "nobody".
// Unrelated customers share these, so they must not join anything.
func (id ID) IsPlaceholder() bool {
	return len(id) < 20 && slices.Contains(placeholders, strings.ToLower(strings.TrimSpace(string(id))))
}

// CheckText says why id cannot be stored as it is, if so.
func (id ID) CheckText() error {
	switch {
	case len(id) > IDBytesMax:
		return fmt.Errorf("the ID is longer than %d bytes", IDBytesMax)
	case !utf8.ValidString(string(id)) || strings.ContainsFunc(string(id), unicode.IsControl):
		return errors.New("the ID holds a control character or is not UTF-8")
	case id.IsPlaceholder():
		return errors.New("the ID is empty or a placeholder, such as null or undefined")
	}
	return nil
}

// CheckSubject says why id can never be a subject, if so.
func (id ID) CheckSubject() error {
	if strings.HasPrefix(string(id), "$RCAnonymousID:") || strings.HasPrefix(string(id), AnonymousPrefix) {
		return errors.New("the ID is anonymous: link it to a subject instead")
	}
	return id.CheckText()
}

// IDs returns every ID in the fact, once each.
func (f Fact) IDs() []ID {
	n := f.Names
	ids := slices.Concat(n.User, n.Aliases, n.Mentions, []ID{n.Reference, n.Customer, n.Claimant})
	if f.Transfer != nil {
		ids = slices.Concat(ids, f.Transfer.From, f.Transfer.To)
	}
	return idSet(ids)
}

// MapIDs returns the fact with placeholders dropped and every other ID replaced.
func (f Fact) MapIDs(replace func(ID) ID) Fact {
	one := func(id ID) ID {
		if id.IsPlaceholder() {
			return ""
		}
		return replace(id)
	}
	many := func(ids []ID) (mapped []ID) {
		for _, id := range ids {
			if id = one(id); id != "" {
				mapped = append(mapped, id)
			}
		}
		return mapped
	}
	n := f.Names
	f.Names = Names{
		User: many(n.User), Reference: one(n.Reference), Customer: one(n.Customer),
		Aliases: idSet(many(n.Aliases)), Claimant: one(n.Claimant), Mentions: idSet(many(n.Mentions)),
	}
	if t := f.Transfer; t != nil {
		f.Transfer = &Transfer{From: idSet(many(t.From)), To: idSet(many(t.To)), Store: t.Store, Sandbox: t.Sandbox}
	}
	return f
}

// idSet sorts ids in place and drops repeats and the empty ID.
func idSet(ids []ID) []ID {
	slices.Sort(ids)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id ID) bool { return id == "" })
	if len(ids) == 0 {
		return nil
	}
	return ids
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(v T) bool { return slices.Contains(b, v) })
}

// WithoutAnonymous leaves out the names that start with AnonymousPrefix, which mean nothing to a person or a provider.
func WithoutAnonymous(ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, AnonymousPrefix) })
}
