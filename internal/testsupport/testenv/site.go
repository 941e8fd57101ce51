package testenv

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/embedded/datadir"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// The tokens of every Site.
const (
	AdminToken = "test-admin-token"
	APIToken   = "test-application-token"
)

// A Site is a running deployment. In an all-in-one site, Receiver and Worker are the same process.
type Site struct {
	t                T
	Receiver, Worker *Process
	// Settings are those that the processes started with.
	Settings Settings

	URL, WebhookURL, UIURL string
	DatabaseURL, Namespace string
	// Admin calls the API with AdminToken.
	Admin    client.Client
	DB       *pgxpool.Pool
	Temporal temporal.Client
}

// Vendors gives the settings for the vendors' webhooks and APIs.
func Vendors(vendors ...fake.Vendor) Settings {
	settings := Settings{}
	for _, v := range vendors {
		settings = Merge(settings, v.WebhookSettings(), v.APISettings())
	}
	return settings
}

func newSite(t T, settings ...Settings) *Site {
	own := Settings{"WEBHOOK_ADDR": FreeAddr(), "API_ADDR": FreeAddr(), "WORKER_ADDR": FreeAddr(), "ADMIN_TOKEN": AdminToken, "API_TOKEN": APIToken, "SWEEP_INTERVAL": "0"}
	s := &Site{t: t, Settings: Merge(append([]Settings{own}, settings...)...)}
	s.URL, s.WebhookURL = "http://"+s.Settings["API_ADDR"], "http://"+s.Settings["WEBHOOK_ADDR"]
	s.Admin = client.Client{URL: s.URL, Token: AdminToken}
	return s
}

func (s *Site) connect(databaseURL, temporalAddr, namespace string) {
	var err error
	s.DB, err = pgxpool.New(s.t.Context(), databaseURL)
	require.NoError(s.t, err)
	s.t.Cleanup(s.DB.Close)
	s.DatabaseURL, s.Namespace, s.Temporal = databaseURL, namespace, dial(s.t, temporalAddr, namespace)
}

// Deploy runs a receiver and a worker, with a database and a namespace of their own on the shared servers.
func Deploy(t T, settings ...Settings) *Site {
	s := Prepare(t, SharedPostgres().Database(t), SharedTemporal(), settings...)
	s.Start()
	return s
}

// Prepare is Deploy on the given servers, without starting the processes.
func Prepare(t T, databaseURL string, server *Temporal, settings ...Settings) *Site {
	namespace := server.Namespace(t)
	s := newSite(t, append([]Settings{{
		"DATABASE_URL": databaseURL, "ENCRYPTION_KEYS": keyring.NewKey(), "TEMPORAL_UI_URL": server.UIURL,
		"=TEMPORAL_ADDRESS": server.Addr, "=TEMPORAL_NAMESPACE": namespace,
	}}, settings...)...)
	s.connect(databaseURL, server.Addr, namespace)
	s.Receiver, s.Worker, s.UIURL = NewProcess(t, "receiver", s.Settings), NewProcess(t, "worker", s.Settings), server.UIURL
	return s
}

// Start starts a separate receiver and worker.
func (s *Site) Start() {
	s.Receiver.Start(Ready)
	s.Worker.Start(Ready)
}

// Restart stops a separate receiver and worker, and starts them with further settings.
func (s *Site) Restart(settings Settings) {
	for _, p := range []*Process{s.Receiver, s.Worker} {
		require.Zero(s.t, p.Stop())
		p.Settings = Merge(p.Settings, settings)
	}
	s.Start()
}

// AllInOne runs entitled, on a private PostgreSQL unless the settings name a database.
func AllInOne(t T, settings Settings, args ...string) *Site {
	s := newSite(t, Settings{"DATA_DIR": TempDir(t), "TEMPORAL_ADDR": FreeAddr(), "TEMPORAL_UI_ADDR": FreeAddr()}, settings)
	s.Receiver = NewProcess(t, "entitled", s.Settings, args...).Start(Running)
	endpoint, found := datadir.Find(s.Settings["DATA_DIR"])
	require.True(t, found)
	if endpoint.DatabaseURL == "" {
		endpoint.DatabaseURL = s.Settings["DATABASE_URL"]
	}
	s.Worker, s.UIURL = s.Receiver, endpoint.TemporalUI
	s.connect(endpoint.DatabaseURL, endpoint.Temporal, "default")
	return s
}

// HTTP keeps enough connections open for a burst.
var HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}, Timeout: Patience}

// Deliver posts one webhook to a base URL, and gives the reply's status and body.
func Deliver(baseURL, provider string, header http.Header, body []byte) (int, string, error) {
	req, err := http.NewRequest(http.MethodPost, baseURL+"/webhooks/"+provider, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.Header = header
	res, err := HTTP.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = res.Body.Close() }()
	reply, err := io.ReadAll(res.Body)
	return res.StatusCode, string(reply), err
}

// Post delivers events, and requires that each is acknowledged.
func (s *Site) Post(v fake.Vendor, events ...fake.Event) {
	s.t.Helper()
	for _, e := range events {
		status, reply, err := Deliver(s.WebhookURL, v.Name(), v.Sign(e.Body), e.Body)
		require.NoError(s.t, err)
		require.Equal(s.t, http.StatusOK, status, reply)
	}
}

// Send delivers events one after another, each when the last has its final status.
func (s *Site) Send(v fake.Vendor, events ...fake.Event) {
	s.t.Helper()
	for _, e := range events {
		s.Post(v, e)
		s.Await(e.ID)
	}
}

// Await gives an event once it is no longer pending.
func (s *Site) Await(id string) (e apitypes.EventDetail) {
	s.t.Helper()
	Until(s.t, "event "+id, func() bool {
		e = Get[apitypes.EventDetail](s, client.Path("events", id))
		return e.Status != apitypes.Pending
	})
	return e
}

// Drain waits until no event is pending.
func (s *Site) Drain() {
	s.t.Helper()
	Until(s.t, "all events", func() bool { return Get[apitypes.Summary](s, "/status").Events.Pending == 0 })
}

// Get reads a path under /v1 as the admin, and requires success.
func Get[Reply any](s *Site, path string) Reply {
	s.t.Helper()
	return Do[Reply](s, http.MethodGet, path, nil)
}

// Do calls the API as the admin, and requires success.
func Do[Reply any](s *Site, method, path string, body any) Reply {
	s.t.Helper()
	reply, err := client.Do[Reply](s.t.Context(), s.Admin, method, path, body)
	require.NoError(s.t, err, "%s %s", method, path)
	return reply
}

// Register makes subjects known.
func (s *Site) Register(subjects ...string) {
	s.t.Helper()
	for batch := range slices.Chunk(subjects, apitypes.RegistrationsMax) {
		var body apitypes.ImportRequest
		for _, subject := range batch {
			body.Subjects = append(body.Subjects, apitypes.Registration{ID: subject})
		}
		Do[apitypes.ImportReport](s, http.MethodPost, "/subjects", body)
	}
}

// Map puts the fakes' product in the catalogue of each vendor.
func (s *Site) Map(vendors ...fake.Vendor) {
	s.t.Helper()
	for _, v := range vendors {
		Do[apitypes.CatalogueEdit](s, http.MethodPut, client.Path("products", v.Name(), fake.Product), apitypes.MappingRequest{Entitlements: []string{fake.Entitlement}})
	}
}

// Pro gives a subject's fake.Entitlement, which is zero if they have never had it.
func (s *Site) Pro(subject string) billing.Entitlement {
	s.t.Helper()
	for _, e := range Get[apitypes.Access](s, client.Path("subjects", subject, "entitlements")).Entitlements {
		if e.ID == fake.Entitlement {
			return e
		}
	}
	return billing.Entitlement{}
}

// Analytics gives a subject's rows.
func (s *Site) Analytics(subject string) []apitypes.AnalyticsEvent {
	s.t.Helper()
	return Get[apitypes.List[apitypes.AnalyticsEvent]](s, "/analytics?limit=1000&subject="+url.QueryEscape(subject)).Items
}

// Revenue sums rows, in the form "9.99".
func Revenue(rows []apitypes.AnalyticsEvent) string {
	var sum decimal.Decimal
	for _, row := range rows {
		if row.Amount != nil {
			sum = sum.Add(*row.Amount)
		}
	}
	return sum.StringFixed(2)
}

// Count runs a query that gives one number.
func (s *Site) Count(sql string, args ...any) (n int) {
	s.t.Helper()
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), sql, args...).Scan(&n))
	return n
}

// Exec runs SQL in the site's database.
func (s *Site) Exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.DB.Exec(s.t.Context(), sql, args...)
	require.NoError(s.t, err)
}

// Try runs entitlectl as the admin, and gives its standard output, its errors and its exit code.
func (s *Site) Try(args ...string) (stdout, stderr string, code int) {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), Program(s.t, "entitlectl"), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = Environ(Settings{"URL": s.URL, "TOKEN": AdminToken}), &out, &errs
	_ = cmd.Run() // The exit code tells.
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// Ctl is Try that requires success.
func (s *Site) Ctl(args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.Try(args...)
	require.Zero(s.t, code, "entitlectl %v: %s%s", args, stdout, stderr)
	return stdout
}
