package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/service"
)

// purchasesShown keeps the page of someone with hundreds of small purchases readable.
const purchasesShown = 8

type subjectView struct {
	apitypes.Explanation
	Tone    tone
	Advice  string
	History history
	Waiting listing
	Cards   []purchaseCard
	// More leads to the purchases that are left out, if any are.
	More      string
	Providers []string
	// Today and Suggested bound and fill the fields for an end date.
	Today, Suggested string
	CanErase         bool
}

type purchaseCard struct {
	apitypes.ExplainedPurchase
	// Standing marks a decision by staff that is still in force.
	Standing bool
}

var subjectPage = newPage[subjectView]("subject")

func (c *console) subject(v *visit) error {
	e, err := c.service.Explain(v, v.actor, v.id())
	if err != nil {
		return err
	}
	now, self := time.Now().UTC(), pathTo("subjects", e.Subject)
	view := subjectView{
		Explanation: e, History: readHistory(v, self, e.Purchases), Providers: c.service.Providers.Names(),
		Today: now.Format(time.DateOnly), Suggested: now.AddDate(0, 0, 7).Format(time.DateOnly), CanErase: v.actor.Can(service.ScopeErase),
	}
	view.Tone, view.Advice = advise(e)
	view.Waiting = c.listing(v, e.Unfinished, nil).first(pageLength)
	// Their own ID is theirs without a link, and cannot be unlinked.
	view.Links = slices.DeleteFunc(e.Links, func(l apitypes.Link) bool { return l.ID == e.Subject })
	shown := e.Purchases
	if len(shown) > purchasesShown && v.query("purchases") != "all" {
		shown, view.More = shown[:purchasesShown], with(self, "purchases", "all")+"#purchases"
	}
	for _, p := range shown {
		view.Cards = append(view.Cards, purchaseCard{p, p.Provider == billing.Manual && p.AccessUntil.After(now)})
	}
	return subjectPage.show(v, http.StatusOK, e.Subject, view)
}

// advise says what to do about the answer.
func advise(e apitypes.Explanation) (tone, string) {
	some := func(is func(apitypes.ExplainedPurchase) bool) bool { return slices.ContainsFunc(e.Purchases, is) }
	active := slices.ContainsFunc(e.Entitlements, func(e apitypes.ExplainedEntitlement) bool { return e.Active })
	switch {
	case active && some(func(p apitypes.ExplainedPurchase) bool { return len(p.Warnings) > 0 }):
		return good, "One of their purchases needs a look: see the note under Purchases."
	case active:
		return good, "If the app disagrees, check that they are signed in to it with this ID."
	case e.Erased:
		return plain, "Their personal data is gone for good. Only the app can bring the ID back, by registering it again."
	case len(e.Unfinished) > 0:
		return warn, "Open the event below to see why. Meanwhile, Sync now may bring their access, or you can grant it."
	case billing.ID(e.Subject).CheckSubject() != nil:
		return plain, "This ID cannot be a customer’s. Ask for the ID of their account, and search for that."
	case !e.Known && len(e.Purchases) > 0:
		return warn, "If this is the ID of their account in the app, register it. If not, open the purchase and give it to their account."
	case !e.Known:
		return plain, "We have never seen this ID. Check the spelling, or search for the transaction ID on their receipt."
	case some(func(p apitypes.ExplainedPurchase) bool { return len(p.Rivals) > 0 }):
		return warn, "Find out who paid, then open the purchase and give it to them."
	case some(func(p apitypes.ExplainedPurchase) bool { return len(p.Unmapped) > 0 }):
		return warn, "An administrator must say what the product unlocks. Meanwhile you can grant access."
	case slices.ContainsFunc(e.Entitlements, func(e apitypes.ExplainedEntitlement) bool { return e.Withheld }):
		return bad, "To give it back, end the decision under Purchases."
	}
	return bad, "If they say that they have paid, choose Sync now. Then search for the transaction ID on their receipt: it may be under another account."
}
