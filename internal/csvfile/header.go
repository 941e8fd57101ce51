package csvfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// headerLineMax is how far down the header may be.
const headerLineMax = 100

// A vocabulary is the column names of one kind of file, folded.
type vocabulary struct {
	// key names the column that makes a row a header.
	key, others []string
	// example is a header to suggest. Without one, the header is optional.
	example string
}

// known counts the cells that name a column, and is zero without a key column.
func (v vocabulary) known(r row) int {
	keys := len(r.columns(v.key))
	if keys == 0 {
		return 0
	}
	return keys + len(r.columns(v.others))
}

// fold makes "User ID", user_id and userId one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// columns returns the places of the header's cells that have one of the names.
func (r row) columns(names []string) (places []int) {
	for i, cell := range r.cells {
		// A separator in the cell means that the line was split at the wrong one.
		if !strings.ContainsAny(cell, ",;\t|") && slices.Contains(names, fold(cell)) {
			places = append(places, i)
		}
	}
	return places
}

// column is -1 if no cell has one of the names, and an error if several do.
func (r row) column(role string, names []string) (int, error) {
	switch places := r.columns(names); len(places) {
	case 0:
		return -1, nil
	case 1:
		return places[0], nil
	default:
		return 0, r.problem(r.cells[places[0]], fmt.Sprintf("and %q could each be the %s column: rename or delete the one that is not", r.cells[places[1]], role))
	}
}

// A candidate is a row that could be the header, when lines are split at separator.
type candidate struct {
	row
	separator rune
	known     int
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|:~^])`)

// open reads up to the first row of data.
func open(r io.Reader, v vocabulary) (*table, error) {
	t := &table{lines: newLines(r), separator: ',', names: v}
	top := t.lines.peek(headerLineMax)
	separators, start := ",;\t|", 0
	if len(top) > 0 {
		if m := separatorLine.FindStringSubmatch(top[0]); m != nil {
			separators, start = m[1], 1
		}
	}
	header, found := v.findHeader(top, start, separators)
	switch {
	case found:
		if err := header.checkAbove(top[start : header.line-1]); err != nil {
			return nil, err
		}
		t.separator, t.known, start = header.separator, header.known, header.line-1
	case v.example != "" || len(top) == 0:
		return nil, t.noHeader(top, start, cmp.Or(v.example, "id"))
	}
	t.lines.skip(start)
	t.csv = newCSV(t.lines, t.separator)
	var err error
	if found {
		t.header, err = t.read()
	}
	return t, err
}

// findHeader takes the first line with a key column, split in the way that gives
// the most known names.
func (v vocabulary) findHeader(top []string, start int, separators string) (best candidate, found bool) {
	for i := start; i < len(top) && !found; i++ {
		// Quoted names may wrap over a few lines.
		text := strings.Join(top[i:min(i+10, len(top))], "\n")
		for _, separator := range separators {
			cells, err := newCSV(strings.NewReader(text), separator).Read()
			if err != nil || top[i] == "" {
				continue
			}
			c := candidate{row: row{i + 1, trim(cells)}, separator: separator}
			if c.known = v.known(c.row); c.known > best.known {
				best, found = c, true
			}
		}
	}
	return best, found
}

// checkAbove keeps an ID such as "user", in a file without a header, from turning
// the rows above it into a title.
func (c candidate) checkAbove(above []string) error {
	if c.known > 1 || len(above) == 0 {
		return nil
	}
	last := strings.TrimRight(above[len(above)-1], " "+string(c.separator))
	if last == "" || decoration.MatchString(last) || strings.ContainsAny(last, " #") || strings.Count(last, string(c.separator)) != len(c.cells)-1 {
		return nil
	}
	return problem(c.line-1, last, "could be a title or data: delete it if it is a title, or else put the header on the first line")
}

func (t *table) noHeader(top []string, start int, example string) error {
	for i := start; i < len(top); i++ {
		if isDamaged(top[i]) {
			return problem(i+1, top[i], notText)
		} else if strings.Trim(top[i], " ,;\t") != "" {
			return problem(i+1, top[i], "is not a header, and none follows: start the file with a line such as "+example)
		}
	}
	switch _, err := t.lines.scan(); {
	case errors.Is(err, errTooLong):
		return tooLong(len(top) + 1)
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", len(top)+1, err)
	}
	return errors.New("line 1: the file starts with no header and no rows: export it again, with a first line such as " + example)
}
