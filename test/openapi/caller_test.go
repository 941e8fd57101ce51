package openapi_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A caller calls a deployment by the operation IDs in the file that it serves.
type caller struct {
	*testenv.Site
	t          *testing.T
	doc        *openapi3.T
	operations map[string]*routers.Route
	// succeeded holds the operations that have answered 200.
	succeeded map[string]bool
}

// A request's args fill the path's parameters in order.
type request struct {
	args        []string
	query, body string
}

func at(args ...string) request { return request{args: args} }

func (r request) asking(query string) request { r.query = query; return r }

func (r request) sending(body string) request { r.body = body; return r }

func deploy(t *testing.T, settings ...testenv.Settings) *caller {
	c := &caller{Site: testenv.Deploy(t, settings...), t: t, succeeded: map[string]bool{}}
	res, err := testenv.HTTP.Get(c.URL + "/openapi.yaml")
	require.NoError(t, err)
	file, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	c.doc, c.operations = load(t, file)
	return c
}

// ok is expect for success.
func (c *caller) ok(operation string, r request) gjson.Result {
	c.t.Helper()
	return c.expect(http.StatusOK, operation, r)
}

// some is ok that requires items at the given paths, since an empty list fits any schema.
func (c *caller) some(operation string, r request, lists ...string) gjson.Result {
	c.t.Helper()
	reply := c.ok(operation, r)
	for _, list := range lists {
		require.NotEmpty(c.t, reply.Get(list).Array(), "%s of %s: %s", list, operation, reply)
	}
	return reply
}

// expect calls as the admin. The request must be one that the file allows.
func (c *caller) expect(status int, operation string, r request) gjson.Result {
	c.t.Helper()
	input := c.prepare(testenv.AdminToken, operation, r)
	require.NoError(c.t, openapi3filter.ValidateRequest(c.t.Context(), input), operation)
	for name := range input.Request.URL.Query() {
		listed := input.Route.Operation.Parameters.GetByInAndName("query", name) != nil || input.Route.PathItem.Parameters.GetByInAndName("query", name) != nil
		assert.True(c.t, listed, "%s does not list the parameter %s", operation, name)
	}
	if r.body != "" {
		schema := input.Route.Operation.RequestBody.Value.Content.Get("application/json").Schema.Value
		assert.Empty(c.t, undocumented("", gjson.Parse(r.body), schema), "the request of %s", operation)
	}
	got, reply := c.exchange(input)
	require.Equal(c.t, status, got, "%s: %s", operation, reply)
	c.succeeded[operation] = c.succeeded[operation] || got == http.StatusOK
	return reply
}

var parameter = regexp.MustCompile(`\{\w+\}`)

func (c *caller) prepare(token, operation string, r request) *openapi3filter.RequestValidationInput {
	c.t.Helper()
	route, params := c.operations[operation], map[string]string{}
	require.NotNil(c.t, route, "the file has no operation %s", operation)
	path := parameter.ReplaceAllStringFunc(route.Path, func(name string) string {
		value := r.args[len(params)]
		params[strings.Trim(name, "{}")] = value
		return url.PathEscape(value)
	})
	req, err := http.NewRequestWithContext(c.t.Context(), route.Method, c.URL+path+"?"+r.query, strings.NewReader(r.body))
	require.NoError(c.t, err)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, IncludeResponseStatus: true}
	return &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route, Options: options}
}

// anywhere are the statuses that the file's default reply stands for.
var anywhere = []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable}

// exchange sends a request, and holds the reply to the file.
func (c *caller) exchange(input *openapi3filter.RequestValidationInput) (int, gjson.Result) {
	c.t.Helper()
	res, err := testenv.HTTP.Do(input.Request)
	require.NoError(c.t, err)
	body, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, res.Body.Close())

	op, reply := input.Route.Operation, gjson.ParseBytes(body)
	output := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: res.StatusCode, Header: res.Header, Options: input.Options}
	require.NoError(c.t, openapi3filter.ValidateResponse(c.t.Context(), output.SetBodyBytes(body)), "%s answered %s", op.OperationID, body)
	described := op.Responses.Status(res.StatusCode)
	if described == nil {
		require.Contains(c.t, anywhere, res.StatusCode, "%s does not list this status: %s", op.OperationID, body)
		described = op.Responses.Default()
	}
	if json.Valid(body) {
		schema := described.Value.Content.Get(res.Header.Get("Content-Type")).Schema.Value
		assert.Empty(c.t, undocumented("", reply, schema), "the reply of %s", op.OperationID)
	}
	return res.StatusCode, reply
}
