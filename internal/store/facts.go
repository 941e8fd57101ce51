package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
)

// A Statement is all that one source says.
type Statement struct {
	Provider string
	// Origin is the event on whose behalf the source spoke, or else the source itself.
	Origin, Source string
	Facts          []billing.Fact
}

// From is the statement of a new source of the given kind: a read, a report or an operator.
func From(kind, provider string, facts []billing.Fact) Statement {
	source := kind + ":" + rand.Text()
	return Statement{Provider: provider, Origin: source, Source: source, Facts: facts}
}

// SaveFacts stores statements, for a later Apply of their origins. Facts that could
// never be stored give a apperror.Invalid.
func (s *Store) SaveFacts(ctx context.Context, statements ...Statement) error {
	return s.transact(ctx, func(t *tx) error { return s.queueFacts(t, statements) })
}

func (s *Store) queueFacts(t *tx, statements []Statement) error {
	type row struct {
		Origin   string    `json:"origin"`
		Source   string    `json:"source"`
		Digest   string    `json:"digest"`
		Provider string    `json:"provider"`
		Purchase *string   `json:"purchase"`
		At       time.Time `json:"at"`
		IDs      []string  `json:"ids"`
		Body     string    `json:"body"`
	}
	var origins, sources []string
	rows, values := map[string]row{}, map[string]*string{}
	for _, st := range statements {
		origins, sources = append(origins, st.Origin), append(sources, st.Source)
		for _, plain := range st.Facts {
			plain, err := plain.Tidy()
			if err != nil {
				return apperror.New(apperror.Invalid, "%v", err)
			}
			f := plain.MapIDs(func(id billing.ID) billing.ID {
				key := s.idKey(st.Provider, string(id))
				if values[key] = nil; id.CheckText() == nil {
					values[key] = new(string(id))
				}
				return billing.ID(key)
			})
			body, err := json.Marshal(f)
			if err != nil {
				return err
			}
			var purchase string
			if f.Purchase != "" {
				purchase = s.purchaseKey(st.Provider, f.Scope, f.Purchase)
			}
			r := row{st.Origin, st.Source, digest(body), st.Provider, nullable(purchase), f.At.Truncate(time.Microsecond), texts(f.IDs()), string(body)}
			rows[r.Source+r.Digest] = r
			if f.Secret != "" {
				t.exec(`INSERT INTO purchase_secrets VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
					purchase, s.opts.Keys.Seal([]byte(f.Secret), purchase), s.opts.Keys.IDs()[0])
			}
		}
	}
	if origins == nil {
		return nil
	}
	// Apply deletes the withdrawn facts under the purchase's lock, and then knows to start afresh.
	t.exec(`
		WITH withdrawn AS (
			UPDATE facts f SET withdrawn = true, folded = false FROM unnest($2::text[], $3::text[]) said (origin, source)
			WHERE f.origin = said.origin AND f.source || '' IN (said.source, 'strings') AND f.source || f.digest <> ALL($4))
		INSERT INTO facts (origin, source, digest, provider, purchase, at, ids, body)
		SELECT origin, source, digest, provider, purchase, at, ids, body::json
		FROM json_to_recordset($1) r (origin text, source text, digest text, provider text, purchase text, at timestamptz, ids text[], body text)
		ON CONFLICT (origin, source, digest) DO UPDATE SET withdrawn = false WHERE facts.withdrawn`,
		inKeyOrder(rows), origins, sources, texts(slices.Collect(maps.Keys(rows))))
	if len(values) > 0 {
		// An ID that went with an erased customer's event, and was not itself erased, may be a new account's.
		t.exec(`
			WITH given AS (SELECT * FROM unnest($1::text[], $2::text[]) given (key, value)),
			     restored AS (UPDATE outside_ids i SET value = given.value FROM given
			                  WHERE i.key = given.key AND i.value IS NULL AND given.value IS NOT NULL AND i.found IS NULL)
			INSERT INTO outside_ids (key, value) TABLE given ON CONFLICT DO NOTHING`, slices.Sorted(maps.Keys(values)), inKeyOrder(values))
	}
	return nil
}

// inKeyOrder gives a map's values in the order in which every transaction locks their rows.
func inKeyOrder[V any](byKey map[string]V) []V {
	values := make([]V, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		values = append(values, byKey[key])
	}
	return values
}

// A factRow is a stored fact. Its IDs are keys of outside_ids.
type factRow struct {
	Origin, Source, Digest, Provider string
	Purchase                         string
	Withdrawn                        bool
	Body                             billing.Fact
}

const factColumns = `f.origin, f.source, f.digest, f.provider, coalesce(f.purchase, ''), f.withdrawn, f.body`

func (r factRow) fact() billing.Fact {
	r.Body.Source = r.Source
	return r.Body
}

func factsOf(rows []factRow) []billing.Fact {
	facts := make([]billing.Fact, len(rows))
	for i, r := range rows {
		facts[i] = r.fact()
	}
	return facts
}

// A Question is what an event leaves for the provider's API to answer.
type Question struct {
	Provider string
	// Purchase is a key. Without one, the Customers are to be read.
	Purchase  string
	Customers []string
	Hint      string
	At        time.Time
}

// Questions lists the purchases that an event is about, and the customers that it doubts.
func (s *Store) Questions(ctx context.Context, event string) (questions []Question, err error) {
	rows, err := list[struct {
		factRow
		Customers []string
	}](ctx, s, `
		SELECT `+factColumns+`, ARRAY(SELECT value FROM outside_ids WHERE key = ANY(f.ids) AND value IS NOT NULL ORDER BY value)
		FROM facts f WHERE origin = $1 AND source = $1 AND NOT withdrawn`, event)
	for _, r := range rows {
		if r.Purchase != "" || r.Body.Doubt != "" {
			questions = append(questions, Question{r.Provider, r.Purchase, r.Customers, r.Body.Hint, r.Body.At})
		}
	}
	return questions, err
}
