package fakepaddle

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

type endpoint func(r *http.Request) (status int, body string)

type route struct {
	permission string
	answer     endpoint
}

func (v *Vendor) routes() http.Handler {
	mux := http.NewServeMux()
	for path, route := range map[string]route{
		"subscriptions":      {"subscription.read", many(&v.subscriptions, 50, 200, Subscription.listed)},
		"subscriptions/{id}": {"subscription.read", one(&v.subscriptions, Subscription.json)},
		"transactions":       {"transaction.read", many(&v.transactions, 30, 30, Transaction.listed)},
		"transactions/{id}":  {"transaction.read", one(&v.transactions, Transaction.json)},
		"adjustments":        {"adjustment.read", many(&v.adjustments, 10, 50, Adjustment.listed)},
		"notifications":      {"notification.read", many(&v.undelivered, 50, 200, notification.listed)},
		"events":             {"notification.read", many(&v.events, 50, 200, notification.event)},
	} {
		mux.HandleFunc("GET /"+path, func(w http.ResponseWriter, r *http.Request) {
			status, body := v.serve(r, route)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	return mux
}

func (v *Vendor) serve(r *http.Request, to route) (status int, body string) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+APIKey:
		return http.StatusForbidden, problem("invalid_token")
	case slices.Contains(v.denied, to.permission):
		return http.StatusForbidden, problem("forbidden") // Paddle does not name the permission.
	}
	return to.answer(r)
}

func problem(code string) string {
	return fmt.Sprintf(`{"error":{"type":"request_error","code":%q,"detail":"The request failed.",`+
		`"documentation_url":"https://example.com/errors/%s"},"meta":{"request_id":"1"}}`, code, code)
}

func one[T any](t *fake.Table[T], render func(T) string) endpoint {
	return func(r *http.Request) (int, string) {
		row, found := t.Get(r.PathValue("id"))
		if !found {
			return http.StatusNotFound, problem("not_found")
		}
		return http.StatusOK, `{"data":` + render(row) + `,"meta":{"request_id":"1"}}`
	}
}

// many lists a table. Listed renders a row, or nothing if the request's filters leave it out.
func many[T any](t *fake.Table[T], sizeDefault, sizeMax int, listed func(T, *http.Request) string) endpoint {
	return func(r *http.Request) (int, string) {
		size, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), strconv.Itoa(sizeDefault)))
		if size < 1 {
			return http.StatusBadRequest, problem("bad_request")
		}
		q := fake.Query{After: r.FormValue("after"), Size: min(size, sizeMax), Ascending: r.FormValue("order_by") == "id[ASC]"}
		for _, indexed := range []string{"customer_id", "subscription_id", "transaction_id"} {
			if value := r.FormValue(indexed); value != "" && !strings.Contains(value, ",") {
				q.Filter = fake.By(indexed, value)
			}
		}
		entities, last, more := t.Page(q, func(row T) string { return listed(row, r) })
		// As at Paddle, the next URL keeps the filters, and the last page has one too.
		query := r.URL.Query()
		if query.Del("after"); last != "" {
			query.Set("after", last)
		}
		next := "http://" + r.Host + r.URL.Path + "?" + query.Encode()
		return http.StatusOK, fmt.Sprintf(`{"data":%s,"meta":{"request_id":"1","pagination":{"per_page":%d,"next":%s,"has_more":%t}}}`,
			array(entities), q.Size, fake.Text(next), more)
	}
}

// ifWanted renders a row whose fields pass all of the request's filters, each of which is a list.
func ifWanted(r *http.Request, fields map[string]string, render func() string) string {
	for name, value := range fields {
		if wanted := r.FormValue(name); wanted != "" && !slices.Contains(strings.Split(wanted, ","), value) {
			return ""
		}
	}
	return render()
}

func (s Subscription) listed(r *http.Request) string {
	return ifWanted(r, map[string]string{"customer_id": s.Customer, "status": s.Status}, s.json)
}

func (t Transaction) listed(r *http.Request) string {
	return ifWanted(r, map[string]string{"customer_id": t.Customer, "subscription_id": t.Subscription, "status": t.Status, "origin": t.Origin}, t.json)
}

func (a Adjustment) listed(r *http.Request) string {
	return ifWanted(r, map[string]string{
		"customer_id": a.of.Customer, "subscription_id": a.of.Subscription, "transaction_id": a.of.ID, "status": a.Status, "action": a.Action,
	}, a.json)
}

func (n notification) listed(r *http.Request) string {
	if from, _ := time.Parse(time.RFC3339, r.FormValue("from")); n.At.Before(from) {
		return ""
	}
	return ifWanted(r, map[string]string{"status": n.Status}, func() string { return string(fake.JSON(n)) })
}

// event renders the payload as the list of events has it.
func (n notification) event(*http.Request) string {
	return strings.Replace(string(n.Payload), `"notification_id":"`+n.ID+`",`, "", 1)
}
