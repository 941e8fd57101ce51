package cli

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/client"
)

type linkCmd struct {
	Subject  string `arg:""`
	Provider string `arg:"" optional:""`
	ID       string `arg:"" optional:"" help:"The provider's ID for the customer."`
}

func (c linkCmd) Run(s *session) error {
	var body apitypes.LinksRequest
	if c.Provider != "" {
		body.Links = []apitypes.Link{{Provider: c.Provider, ID: c.ID}}
	}
	return do(s, http.MethodPut, client.Path("subjects", c.Subject), body, s.access)
}

type unlinkCmd struct {
	Subject  string `arg:""`
	Provider string `arg:""`
	ID       string `arg:""`
}

func (c unlinkCmd) Run(s *session) error {
	return do(s, http.MethodDelete, client.Path("subjects", c.Subject, "links", c.Provider, c.ID), nil, s.access)
}

type assignCmd struct {
	Purchase string `arg:"" help:"The purchase's key, as search, explain and purchases show it."`
	Subject  string `arg:""`
}

func (c assignCmd) Run(s *session) error {
	return do(s, http.MethodPut, client.Path("purchases", c.Purchase, "owner"), apitypes.AssignRequest{Subject: c.Subject}, s.access)
}

// Decision is what every decision by hand takes.
type Decision struct {
	Subject     string `arg:""`
	Entitlement string `arg:""`
	Reason      string `required:"" help:"For the audit log."`
}

// Ending is the flag of a grant and a withdrawal.
type Ending struct {
	Until moment `required:"" placeholder:"WHEN" help:"A date (midnight UTC), a time, or a duration from now such as 30d."`
}

func (d Decision) send(s *session, body apitypes.Override) error {
	body.Reason = d.Reason
	return do(s, http.MethodPut, client.Path("subjects", d.Subject, "overrides", d.Entitlement), body, s.access)
}

type grantCmd struct {
	Decision
	Ending
	Quantity int `default:"1" help:"Seats."`
}

func (c grantCmd) Run(s *session) error {
	return c.send(s, apitypes.Override{Action: apitypes.Grant, Until: c.Until.resolve(1), Quantity: c.Quantity})
}

type withdrawCmd struct {
	Decision
	Ending
}

func (c withdrawCmd) Run(s *session) error {
	return c.send(s, apitypes.Override{Action: apitypes.Withdraw, Until: c.Until.resolve(1)})
}

type clearCmd struct{ Decision }

func (c clearCmd) Run(s *session) error { return c.send(s, apitypes.Override{Action: apitypes.Clear}) }

type exportCmd struct {
	Subject string `arg:""`
}

func (c exportCmd) Run(s *session) error {
	return do[json.RawMessage](s, http.MethodGet, client.Path("subjects", c.Subject, "export"), nil, nil)
}

type eraseCmd struct {
	Subject string `arg:""`
	Confirm bool   `help:"Erasure cannot be undone, so it takes this flag."`
}

func (c eraseCmd) Run(s *session) error {
	if !c.Confirm {
		return errors.New("this deletes the subject's IDs and raw events for good, and ends their access: repeat it with --confirm")
	}
	return do(s, http.MethodDelete, client.Path("subjects", c.Subject), nil, func(e apitypes.Erasure) {
		if e == (apitypes.Erasure{}) {
			s.say("No event had named this ID: check its spelling. Any that does from now on is erased.")
		} else {
			s.say("Erased %d IDs and %d raw events.", e.IDs, e.Bodies)
		}
	})
}

type syncCmd struct {
	Subject         string `arg:""`
	CheckoutSession string `help:"A Stripe Checkout session whose webhook has not come."`
}

func (c syncCmd) Run(s *session) error {
	synced, err := client.Do[apitypes.Synced](s, s.api, http.MethodPost, client.Path("subjects", c.Subject, "sync"), apitypes.SyncRequest{CheckoutSession: c.CheckoutSession})
	if err != nil {
		return err
	}
	err = show(s, synced, func(synced apitypes.Synced) {
		s.access(synced.Access)
		s.gap()
		table(s, "No provider has API credentials, so nothing was read.", "PROVIDER|READ|ERROR", synced.Providers, func(p apitypes.ProviderRead) []string {
			return []string{p.Name, yes(p.Error == ""), p.Error}
		})
	})
	if err == nil && !synced.Complete {
		return errFindings
	}
	return err
}
