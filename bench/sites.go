package main

import (
	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/keyring"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// everyone makes each user a subject without a registration.
var everyone = testenv.Settings{"SUBJECT_PATTERN": `user\d+|0000.*`}

// A shape is one way to deploy.
type shape struct {
	name  string
	start func(t testenv.T, pg *testenv.Postgres, settings testenv.Settings) *testenv.Site
}

var (
	allInOne = shape{"entitled", func(t testenv.T, pg *testenv.Postgres, settings testenv.Settings) *testenv.Site {
		return testenv.AllInOne(t, testenv.Merge(settings, testenv.Settings{"DATABASE_URL": pg.Database(t), "ENCRYPTION_KEYS": keyring.NewKey()}))
	}}
	pair = shape{"receiver + worker", func(t testenv.T, pg *testenv.Postgres, settings testenv.Settings) *testenv.Site {
		s := testenv.Prepare(t, pg.Database(t), testenv.StartTemporal(t, pg.Database(t)), settings)
		s.Start()
		return s
	}}
	textbook = shape{"textbook", func(t testenv.T, pg *testenv.Postgres, settings testenv.Settings) *testenv.Site {
		return pair.start(t, pg, testenv.Merge(settings, testenv.Settings{"STEPS": "regular"}))
	}}
)

func (s shape) open(t testenv.T, pg *testenv.Postgres, v fake.Vendor, settings ...testenv.Settings) *testenv.Site {
	site := s.start(t, pg, testenv.Merge(append(settings, v.WebhookSettings(), everyone)...))
	site.Map(v)
	return site
}

func counts(s *testenv.Site) apitypes.EventCounts {
	return testenv.Get[apitypes.Summary](s, "/status").Events
}
