package deploy_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakesink"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

type rule struct {
	Alert, Expr string
	Annotations struct{ Runbook string }
}

func rules(t *testing.T) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "deploy/alerts.yml")), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	require.NotEmpty(t, all)
	return all
}

func TestEachAlertLinksToItsRunbookEntry(t *testing.T) {
	for _, r := range rules(t) {
		assert.Equal(t, "docs/runbook.md#"+strings.ToLower(r.Alert), r.Annotations.Runbook)
	}
}

var (
	selector = regexp.MustCompile(`(entitled_\w+)(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	grouping = regexp.MustCompile(`by \((\w+)\)`)
)

// A rule on a misspelt metric, label or value is valid, and never fires.
func TestAlertsUseRealMetrics(t *testing.T) {
	vendor, app := fakerevenuecat.New(), fakesink.NewApp()
	t.Cleanup(vendor.API().Close)
	t.Cleanup(app.API().Close)
	site := testenv.Deploy(t, testenv.Vendors(vendor), app.Settings())
	site.Register("ada")
	site.Send(vendor, vendor.Play(fake.Purchase("1", "ada", time.Now()))...)
	site.Send(vendor, fakerevenuecat.Event{ID: "novel", Type: "NOVEL", At: fakerevenuecat.At(time.Now()), User: "ada"}.Webhook())
	testenv.Do[apitypes.SweepReport](site, http.MethodPost, "/sweeps", apitypes.SweepRequest{Provider: vendor.Name(), All: true})
	served := scrape(t, site.Settings["API_ADDR"]) + scrape(t, site.Settings["WORKER_ADDR"])

	for _, r := range rules(t) {
		has := func(metric, label string) {
			series := regexp.MustCompile(`(?m)^` + metric + `\b.*` + label)
			assert.True(t, series.MatchString(served), "%s uses %s %s, which is not served", r.Alert, metric, label)
		}
		selectors := selector.FindAllStringSubmatch(r.Expr, -1)
		assert.NotEmpty(t, selectors, r.Alert)
		for _, s := range selectors {
			has(s[1], "")
			for _, by := range grouping.FindAllStringSubmatch(r.Expr, -1) {
				has(s[1], `\b`+by[1]+`="`)
			}
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				for value := range strings.SplitSeq(m[2], "|") {
					has(s[1], fmt.Sprintf(`\b%s=%q`, m[1], value))
				}
			}
		}
	}
}

func scrape(t *testing.T, addr string) string {
	res, err := testenv.HTTP.Get("http://" + addr + "/metrics")
	require.NoError(t, err)
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	return string(body)
}
