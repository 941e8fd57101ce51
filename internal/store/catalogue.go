package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// A Product maps a provider's product or price to entitlements.
type Product struct {
	Provider     string   `json:"provider"`
	Product      string   `json:"product"`
	Entitlements []string `json:"entitlements"`
	// Days, if set, is how long a one-time purchase of it lasts.
	Days int `json:"days,omitempty"`
}

// Products lists the catalogue.
func (s *Store) Products(ctx context.Context) ([]Product, error) {
	return list[Product](ctx, s, `SELECT provider, product, entitlements, days FROM products ORDER BY 1, 2`)
}

// An UnmappedProduct has been bought, and gives nothing because the catalogue lacks it.
type UnmappedProduct struct {
	Provider  string `json:"provider"`
	Product   string `json:"product"`
	Purchases int    `json:"purchases"`
}

// countedMax bounds a count of what needs attention, so that its cost is flat.
const countedMax = 10_000

// Unmapped lists the products that need mapping, from up to countedMax purchases.
func (s *Store) Unmapped(ctx context.Context) ([]UnmappedProduct, error) {
	return list[UnmappedProduct](ctx, s, `
		SELECT provider, product, count(*) FROM (SELECT provider, unmapped FROM purchases WHERE unmapped <> '{}' LIMIT $1) p, unnest(unmapped) product
		GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2`, countedMax)
}

func queueProduct(t *tx, p Product) {
	if p.Entitlements == nil {
		t.exec(`DELETE FROM products WHERE (provider, product) = ($1, $2)`, p.Provider, p.Product)
		return
	}
	t.exec(`INSERT INTO products VALUES ($1, $2, $3, $4) ON CONFLICT (provider, product) DO UPDATE SET entitlements = $3, days = $4`,
		p.Provider, p.Product, p.Entitlements, p.Days)
}

// PreviewProduct shows what SetProduct would do to a sample of the purchases that give access now.
func (s *Store) PreviewProduct(ctx context.Context, p Product) (Result, error) {
	sample, err := listText(ctx, s, `
		SELECT d.purchase FROM dependencies d JOIN purchases p ON p.key = d.purchase
		WHERE needs = $1 AND EXISTS (SELECT FROM grants WHERE subject_id = p.owner_id AND purchase = p.key AND access_until > now())
		LIMIT $2`, productKey(p.Provider, p.Product), pageSize)
	if err != nil {
		return Result{}, err
	}
	return s.Apply(ctx, Change{Cause: CauseCatalogue, DryRun: true, purchases: sample, prepare: func(_ context.Context, st *settlement) error {
		queueProduct(st.tx, p)
		return nil
	}})
}

// SetProduct maps a product, or with nil entitlements unmaps it. Existing purchases
// follow within the given time, or else in the background; it reports which.
func (s *Store) SetProduct(ctx context.Context, p Product, patience time.Duration) (done bool, err error) {
	var job resettlement
	err = s.transact(ctx, func(t *tx) error {
		// Waits out every settlement that read the old mapping, so that the job finds their purchases.
		t.exec(`SELECT pg_advisory_xact_lock($1, 0)`, lockCatalogue)
		queueProduct(t, p)
		t.row(`INSERT INTO resettlements (needs) VALUES ($1) RETURNING id, needs`, productKey(p.Provider, p.Product)).into(&job.ID, &job.Needs)
		return nil
	})
	for deadline := time.Now().Add(patience); err == nil && !done && time.Now().Before(deadline); {
		done, err = s.resettle(ctx, &job)
	}
	return done, err
}

// AdoptPolicy has all purchases worked out again if the rules or the access settings have changed.
func (s *Store) AdoptPolicy(ctx context.Context) error {
	return s.transact(ctx, func(t *tx) error {
		// An upgrade covers the settings too.
		t.exec(`
			WITH raised AS (UPDATE deployment SET rules = $1, policy = $2 WHERE rules < $1 RETURNING id)
			INSERT INTO upgrades SELECT FROM raised
			ON CONFLICT (one) DO UPDATE SET (event_at, event_id, purchase, brake, confirmed) = (DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT)`,
			billing.RulesVersion, s.policyDigest())
		// New settings may be the operator's answer to a stopped upgrade, so it tries again.
		t.exec(`
			WITH changed AS (UPDATE deployment SET policy = $1 WHERE policy IS DISTINCT FROM $1 RETURNING id),
			     retried AS (UPDATE upgrades SET brake = '' WHERE EXISTS (TABLE changed))
			INSERT INTO resettlements (needs) SELECT '' FROM changed`, s.policyDigest())
		return nil
	})
}

func (s *Store) policyDigest() string {
	policy, _ := json.Marshal(s.opts.Policy) // Numbers, flags and text always encode.
	return digest(policy)
}

type resettlement struct {
	ID           int64
	Needs, After string
}

// Resettle works out one page of the purchases that await it, and reports whether there may be more.
func (s *Store) Resettle(ctx context.Context) (bool, error) {
	// During a rolling restart, new settings are left to the workers that have them.
	// They wait for an upgrade, or they would apply the new rules without its brake.
	job, err := one[resettlement](ctx, s, `
		SELECT id, needs, after FROM resettlements WHERE needs <> '' OR ((SELECT policy FROM deployment) = $1 AND NOT EXISTS (TABLE upgrades))
		ORDER BY needs = '', id LIMIT 1`, s.policyDigest())
	if err != nil {
		return false, orMissing(err, nil)
	}
	_, err = s.resettle(ctx, &job)
	return true, err
}

func (s *Store) resettle(ctx context.Context, job *resettlement) (done bool, err error) {
	cause, next := CauseCatalogue, `SELECT purchase FROM dependencies WHERE needs = $1 AND purchase > $2 ORDER BY purchase LIMIT $3`
	if job.Needs == "" {
		cause, next = CauseSettings, `SELECT key FROM purchases WHERE $1 = '' AND key > $2 ORDER BY key LIMIT $3`
	}
	keys, err := listText(ctx, s, next, job.Needs, job.After, pageSize)
	if err != nil {
		return false, err
	}
	if _, err := s.Apply(ctx, Change{Cause: cause, purchases: keys}); err != nil {
		return false, err
	}
	if len(keys) < pageSize {
		_, err = s.exec(ctx, `DELETE FROM resettlements WHERE id = $1`, job.ID)
		return true, err
	}
	job.After = keys[len(keys)-1]
	_, err = s.exec(ctx, `UPDATE resettlements SET after = greatest(after, $2) WHERE id = $1`, job.ID, job.After)
	return false, err
}

var errNoPurchase = apperror.New(apperror.NotFound, "there is no such purchase")
