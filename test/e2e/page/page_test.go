//go:build e2e

package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

func TestPageClicksFromTimelineToLogLine(t *testing.T) {
	b := open(t, summarise(analysistest.Incident(), jaeger))
	b.want("h1", "disk", "cp1", "7.2s")
	b.want("#facts", "etcd.disk, 7.2s")

	b.click(election)
	b.want("#facts", "etcd.election, 1.9s")
	b.want("#evidence", "no leader", "etcd on cp1", "cp1/etcd.log:101")
	b.want("#found", "6 slow requests")
	b.wantCount("#rows [role=option]", 6)
	b.click("#rows-5")
	b.want("#detail", "Update leases, 317ms")
	b.click("#spans-5")
	b.want("#span", "process raft request", "etcd on cp1", "From cp1/log:7", "the record of Update leases")
	id := b.text("#about code")
	link := evaluate[string](b, `document.querySelector("#about .tools a").href`)
	if link != "http://localhost:16686/trace/"+id {
		t.Errorf("trace %s links to %s", id, link)
	}

	b.click(".mark.strip[title*='1.1s']")
	b.want("#detail", "slow fdatasync, 1.1s")
	b.wantCount(".mark.strip.chosen", 1)
}

func TestPageGivesTheVerdict(t *testing.T) {
	b := open(t, summarise(analysistest.Incident(), noLinks))
	b.want("#facts", "check the disk of cp1", "etcd_disk_wal_fsync_duration_seconds_bucket")
	b.want("#events", "kube-scheduler on cp2 lost its lease and exited", "timed out 12 requests")
	b.want("#advice", "check the disk of cp1", "histogram_quantile", "add the log of etcd on cp2")
	b.want("#clients", "kubelet", "update leases", "48s", "dashboard", "41.0 MB", "700ms")
	b.click("#stalls-1")
	b.want("#facts", "apiserver.starved", "compare the webhook's own latency")
	b.click("#stalls-3")
	b.want("#facts", "Culprit", "dashboard")

	b.click(".mark.flag.red")
	b.want("#detail", "lost its lease and exited; leaderless for 41s", "From cp2/kube-scheduler.log:", "the line of")
	b.want("#facts", "Stall 1")
	b.click("#stalls-1")
	b.clickText("header .name", "kube-scheduler on cp2")
	b.want("#events [aria-selected=true]", "lost its lease")
	b.click("#list-events")
	b.want("#rows", "could not reach the apiserver")
}

func TestPageKeepsItsStateInTheAddress(t *testing.T) {
	b := open(t, summarise(analysistest.Incident(), noLinks))
	shown := func() string {
		query := evaluate[string](b, `document.querySelector("#search").value`)
		return strings.Join([]string{query, b.text("#ticks"), b.text("#group"), b.text("#detail")}, "\n")
	}
	states := []string{shown()}
	for _, step := range []func(){
		func() { b.search("scheduler cp1") },
		func() { b.click("#stalls-2") },
		func() { b.click("#rows-3") },
		func() { b.click("#spans-2") },
		func() { b.click("#zoom-stall") },
	} {
		step()
		if slices.Contains(states, shown()) {
			t.Fatalf("step %d changed nothing", len(states))
		}
		states = append(states, shown())
	}
	last, address := shown(), b.address()
	wantState := func(after, want string) {
		t.Helper()
		if got := shown(); got != want {
			t.Errorf("after %s the page shows\n%s\nwant\n%s", after, got, want)
		}
	}
	b.do(chromedp.Reload())
	wantState("a reload", last)
	for _, state := range slices.Backward(states[:len(states)-1]) {
		b.back()
		wantState("Back", state)
	}
	b.visit(address)
	wantState("following the link", last)
	b.wantInSight("#about")

	b.visit(b.file + "#stall=99&list=constructor&span=-4&from=noon&to=%25&q=%22")
	b.want("#found", "35 slow requests")
	b.visit(b.file + "#open=0123abcd")
	b.want("#detail", "This page has no such trace")
}

func TestPageByKeyboard(t *testing.T) {
	b := open(t, summarise(analysistest.Incident(), noLinks))
	tabTo := func(id string) {
		t.Helper()
		for range 25 {
			b.press(kb.Tab)
			if b.count(id+":focus") == 1 {
				return
			}
		}
		t.Fatalf("Tab does not reach %s", id)
	}
	const stall = ".mark.stall.chosen"
	whole := b.box(stall)
	tabTo("#timeline")
	b.press("+++++")
	if b.box(stall).Width < 5*whole.Width {
		t.Errorf("+ took the chosen stall from %v to %v", whole, b.box(stall))
	}
	b.click("#zoom-stall")
	zoomed := b.box(stall)
	b.press(kb.ArrowRight)
	if b.box(stall).X >= zoomed.X {
		t.Error("the arrows do nothing after zooming to the stall")
	}
	tabTo("#zoom-all")
	b.press(kb.Enter)
	b.wantCount("#zoom-all:focus", 1)
	if b.box(stall).Width != whole.Width {
		t.Error("the timeline does not show all")
	}

	tabTo("#stalls")
	b.press(kb.ArrowDown)
	b.want("#facts", "webhook, 4s")
	tabTo("#rows")
	b.press(kb.ArrowDown)
	b.want("#detail", "Update leases, 3s")
	tabTo("#spans")
	b.press(kb.End)
	b.want("#span", "unexplained")
	b.search("leases")
	b.press(kb.Enter)
	b.wantCount("#rows:focus", 1)
}

func TestWhatIsChosenIsInSight(t *testing.T) {
	b := open(t, recording(t))
	b.click(".mark.flag.red")
	b.wantInSight("#about")

	b.click("#stalls-1")
	b.press(kb.End)
	const chosen = "#stalls [aria-selected=true]"
	b.do(chromedp.Reload())
	b.wantInSight(chosen)

	b.click(chosen)
	whole := b.box(".mark.stall.chosen").Width
	b.press("+++")
	if b.box(".mark.stall.chosen").Width < 4*whole {
		t.Error("the timeline's keys do nothing in the list of stalls")
	}
}

func TestPageOfAnOutage(t *testing.T) {
	b := open(t, summarise(analysistest.Outage(), noLinks))
	b.wantCount(".mark.condition", 2)
	b.want("#lanes", "certificate on cp1")
	b.click(".mark.condition[title^='certificate']")
	b.wantInSight("#about")
	b.want("#detail", "standing", "40 failures", "certificate has expired", "kubeadm certs check-expiration")
	b.want("#errors", "kube-apiserver on cp1 exited with this 7 times", "Error creating leases", ".log:58")
	b.want("#cluster", "kubeadm", "3.5.12", "no dated line")
}

func TestPageSaysThatEventsAreFolded(t *testing.T) {
	s := recording(t)
	b := open(t, s)
	b.click("#list-events")
	// Each leader that lost its lease also exited, which makes one row.
	lost := analysis.TotalEvents(s.Events, spans.EventLeaderLost).Count
	b.want("#rows-bar", plain.Count(len(s.Events)-lost, "event"), plain.Count(s.Input.Events, "log line"), "folded")
	if first := b.text("#names .lane:nth-child(2)"); !strings.HasPrefix(first, "etcd") {
		t.Errorf("the second lane is %q, want etcd's", first)
	}
}

func TestPageOnAPhone(t *testing.T) {
	s := recording(t)
	b := open(t, s)
	b.asPhone()
	b.want("#worst", s.Stalls.At(0).Reason)
	if !evaluate[bool](b, `document.querySelector("#worst").getBoundingClientRect().bottom < innerHeight`) {
		t.Error("the worst stall's reason is below the first screen")
	}
	b.want("#names", "kube-apiserver", "etcd", "cp3")
	const namesFit = `[...document.querySelectorAll("#names .cut")].every((n) => n.scrollWidth <= n.clientWidth)`
	if !evaluate[bool](b, namesFit) {
		t.Error("a lane's name is cut")
	}
	b.want("#legend", string(s.Stalls.At(0).Cause), "webhook")
	const clientsFit = `[...document.querySelectorAll("#rows .client")].every((n) => n.scrollWidth <= n.clientWidth)`
	if !evaluate[bool](b, clientsFit) {
		t.Error("a client's name is cut")
	}
	if b.count("#ticks > span") < 3 {
		t.Errorf("the axis has only the labels %q", b.text("#ticks"))
	}
	slowest := s.Traces.TraceInfo(s.Stalls.At(0).Slow[0])
	b.want("#rows-0", slowest.Namespace+"/"+slowest.ObjectName, slowest.Client, slowest.Location())
	if evaluate[int](b, `document.documentElement.scrollWidth`) > 390 {
		t.Error("the page is wider than a phone")
	}
}

func TestPageKeepsLogTextAsText(t *testing.T) {
	b := open(t, summarise(analysistest.Hostile(analysistest.Attack), noLinks))
	b.asPhone()
	text := plain.Text(analysistest.Attack)
	for selector := range strings.FieldsSeq(
		"header #names #stalls #facts #evidence #events #rows #about #spans #span " +
			"#advice #errors #cluster #clients #steps") {
		b.want(selector, text)
	}
	b.want("#span pre", "</script><img src=pwn")
	// The name has spaces and backslashes, and its link must still find it.
	b.click("#clients td a")
	b.want("#found", "2 of 2 slow requests found")
	b.clickText("#about .name", text)
	b.want("#found", "2 of 2 slow requests found")
	b.wantCount("img, a:not([href^='#'])", 0)
	if evaluate[int](b, `document.documentElement.scrollWidth`) > 390 {
		t.Error("the page is wider than a phone")
	}
}

func TestPageFollowsTheColourScheme(t *testing.T) {
	b := open(t, summarise(analysistest.Months(), noLinks))
	background := func(scheme string) string {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		if err != nil {
			t.Fatal(err)
		}
		return evaluate[string](b, `getComputedStyle(document.body).backgroundColor`)
	}
	light, dark := background("light"), background("dark")
	if light == dark {
		t.Errorf("the page is %s in both schemes", light)
	}
}

func TestPageWithLittleToShow(t *testing.T) {
	oneLine := new(analysistest.Fake)
	oneLine.Stall(analysistest.Member, spans.Stall{Cause: spans.CauseEtcdQuota}, 0, 0, 0)
	oneLine.Event(analysistest.Member, spans.EventQuota, 0, 1, "refused writes")
	for name, c := range map[string]struct {
		bundle         analysis.Bundle
		selector, text string
	}{
		"nothing":    {analysistest.Empty(analysistest.LogsOf(0, "etcd")), "h1", "No slow request"},
		"no request": {analysistest.NoRequest(), "#detail", "compaction, 340ms"},
		"no stall":   {analysistest.NoStall(), "#detail", "transaction, 140ms"},
		"one line":   {oneLine.Bundle(analysistest.LogsOf(0, "etcd")), "#detail", "etcd on cp1 refused writes"},
	} {
		t.Run(name, func(t *testing.T) { open(t, summarise(c.bundle, noLinks)).want(c.selector, c.text) })
	}
}
