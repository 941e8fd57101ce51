package csvfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const dateAdvice = "write it as 2024-01-31 or 2024-01-31T09:30:00Z"

var (
	// epoch is Unix seconds or milliseconds since 2001. Shorter numbers could be a spreadsheet's day count.
	epoch = regexp.MustCompile(`^(\d{10}|\d{13})(\.0+)?$`)
	// dateAndClock splits at the first time of day.
	dateAndClock = regexp.MustCompile(`^(.+?)(?:(?:T|,? )(\d{1,2}:\d\d.*))?$`)
	yearLast     = regexp.MustCompile(`^\d{1,2}[-./]\d{1,2}[-./]\d{4}$`)

	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006",
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	// zoneLayouts leave out abbreviations: CST and IST each name several zones.
	zoneLayouts = []string{"", "Z07:00", "Z0700", "Z07", "UTC", "GMT", "Z0700UTC"}
)

// expiry reads a time, which is in UTC unless it says otherwise. A date alone is
// its first instant, and "never" is the zero time.
func (r row) expiry(column int) (time.Time, error) {
	cell := r.cell(column)
	text := strings.ToUpper(strings.Join(strings.Fields(cell), " "))
	if isBlank(text) || slices.Contains([]string{"NEVER", "LIFETIME", "INFINITY"}, text) {
		return time.Time{}, nil
	}
	if m := epoch.FindStringSubmatch(text); m != nil {
		n, err := strconv.ParseInt(m[1], 10, 64)
		if len(m[1]) == 10 {
			n *= 1000
		}
		return time.UnixMilli(n).UTC(), err
	}
	m := dateAndClock.FindStringSubmatch(text)
	dates := readings(m[1])
	sinceMidnight, ok := clock(m[2])
	switch {
	case len(dates) > 1:
		return time.Time{}, r.problem(cell, "could have the day or the month first: "+dateAdvice)
	case len(dates) == 0 || !ok || dates[0].Year() < 1970:
		return time.Time{}, r.problem(cell, "is not a date that can be read with certainty: "+dateAdvice)
	}
	return dates[0].Add(sinceMidnight), nil
}

// readings returns every day that text could mean.
func readings(text string) (dates []time.Time) {
	layouts := dateLayouts
	if yearLast.MatchString(text) {
		text, layouts = strings.NewReplacer(".", "/", "-", "/").Replace(text), []string{"2/1/2006", "1/2/2006"}
	}
	for _, layout := range layouts {
		if date, err := time.Parse(layout, text); err == nil && !slices.ContainsFunc(dates, date.Equal) {
			dates = append(dates, date)
		}
	}
	return dates
}

// clock reads a time of day as the distance from midnight in UTC.
func clock(text string) (time.Duration, bool) {
	if text == "" {
		return 0, true
	}
	text = strings.ReplaceAll(text, " ", "")
	for _, layout := range clockLayouts {
		for _, zone := range zoneLayouts {
			if at, err := time.Parse(layout+zone, text); err == nil {
				return at.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), true
			}
		}
	}
	return 0, false
}
