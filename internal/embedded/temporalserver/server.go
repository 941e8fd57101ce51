// Package temporalserver runs the real Temporal server and its Web UI in this process, on PostgreSQL.
package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	loopback = "127.0.0.1"
	// shards is fixed at the first start. Few suit one machine.
	shards = 4
	// retention is how long a finished workflow can be seen and reset.
	retention = 7 * 24 * time.Hour
)

// Options configure the server.
type Options struct {
	// DatabaseURL's database gets the schemas temporal and temporal_visibility.
	DatabaseURL  string
	Addr, UIAddr string
	Log          *slog.Logger
}

// A Server is running, and has the namespace "default".
type Server struct {
	// Addr and UIURL are how this machine reaches it.
	Addr, UIURL string

	stops []func()
}

// Start sets up or upgrades Temporal's storage, and starts the server.
func Start(ctx context.Context, opts Options) (_ *Server, err error) {
	s := &Server{}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	conn, err := pgx.Connect(ctx, opts.DatabaseURL)
	if err != nil {
		return nil, fmt.Errorf("connect to ENTITLED_DATABASE_URL: %w", err)
	}
	s.stops = append(s.stops, func() { _ = conn.Close(context.Background()) })
	logger := &serverLog{log: opts.Log}
	persistence, err := prepareStorage(ctx, conn, logger)
	if err != nil {
		return nil, err
	}
	frontend, err := reserve("ENTITLED_TEMPORAL_ADDR", opts.Addr)
	if err != nil {
		return nil, err
	}
	s.Addr = reachable(frontend)

	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for _, name := range temporal.DefaultServices {
		addr := frontend
		if name != string(primitives.FrontendService) {
			if addr, err = reserve("a loopback port", loopback+":0"); err != nil {
				return nil, err
			}
		}
		services[name] = config.Service{RPC: config.RPC{GRPCPort: addr.Port, BindOnIP: addr.IP.String()}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(reachable(addr))
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(&config.Config{
			Global:      config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
			Persistence: persistence, Services: services,
			PublicClient:        config.PublicClient{HostPort: s.Addr},
			DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
			ClusterMetadata: &cluster.Config{
				FailoverVersionIncrement: 10, MasterClusterName: "active", CurrentClusterName: "active",
				ClusterInformation: map[string]cluster.ClusterInformation{"active": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: s.Addr}},
			},
		}),
		temporal.ForServices(temporal.DefaultServices), temporal.WithStaticHosts(hosts), temporal.WithLogger(logger),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
		temporal.WithDynamicConfigClient(settings), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	s.stops = append(s.stops, func() {
		logger.serving.Store(false)
		_ = server.Stop() // All that it has is in the database.
	})
	if err := s.registerNamespace(ctx); err != nil {
		return nil, fmt.Errorf("create Temporal's namespace: %w", err)
	}
	logger.serving.Store(true)
	return s, s.startUI(opts.UIAddr)
}

// Stop stops what was started, last first.
func (s *Server) Stop() {
	for i := len(s.stops) - 1; i >= 0; i-- {
		s.stops[i]()
	}
}

var settings = dynamicconfig.StaticClient{
	// PostgreSQL's column holds no more.
	dynamicconfig.MaxIDLengthLimit.Key(): 255,
	// One machine gains nothing from partitions, and pays for forwarding between them.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	// Most workflows have closed by the next poll, which then spares the search index their "running" row.
	dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 2,
	// The default of 512 writes at once takes the CPU from workflows in bursts.
	dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key(): 8,
}

// reserve proves an address free, and picks the port if it is zero. The server cannot take a listener.
func reserve(setting, addr string) (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp4", addr)
	if err != nil {
		return nil, fmt.Errorf("%s must be a free IPv4 address of this machine: %w", setting, err)
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func reachable(addr *net.TCPAddr) string {
	if addr.IP.IsUnspecified() {
		return net.JoinHostPort(loopback, strconv.Itoa(addr.Port))
	}
	return addr.String()
}

func (s *Server) registerNamespace(ctx context.Context) error {
	namespaces, err := client.NewNamespaceClient(client.Options{HostPort: s.Addr, Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer namespaces.Close()
	err = namespaces.Register(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(retention),
	})
	if _, exists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); exists {
		return nil
	}
	return err
}
