package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/csvfile"
	"github.com/entitled-go/entitled/internal/provider"
)

type sweepCmd struct {
	Provider string `arg:""`
	All      bool   `help:"Also check purchases that were checked recently, within the budget of calls."`
	Confirm  bool   `help:"Release the brake, and let this sweep revoke what it finds."`
}

func (c sweepCmd) Run(s *session) error {
	bar := s.progress("Sweeping", 0)
	report, err := client.Do[apitypes.SweepReport](s, s.api, http.MethodPost, "/sweeps", apitypes.SweepRequest(c))
	if bar.end(); err != nil {
		return err
	}
	err = show(s, report, func(r apitypes.SweepReport) {
		s.say("Read %d purchases in %d calls: %d changes of access, %d missed events, %d failed reads.", r.Read, r.Calls, r.Changed, r.MissedEvents, r.Failed)
		if r.Brake != "" {
			s.say("The sweep is stopped: %s, with --all --confirm.", r.Brake)
		}
	})
	if err == nil && report.Brake != "" {
		return errFindings
	}
	return err
}

type upgradeCmd struct {
	Confirm bool `help:"Release the brake, and let the upgrade revoke what it finds."`
}

func (c upgradeCmd) Run(s *session) error {
	method, path := http.MethodGet, "/upgrade"
	if c.Confirm {
		method, path = http.MethodPost, "/upgrade/confirm"
	}
	status, err := client.Do[apitypes.UpgradeStatus](s, s.api, method, path, nil)
	if err != nil {
		return err
	}
	stopped := status.Brake != ""
	err = show(s, status, func(status apitypes.UpgradeStatus) {
		switch {
		case stopped:
			s.changes(status.Changes)
			s.say("The upgrade is stopped: %s, with --confirm.", status.Brake)
		case status.Running:
			s.say("The workers are bringing stored purchases under this version's rules.")
		default:
			s.say("No upgrade is under way.")
		}
	})
	if err == nil && stopped {
		return errFindings
	}
	return err
}

type backfillCmd struct {
	Provider string `arg:""`
	IDs      string `name:"ids" placeholder:"FILE" help:"Read these customers first."`
	OnlyIDs  bool   `name:"only-ids" help:"Stop after the customers in --ids."`
	DryRun   bool   `help:"Show what would change."`
	Notify   bool   `help:"Tell the application of the changes."`
	Cancel   string `placeholder:"ID" help:"End the backfill with this ID instead."`
}

// customersAtOnce keeps each request short at RevenueCat's pace.
const customersAtOnce = 20

func (c backfillCmd) Run(s *session) error {
	if c.Cancel != "" {
		return do(s, http.MethodDelete, client.Path("backfills", c.Cancel), nil, func(apitypes.BackfillStatus) { s.say("Cancelled.") })
	}
	if c.OnlyIDs && c.IDs == "" {
		return errors.New("--only-ids needs --ids")
	}
	req := apitypes.BackfillRequest{Provider: c.Provider, DryRun: c.DryRun, Notify: c.Notify}
	all := apitypes.CustomersReport{Changes: []billing.AccessChange{}, Skipped: []provider.Unreadable{}}
	if c.IDs != "" {
		err := inBatches(s, c.IDs, "Reading the listed customers", customersAtOnce, csvfile.IDs, func(ids []string) error {
			report, err := client.Do[apitypes.CustomersReport](s, s.api, http.MethodPost, "/backfills/customers", apitypes.CustomersRequest{BackfillRequest: req, IDs: ids})
			all.Add(report.Progress)
			all.Changes, all.Skipped = append(all.Changes, report.Changes...), append(all.Skipped, report.Skipped...)
			return err
		})
		if err != nil {
			return err
		}
	}
	if !c.OnlyIDs {
		status, err := watchBackfill(s, req)
		if err != nil {
			return err
		}
		// The full pass reads the listed customers again and, in a dry run, finds their changes again.
		if c.DryRun {
			all.Changed, all.Changes = 0, all.Changes[:0]
		}
		status.Changed += all.Changed
		again := func(u provider.Unreadable) bool { return slices.Contains(status.Skipped, u) }
		status.Skipped = append(slices.DeleteFunc(all.Skipped, again), status.Skipped...)
		all = apitypes.CustomersReport{Progress: status.Progress, Changes: append(all.Changes, status.Changes...), Skipped: status.Skipped}
	}
	err := show(s, all, func(r apitypes.CustomersReport) {
		verb, bound := "made", ""
		if c.DryRun {
			verb, bound = "would make", "Up to "
			s.changes(r.Changes)
		}
		s.say("Read %d purchases, and %s %d changes of access. %s%d purchases have no known subject.", r.Read, verb, r.Changed, bound, r.Unresolved)
		table(s, "", "SKIPPED|CAUSE", r.Skipped, func(u provider.Unreadable) []string { return []string{u.Record, u.Cause} })
	})
	if err == nil && len(all.Skipped) > 0 {
		return errFindings
	}
	return err
}

func watchBackfill(s *session, req apitypes.BackfillRequest) (status apitypes.BackfillStatus, err error) {
	if status.Backfill, err = client.Do[apitypes.Backfill](s, s.api, http.MethodPost, "/backfills", req); err != nil {
		return status, err
	}
	fmt.Fprintf(s.err, "Backfill %s runs on the workers, and goes on if you stop watching.\n", status.ID)
	bar := s.progress("Reading purchases", 0)
	defer bar.end()
	for shown := (apitypes.Backfill{}); status.EndedAt == nil; shown = status.Backfill {
		time.Sleep(200 * time.Millisecond)
		if status, err = client.Get[apitypes.BackfillStatus](s, s.api, client.Path("backfills", status.ID)); err != nil {
			return status, err
		}
		if bar.add(int(status.Read - shown.Read)); status.Error != shown.Error && status.Error != "" && status.EndedAt == nil {
			fmt.Fprintln(s.err, "Retrying:", plain(status.Error))
		}
	}
	if status.Error != "" {
		return status, errors.New("the backfill ended early: " + status.Error)
	}
	return status, nil
}
