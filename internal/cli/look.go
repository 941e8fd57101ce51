package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/client"
)

type statusCmd struct{}

func (statusCmd) Run(s *session) error {
	return do(s, http.MethodGet, "/status", nil, func(sum apitypes.Summary) {
		e, p := sum.Events, sum.Purchases
		s.say("Events     %d processed, %d pending, %d unresolved, %d failed", e.Processed, e.Pending, e.Unresolved, e.Failed)
		if e.Pending > 0 {
			s.say("           the oldest has been pending for %s", seconds(sum.OldestPendingSeconds))
		}
		s.say("Purchases  %d unresolved, %d in conflict, %d unmapped, %d uncertain, %d missing", p.Unresolved, p.Conflicts, p.Unmapped, p.Uncertain, p.Missing)
		if sum.UpgradeBrake != "" {
			s.say("           the upgrade to new rules is stopped by the brake: run entitlectl upgrade")
		} else if sum.Resettling {
			s.say("           a change of catalogue, settings or rules is still being applied")
		}
		s.gap()
		table(s, "No provider is configured.", "PROVIDER|LAST EVENT (UTC)|LAST SWEEP|BRAKE", sum.Providers, func(p apitypes.ProviderSummary) []string {
			return []string{p.Name, when(p.LastEventAt), when(p.LastSweepAt), p.Brake}
		})
		if len(sum.Destinations) > 0 {
			s.gap()
		}
		table(s, "", "DESTINATION|BACKLOG|OLDEST|SET ASIDE|LAST ERROR", sum.Destinations, func(d apitypes.Destination) []string {
			return []string{d.Name, fmt.Sprint(d.Backlog), seconds(d.OldestSeconds), fmt.Sprint(d.Failed), d.LastError}
		})
	})
}

type doctorCmd struct{}

func (doctorCmd) Run(s *session) error {
	checks, err := client.Get[apitypes.List[apitypes.Check]](s, s.api, "/doctor")
	if err == nil {
		err = show(s, checks, func(checks apitypes.List[apitypes.Check]) {
			table(s, "", "CHECK|OK|DETAIL", checks.Items, func(c apitypes.Check) []string { return []string{c.Name, yes(c.OK), c.Detail} })
		})
	}
	if err == nil && slices.ContainsFunc(checks.Items, func(c apitypes.Check) bool { return !c.OK }) {
		return errFindings
	}
	return err
}

type searchCmd struct {
	ID string `arg:"" help:"A user, customer, subscription, transaction, invoice, payment or event."`
}

func (c searchCmd) Run(s *session) error {
	return do(s, http.MethodGet, "/search?q="+url.QueryEscape(strings.TrimSpace(c.ID)), nil, func(m apitypes.Matches) {
		if len(m.Subjects)+len(m.Purchases)+len(m.Events) == 0 {
			s.say("Nothing has exactly this ID. IDs are case-sensitive.")
		}
		for _, subject := range m.Subjects {
			s.say("Subject %s", subject)
			s.gap()
		}
		table(s, "", purchaseHeader, m.Purchases, purchaseCells)
		if len(m.Purchases) > 0 && len(m.Events) > 0 {
			s.gap()
		}
		table(s, "", eventHeader, m.Events, eventCells)
	})
}

type explainCmd struct {
	Subject string `arg:""`
}

func (c explainCmd) Run(s *session) error {
	return do(s, http.MethodGet, client.Path("subjects", c.Subject, "explain"), nil, func(e apitypes.Explanation) {
		s.say("%s", e.Answer)
		s.gap()
		table(s, "", "ENTITLEMENT|ACTIVE|EXPIRES (UTC)|QUANTITY|PURCHASE|DECIDED BY", e.Entitlements, func(x apitypes.ExplainedEntitlement) []string {
			return []string{x.ID, yes(x.Active), expiry(x.Entitlement), fmt.Sprint(x.Quantity), x.Purchase, x.DecidedBy}
		})
		for _, p := range e.Purchases {
			s.gap()
			s.say("Purchase %s: %s %s, %s; %s", p.Key, p.Provider, p.ID, strings.Join(p.Products, " + "), p.Reason)
			for _, warning := range p.Warnings {
				s.say("! %s", warning)
			}
			table(s, "", "  AT (UTC)|SOURCE|TYPE|NOTE", p.Timeline, func(m apitypes.Moment) []string {
				var notes []string
				if m.Source == p.DecidedBy {
					notes = append(notes, "decides")
				}
				if m.Lost != "" {
					notes = append(notes, "lost: "+string(m.Lost))
				}
				if m.Late {
					notes = append(notes, "came late")
				}
				return []string{"  " + when(&m.At), m.Source, m.EventType, strings.Join(notes, "; ")}
			})
		}
		if len(e.Unfinished) > 0 {
			s.gap()
		}
		table(s, "", eventHeader, e.Unfinished, eventCells)
		if len(e.Actions) > 0 {
			s.gap()
		}
		table(s, "", auditHeader, e.Actions, auditCells)
	})
}

const purchaseHeader = "KEY|PROVIDER|ID|STATUS|PRODUCTS|SUBJECT|CUSTOMER IDS|NOTE"

func purchaseCells(p apitypes.Purchase) []string {
	note := string(p.Doubt)
	if len(p.Rivals) > 0 {
		note = "conflict: " + strings.Join(p.Rivals, ", ")
	}
	return []string{p.Key, p.Provider, p.ID, string(p.Status), strings.Join(p.Products, ", "), text(p.Owner), strings.Join(p.Customers, ", "), note}
}

type purchasesCmd struct {
	Queue string `arg:"" enum:"unresolved,conflicts,unmapped,uncertain,missing" help:"One of ${enum}."`
	Limit
}

func (c purchasesCmd) Run(s *session) error {
	return listing(s, "/purchases", url.Values{"queue": {c.Queue}}, c.Limit, "None.", purchaseHeader, purchaseCells)
}

type correctionsCmd struct{ Limit }

func (c correctionsCmd) Run(s *session) error {
	grants := func(grants []billing.LoggedGrant) string {
		var parts []string
		for _, g := range grants {
			parts = append(parts, fmt.Sprintf("%s x%d until %s, renews: %s", g.Entitlement, g.Quantity, when(&g.ExpiresAt), yes(g.WillRenew)))
		}
		return strings.Join(parts, "; ")
	}
	return listing(s, "/corrections", url.Values{}, c.Limit, "No read has corrected anything.", "AT (UTC)|SUBJECT|CAUSE|WE BELIEVED|THE PROVIDER SAID",
		func(e apitypes.LogEntry) []string {
			return []string{when(&e.At), e.Subject, string(e.Cause), grants(e.Before), grants(e.After)}
		})
}

const auditHeader = "AT (UTC)|TOKEN|ACTION|SUBJECT|TARGET|DETAIL"

func auditCells(e apitypes.AuditEntry) []string {
	return []string{when(&e.At), e.Actor, e.Action, e.Subject, e.Target, e.Detail}
}

type auditCmd struct {
	Subject string `help:"Only actions on this subject."`
	Limit
}

func (c auditCmd) Run(s *session) error {
	return listing(s, "/audit", url.Values{"subject": {c.Subject}}, c.Limit, "No actions.", auditHeader, auditCells)
}
