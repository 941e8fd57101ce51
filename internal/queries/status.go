package queries

import (
	"context"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/queries/sqlc"
)

// Summary is the state of the service, for the given providers. Its cost does not grow with the data.
func (q *Queries) Summary(ctx context.Context, providers []string) (apitypes.Summary, error) {
	events, err := q.sql.CountEvents(ctx)
	if err != nil {
		return apitypes.Summary{}, err
	}
	work, err := q.sql.WorkUnderWay(ctx)
	if err != nil {
		return apitypes.Summary{}, err
	}
	queues, err := q.sql.CountQueues(ctx, countedMax)
	if err != nil {
		return apitypes.Summary{}, err
	}
	destinations, err := q.sql.Destinations(ctx, countedMax)
	if err != nil {
		return apitypes.Summary{}, err
	}
	summary := apitypes.Summary{
		Events: apitypes.EventCounts(events), Purchases: apitypes.PurchaseCounts(queues),
		OldestPendingSeconds: work.OldestPendingSeconds, Resettling: work.Resettling, UpgradeBrake: work.UpgradeBrake,
		Destinations: pg.Convert(destinations, func(r sqlc.DestinationsRow) apitypes.Destination { return apitypes.Destination(r) }),
	}
	summary.Providers, err = q.providerSummaries(ctx, providers)
	return summary, err
}

func (q *Queries) providerSummaries(ctx context.Context, names []string) ([]apitypes.ProviderSummary, error) {
	lastEvents, err := q.sql.LastEvents(ctx)
	if err != nil {
		return nil, err
	}
	sweeps, err := q.sql.Sweeps(ctx)
	return pg.Convert(names, func(name string) apitypes.ProviderSummary {
		p := apitypes.ProviderSummary{Name: name}
		for _, last := range lastEvents {
			if last.Provider == name {
				p.LastEventAt = &last.At
			}
		}
		for _, sweep := range sweeps {
			if sweep.Provider == name {
				p.LastSweepAt, p.Brake = sweep.SweptAt, sweep.Brake
			}
		}
		return p
	}), err
}

// An Hour is the events received in one hour.
type Hour struct {
	Start  time.Time
	Events int64
	Failed int64
	// LagSeconds is the mean time from receipt to a final status.
	LagSeconds float64
}

// Hours gives the last n hours, oldest first. Only the last two days are kept apart.
func (q *Queries) Hours(ctx context.Context, n int) ([]Hour, error) {
	rows, err := q.sql.Hours(ctx, n)
	return pg.Convert(rows, func(r sqlc.HoursRow) Hour { return Hour(r) }), err
}
