// Package temporalclient is our side of a Temporal namespace: it prepares it, and starts and resets workflows.
package temporalclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/time/rate"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/workflows"
)

// Options configure a Client.
type Options struct {
	Client client.Options
	// Deployment identifies our data, and Location the database that holds it, which tells a copy from
	// the original. Location is empty where Temporal's data is copied along with ours.
	Deployment, Location string
	// Eager says that a worker shares this client.
	Eager bool
	// Regular makes new events skip their local attempts.
	Regular bool
	UIURL   string
	Log     *slog.Logger
}

// A Client is usable once Prepare has returned.
type Client struct {
	SDK   client.Client
	opts  Options
	ready chan struct{}
}

// New makes no connection, so that a receiver can start while Temporal is down.
func New(opts Options) (*Client, error) {
	opts.Client.Namespace = cmp.Or(opts.Client.Namespace, client.DefaultNamespace)
	c, err := client.NewLazyClient(opts.Client)
	if err != nil {
		return nil, fmt.Errorf("the TEMPORAL_* settings are unusable: %w", err)
	}
	return &Client{SDK: c, opts: opts, ready: make(chan struct{})}, nil
}

// Link gives a workflow's page in the Web UI, or nothing if we know of no UI.
func (c *Client) Link(workflowID string) string {
	if c.opts.UIURL == "" {
		return ""
	}
	return c.opts.UIURL + "/namespaces/" + url.PathEscape(c.opts.Client.Namespace) + "/workflows/" + url.PathEscape(workflowID)
}

// claimID is a workflow that never runs, and records whose the namespace is. Unlike
// a namespace's own data, a workflow can be written on Temporal Cloud too.
const claimID = inbox.ReservedPrefix + "deployment"

var errForeign = errors.New("belongs to a deployment with another database")

// Prepare registers the search attributes and claims the namespace. It waits out an
// outage, and fails only if the namespace is another deployment's.
func (c *Client) Prepare(ctx context.Context) error {
	warned, began := rate.Sometimes{Interval: 30 * time.Second}, time.Now()
	for {
		err := c.claim(ctx)
		if err == nil {
			close(c.ready)
			return nil
		}
		if errors.Is(err, errForeign) {
			return fmt.Errorf("the Temporal namespace %q %w: set TEMPORAL_NAMESPACE to one of our own, or, if this database replaces that one for good, terminate the workflow %s",
				c.opts.Client.Namespace, err, claimID)
		}
		// New namespaces and attributes take some seconds to reach all of a cluster.
		pause := 200 * time.Millisecond
		if time.Since(began) > 5*time.Second {
			pause = time.Second
			warned.Do(func() { c.opts.Log.Warn("waiting for Temporal", "cause", err) })
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c *Client) claim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	keys := []temporal.SearchAttributeKeyKeyword{workflows.Provider, workflows.EventType, workflows.Outcome, workflows.StuckAt}
	var names []string
	var values []temporal.SearchAttributeUpdate
	for _, key := range keys {
		names, values = append(names, key.GetName()), append(values, key.ValueSet("-"))
	}
	probe := client.StartWorkflowOptions{
		ID: claimID, TaskQueue: claimID, Memo: map[string]any{"deployment": c.opts.Deployment, "location": c.opts.Location},
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            "Reserves this namespace for one database. It stays open, and no worker takes it.",
	}
	if _, err := c.SDK.ExecuteWorkflow(ctx, probe, "ReserveNamespace"); err != nil {
		return err
	}
	described, err := c.SDK.DescribeWorkflowExecution(ctx, claimID, "")
	if err != nil {
		return err
	}
	var holder, location string
	memo, decode := described.GetWorkflowExecutionInfo().GetMemo().GetFields(), converter.GetDefaultDataConverter().FromPayload
	if err := errors.Join(decode(memo["deployment"], &holder), decode(memo["location"], &location)); err != nil {
		return err
	}
	if holder != c.opts.Deployment || location != "" && location != c.opts.Location {
		return errForeign
	}
	// An unregistered attribute fails even a start that would change nothing.
	probe.TypedSearchAttributes = temporal.NewSearchAttributes(values...)
	_, err = c.SDK.ExecuteWorkflow(ctx, probe, "ReserveNamespace")
	if _, missing := errors.AsType[*serviceerror.InvalidArgument](err); !missing {
		return err
	}
	var refusal error
	for _, name := range names {
		_, err := c.SDK.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
			Namespace:        c.opts.Client.Namespace,
			SearchAttributes: map[string]enums.IndexedValueType{name: enums.INDEXED_VALUE_TYPE_KEYWORD},
		})
		refusal = cmp.Or(refusal, err)
	}
	return fmt.Errorf("the namespace needs the Keyword search attributes %v; on Temporal Cloud, create them in the namespace's settings: %w", names, cmp.Or(refusal, err))
}

// Ready fails until Prepare has succeeded.
func (c *Client) Ready() error {
	select {
	case <-c.ready:
		return nil
	default:
		return apperror.New(apperror.Unavailable, "Temporal has not been reached and prepared yet: the server's log says why")
	}
}

// Check asks the cluster whether it is well.
func (c *Client) Check(ctx context.Context) error {
	if err := c.Ready(); err != nil {
		return err
	}
	_, err := c.SDK.DescribeWorkflowExecution(ctx, claimID, "")
	return err
}
