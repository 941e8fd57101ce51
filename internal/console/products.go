package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/service"
)

type productsView struct {
	apitypes.Catalogue
	Admin bool
}

var productsPage = newPage[productsView]("products")

func (c *console) products(v *visit) error {
	catalogue, err := c.service.Catalogue(v, v.actor)
	if err != nil {
		return err
	}
	return productsPage.show(v, http.StatusOK, "Products", productsView{catalogue, v.actor.Can(service.ScopeAdmin)})
}

func (c *console) mapProduct(v *visit) error {
	// Not nil, which would unmap the product.
	p := apitypes.Product{Provider: v.query("provider"), Product: v.query("product"), Entitlements: []string{}}
	for name := range strings.SplitSeq(v.typed("entitlements"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			p.Entitlements = append(p.Entitlements, name)
		}
	}
	var err error
	if p.Days, err = strconv.Atoi(cmp.Or(v.typed("days"), "0")); err != nil {
		return apperror.New(apperror.Invalid, "the days must be a whole number, or empty")
	}
	q := question{Heading: "Make " + p.Product + " unlock " + list(p.Entitlements) + "?", Button: "Change the product"}
	if len(p.Entitlements) == 0 {
		q.Heading = "Make " + p.Product + " unlock nothing?"
	}
	q.Effects = []string{"This applies to everyone who has bought it, as well as to new purchases."}
	if p.Days > 0 {
		q.Effects = append(q.Effects, fmt.Sprintf("A one-time purchase of it lasts %d days.", p.Days))
	} else {
		q.Effects = append(q.Effects, "No days are given, so a one-time purchase of it lasts for good. A pass or a rental needs its days.")
	}
	// The brake has a field of its own, so that agreeing to the change is not agreeing to a loss not yet shown.
	const brakeField = "despite_brake"
	if !v.confirmed() {
		return v.ask(q)
	}
	edit, err := c.service.SetProduct(v, v.actor, p, v.typed(brakeField) == "yes")
	if apperror.Is(err, apperror.Conflict) {
		v.r.PostForm.Set(brakeField, "yes")
		return v.askWith(http.StatusConflict, question{
			Heading: "Many customers would lose access. Go ahead?", Button: "Take their access away",
			Effects: []string{"Nothing has changed for " + p.Product + " yet.", sentence(err.Error())},
		})
	}
	if !edit.Applied {
		return v.finish(err, root+"/products", mappedSlowly)
	}
	return v.finish(err, root+"/products", mapped)
}
