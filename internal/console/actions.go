package console

import (
	"encoding/json"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
)

// acted ends an action on the subject in the path.
func (v *visit) acted(err error, done outcome) error {
	return v.finish(err, pathTo("subjects", v.id()), done)
}

func (c *console) register(v *visit) error {
	if !v.confirmed() {
		return v.ask(question{
			Heading: "Register " + v.id() + " as a customer?", Button: "Register", Calm: true,
			Effects: []string{
				"Do this only if it is exactly the ID of their account in the app, and not a provider’s ID for them.",
				"Any purchase that is waiting for this ID becomes theirs.",
			},
		})
	}
	_, err := c.service.RegisterUnlessErased(v, v.actor, apitypes.Registration{ID: v.id()})
	return v.acted(err, registered)
}

func (c *console) sync(v *visit) error {
	result, err := c.service.Sync(v, v.actor, v.id(), apitypes.SyncRequest{})
	switch {
	case len(result.Providers) == 0:
		return v.acted(err, syncedNone)
	case !result.Complete:
		return v.acted(err, syncedPartly)
	}
	return v.acted(err, synced)
}

// override reads a grant or a withdrawal, which lasts to the end of the chosen day.
func (v *visit) override(action apitypes.OverrideAction) (apitypes.Override, error) {
	last, err := time.Parse(time.DateOnly, v.typed("until"))
	o := apitypes.Override{Action: action, Until: last.Add(oneDay - time.Second), Reason: v.typed("reason")}
	switch {
	case err != nil || o.Until.Before(time.Now()):
		return o, apperror.New(apperror.Invalid, "choose a last day, today or later")
	case v.typed("entitlement") == "" || o.Reason == "":
		return o, apperror.New(apperror.Invalid, "say which access this is about, and why")
	}
	return o, nil
}

func (c *console) grant(v *visit) error {
	o, err := v.override(apitypes.Grant)
	if err == nil {
		_, err = c.service.Override(v, v.actor, v.id(), v.typed("entitlement"), o)
	}
	return v.acted(err, granted)
}

func (c *console) withdraw(v *visit) error {
	o, err := v.override(apitypes.Withdraw)
	if err != nil {
		return err
	}
	if !v.confirmed() {
		return v.ask(question{
			Heading: "Withdraw " + v.typed("entitlement") + " from " + v.id() + "?", Button: "Withdraw access",
			Effects: []string{
				"They lose it now, until the end of " + day(o.Until) + ", even if they have paid for it.",
				"This does not cancel or refund anything: the provider goes on charging them.",
			},
		})
	}
	_, err = c.service.Override(v, v.actor, v.id(), v.typed("entitlement"), o)
	return v.acted(err, withdrawn)
}

func (c *console) clear(v *visit) error {
	entitlement := v.query("entitlement")
	if !v.confirmed() {
		return v.ask(question{
			Heading: "End the decision on " + entitlement + " for " + v.id() + "?", Button: "End the decision",
			Effects: []string{"What staff granted or withdrew ends now. They then have " + entitlement + " only if a purchase gives it."},
		})
	}
	_, err := c.service.Override(v, v.actor, v.id(), entitlement, apitypes.Override{Action: apitypes.Clear, Reason: "ended in the console"})
	return v.acted(err, cleared)
}

func (c *console) link(v *visit) error {
	link := apitypes.Link{Provider: v.typed("provider"), ID: v.typed("link")}
	_, err := c.service.RegisterUnlessErased(v, v.actor, apitypes.Registration{ID: v.id(), Links: []apitypes.Link{link}})
	return v.acted(err, linked)
}

func (c *console) unlink(v *visit) error {
	link := apitypes.Link{Provider: v.query("provider"), ID: v.query("link")}
	if !v.confirmed() {
		return v.ask(question{
			Heading: "Unlink " + link.ID + " from " + v.id() + "?", Button: "Unlink",
			Effects: []string{"They lose any " + providerName(link.Provider) + " purchase that is theirs only through this ID. You can link it again."},
		})
	}
	_, err := c.service.Unlink(v, v.actor, v.id(), link)
	return v.acted(err, unlinked)
}

func (c *console) export(v *visit) error {
	export, err := c.service.Export(v, v.actor, v.id())
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(export, "", "  ")
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", `attachment; filename="customer-data.json"`)
	_, _ = v.w.Write(data) // The visitor may have gone.
	return nil
}

func (c *console) erase(v *visit) error {
	if !v.confirmed() {
		return v.ask(question{
			Heading: "Erase " + v.id() + " for good?", Button: "Erase for good",
			Effects: []string{
				"Their IDs, links, access and the providers’ original messages about them are removed. This cannot be undone.",
				"It does not cancel a subscription. Cancel that with the provider first, or they go on paying.",
				"Revenue figures stay, without their name. If they asked for a copy of their data, export it first.",
			},
		})
	}
	_, err := c.service.Erase(v, v.actor, v.id())
	return v.acted(err, erased)
}
