package temporalserver

import (
	ui "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/sdk/client"
)

func (s *Server) startUI(listen string) error {
	addr, err := reserve("ENTITLED_TEMPORAL_UI_ADDR", listen)
	if err != nil {
		return err
	}
	server := ui.NewServer(server_options.WithConfigProvider(&uiconfig.Config{
		TemporalGRPCAddress: s.Addr, Host: addr.IP.String(), Port: addr.Port, EnableUI: true, HideLogs: true,
		DefaultNamespace: client.DefaultNamespace, DisableNewsFetch: true,
		// It is served without TLS, and would otherwise lose the cookie that its buttons need.
		CORS: uiconfig.CORS{CookieInsecure: true},
	}))
	go func() { _ = server.Start() }() // It ends the process itself if it cannot listen.
	s.UIURL, s.stops = "http://"+reachable(addr), append(s.stops, server.Stop)
	return nil
}
