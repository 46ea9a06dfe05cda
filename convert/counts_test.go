package convert_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// servedRequests is enough to fill several chunks. One ends each second, and every thousandth is slow.
const servedRequests = 5000

var firstServed = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// served writes one apiserver's requests as its request log, on a clock in this zone, and as its audit log.
func served(zone *time.Location) (requestLog, auditLog []string) {
	for i := range servedRequests {
		end := firstServed.Add(time.Duration(i) * time.Second)
		length, status := 4*time.Millisecond, 200
		switch i % 1000 {
		case 500:
			length = 800 * time.Millisecond
		case 700:
			status = 429
		}
		requestLog = append(requestLog, fmt.Sprintf(`I%s       1 httplog.go:132] "HTTP" verb="LIST" `+
			`URI="/api/v1/pods" latency="%v" userAgent="dashboard/v1" audit-ID="id-%d" srcIP="192.0.2.7:4100" `+
			"resp=%d\n",
			end.In(zone).Format("0102 15:04:05.000000"), length, i, status))
		for _, stage := range []string{"RequestReceived", "ResponseComplete"} {
			auditLog = append(auditLog, fmt.Sprintf(`{"auditID":"id-%d","stage":%q,"requestURI":"/api/v1/pods",`+
				`"verb":"list","userAgent":"dashboard/v1","responseStatus":{"code":%d},`+
				`"requestReceivedTimestamp":%q,"stageTimestamp":%q}`+"\n",
				i, stage, status, end.Add(-length).Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)))
		}
	}
	return requestLog, auditLog
}

func bundleOf(t *testing.T, files map[string][]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, lines := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryRequestCountsOnce(t *testing.T) {
	requestLog, auditLog := served(time.UTC)
	var journal []string
	for _, line := range requestLog {
		journal = append(journal, "Mar 01 10:00:00 cp-a k3s[712]: "+line)
	}
	want := []spans.ClientLoad{{
		Name: "dashboard", Verb: "list", Resource: "pods", Requests: servedRequests, Failed: 5,
		Time: 4995*4*time.Millisecond + 5*800*time.Millisecond, Complete: true,
		Rates: &spans.Rates{Rate: 5000.0 / 4999, Median: 4 * time.Millisecond, P99: 4 * time.Millisecond},
	}}
	near := cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() < 130*time.Microsecond })
	for name, files := range map[string]map[string][]string{
		"request log":      {"a.log": requestLog},
		"audit log":        {"a.log": auditLog},
		"both":             {"a.log": requestLog, "b.log": auditLog},
		"a journal's copy": {"a.log": requestLog[4000:], "b.log": journal},
		"rotations":        {"a.log.1": requestLog[:2222], "a.log": requestLog[2222:], "b.log": auditLog},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustRead(t, convert.Options{CountRequests: true, Year: 2026}, bundleOf(t, files))
			if diff := cmp.Diff(want, result.Totals().Clients, near); diff != "" {
				t.Error(diff)
			}
			throttled := 0
			for _, event := range result.Events {
				throttled += event.Count
			}
			if slow := len(tracesOf(t, result)); slow != 5 || throttled != 5 {
				t.Errorf("%d slow requests and %d throttled, want 5 of each", slow, throttled)
			}
		})
	}
}

func TestCountsFollowTheFilter(t *testing.T) {
	kathmandu := time.FixedZone("", 345*60)
	requestLog, _ := served(kathmandu)
	dir := bundleOf(t, map[string][]string{"a.log": requestLog})
	window := convert.Filter{Since: firstServed.Add(100 * time.Second), Until: firstServed.Add(2099 * time.Second)}
	for _, c := range []struct {
		filter   convert.Filter
		requests int
		complete bool
	}{
		{window, 2000, true},
		{convert.Filter{Clients: []string{"dashboard"}}, servedRequests, true},
		{convert.Filter{Clients: []string{"kubelet"}}, 0, false},
		{convert.Filter{Services: []string{"etcd"}}, 0, false},
		{convert.Filter{Objects: []string{"pods"}}, 5, false},
		{convert.Filter{MinDuration: time.Millisecond}, 5, false},
	} {
		options := convert.Options{CountRequests: true, Year: 2026, Timezone: kathmandu, Filter: c.filter}
		got := append(mustRead(t, options, dir).Totals().Clients, spans.ClientLoad{})[0]
		if got.Requests != c.requests || got.Complete != c.complete {
			t.Errorf("%+v: got %+v, want %d requests", c.filter, got, c.requests)
		}
	}
}

func TestAuditLogOfSlowRequestsIsNotComplete(t *testing.T) {
	_, auditLog := served(time.UTC)
	dir := bundleOf(t, map[string][]string{"a.log": {auditLog[2*500+1], auditLog[2*1500+1]}})
	got := mustRead(t, convert.Options{CountRequests: true}, dir).Totals().Clients
	if len(got) != 1 || got[0].Requests != 2 || got[0].Complete {
		t.Errorf("got %+v, want two slow requests", got)
	}
}

func TestCountsAreTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const recording = "../testdata/bundles/b-ha-1.34"
	want := mustRead(t, convert.Options{CountRequests: true}, recording).Totals().Clients
	runtime.GOMAXPROCS(8)
	again := mustRead(t, convert.Options{CountRequests: true}, recording).Totals().Clients
	if diff := cmp.Diff(want, again); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyDirectClientsOfEtcdAreListed(t *testing.T) {
	var log strings.Builder
	for i, call := range []struct{ remote, method, content string }{
		{"192.0.2.1:1", "Txn", `compare:<target:MOD key:"/registry/leases/a/b" mod_revision:7 > success:<>`},
		{"192.0.2.1:2", "Range", `key:"/registry/pods/" range_end:"/registry/pods0"`},
		{"127.0.0.1:1", "Range", `key:"/registry/pods/" range_end:"/registry/pods0"`},
		{"192.0.2.9:1", "Range", `key:"/registry/pods/" range_end:"/registry/pods0"`},
	} {
		fmt.Fprintf(&log, `{"level":"warn","msg":"request stats","start time":"2026-03-01T10:00:0%d.000Z",`+
			`"time spent":"1s","remote":%q,"response type":"/etcdserverpb.KV/%s","request content":%q}`+"\n",
			2*i, call.remote, call.method, call.content)
	}
	got := readText(t, log.String()).Totals().Clients
	if len(got) != 1 || got[0].Name != "192.0.2.9" {
		t.Errorf("got %+v, want the one caller that is no apiserver", got)
	}
}
