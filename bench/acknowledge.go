package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

func acknowledge(t *testenv.Scope) {
	pg, shop, n := testenv.StartPostgres(t), newShop(t), size(10000)
	var peer load
	within(t, func(t *testenv.Scope) {
		url := startPeer(t, pg)
		burst(t, url, shop, shop.events(n/10))
		peer = burst(t, url, shop, shop.events(n))
		report("stripe-sync-engine, acknowledged and done", "%.0f/s, p99 %.0f ms", peer.perSecond, peer.ms(99))
	})
	for _, shape := range []shape{allInOne, pair} {
		within(t, func(t *testenv.Scope) {
			s := shape.open(t, pg, shop)
			burst(t, s.WebhookURL, shop, shop.events(connections))
			s.Drain()
			events := shop.events(n)
			ours := burst(t, s.WebhookURL, shop, events)
			ended := time.Now()
			report(shape.name+", acknowledged", "%.0f/s (%.1fx), p99 %.0f ms (%.2fx)", ours.perSecond, ours.perSecond/peer.perSecond, ours.ms(99), ours.ms(99)/peer.ms(99))
			fresh := toAccess(s, shop, 10)
			report(shape.name+", POST to access behind the backlog", "p50 %.0f ms, worst %.0f ms, with %d still pending", fresh.ms(50), fresh.ms(100), counts(s).Pending)
			await(func() bool { return counts(s).Pending == 0 })
			report(shape.name+", time to drain", "%.0f s for %d", time.Since(ended).Seconds(), n)
			require.Equal(t, n+connections+10, s.Count(`SELECT count(*) FROM entitled.active_entitlements`))
		})
	}
}

// toAccess times single events, from the POST until the API shows access.
func toAccess(s *testenv.Site, shop *shop, n int) timings {
	all := make([]time.Duration, n)
	for i := range all {
		e, user := shop.next()
		began := time.Now()
		for s.Post(shop, e); !s.Pro(user).Active; {
			time.Sleep(max(time.Millisecond, time.Since(began)/20))
		}
		all[i] = time.Since(began)
		s.Await(e.ID)
		time.Sleep(30 * time.Millisecond) // Temporal's own work on the event must not weigh on the next.
	}
	return sorted(all)
}

func startPeer(t testenv.T, pg *testenv.Postgres) string {
	dir, url, addr := filepath.Join(testenv.Root(), "bench", "peer"), pg.Database(t), testenv.FreeAddr()
	install := exec.Command("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts")
	install.Dir = dir
	said, err := install.CombinedOutput()
	require.NoError(t, err, "the peer needs Node.js and npm: %s", said)
	require.NoError(t, testenv.PostgresTool(t, "psql", url, "-c", "CREATE ROLE postgres").Run(), "its migrations name this role")

	node := exec.Command("node", "server.cjs")
	_, port, _ := strings.Cut(addr, ":")
	node.Dir, node.Stderr = dir, os.Stderr
	node.Env = []string{"DATABASE_URL=" + strings.Replace(url, "@/", "@localhost/", 1), "PORT=" + port, "SECRET=" + fakestripe.WebhookSecret}
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	t.Cleanup(func() {
		_ = node.Process.Kill() // Its workers end with it.
		_ = node.Wait()
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return "http://" + addr
}

func perProvider(t *testenv.Scope) {
	pg, n := testenv.StartPostgres(t), size(6000)
	for _, v := range testenv.AllVendors(t) {
		within(t, func(t *testenv.Scope) {
			s, made := allInOne.open(t, pg, v), 0
			events := func(n int) (all []fake.Event) {
				for len(all) < n {
					made++
					all = append(all, v.Play(fake.Purchase(fmt.Sprint(10_000_000+made), fmt.Sprintf("00000000-0000-4000-8000-%012x", made), time.Now()))...)
				}
				return all
			}
			processed := processedPerSecond(t, s, v, events(n/10))
			acknowledged := burst(t, s.WebhookURL, v, events(n))
			report(v.Name(), "acknowledged %.0f/s, p99 %.0f ms; processed %.0f/s", acknowledged.perSecond, acknowledged.ms(99), processed)
		})
	}
}

func memory(t *testenv.Scope) {
	shop := newShop(t)
	s := pair.open(t, testenv.StartPostgres(t), shop)
	for step := 1; step <= 10; step++ {
		burst(t, s.WebhookURL, shop, shop.events(size(10000)))
		if step == 2 || step == 10 {
			done := counts(s).Processed
			await(func() bool { return counts(s).Processed > done+int64(size(1000)) })
			report(fmt.Sprint("peak memory, backlog of ", counts(s).Pending), "receiver %.0f MB, worker %.0f MB", peakMB(s.Receiver), peakMB(s.Worker))
		}
	}
}
