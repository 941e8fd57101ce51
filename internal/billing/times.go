package billing

import "time"

// replaceIfSet gives b, or a if b is the zero time.
func replaceIfSet(a, b time.Time) time.Time {
	if b.IsZero() {
		return a
	}
	return b
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// near reports whether two sources may mean the same moment.
func near(a, b time.Time) bool { return a.Sub(b).Abs() <= boundarySlack }
