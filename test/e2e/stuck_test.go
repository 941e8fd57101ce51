package e2e_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

const stuckQuery = `EntitledStuckAt = "RecordAnalytics" AND ExecutionStatus = "Running"`

// stick gets an event stuck after its entitlement has committed, and finds it as an operator would.
func stick(t *testing.T, s *testenv.Site, v fake.Vendor) (life fake.Life, id string, mend func()) {
	life, mend = purchase(), breakTable(s, "analytics_events")
	s.Register(life.User)
	s.Post(v, v.Play(life)...)
	id = awaitRun(t, s, stuckQuery)[0].GetExecution().GetWorkflowId()
	require.Equal(t, v.Play(life)[0].ID, id)
	testenv.Eventually(t, func(c *assert.CollectT) {
		described, err := s.Temporal.DescribeWorkflowExecution(t.Context(), id, "")
		require.NoError(c, err)
		require.Len(c, described.GetPendingActivities(), 1)
		assert.Contains(c, described.GetPendingActivities()[0].GetLastFailure().GetMessage(), "broken_on_purpose")
	})
	require.True(t, s.Pro(life.User).Active)
	require.Empty(t, s.Analytics(life.User))
	return life, id, mend
}

func requireOneOfEach(t *testing.T, s *testenv.Site, life fake.Life, id string) {
	testenv.Until(t, "the new run", func() bool { return s.Await(id).Status == apitypes.Processed })
	require.NoError(t, s.Temporal.GetWorkflow(t.Context(), id, "").Get(t.Context(), nil))
	assert.Len(t, s.Analytics(life.User), 1)
	assert.Equal(t, 1, s.Count(`SELECT count(*) FROM entitled.access_log`))
	assert.Equal(t, 2, s.Count(`SELECT count(*) FROM entitled.changes`), "one grant and one payment")
}

func reset(t *testing.T, s *testenv.Site, id string) {
	events := historyOf(t, s, id)
	first := slices.IndexFunc(events, func(e *history.HistoryEvent) bool {
		return e.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
	})
	_, err := s.Temporal.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: s.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: id}, Reason: "mended", WorkflowTaskFinishEventId: events[first].GetEventId(),
	})
	require.NoError(t, err)
}

func TestAStuckEventIsFoundAndResetThroughTemporal(t *testing.T) {
	s, v := deploy(t)
	life, id, mend := stick(t, s, v)
	awaitOutput(t, s, `Stuck at RecordAnalytics, attempt \d+: .*broken_on_purpose`, 0, "events", "show", id)
	require.NoError(t, s.Temporal.TerminateWorkflow(t.Context(), id, "", "on call"))
	assert.Contains(t, s.Await(id).Error, "terminated")

	mend()
	reset(t, s, id)
	requireOneOfEach(t, s, life, id)
	reset(t, s, id)
	requireOneOfEach(t, s, life, id)
}

func TestAStuckEventFinishesByItselfOnceTheFaultIsMended(t *testing.T) {
	s, v := deploy(t)
	life, id, mend := stick(t, s, v)
	s.Worker.Kill()
	mend()
	s.Worker.Start(testenv.Ready)
	requireOneOfEach(t, s, life, id)
	assert.Empty(t, awaitRun(t, s, `EntitledOutcome = "processed"`)[0].GetSearchAttributes().GetIndexedFields()["EntitledStuckAt"])
}

func TestAStuckEventIsResetThroughTheWebUI(t *testing.T) {
	s, v := deploy(t)
	life, id, mend := stick(t, s, v)
	browser := testenv.Browser(t)
	page := browser.MustPage().Timeout(testenv.Patience).MustSetViewport(1280, 800, 1, false)
	shoot := func(name string) {
		if *update {
			page.MustWaitIdle()
			time.Sleep(time.Second) // Only for the picture: the animations end.
			require.NoError(t, os.WriteFile(filepath.Join(testenv.Root(), "docs", "images", "temporal-"+name+".png"), page.MustScreenshot(), 0o644))
		}
	}
	click := func(selector, text string) {
		page.MustWait(`(selector, text) => {
			const control = [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && !e.disabled && e.innerText.includes(text))
			control?.click()
			return control !== undefined
		}`, selector, text)
	}
	require.NoError(t, rod.Try(func() {
		page.MustNavigate(fmt.Sprintf("%s/namespaces/%s/workflows?query=%s", s.UIURL, s.Namespace, url.QueryEscape(stuckQuery)))
		page.MustElementR("a", id)
		shoot("search")
		click("a", id)
		click("a", "Pending Activities")
		page.MustElementR("main", "broken_on_purpose")
		shoot("pending")

		click("button", "More Actions")
		click("[role=menuitem]", "Terminate")
		click("dialog[open] button", "Terminate")
		assert.Contains(t, s.Await(id).Error, "terminated")

		mend()
		page.MustReload()
		click("button", "Reset")
		click("dialog[open] [aria-haspopup]", "")
		click("dialog[open] [role=option]", "WorkflowTaskCompleted")
		shoot("reset")
		click("dialog[open] button", "Confirm")
	}))
	requireOneOfEach(t, s, life, id)
}
