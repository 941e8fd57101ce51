// Package repair reads the providers' APIs and turns their answers into more facts.
// A read that fails gives no facts, so it can take no access away.
package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/lookup"
	"github.com/entitled-go/entitled/internal/metrics"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/store"
)

// Config holds the settings.
type Config struct {
	SweepInterval time.Duration `env:"SWEEP_INTERVAL" envDefault:"15m" help:"How often each provider is swept for drift. 0 turns the schedule off."`
	SweepBudget   int           `env:"SWEEP_BUDGET" envDefault:"200" help:"API calls per provider after which a sweep begins no further read."`
	SweepAge      time.Duration `env:"SWEEP_AGE" envDefault:"168h" help:"How long a purchase that looks fine goes between routine checks."`
	BrakePercent  int           `env:"BRAKE_PERCENT" envDefault:"25" help:"A sweep, catalogue edit, batch replay or upgrade waits for an operator if it would cut paid access short for more than this share of what it reads."`
	BrakeMinimum  int           `env:"BRAKE_MINIMUM" envDefault:"10" help:"The fewest subjects for whom the brake applies."`
	SyncTimeout   time.Duration `env:"SYNC_TIMEOUT" envDefault:"8s" help:"How long a sync or a reported purchase waits for the providers."`
}

// Brake refuses a loss of access that is too wide to be ordinary.
func (c Config) Brake(losers, read int) error {
	if losers < c.BrakeMinimum || losers*100 <= read*c.BrakePercent {
		return nil
	}
	return apperror.New(apperror.Conflict, "this would cut short the paid access of %d subjects, among %d purchases looked at: check it, and confirm to go ahead", losers, read)
}

// A Repairer does all kinds of repair.
type Repairer struct {
	Config
	Store     *store.Store
	Providers provider.Set
	Finder    *lookup.Finder
	Metrics   *metrics.Metrics
}

// ErrNoReader says that a provider's API cannot be read with these settings.
var ErrNoReader = apperror.New(apperror.Invalid, "this provider has no API credentials configured")

func (r *Repairer) reader(name string) (provider.Reader, error) {
	if reader := r.Providers.Reader(name); reader != nil {
		return reader, nil
	}
	return nil, ErrNoReader
}

// read makes a read, dates its facts by the request, and counts the unknown values in it.
func (r *Repairer) read(name string, call func() ([]billing.Fact, error)) ([]billing.Fact, error) {
	requested := time.Now()
	facts, err := call()
	r.CountUnknown(name, facts)
	if unreadable, ok := errors.AsType[provider.Unreadable](err); ok {
		r.Metrics.CountUnknown(name, unreadable.Unknown)
	}
	if err != nil && !errors.Is(err, provider.ErrMoneyUnread) {
		return nil, err
	}
	return provider.Dated(facts, requested), err
}

// CountUnknown adds the facts' unknown values to the metrics.
func (r *Repairer) CountUnknown(name string, facts []billing.Fact) {
	for _, f := range facts {
		r.Metrics.CountUnknown(name, f.Unknown)
	}
}

// readPurchase gives no facts, and no error, for a purchase that the provider does not know. That is listed.
func (r *Repairer) readPurchase(ctx context.Context, t store.Target) ([]billing.Fact, error) {
	reader, err := r.reader(t.Provider)
	if err != nil {
		return nil, err
	}
	facts, err := r.read(t.Provider, func() ([]billing.Fact, error) { return reader.ReadPurchase(ctx, t.Lookup) })
	if errors.Is(err, provider.ErrNotFound) && facts == nil {
		return nil, r.Store.MarkMissing(ctx, t.Key)
	}
	return facts, err
}

func (r *Repairer) readCustomers(ctx context.Context, name string, ids []string) (all []billing.Fact, err error) {
	reader, err := r.reader(name)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		// A customer who was read under another name is not read again.
		if slices.ContainsFunc(all, func(f billing.Fact) bool { return slices.Contains(f.Names.Aliases, billing.ID(id)) }) {
			continue
		}
		facts, err := r.read(name, func() ([]billing.Fact, error) { return reader.ReadCustomer(ctx, id) })
		if err != nil {
			return nil, err
		}
		all = append(all, facts...)
	}
	return all, nil
}

// change prepares facts that were read for no event, and so are no analytics.
func (r *Repairer) change(ctx context.Context, cause store.Cause, name string, facts []billing.Fact) (store.Change, error) {
	facts = slices.Clone(facts)
	for i := range facts {
		facts[i].Business = nil
	}
	found, err := r.Finder.FindIn(ctx, name, facts)
	return store.Change{Cause: cause, Statements: []store.Statement{store.From("read", name, facts)}, Found: found}, err
}

// apply makes a change that came of a read.
func (r *Repairer) apply(ctx context.Context, c store.Change) (store.Result, error) {
	result, err := r.Store.Apply(ctx, c)
	if err != nil || c.DryRun {
		return result, err
	}
	r.Count(c.Statements[0].Provider, c.Cause, result)
	return result, r.acknowledge(ctx, c.Statements[0])
}

// Count adds what a read changed to the metrics.
func (r *Repairer) Count(name string, cause store.Cause, result store.Result) {
	r.Metrics.Corrections.WithLabelValues(name, string(cause)).Add(float64(len(result.Changes)))
}

func (r *Repairer) takeIn(ctx context.Context, cause store.Cause, name string, facts []billing.Fact) (store.Result, error) {
	if len(facts) == 0 {
		return store.Result{}, nil
	}
	c, err := r.change(ctx, cause, name, facts)
	if err != nil {
		return store.Result{}, err
	}
	return r.apply(ctx, c)
}

// acknowledge tells the store of purchases that are now safely ours.
func (r *Repairer) acknowledge(ctx context.Context, st store.Statement) error {
	for _, f := range st.Facts {
		if reader := r.Providers.Reader(st.Provider); f.Unacknowledged && reader != nil {
			err := reader.Acknowledge(ctx, provider.Lookup{ID: f.Purchase, Scope: f.Scope, Store: f.Store, Secret: f.Secret, OneTime: f.Terms.OneTime, Hint: f.Hint})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Reconcile reads what an event left uncertain, and stores the answers for the
// event's other steps to take in. It reports whether the provider had any.
func (r *Repairer) Reconcile(ctx context.Context, event string) (answered bool, err error) {
	questions, err := r.Store.Questions(ctx, event)
	if err != nil {
		return false, err
	}
	for _, q := range questions {
		facts, err := r.answer(ctx, q)
		if unreadable, ok := errors.AsType[provider.Unreadable](err); ok && unreadable.Unknown != "" {
			continue // No retry can teach us the value. The purchase stays uncertain, and the sweep asks again.
		}
		statement := store.From("read", q.Provider, facts)
		statement.Origin, answered = event, answered || len(facts) > 0
		if err == nil {
			err = r.Store.SaveFacts(ctx, statement)
		}
		if err == nil {
			err = r.acknowledge(ctx, statement)
		}
		if err != nil {
			// The retry may take long, and must not hold back the access that was read.
			_, _ = r.takeIn(ctx, store.CauseRepair, q.Provider, facts) // The first error is the one to show.
			return false, err
		}
	}
	return answered, nil
}

func (r *Repairer) answer(ctx context.Context, q store.Question) ([]billing.Fact, error) {
	if q.Purchase == "" {
		return r.readCustomers(ctx, q.Provider, q.Customers)
	}
	targets, err := r.Store.Targets(ctx, []string{q.Purchase})
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	targets[0].Lookup.Hint, targets[0].Lookup.At = q.Hint, q.At
	return r.readPurchase(ctx, targets[0])
}

// Recheck reads purchases again, by key.
func (r *Repairer) Recheck(ctx context.Context, cause store.Cause, keys []string) (settled []store.Settled, err error) {
	targets, err := r.Store.Targets(ctx, keys)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if stated(settled, t.Key) {
			continue
		}
		facts, err := r.readPurchase(ctx, t)
		if err != nil {
			return settled, err
		}
		result, err := r.takeIn(ctx, cause, t.Provider, facts)
		if settled = append(settled, result.Purchases...); err != nil {
			return settled, err
		}
	}
	return settled, nil
}

// stated reports whether an earlier read has covered the purchase.
func stated(settled []store.Settled, key string) bool {
	return slices.ContainsFunc(settled, func(s store.Settled) bool { return s.Key == key && s.Stated() })
}
