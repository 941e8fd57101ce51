package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A link is the programs' way to a server: toxiproxy, and behind it a relay, which
// can reach a Unix socket and is the witness of what a fault did to the traffic.
type link struct {
	t     *testing.T
	proxy *toxiproxy.Proxy
	// probe makes a round trip through the proxy.
	probe       func() error
	open, bytes atomic.Int64
}

// A gate reads the opening of a connection, and says whether it may pass.
type gate func(io.Reader) bool

func newLink(t *testing.T, network, address string, admit gate) *link {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = relay.Close() })
	// The server only carries the proxy's logger and metrics: its control API never listens.
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &link{t: t, proxy: toxiproxy.NewProxy(server, network, testenv.FreeAddr(), relay.Addr().String())}
	go func() {
		for {
			near, err := relay.Accept()
			if err != nil {
				return
			}
			go l.relay(near, network, address, admit)
		}
	}()
	require.NoError(t, l.proxy.Start())
	t.Cleanup(l.proxy.Stop)
	return l
}

func (l *link) relay(near net.Conn, network, address string, admit gate) {
	defer func() { _ = near.Close() }()
	var opening bytes.Buffer
	if admit != nil && !admit(io.TeeReader(near, &opening)) {
		return
	}
	far, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	l.open.Add(1)
	defer l.open.Add(-1)
	ended := make(chan struct{}, 2)
	carry := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, io.TeeReader(from, l)) // Either way, the connection is over.
		ended <- struct{}{}
	}
	go carry(far, io.MultiReader(&opening, near))
	go carry(near, far)
	<-ended
}

// Write counts what the relay carries.
func (l *link) Write(data []byte) (int, error) {
	l.bytes.Add(int64(len(data)))
	return len(data), nil
}

// postgresGate keeps the port private: the server trusts whoever reaches its socket,
// so a session must name the token. A request to cancel a query has a key of its own.
func postgresGate(token string) gate {
	const cancelCode, startupMax = 80877102, 10_000
	return func(r io.Reader) bool {
		var head struct{ Length, Code uint32 }
		if binary.Read(r, binary.BigEndian, &head) != nil || head.Length < 8 || head.Length > startupMax {
			return false
		}
		rest := make([]byte, head.Length-8)
		_, err := io.ReadFull(r, rest)
		return err == nil && (head.Code == cancelCode || bytes.Contains(rest, []byte(token)))
	}
}

// cut drops every connection, and refuses new ones for a while.
func (l *link) cut(f fault) {
	testenv.Until(l.t, "a connection to cut", func() bool { return l.open.Load() > 0 })
	l.proxy.Stop()
	testenv.Until(l.t, "every connection to drop", func() bool { return l.open.Load() == 0 })
	f.fired()
	time.Sleep(f.lasting)
	require.NoError(l.t, l.proxy.Start())
}

// slow delays replies. It has fired if the programs' traffic flowed meanwhile, and a probe was delayed.
func (l *link) slow(f fault) {
	delay := between(f.rng, 50*time.Millisecond, 700*time.Millisecond).Truncate(time.Millisecond)
	defer l.delay(delay)()
	before := l.bytes.Load()
	time.Sleep(f.lasting)
	carried, began := l.bytes.Load() > before, time.Now()
	if l.probe() == nil && time.Since(began) >= delay && carried {
		f.fired()
	}
}

func (l *link) delay(by time.Duration) (lift func()) {
	toxic, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":"latency","attributes":{"latency":%d}}`, by.Milliseconds())))
	require.NoError(l.t, err)
	return func() { require.NoError(l.t, l.proxy.Toxics.RemoveToxic(l.t.Context(), toxic.Name)) }
}
