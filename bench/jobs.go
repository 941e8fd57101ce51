package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakesink"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func sinks(t *testenv.Scope) {
	settings, all := testenv.Settings{}, fakesink.All()
	for _, sink := range all {
		t.Cleanup(sink.API().Close)
		settings = testenv.Merge(settings, sink.Settings())
	}
	s, n := pair.open(t, testenv.StartPostgres(t), newShop(t), settings), size(100_000)
	seed(t, s, 1, n)
	for _, sink := range all {
		began := time.Now()
		s.Ctl("deliveries", "history", sink.Name())
		await(func() bool { return sink.Count() == n })
		report(fmt.Sprint(sink.Name(), ", ", n, " rows queued and sent"), "%.0f/s; worker's peak memory %.0f MB", float64(n)/time.Since(began).Seconds(), peakMB(s.Worker))
	}
}

func backfill(t *testenv.Scope) {
	shop, n := newShop(t), size(100_000)
	for i := range n {
		shop.PutSubscription(fakestripe.NewSubscription(fmt.Sprint(10_000_000+i), fmt.Sprint("user", i), time.Now(), time.Now().Add(30*fake.Day)))
	}
	s := pair.open(t, testenv.StartPostgres(t), shop, shop.APISettings())
	began := time.Now()
	b := testenv.Do[apitypes.Backfill](s, http.MethodPost, "/backfills", apitypes.BackfillRequest{Provider: shop.Name()})
	status := func() apitypes.BackfillStatus { return testenv.Get[apitypes.BackfillStatus](s, "/backfills/"+b.ID) }
	await(func() bool { return status().Read >= int64(n/10) })
	report("first tenth", "%.0f/s; worker's peak memory %.0f MB", float64(n/10)/time.Since(began).Seconds(), peakMB(s.Worker))

	s.Worker.Kill()
	s.Worker.Start(testenv.Ready)
	await(func() bool { return status().EndedAt != nil })
	took := time.Since(began)
	require.Equal(t, n, s.Count(`SELECT count(*) FROM entitled.active_entitlements`))
	described, err := s.Temporal.DescribeWorkflowExecution(t.Context(), inbox.ReservedPrefix+"backfill/"+b.ID, "")
	require.NoError(t, err)
	report(fmt.Sprint("all ", n, ", with the worker killed once"), "%.0f/s; worker's peak memory %.0f MB; %d history events",
		float64(n)/took.Seconds(), peakMB(s.Worker), described.GetWorkflowExecutionInfo().GetHistoryLength())

	began = time.Now()
	s.Ctl("products", "set", shop.Name(), fake.Product, fake.Entitlement, "extra")
	await(func() bool { return !testenv.Get[apitypes.Summary](s, "/status").Resettling })
	report("a catalogue edit that reaches them all", "%.0f/s", float64(n)/time.Since(began).Seconds())
}

func imports(t *testenv.Scope) {
	s := allInOne.open(t, testenv.StartPostgres(t), newShop(t))
	for _, links := range []int{1, 10, 100} {
		var body apitypes.ImportRequest
		for i := range apitypes.RegistrationsMax {
			r := apitypes.Registration{ID: fmt.Sprint("subject_", links, "_", i)}
			for j := range links {
				r.Links = append(r.Links, apitypes.Link{Provider: "stripe", ID: fmt.Sprint(links, "_", i, "_", j)})
			}
			body.Subjects = append(body.Subjects, r)
		}
		began := time.Now()
		testenv.Do[apitypes.ImportReport](s, http.MethodPost, "/subjects", body)
		report(fmt.Sprint(len(body.Subjects), " subjects, links for each: ", links), "%.2f s", time.Since(began).Seconds())
	}
}
