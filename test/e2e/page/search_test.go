//go:build e2e

package page

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

func (b *tab) wantFound(n, all int) {
	b.t.Helper()
	got, want := b.text("#found"), fmt.Sprintf("%s of %s found", plain.Number(n), plain.Count(all, "slow request"))
	if got != want || n == 0 {
		b.t.Errorf("%s says %q, want %q and more than none", b.address(), got, want)
	}
}

func TestSearchFindsWhatTheBundleHas(t *testing.T) {
	s := recording(t)
	b := open(t, s)
	type request = convert.TraceInfo
	for query, matches := range map[string]func(request) bool{
		"client:Operator":      func(r request) bool { return r.Client == "operator" },
		"resource:pods failed": func(r request) bool { return r.Resource == "pods" && r.Failed },
		"cause:webhook":        func(r request) bool { return r.Cause == spans.CauseWebhook },
		"cause:etcd":           func(r request) bool { return r.Cause.Family() == spans.CauseEtcd },
		"stall:1 failed":       func(r request) bool { return r.Stall == 0 && r.Failed },
		"object:apps/web": func(r request) bool {
			return strings.Contains(r.Object, "apps/web") || strings.Contains(r.Namespace+"/"+r.ObjectName, "apps/web")
		},
		"shared-lock": func(r request) bool { return r.ObjectName == "shared-lock" },
		"service:etcd node:cp2 -failed": func(r request) bool {
			return r.String() == "etcd on cp2" && !r.Failed
		},
	} {
		n := 0
		for info := range s.Traces.TraceInfos() {
			if info.Request && matches(info) {
				n++
			}
		}
		b.search(query)
		b.wantFound(n, s.Requests)
		if b.count(".mark.hit") == 0 {
			t.Errorf("the timeline does not mark %q", query)
		}
	}

	trace := s.Traces.Trace(s.Slowest.Ref)
	number, _ := trace.Root.Attribute(spans.LogIDKey)
	audit, _ := trace.Root.Attribute(spans.AuditIDKey)
	id := trace.ID.String()
	for _, query := range []string{id, id[:8], "Trace[" + number.AsString() + "]", audit.AsString()} {
		b.search(query)
		b.want("#about", id)
	}
	b.search(s.Traces.Trace(s.Stalls.At(1).Trace).ID.String())
	b.want("#facts", "Stall 2")
	b.wantFound(s.Stalls.At(1).Requests, s.Stalls.At(1).Requests)
	for info := range s.Traces.TraceInfos() {
		if info.Kind == spans.KindEvent {
			id := s.Traces.Trace(info.Ref).ID.String()
			b.search(id)
			b.want("#about", id, info.Name, info.String())
		}
	}
	b.search("nosuchthing")
	b.want("#found", "0 of ")
}

func TestNamesLeadToTheirRequests(t *testing.T) {
	s := recording(t)
	b := open(t, s)
	stall := s.Stalls.At(0)
	for _, name := range []spans.Count{stall.Clients[0], stall.Resources[0]} {
		b.clickText("#facts dd .name", name.Name)
		b.wantFound(name.Requests, stall.Requests)
	}
	b.click("#elsewhere a")
	b.want("#found", plain.Count(s.Requests, "slow request"))

	b.visit(b.file)
	for _, lease := range stall.Leases[:2] {
		b.clickText("#facts dd .name", lease.Name)
		b.want("#rows [aria-selected=true]", plain.Duration(lease.Worst)+" renewal")
		b.want("#about", plain.Duration(lease.Worst)+" renewal")
	}
}

func TestEveryRequestOfAnOrdinaryBundleIsInReach(t *testing.T) {
	s := summarise(analysistest.Crowded(500, 39), noLinks) // 20,000 traces
	b := open(t, s)
	b.click("#list-requests")
	b.want("#found", "19,500 slow requests")
	b.click("#rows-0")
	b.press(kb.End)
	b.wantCount("#rows-19499[aria-selected=true]", 1)
	b.want("#spans", "process raft request")
	shortest := slices.Max(s.Stalls.At(s.Stalls.Len - 1).Slow)
	id := s.Traces.Trace(shortest).ID.String()
	b.search(id)
	b.want("#about", id)
}

func TestPageSaysWhatItLeavesOut(t *testing.T) {
	b := open(t, summarise(analysistest.Crowded(5000, 42), noLinks))
	b.want("#legend", "Not everything is drawn")
	b.want("#stalls-count", "2,000 of 5,000")
	b.want("#left-out", "2,000 of 5,000 stalls", "25,000 of 215,000 traces")
	b.click("#stalls-0")
	b.press(kb.End)
	b.want("#spans", "process raft request")
	b.want("#missing", "This page leaves out", "retrospan list --stall 2000")
	b.search("scheduler")
	b.want("#missing", "which the search misses")
	if n := b.count("*"); n > 20_000 {
		t.Errorf("the document has %d elements", n)
	}

	// The first stall is the shortest, so only a grey band is left of it.
	b.visit(b.file + "#from=2026-02-22T17:44:00Z&to=2026-02-22T17:44:02Z")
	b.click(".mark.band")
	b.want("#detail", "Those requests are left out of this page", "retrospan list")
}
