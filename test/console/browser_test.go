package console_test

import (
	"regexp"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// A tab is a page, with the steps that a person takes on it.
type tab struct{ *rod.Page }

func (b tab) navigating(act func()) {
	loaded := b.WaitNavigation(proto.PageLifecycleEventNameLoad)
	act()
	loaded()
}

func (b tab) open(url string) { b.navigating(func() { b.MustNavigate(url) }) }

func (b tab) find(selector, text string) *rod.Element {
	return b.MustElementR(selector, "^"+regexp.QuoteMeta(text))
}

// follow clicks a button or link that leads to another page.
func (b tab) follow(text string) { b.navigating(func() { b.find("a, button", text).MustClick() }) }

// enter fills in a field and sends its form by keyboard.
func (b tab) enter(selector, text string) {
	b.navigating(func() { b.MustElement(selector).MustSelectAllText().MustInput(text).MustType(input.Enter) })
}

func (b tab) text(selector string) string { return b.MustElement(selector).MustText() }

func TestInABrowser(t *testing.T) {
	s := setup(t)
	browser := testenv.Browser(t)
	// Each part starts signed out, at the page that it is about.
	run := func(name, path string, part func(*testing.T, tab)) {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, rod.Try(func() {
				browser.MustSetCookies()
				b := tab{browser.MustPage().Timeout(testenv.Patience / 2)}
				defer b.MustClose()
				b.open(s.URL + path)
				b.enter("[name=token]", s.support)
				part(t, b)
			}))
		})
	}

	s.customer("paid", "ada")
	run("sign in and out", "/console/subjects/ada", func(t *testing.T, b tab) {
		assert.Contains(t, b.text("h1"), "Has pro")
		assert.Equal(t, "12px", b.MustEval(`() => getComputedStyle(document.querySelector(".card")).borderRadius`).Str(), "the policy lets the style sheet load")
		b.MustSetViewport(360, 700, 1, false)
		assert.LessOrEqual(t, b.MustEval(`() => document.documentElement.scrollWidth`).Int(), 360, "it fits a phone")
		b.follow("Sign out")
		b.open(s.URL + "/console/subjects/ada")
		assert.Contains(t, b.text("h1"), "Sign in")
	})

	s.customer("marked", `team/<b>7</b> ?#%2F&"`)
	s.customer("dotted", "..")
	run("find a customer by a transaction ID", "/console", func(t *testing.T, b tab) {
		for event, subject := range map[string]string{"paid": "ada", "marked": `team/<b>7</b> ?#%2F&"`, "dotted": ".."} {
			b.enter("[name=q]", " transaction-"+event+" ")
			assert.Equal(t, "Customer "+subject, b.text(".kind"))
			assert.Contains(t, b.text("h1"), "Has pro")
		}
	})

	run("withdraw access, and give it back", "/console/subjects/-?id=..", func(t *testing.T, b tab) {
		b.find("summary", "Withdraw access").MustClick()
		b.enter("details[open] [name=reason]", "abuse")
		require.True(t, s.Pro("..").Active, "it asks first")
		b.follow("Withdraw access")
		assert.Contains(t, b.text("h1"), "No access: withdrawn")
		b.follow("End this decision")
		b.follow("End the decision")
		assert.True(t, s.Pro("..").Active)
	})

	s.Register("bo", "cy")
	disputed := purchase("disputed", "bo")
	disputed.Aliases = []string{"bo", "cy"}
	s.Send(s.vendor, disputed.Webhook())
	run("settle a conflict", "/console", func(t *testing.T, b tab) {
		b.follow("Give to cy")
		b.follow("Cancel")
		require.False(t, s.Pro("cy").Active)
		b.follow("Give to cy")
		b.follow("Give it to cy")
		assert.Contains(t, b.text("h1"), "Has pro")
		assert.True(t, s.Pro("cy").Active)
		assert.False(t, s.Pro("bo").Active)
		b.open(s.URL + "/console/queues/conflicts")
		assert.Contains(t, b.text(".empty"), "No purchase is claimed")
	})

	s.Register("di")
	s.failEvent("lost/1", "di")
	run("replay a failed event", "/console/queues/failed", func(t *testing.T, b tab) {
		require.False(t, s.Pro("di").Active)
		b.follow("lost/1")
		assert.Contains(t, b.text(".cause"), "terminated")
		b.follow("Replay")
		assert.Contains(t, b.text(".notice"), "replayed")
		assert.Equal(t, apitypes.Processed, s.Await("lost/1").Status)
		assert.True(t, s.Pro("di").Active)
	})
}

// failEvent fails a sound event by ending its workflow before any worker sees it.
func (s *site) failEvent(id, subject string) {
	s.Worker.Stop()
	s.Post(s.vendor, purchase(id, subject).Webhook())
	testenv.Until(s.t, "the workflow", func() bool { return s.Temporal.TerminateWorkflow(s.t.Context(), id, "", "test") == nil })
	testenv.Until(s.t, "the failure", func() bool {
		s.Exec(`UPDATE entitled.provider_events SET due_at = now() WHERE id = $1 AND status = 'pending'`, id) // Spares the wait for the receiver's next look.
		return s.Count(`SELECT count(*) FROM entitled.provider_events WHERE id = $1 AND status = 'failed'`, id) == 1
	})
	s.Worker.Start(testenv.Ready)
}
