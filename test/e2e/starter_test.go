package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/inbox/starter"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/pg"
	"github.com/entitled-go/entitled/internal/temporalclient"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestAStalledTemporalIsNotSentEverMoreStarts(t *testing.T) {
	t.Parallel()
	const limit = 4
	keys, err := keyring.New([]string{keyring.NewKey()})
	require.NoError(t, err)
	db, err := pg.Open(t.Context(), testenv.SharedPostgres().Database(t), 4, keys)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	events := inbox.New(db)
	for i := range 10 * limit {
		_, err := events.Receive(t.Context(), "stripe", fmt.Sprint("evt_", i), "type", []byte("{}"))
		require.NoError(t, err)
	}

	var inFlight, sent atomic.Int64
	stall := func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if !strings.HasSuffix(method, "/StartWorkflowExecution") {
			return call(ctx, method, req, reply, conn, opts...)
		}
		assert.LessOrEqual(t, inFlight.Add(1), int64(limit))
		defer inFlight.Add(-1)
		sent.Add(1)
		<-ctx.Done()
		return ctx.Err()
	}
	server := testenv.SharedTemporal()
	options := testenv.TemporalOptions(server.Addr, server.Namespace(t))
	options.ConnectionOptions.DialOptions = []grpc.DialOption{grpc.WithChainUnaryInterceptor(stall)}
	c, err := temporalclient.New(temporalclient.Options{Client: options, Deployment: "test", Log: testenv.Silent})
	require.NoError(t, err)
	t.Cleanup(c.SDK.Close)

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		starter.New(events, c, starter.Share{Fresh: true, Backlog: true}, limit, testenv.Silent).Run(t.Context())
	})
	testenv.Until(t, "the starts that follow the first ones' timeout", func() bool { return sent.Load() > limit })
}
