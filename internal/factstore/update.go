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
	if len(rows) == 0 {
		return
	}
	var origins, sources, digests []string
	for _, r := range rows {
		origins, sources, digests = append(origins, r.Origin), append(sources, r.Source), append(digests, r.Digest)
	}
	tx.Exec(markFolded, pg.Args{"origins": origins, "sources": sources, "digests": digests, "folded": folded})
}

const deleteWithdrawn = `DELETE FROM facts WHERE (origin, source, digest) = (@origin, @source, @digest) AND withdrawn`

// DeleteWithdrawn queues the deletion of facts, unless their source has stated them again meanwhile.
func DeleteWithdrawn(tx *pg.Tx, rows []Row) {
	for _, r := range rows {
		tx.Exec(deleteWithdrawn, pg.Args{"origin": r.Origin, "source": r.Source, "digest": r.Digest})
	}
}
