package cli

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/csvfile"
)

type compareCmd struct {
	File      string        `arg:"" help:"Columns: subject, entitlement, and active or expires_at or both."`
	Tolerance time.Duration `default:"24h" help:"How far two expiry times may be apart and still agree."`
}

type difference struct {
	Line        int    `json:"line"`
	Subject     string `json:"subject_id"`
	Entitlement string `json:"entitlement_id"`
	Yours       string `json:"yours"`
	Ours        string `json:"ours"`
}

type comparison struct {
	Compared    int          `json:"compared"`
	Differences []difference `json:"differences"`
}

func (c compareCmd) Run(s *session) error {
	const atOnce = 32
	all := comparison{Differences: []difference{}}
	// An export may list old and new purchases of one entitlement, and the best of them is its answer.
	best := map[[2]string]csvfile.AccessRow{}
	parse := func(r io.Reader) iter.Seq2[csvfile.AccessRow, error] { return csvfile.AccessRows(r, time.Now()) }
	err := inBatches(s, c.File, "Reading", apitypes.LimitMax, parse, func(rows []csvfile.AccessRow) error {
		for _, row := range rows {
			key := [2]string{row.Subject, row.Entitlement}
			had, seen := best[key]
			if !seen || row.Active && (!had.Active || !had.ExpiresAt.IsZero() && (row.ExpiresAt.IsZero() || row.ExpiresAt.After(had.ExpiresAt))) {
				best[key] = row
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	accessRows := slices.SortedFunc(maps.Values(best), func(a, b csvfile.AccessRow) int { return a.Line - b.Line })
	found := make([]*difference, len(accessRows))
	bar := s.progress("Comparing", int64(len(accessRows)))
	reads, ctx := errgroup.WithContext(s)
	reads.SetLimit(atOnce)
	for i, row := range accessRows {
		reads.Go(func() error {
			access, err := client.Get[apitypes.Access](ctx, s.api, client.Path("subjects", row.Subject, "entitlements"))
			found[i] = c.differ(row, access)
			bar.add(1)
			return err
		})
	}
	err = reads.Wait()
	if bar.end(); err != nil {
		return err
	}
	for _, d := range found {
		if all.Compared++; d != nil {
			all.Differences = append(all.Differences, *d)
		}
	}
	err = show(s, all, func(all comparison) {
		table(s, "", "LINE|SUBJECT|ENTITLEMENT|YOURS|OURS", all.Differences, func(d difference) []string {
			return []string{fmt.Sprint(d.Line), d.Subject, d.Entitlement, d.Yours, d.Ours}
		})
		s.say("%d of %d answers differ.", len(all.Differences), all.Compared)
	})
	if err == nil && len(all.Differences) > 0 {
		return errFindings
	}
	return err
}

func (c compareCmd) differ(b csvfile.AccessRow, access apitypes.Access) *difference {
	var ours billing.Entitlement
	if i := slices.IndexFunc(access.Entitlements, func(e billing.Entitlement) bool { return e.ID == b.Entitlement }); i >= 0 {
		ours = access.Entitlements[i]
	}
	sameEnd := b.ExpiresAt.IsZero() || ours.ExpiresAt != nil && ours.ExpiresAt.Sub(b.ExpiresAt).Abs() <= c.Tolerance
	if b.Active == ours.Active && (!b.Active || sameEnd) {
		return nil
	}
	describe := func(active bool, end *time.Time) string {
		switch {
		case !active:
			return "no access"
		case end == nil || end.IsZero():
			return "active"
		}
		return "active until " + when(end)
	}
	return &difference{b.Line, b.Subject, b.Entitlement, describe(b.Active, &b.ExpiresAt), describe(ours.Active, ours.ExpiresAt)}
}
