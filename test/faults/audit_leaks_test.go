package faults

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"

	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// historiesPerQuery bounds the sample of Temporal's histories.
const historiesPerQuery = 60

var (
	secretName = regexp.MustCompile(`(SECRET|_KEYS?|TOKEN|AUTHORIZATION|CREDENTIALS)$`)
	// keyLine is a line of a PEM block, which is found however the line breaks around it are escaped.
	keyLine = regexp.MustCompile(`[A-Za-z0-9+/]{64}`)
	anyUUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

func (a *auditor) checkLeaks() {
	secrets, subjects := testenv.Settings{"the database's password": a.databasePassword}, map[string]bool{}
	for name, value := range a.Settings {
		if lines := keyLine.FindAllString(value, -1); strings.Contains(value, "PRIVATE KEY") {
			value = lines[len(lines)-1]
		}
		if secretName.MatchString(name) {
			secrets[name] = strings.TrimPrefix(value, "Bearer ")
		}
	}
	for _, c := range a.customers {
		subjects[c.User], subjects[c.owner()] = true, true
	}
	search := func(place, text string) {
		for name, secret := range secrets {
			a.expect(nothingLeaks, !strings.Contains(text, secret), "%s is in %s", name, place)
		}
		for _, at := range anyUUID.FindAllStringIndex(text, -1) {
			a.expect(nothingLeaks, !subjects[text[at[0]:at[1]]], "a subject is in %s: %q", place, text[max(0, at[0]-200):at[1]])
		}
	}

	for _, p := range a.processes() {
		search("a log", p.Output())
	}
	for i := range replicas {
		search("a receiver's metrics", a.metrics(a.receivers[i].Settings["API_ADDR"]))
		search("a worker's metrics", a.metrics(a.workers[i].Settings["WORKER_ADDR"]))
	}
	for _, raw := range rows[[]byte](a.rig, `SELECT raw_event FROM entitled.provider_events LIMIT 500`) {
		search("a stored body", string(raw))
	}
	// Long histories are those with failures in them, and failures are where data escapes.
	runs := slices.Concat(
		a.listRuns(`WorkflowType = 'ProcessEvent'`, historiesPerQuery),
		a.listRuns(`WorkflowType = 'ProcessEvent' AND HistoryLength > 24`, historiesPerQuery),
		a.listRuns(`WorkflowType != 'ProcessEvent'`, historiesPerQuery),
		a.listRuns(`ExecutionStatus != 'Completed'`, historiesPerQuery))
	require.NotEmpty(a.t, runs)
	for _, run := range runs {
		events, err := a.history(a.t.Context(), run.GetExecution())
		require.NoError(a.t, err)
		// The wire format leaves payloads as they are, where JSON would hide them in base64.
		wire, err := (&history.History{Events: events}).Marshal()
		require.NoError(a.t, err)
		search("the history of "+run.GetExecution().GetWorkflowId(), string(wire))
	}
}

func (a *auditor) metrics(address string) string {
	res, err := testenv.HTTP.Get("http://" + address + "/metrics")
	require.NoError(a.t, err)
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	require.NoError(a.t, err)
	require.Contains(a.t, string(text), "# TYPE")
	return string(text)
}
