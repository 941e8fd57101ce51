package faults

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A remote is a fake server that can have outages.
type remote struct {
	mu      sync.Mutex
	outages []*outage
	// unauthorized counts the requests whose credentials or signature the fake refused.
	unauthorized atomic.Int64
}

// An outage begins with the first request after the one before it, so that a quiet spell cannot waste it.
type outage struct {
	answer  fake.Fault
	lasting time.Duration
	fired   func()
	until   time.Time
}

func newRemote(server *fake.Server) *remote {
	r := &remote{}
	server.Fail(func(w http.ResponseWriter, req *http.Request, real http.Handler) {
		if o := r.present(); o != nil {
			o.answer(w, req, real)
			return
		}
		real.ServeHTTP(refusals{w, &r.unauthorized}, req)
	})
	return r
}

func (r *remote) plan(o *outage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outages = append(r.outages, o)
}

func (r *remote) present() *outage {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; len(r.outages) > 0; r.outages = r.outages[1:] {
		o := r.outages[0]
		if o.until.IsZero() {
			o.until = time.Now().Add(o.lasting)
			o.fired()
		}
		if time.Now().Before(o.until) {
			return o
		}
	}
	return nil
}

type refusals struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (r refusals) WriteHeader(status int) {
	if status == http.StatusUnauthorized {
		r.count.Add(1)
	}
	r.ResponseWriter.WriteHeader(status)
}

// loseReply does the work and drops the connection, which forces the sender to repeat what was accepted.
func loseReply(_ http.ResponseWriter, r *http.Request, real http.Handler) {
	real.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

var (
	writeFailures = []fake.Fault{loseReply, loseReply, fake.Status(http.StatusServiceUnavailable, ""), fake.Status(http.StatusTooManyRequests, "1")}
	readFailures  = []fake.Fault{
		loseReply, fake.HalfReply, fake.Body("<html>Back soon</html>"),
		fake.Status(http.StatusInternalServerError, ""), fake.Status(http.StatusTooManyRequests, "1"),
	}
)
