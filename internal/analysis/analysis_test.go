package analysis_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/spans"
)

func TestTotalsCountOverlapsOnce(t *testing.T) {
	const second = time.Second
	heartbeat := []spans.Lease{{Name: "node", Worst: 4 * second}}
	leader := []spans.Lease{{Name: "leader", Election: true, Worst: second}}
	f := new(analysistest.Fake)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseEtcd, Leases: heartbeat}, 0, 4*second, 9)
	f.Stall(analysistest.APIServer, spans.Stall{Cause: spans.CauseWebhook, Leases: leader}, 3*second, 2*second, 9)
	f.Request(analysistest.Member, spans.CauseEtcd, time.Minute, 100*time.Millisecond)
	f.Background("compaction", time.Hour, time.Minute)

	got := analysis.New(f.Bundle(analysistest.LogsOf(19, "etcd")), analysis.Options{RenewDeadline: 4 * second})
	if got.Stalled.Seconds() != 5 || got.Slow.Seconds() != 5.1 || got.Requests != 19 {
		t.Errorf("stalled for %v and slow for %v in %d requests, want 5s, 5.1s and 19",
			got.Stalled, got.Slow, got.Requests)
	}
	if got.Slowest.Length.Seconds() != 4 {
		t.Errorf("the slowest request is %+v", got.Slowest)
	}
	if got.WorstLease.Name != "leader" || *got.WorstLease.Share != 0.25 {
		t.Errorf("the worst lease is %+v, want the leader's at a quarter", got.WorstLease)
	}
}

func TestALimitKeepsTheSlowestOfAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := new(analysistest.Fake)
	const requests = 3000
	for range requests {
		start, length := random.Int64N(int64(time.Hour)), random.Int64N(int64(100*time.Millisecond))
		f.Request(analysistest.Member, spans.CauseEtcd, time.Duration(start), time.Duration(length))
	}
	a := analysis.New(f.Bundle(analysistest.LogsOf(requests, "etcd")), analysistest.Options)
	top := a.Select(analysis.Selection{Limit: 5})
	whole := a.Select(analysis.Selection{})
	sameTrace := func(a, b analysis.Request) bool { return a.Ref == b.Ref }
	if top.Matching != requests || !slices.EqualFunc(top.Requests, whole.Requests[:5], sameTrace) {
		t.Errorf("the slowest five of %d are not the first five of all", top.Matching)
	}
}

func TestWaterfallKeepsAncestors(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	process := &spans.Process{Service: "etcd"}
	for range 200 {
		// Children may outlast their parents, as they do when clocks differ.
		var all []*spans.Span
		parents := map[string]string{}
		for i := range 1 + random.IntN(30) {
			start := time.UnixMilli(random.Int64N(5))
			span := &spans.Span{Name: strconv.Itoa(i), Process: process, Start: start}
			span.End = start.Add(time.Duration(random.Int64N(5)) * time.Millisecond)
			if i > 0 {
				parent := all[random.IntN(i)]
				parent.Children, parents[span.Name] = append(parent.Children, span), parent.Name
			}
			all = append(all, span)
		}
		shown := map[string]bool{"": true}
		for _, bar := range analysis.Longest(analysis.SpansOf(&spans.Trace{Root: all[0]}), 1+random.IntN(10)) {
			if !shown[parents[bar.Name]] || bar.From < 0 || bar.To > 1 {
				t.Fatalf("%+v lies outside the chart, or its parent is not above it", bar)
			}
			shown[bar.Name] = true
		}
	}
}
