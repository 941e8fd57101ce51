package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/service"
	"github.com/entitled-go/entitled/internal/web"
)

const bodyBytesMax = 2 << 20

// A call is one authenticated request.
type call struct {
	context.Context
	w     http.ResponseWriter
	r     *http.Request
	actor service.Actor
}

func (c *call) param(name string) string { return web.Param(c.r, name) }

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

// flags are the query parameters that are true or false.
var flags = []string{"dry_run", "confirm", "undecoded"}

// checkFlags refuses any other value, so that a mistyped dry run is never a real one.
func (c *call) checkFlags() error {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	for name, values := range c.r.URL.Query() {
		if _, err := strconv.ParseBool(values[0]); err != nil && slices.Contains(flags, name) {
			return apperror.New(apperror.Invalid, "%s must be true or false", name)
		}
	}
	return nil
}

func (c *call) flag(name string) bool {
	on, _ := strconv.ParseBool(c.query(name)) // Left out, it is false.
	return on
}

func (c *call) time(name string) (t time.Time, err error) {
	if text := c.query(name); text != "" && t.UnmarshalText([]byte(text)) != nil {
		return t, apperror.New(apperror.Invalid, "%s must be an RFC 3339 time, such as 2026-05-03T12:00:00Z", name)
	}
	return t, nil
}

// decode refuses unknown fields, so that a misspelt one is not silently ignored.
func decode[Body any](c *call) (body Body, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(c.w, c.r.Body, bodyBytesMax))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return body, apperror.New(apperror.TooLarge, "the body is larger than 2 MiB")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return body, apperror.New(apperror.Invalid, "the body must be a JSON object of the documented shape, but has a %s at %q", wrong.Value, wrong.Field)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return body, apperror.New(apperror.Invalid, "the body is unusable: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return body, apperror.New(apperror.Invalid, "the body goes on after its JSON object")
	}
	return body, nil
}

// pages is route for a paged list.
func pages[T any](a *api, pattern, name string, run func(*call, service.Window) (service.Page[T], error)) {
	route(a, pattern, func(c *call) (apitypes.List[T], error) {
		w := service.Window{After: c.query("after"), Limit: apitypes.LimitDefault}
		if text := c.query("limit"); text != "" {
			if w.Limit, _ = strconv.Atoi(text); w.Limit < 1 || w.Limit > apitypes.LimitMax {
				return apitypes.List[T]{}, apperror.New(apperror.Invalid, "limit must be from 1 to %d", apitypes.LimitMax)
			}
		}
		page, err := run(c, w)
		return apitypes.List[T]{Name: name, Items: page.Items, Next: page.Next}, err
	})
}

// whole is route for a list that is always short.
func whole[T any](a *api, pattern, name string, run func(context.Context, service.Actor) ([]T, error)) {
	route(a, pattern, func(c *call) (apitypes.List[T], error) {
		items, err := run(c, c.actor)
		return apitypes.List[T]{Name: name, Items: items}, err
	})
}
