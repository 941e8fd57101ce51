package fakeapple

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

type historyQuery struct {
	Start        Millis `json:"startDate"`
	End          Millis `json:"endDate"`
	OnlyFailures bool   `json:"onlyFailures"`
}

func (h host) history(w http.ResponseWriter, r *http.Request) {
	reach := 180 * fake.Day
	if h.isSandbox {
		reach = 30 * fake.Day
	}
	var q historyQuery
	switch err := json.NewDecoder(r.Body).Decode(&q); {
	case err != nil:
		refuse(w, 4000000, "Bad request.")
	case q.Start >= q.End:
		refuse(w, 4000013, "The start date is not before the end date.")
	case q.Start < time.Now().Add(-reach).UnixMilli():
		refuse(w, 4000012, "The start date is too far in the past.")
	default:
		h.historyPage(w, q, r.URL.Query().Get("paginationToken"))
	}
}

func (h host) historyPage(w http.ResponseWriter, q historyQuery, token string) {
	// A token holds only for the query that it came from.
	epoch, query := fmt.Sprint(h.tokenEpoch.Load(), "/"), fmt.Sprintf("%d+%d+%t+", q.Start, q.End, q.OnlyFailures)
	if strings.Contains(token, query) && !strings.HasPrefix(token, epoch) {
		refuse(w, 4000017, "The pagination token has expired.")
		return
	}
	found := h.search(q)
	from, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(token, "0"), epoch+query))
	if err != nil || from < 0 || from > len(found) {
		refuse(w, 4000014, "Invalid pagination token.")
		return
	}
	to, page, next := min(from+pageSize, len(found)), []json.RawMessage{}, ""
	for _, rec := range found[from:to] {
		page = append(page, rec.body)
	}
	if to < len(found) {
		next = epoch + query + strconv.Itoa(to)
	}
	fake.Reply(w, http.StatusOK, struct {
		Records []json.RawMessage `json:"notificationHistory"`
		HasMore bool              `json:"hasMore"`
		Token   string            `json:"paginationToken,omitempty"`
	}{page, next != "", next})
}

func (h host) search(q historyQuery) (found []record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, records := range h.purchases {
		for _, rec := range records {
			if at := rec.At.UnixMilli(); at >= q.Start && at < q.End && h.knows(rec.Notification) && (!q.OnlyFailures || h.undelivered[rec.UUID]) {
				found = append(found, rec)
			}
		}
	}
	slices.SortFunc(found, func(a, b record) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.UUID, b.UUID)) })
	return found
}
