package identity

import (
	"maps"
	"slices"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/idhash"
	"github.com/entitled-go/entitled/internal/pg"
)

// Found is an outside ID that the operator's SQL lookup or pattern has resolved to a subject.
type Found struct {
	apitypes.Link
	Subject string
}

// The last condition leaves a row alone if an erasure has changed it while this waited.
const updateFound = `
	WITH changed AS (
		SELECT given.*, i.found AS was
		FROM unnest(@keys::text[], @values::text[], @refs::text[], @subjects::text[]) given (key, value, ref, id)
		JOIN lookup_candidates i ON i.key = given.key WHERE i.found IS DISTINCT FROM given.ref),
	known AS (INSERT INTO subjects (ref, id) SELECT ref, id FROM changed ORDER BY ref ON CONFLICT DO NOTHING)
	UPDATE outside_ids i SET found = changed.ref, value = changed.value FROM changed
	WHERE i.key = changed.key AND i.found IS NOT DISTINCT FROM changed.was`

// SaveFound queues the storing of the lookup's answers, and returns the IDs' keys.
// They take effect at the next command that names the IDs, so this needs no lock.
func SaveFound(tx *pg.Tx, hash idhash.Hasher, found []Found) []string {
	if len(found) == 0 {
		return nil
	}
	byKey := map[string]Found{}
	for _, f := range found {
		byKey[hash.IDKey(f.Provider, f.ID)] = f
	}
	keys := slices.Sorted(maps.Keys(byKey))
	var values, refs, subjects []string
	for _, key := range keys {
		f := byKey[key]
		values, refs, subjects = append(values, f.ID), append(refs, hash.Ref(f.Subject)), append(subjects, f.Subject)
	}
	tx.Exec(updateFound, pg.Args{"keys": keys, "values": values, "refs": refs, "subjects": subjects})
	return keys
}
