// Package client calls the API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/entitled-go/entitled/internal/apperror"
)

// A Client is an API's address with a token.
type Client struct {
	URL, Token string
	// HTTP may be nil.
	HTTP *http.Client
}

// Path joins escaped parts into a path under /v1.
func Path(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// Get reads a path under /v1.
func Get[Reply any](ctx context.Context, c Client, path string) (Reply, error) {
	return Do[Reply](ctx, c, http.MethodGet, path, nil)
}

// Do sends body as JSON, unless it is nil. A refusal is an *apperror.Error.
func Do[Reply any](ctx context.Context, c Client, method, path string, body any) (reply Reply, err error) {
	data, err := c.Raw(ctx, method, path, body)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return reply, fmt.Errorf("%s does not answer like entitled's API: %w", c.URL, err)
	}
	return reply, nil
}

// Raw is Do without decoding the reply.
func (c Client) Raw(ctx context.Context, method, path string, body any) (data []byte, err error) {
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+"/v1"+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	if c.HTTP == nil {
		c.HTTP = pooled
	}
	res, err := c.HTTP.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	if data, err = io.ReadAll(res.Body); err != nil || res.StatusCode == http.StatusOK {
		return data, err
	}
	problem := apperror.Problem{Detail: c.URL + " answered " + res.Status}
	_ = json.Unmarshal(data, &problem) // A proxy's page leaves the status to speak.
	return nil, &apperror.Error{Kind: apperror.Kind(res.StatusCode), Message: problem.Detail}
}

var pooled = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64}}
