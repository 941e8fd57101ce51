package csvfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/entitled-go/entitled/internal/billing"
)

const notText = `is not UTF-8 text, or holds control characters: save the file as "CSV UTF-8", without them`

var (
	// reformatted is what spreadsheets and data frames make of a number: 1.23E+11, 123.0, 1,234.
	// A bare 1e10 is left alone, as it may be hexadecimal.
	reformatted  = regexp.MustCompile(`^(\d([.,]\d+)?[eE][+-]\d+|\d[.,]\d+[eE]\d+|\d+[.,]0+|\d{1,3}([,.'’ \x{a0}\x{202f}]\d{3})+([.,]0+)?)$`)
	formulaError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)$`)
	// textFormula is how exports keep a spreadsheet from reformatting an ID.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

// isDamaged reports bytes that did not decode, or that no text file holds.
func isDamaged(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool {
		return r == unicode.ReplacementChar || (unicode.IsControl(r) && !unicode.IsSpace(r))
	})
}

// isBlank reports the ways in which exports and people write "no value".
func isBlank(cell string) bool {
	return slices.Contains([]string{"", "null", `\n`, "nil", "none", "nan", "nat", "n/a", "na", "-", "–", "—"}, strings.ToLower(cell))
}

// id returns the cell as an ID, which check must accept.
func (r row) id(column int, check func(billing.ID) error) (string, error) {
	id := r.cell(column)
	switch m := textFormula.FindStringSubmatch(id); {
	case isDamaged(id):
		return "", r.problem(id, notText)
	case m != nil:
		id = m[1]
	case id == "":
		return "", r.problem(strings.Join(r.cells, ","), "lacks its ID: fill it in, or delete the row")
	case isBlank(id) || formulaError.MatchString(id):
		return "", r.problem(id, "stands for a missing value: put the ID in its place, or delete the row")
	case reformatted.MatchString(id):
		return "", r.problem(id, "is an ID that was reformatted as a number: export it again, with the column formatted as text")
	case strings.IndexAny(id, `'"‘“`) == 0:
		return "", r.problem(id, "starts with a quote that may not be part of the ID: remove it")
	}
	if err := check(billing.ID(id)); err != nil {
		return "", r.problem(id, "cannot be used ("+err.Error()+"): correct it, or delete the row")
	}
	return id, nil
}
