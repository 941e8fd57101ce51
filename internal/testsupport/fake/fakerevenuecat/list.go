package fakerevenuecat

import (
	"net/http"
	"slices"
	"strconv"
)

// The sizes of a page.
const (
	pageDefault = 20
	pageMax     = 100
)

type list[T item] struct {
	Object string  `json:"object"`
	Items  []T     `json:"items"`
	Next   *string `json:"next_page"`
	URL    string  `json:"url"`
}

type item interface{ id() string }

// An object has the fields that every kind has.
type object struct {
	Object string `json:"object"`
	ID     string `json:"id"`
}

func (o object) id() string { return o.ID }

// paged gives the page that the request asks for.
func paged[T item](r *http.Request, items []T) *list[T] {
	after := r.URL.Query().Get("starting_after")
	return cut(r, items[slices.IndexFunc(items, func(o T) bool { return o.id() == after })+1:])
}

// cut gives the first page of the items. As at RevenueCat, the link to the next is a whole URL that keeps the query.
func cut[T item](r *http.Request, items []T) *list[T] {
	size := pageSize(r)
	page := &list[T]{Object: "list", Items: append([]T{}, items[:min(size, len(items))]...), URL: "http://" + r.Host + r.URL.EscapedPath()}
	if len(items) > size {
		query := r.URL.Query()
		query.Set("starting_after", items[size-1].id())
		page.Next = new(page.URL + "?" + query.Encode())
	}
	return page
}

func pageSize(r *http.Request) int {
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	if err != nil {
		return pageDefault
	}
	return min(max(limit, 1), pageMax)
}
