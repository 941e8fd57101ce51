package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

type purchaseView struct {
	apitypes.Purchase
	Item    listing
	History history
}

var purchasePage = newPage[purchaseView]("purchase")

func (c *console) findPurchase(v *visit) (apitypes.Purchase, error) {
	found, err := c.service.Search(v, v.actor, v.id())
	if err != nil {
		return apitypes.Purchase{}, err
	}
	i := slices.IndexFunc(found.Purchases, func(p apitypes.Purchase) bool { return p.Key == v.id() })
	if i < 0 {
		return apitypes.Purchase{}, apperror.New(apperror.NotFound, "there is no such purchase")
	}
	return found.Purchases[i], nil
}

func (c *console) explainPurchase(v *visit) (apitypes.ExplainedPurchase, error) {
	p, err := c.findPurchase(v)
	if err != nil {
		return apitypes.ExplainedPurchase{}, err
	}
	return c.service.ExplainPurchase(v, v.actor, p)
}

func (c *console) purchase(v *visit) error {
	e, err := c.explainPurchase(v)
	if err != nil {
		return err
	}
	return purchasePage.show(v, http.StatusOK, "Purchase "+e.ID, purchaseView{
		Purchase: e.Purchase, Item: c.listing(v, nil, []apitypes.Purchase{e.Purchase}),
		History: readHistory(v, pathTo("purchases", e.Key), []apitypes.ExplainedPurchase{e}),
	})
}

// purchaseWorkflow finds the latest event only when the link is followed, so that lists need read no histories.
func (c *console) purchaseWorkflow(v *visit) error {
	e, err := c.explainPurchase(v)
	if err != nil {
		return err
	}
	for _, m := range slices.Backward(e.Timeline) {
		if to := c.service.WorkflowURL(m.Source); m.EventType != "" && to != "" {
			return v.redirect(to)
		}
	}
	return apperror.New(apperror.NotFound, "this purchase has no workflow, since no event has told us of it")
}

func (c *console) assign(v *visit) error {
	subject := cmp.Or(v.query("subject"), v.typed("subject"))
	if err := billing.ID(subject).CheckSubject(); err != nil {
		return apperror.New(apperror.Invalid, "that cannot be a customer’s ID: %v", err)
	}
	if v.confirmed() {
		_, err := c.service.Assign(v, v.actor, v.id(), subject)
		return v.finish(err, pathTo("subjects", subject), assigned)
	}
	p, err := c.findPurchase(v)
	if err != nil {
		return err
	}
	found, err := c.service.Search(v, v.actor, subject)
	if err != nil {
		return err
	}
	q := question{
		Heading: "Give this purchase to " + subject + "?", Button: "Give it to " + subject, Calm: true,
		Effects: []string{subject + " gets the " + providerName(p.Provider) + " purchase " + p.ID + ", and whatever it unlocks."},
	}
	if p.Owner != nil && *p.Owner != subject {
		q.Calm, q.Effects = false, append(q.Effects, *p.Owner+" has it now, and will lose it.")
	}
	if !slices.Contains(found.Subjects, subject) {
		q.Effects = append(q.Effects, "We know no customer with the ID "+subject+", so this registers one. Check the spelling: capitals matter.")
	}
	return v.ask(q)
}
