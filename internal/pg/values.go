package pg

import (
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// OrMissing turns "no rows" into the given error.
func OrMissing(err, missing error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return missing
	}
	return err
}

// Texts converts a list for a text[] argument. It never gives nil, which would be NULL.
func Texts[T ~string](values []T) []string {
	converted := make([]string, len(values))
	for i, v := range values {
		converted[i] = string(v)
	}
	return converted
}

// NullIfZero maps the zero value to NULL.
func NullIfZero[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}

// ZeroIfNull maps NULL to the zero value.
func ZeroIfNull[T any](v *T) (value T) {
	if v != nil {
		value = *v
	}
	return value
}

// Convert maps each row to another type. It never gives nil, so that JSON shows an empty list.
func Convert[Row, T any](rows []Row, convert func(Row) T) []T {
	converted := make([]T, len(rows))
	for i, row := range rows {
		converted[i] = convert(row)
	}
	return converted
}

// InKeyOrder gives a map's values in the order in which every transaction locks their rows.
func InKeyOrder[V any](byKey map[string]V) []V {
	return Convert(slices.Sorted(maps.Keys(byKey)), func(key string) V { return byKey[key] })
}
