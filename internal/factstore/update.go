package factstore

import "github.com/entitled-go/entitled/internal/pg"

// The caller of each of these holds the locks of the purchases concerned.

const refile = `
	UPDATE facts SET purchase = @purchase, folded = false
	WHERE (origin, source, digest) = (@origin, @source, @digest) AND purchase <> @purchase`

// Refile queues the move of a fact to another purchase.
func Refile(tx *pg.Tx, r Row, purchase string) {
	tx.Exec(refile, pg.Args{"origin": r.Origin, "source": r.Source, "digest": r.Digest, "purchase": purchase})
}

const markFolded = `
	UPDATE facts f SET folded = @folded FROM unnest(@origins::text[], @sources::text[], @digests::text[]) given (origin, source, digest)
	WHERE (f.origin, f.source, f.digest) = (given.origin, given.source, given.digest) AND f.folded <> @folded AND NOT f.withdrawn`

// MarkFolded queues a note of whether their purchase's checkpoint covers the facts.
func MarkFolded(tx *pg.Tx, rows []Row, folded bool) {
	if len(rows) > 0 {
		args := identify(rows)
		args["folded"] = folded
		tx.Exec(markFolded, args)
	}
}

// The last condition keeps the planner on the key, even while it believes the table to be small.
const deleteWithdrawn = `
	DELETE FROM facts f USING unnest(@origins::text[], @sources::text[], @digests::text[]) given (origin, source, digest)
	WHERE (f.origin, f.source, f.digest) = (given.origin, given.source, given.digest) AND f.withdrawn AND f.origin = ANY(@origins)`

// DeleteWithdrawn queues the deletion of facts, unless their source has stated them again meanwhile.
func DeleteWithdrawn(tx *pg.Tx, rows []Row) {
	if len(rows) > 0 {
		tx.Exec(deleteWithdrawn, identify(rows))
	}
}

func identify(rows []Row) pg.Args {
	var origins, sources, digests []string
	for _, r := range rows {
		origins, sources, digests = append(origins, r.Origin), append(sources, r.Source), append(digests, r.Digest)
	}
	return pg.Args{"origins": origins, "sources": sources, "digests": digests}
}
