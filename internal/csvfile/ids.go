package csvfile

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/billing"
)

var idNames = slices.Concat(subjectNames, []string{
	"ids", "customer", "customerid", "providerid", "subscriptionid", "transactionid", "originaltransactionid", "purchasetoken",
	"stripecustomerid", "paddlecustomerid", "revenuecatid", "revenuecatappuserid",
})

// IDs reads one ID a line, or the one column of IDs in a file with a header.
func IDs(r io.Reader) iter.Seq2[string, error] {
	return stream(r, vocabulary{key: idNames}, func(header row) (func(row) (string, error), error) {
		if len(header.cells) == 0 {
			return listedID, nil
		}
		column, err := header.column("ID", idNames)
		return func(r row) (string, error) { return r.id(column, billing.ID.CheckText) }, err
	})
}

// listedID is strict, since without a header nothing else tells an ID from a title or a table.
func listedID(r row) (string, error) {
	if line := strings.Join(r.cells, ","); !isDamaged(line) && (len(r.cells) > 1 || strings.ContainsAny(line, " ;\t")) {
		return "", r.problem(line, "is not a single ID: leave one ID a line, or add a header that names their column id")
	}
	if slices.Contains([]string{"email", "emailaddress", "name", "username"}, fold(r.cells[0])) {
		return "", r.problem(r.cells[0], "is the header of another column: export the IDs, or rename it to id")
	}
	return r.id(0, billing.ID.CheckText)
}
