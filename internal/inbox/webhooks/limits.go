package webhooks

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/entitled-go/entitled/internal/apperror"
)

// Signatures can be checked only after the body is read, so strangers can make us
// read. These limits bound what they can hold, and leave room for real senders.
const (
	// BodyBytesMax is the largest event accepted.
	BodyBytesMax = 2 << 20
	// ownBytes of each body need no share of sharedBytes, so that ordinary events always fit.
	ownBytes       = 32 << 10
	sharedBytes    = 24 << 20
	connectionsMax = 1024
	headerBytesMax = 16 << 10
	readTimeout    = 10 * time.Second
)

var errTooLarge = apperror.New(apperror.TooLarge, "the body is larger than 2 MiB")

// readBody takes memory only as bytes arrive, so that a declared length costs nothing.
func readBody(w http.ResponseWriter, r *http.Request, memory *semaphore.Weighted) (body []byte, release func(), err error) {
	var held int64
	release = func() { memory.Release(held) }
	if r.ContentLength > BodyBytesMax {
		return nil, release, errTooLarge
	}
	source := http.MaxBytesReader(w, r.Body, BodyBytesMax)
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), ownBytes)+bytes.MinRead))
	for step := int64(ownBytes); ; step = int64(buffer.Len()) {
		_, err := io.CopyN(buffer, source, step)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return nil, release, errTooLarge
		}
		switch {
		case errors.Is(err, io.EOF):
			return buffer.Bytes(), release, nil
		case err != nil:
			return nil, release, apperror.New(apperror.Invalid, "the body did not arrive whole within %s", readTimeout)
		case !memory.TryAcquire(int64(buffer.Len())):
			return nil, release, apperror.New(apperror.Unavailable, "too many large bodies are arriving at once")
		}
		held += int64(buffer.Len())
	}
}

type markKey struct{}

// markAuthenticated moves a request's connection to the back of the line for eviction.
func markAuthenticated(r *http.Request) {
	if mark, ok := r.Context().Value(markKey{}).(func()); ok {
		mark()
	}
}

// Server serves webhooks within the limits. At the limit of connections it closes the
// one that has gone longest without an authentic request, rather than refuse a new one.
func Server(routes http.Handler) *http.Server {
	open, _ := lru.NewWithEvict(connectionsMax, func(conn net.Conn, _ struct{}) { _ = conn.Close() }) // Fails only for a size of zero.
	return &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: readTimeout / 2,
		ReadTimeout:       readTimeout,
		WriteTimeout:      3 * readTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    headerBytesMax,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			open.Add(conn, struct{}{})
			return context.WithValue(ctx, markKey{}, func() { open.Get(conn) })
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				open.Remove(conn)
			}
		},
	}
}
