// Package apperror marks errors that a caller caused or can act on. Their messages
// are safe to show; any other error is logged and reported as internal.
package apperror

import (
	"errors"
	"fmt"
	"net/http"
)

// A Kind is the HTTP status that stands for the error.
type Kind int

// The kinds of error.
const (
	Invalid         Kind = http.StatusBadRequest
	Unauthenticated Kind = http.StatusUnauthorized
	Forbidden       Kind = http.StatusForbidden
	NotFound        Kind = http.StatusNotFound
	Conflict        Kind = http.StatusConflict
	Gone            Kind = http.StatusGone
	TooLarge        Kind = http.StatusRequestEntityTooLarge
	Provider        Kind = http.StatusBadGateway
	Unavailable     Kind = http.StatusServiceUnavailable
)

// An Error has a message for the caller.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// New formats an Error.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err is an Error of the given kind.
func Is(err error, kind Kind) bool {
	f, ok := errors.AsType[*Error](err)
	return ok && f.Kind == kind
}
