package fakesink

import (
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

const (
	appPath = "/webhooks/entitled"
	appKey  = "the fake application's secret"
)

// A Message is one attempt that the application accepted.
type Message struct {
	// ID is the header webhook-id.
	ID   string
	Body []byte
}

// An App takes notifications, and answers 401 to those that the Standard Webhooks
// reference library does not verify. Close its API when done.
type App struct {
	api      *fake.Server
	mu       sync.Mutex
	messages []Message
}

// NewApp starts an application.
func NewApp() *App {
	verifier, err := standardwebhooks.NewWebhookRaw([]byte(appKey))
	if err != nil {
		panic(err)
	}
	a := &App{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+appPath, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || verifier.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.messages = append(a.messages, Message{r.Header.Get(standardwebhooks.HeaderWebhookID), body})
		w.WriteHeader(http.StatusNoContent)
	})
	a.api = fake.NewServer(mux)
	return a
}

// API is the server, for faults and for Close.
func (a *App) API() *fake.Server { return a.api }

// Settings point the product here. The names lack the prefix ENTITLED_.
func (a *App) Settings() map[string]string {
	return map[string]string{
		"NOTIFY_URL":    a.api.URL + appPath,
		"NOTIFY_SECRET": "whsec_" + base64.StdEncoding.EncodeToString([]byte(appKey)),
	}
}

// Messages are all accepted attempts in order of arrival, repeats included.
func (a *App) Messages() []Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.messages)
}
