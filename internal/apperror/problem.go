package apperror

import (
	"encoding/json"
	"errors"
	"net/http"
)

// A Problem is an error in the form of RFC 9457.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// Describe gives what a caller may know of an error. Any that is not an Error is
// most likely the database's, so the caller is told to try again.
func Describe(err error) Problem {
	f, ok := errors.AsType[*Error](err)
	if !ok {
		f = &Error{Kind: Unavailable, Message: "the request could not be completed: try again, and see the server's log for the cause"}
	}
	return Problem{Type: "about:blank", Title: http.StatusText(int(f.Kind)), Status: int(f.Kind), Detail: f.Message}
}

// Write answers a request with an error.
func Write(w http.ResponseWriter, err error) {
	problem := Describe(err)
	if problem.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem) // The caller may have gone.
}
