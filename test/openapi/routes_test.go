// Package openapi_test holds the API's description to the real routes and replies.
package openapi_test

import (
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/api"
	"github.com/entitled-go/entitled/internal/service"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// load checks a description, and gives its operations by ID.
func load(t *testing.T, file []byte) (*openapi3.T, map[string]*routers.Route) {
	doc, err := openapi3.NewLoader().LoadFromData(file)
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	operations := map[string]*routers.Route{}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			operations[op.OperationID] = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: op}
		}
	}
	return doc, operations
}

func TestRoutesAndFileMatch(t *testing.T) {
	// The programs add these to the router themselves. TestOperations calls them.
	served := []string{"GET /healthz", "GET /readyz", "GET /metrics"}
	router := chi.NewRouter()
	api.Mount(router, &service.Service{})
	require.NoError(t, chi.Walk(router, func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		served = append(served, method+" "+path)
		return nil
	}))

	var described []string
	_, operations := load(t, api.OpenAPI)
	for _, route := range operations {
		described = append(described, route.Method+" "+route.Path)
	}
	require.ElementsMatch(t, served, described, "A is the router, and B is openapi.yaml")
}
