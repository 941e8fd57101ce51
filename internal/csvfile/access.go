package csvfile

import (
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/billing"
)

// An AccessRow is what the team's present system says about one entitlement.
type AccessRow struct {
	Line                 int
	Subject, Entitlement string
	Active               bool
	// ExpiresAt is in UTC, and zero if the file gives none.
	ExpiresAt time.Time
}

var (
	entitlementNames = []string{"entitlement", "entitlementid", "entitlementidentifier"}
	activeNames      = []string{"active", "isactive"}
	expiryNames      = []string{"expiresat", "expires", "expiry", "expirydate", "expiresdate", "expiration", "expirationdate", "expiresatms", "validuntil"}
)

// AccessRows reads the columns subject and entitlement, and optionally active and
// expires_at. Where active says nothing, a row is active unless it expired by now.
func AccessRows(r io.Reader, now time.Time) iter.Seq2[AccessRow, error] {
	v := vocabulary{
		key: subjectNames, others: slices.Concat(entitlementNames, activeNames, expiryNames),
		example: "subject,entitlement,active,expires_at",
	}
	return stream(r, v, func(header row) (func(row) (AccessRow, error), error) {
		columns, err := findAccessColumns(header)
		return func(r row) (AccessRow, error) { return columns.parse(r, now) }, err
	})
}

type accessColumns struct{ subject, entitlement, active, expiry int }

func findAccessColumns(header row) (c accessColumns, err error) {
	if c.subject, err = header.column("subject", subjectNames); err != nil {
		return c, err
	}
	if c.entitlement, err = header.column("entitlement", entitlementNames); err != nil {
		return c, err
	}
	if c.entitlement < 0 {
		return c, header.problem(strings.Join(header.cells, ","), "has no entitlement column: add one, or rename the column that holds them")
	}
	if c.expiry, err = header.column("expires_at", expiryNames); err != nil {
		return c, err
	}
	if c.active, err = header.column("active", activeNames); err == nil && c.active < 0 && c.expiry < 0 {
		// Ignoring the only column that speaks of it would make expired rows active.
		c.active, err = header.column("active", []string{"status"})
	}
	return c, err
}

func (c accessColumns) parse(r row, now time.Time) (b AccessRow, err error) {
	b.Line = r.line
	if b.Subject, err = r.id(c.subject, billing.ID.CheckSubject); err != nil {
		return AccessRow{}, err
	}
	if isBlank(r.cell(c.entitlement)) {
		return AccessRow{}, r.problem(b.Subject, "has no entitlement: fill it in, or delete the row")
	}
	if b.Entitlement, err = r.id(c.entitlement, billing.ID.CheckText); err != nil {
		return AccessRow{}, err
	}
	if b.ExpiresAt, err = r.expiry(c.expiry); err != nil {
		return AccessRow{}, err
	}
	switch active := strings.ToLower(r.cell(c.active)); {
	case slices.Contains([]string{"true", "t", "yes", "y", "1", "1.0", "active"}, active):
		b.Active = true
	case slices.Contains([]string{"false", "f", "no", "n", "0", "0.0", "inactive", "expired"}, active):
		b.Active = false
	case c.active < 0, isBlank(active) && !b.ExpiresAt.IsZero():
		b.Active = b.ExpiresAt.IsZero() || now.Before(b.ExpiresAt)
	default:
		return AccessRow{}, r.problem(r.cell(c.active), "does not say whether the entitlement is active: write true or false")
	}
	return b, nil
}
