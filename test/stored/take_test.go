// Package stored_test proves that what each release stored still opens, and that its workflows still replay.
package stored_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.uber.org/goleak"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	rc "github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakesink"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

var save = flag.String("save", "", "keep the snapshot in testdata under this version")

// The SDK's replayer never ends the goroutine of a history that is still open.
func TestMain(m *testing.M) {
	testenv.Main(m, goleak.IgnoreAnyFunction("go.temporal.io/sdk/internal.(*coroutineState).initialYield"))
}

// A manifest says what a snapshot holds, in terms that do not change with time.
type manifest struct {
	// Key encrypts nothing but this snapshot's fake events.
	Key      string
	Subjects []subject
	Erased   string
	// Unfinished is stuck at its analytics step.
	Unfinished subject
}

type subject struct {
	ID, Event, BodySum, Revenue string
	ExpiresAt                   time.Time
}

// TestASnapshotCanBeTaken also opens the snapshot, so that the script is known to work before a release needs it.
func TestASnapshotCanBeTaken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if *save != "" {
		dir = filepath.Join("testdata", *save)
		require.NoError(t, os.MkdirAll(dir, 0o755))
	}
	take(t, dir)
	open(t, dir)
}

func take(t *testing.T, dir string) {
	vendors, app, m := testenv.AllVendors(t), fakesink.NewApp(), manifest{Key: keyring.NewKey()}
	t.Cleanup(app.API().Close)
	s := testenv.AllInOne(t, testenv.Merge(testenv.Vendors(vendors...), app.Settings(),
		testenv.Settings{"DATABASE_URL": testenv.SharedPostgres().Database(t), "ENCRYPTION_KEYS": m.Key}))
	s.Map(vendors...)
	made := 0
	play := func(v fake.Vendor, random bool) (subject, []fake.Event) {
		made++
		id, user := fmt.Sprint(8000000+made), fmt.Sprintf("00000000-0000-4000-8000-%012x", 0xabc00+made)
		life := fake.Purchase(id, user, time.Now())
		if random {
			life = fake.RandomLife(rand.New(rand.NewPCG(uint64(made), 3)), id, user, time.Now(), fake.Traits{})
		}
		s.Register(user)
		events := v.Play(life)
		return subject{ID: user, Event: events[0].ID, BodySum: sum(events[0].Body), ExpiresAt: life.Steps[0].End}, events
	}
	for _, v := range vendors {
		for _, random := range []bool{false, true} {
			who, events := play(v, random)
			s.Send(v, events...)
			who.Revenue, who.ExpiresAt = testenv.Revenue(s.Analytics(who.ID)), *s.Pro(who.ID).ExpiresAt
			m.Subjects = append(m.Subjects, who)
		}
	}
	cat := vendors[0]
	erased, events := play(cat, false)
	s.Send(cat, events...)
	s.Ctl("erase", erased.ID, "--confirm")
	m.Erased = erased.ID
	s.Send(cat, rc.Event{ID: "failed", Type: "RENEWAL"}.Webhook())

	saveHistory := func(name, id string) {
		var h history.History
		for events := s.Temporal.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(t, err)
			h.Events = append(h.Events, event)
		}
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&h)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".history.json"), data, 0o644))
	}
	s.Ctl("sweep", "stripe")
	s.Ctl("backfill", "paddle", "--dry-run")
	var backfill string
	require.NoError(t, s.DB.QueryRow(t.Context(), `SELECT id FROM entitled.backfills`).Scan(&backfill))
	testenv.Until(t, "the notifications", func() bool { return s.Count(`SELECT count(*) FROM entitled.deliveries`) == 0 })
	for name, id := range map[string]string{
		"processed": m.Subjects[0].Event, "reconciled": m.Subjects[6].Event, "failed": "failed",
		"sweep": "entitled/sweep/stripe/now", "backfill": "entitled/backfill/" + backfill, "deliver": "entitled/deliver/notify",
	} {
		_ = s.Temporal.GetWorkflow(t.Context(), id, "").Get(t.Context(), nil) // One of them is meant to fail.
		saveHistory(name, id)
	}

	s.Exec(`ALTER TABLE entitled.analytics_events ADD CONSTRAINT stuck CHECK (false) NOT VALID`)
	m.Unfinished, events = play(cat, false)
	m.Unfinished.Revenue = "9.99"
	s.Post(cat, events...)
	testenv.Until(t, "the event to be stuck", func() bool {
		run := testenv.Get[apitypes.EventDetail](s, "/events/"+events[0].ID).Workflow
		return run != nil && run.Cause != ""
	})
	saveHistory("stuck", events[0].ID)
	require.Zero(t, s.Receiver.Stop())
	s.Exec(`ALTER TABLE entitled.analytics_events DROP CONSTRAINT stuck`)
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM entitled.provider_events WHERE status = $1`, string(apitypes.Pending)))

	// Older versions of psql do not know the \restrict lines.
	dump := regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAllString(testenv.Dump(t, s.DatabaseURL, "--no-owner"), "")
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := strings.NewReader(dump).WriteTo(zip)
	require.NoError(t, errors.Join(err, zip.Close()))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "database.sql.gz"), packed.Bytes(), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.json"), fake.JSON(m), 0o644))
}
