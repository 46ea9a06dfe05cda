// Package analysistest makes bundles by hand, so that tests of reports do not move when diagnosis does.
package analysistest

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

var (
	// Epoch has a zone, which shows up any time that is not turned to UTC.
	Epoch     = time.Date(2026, 2, 22, 19, 44, 0, 0, time.FixedZone("", 2*60*60))
	APIServer = &spans.Process{Service: "kube-apiserver", Node: "cp1"}
	Scheduler = &spans.Process{Service: "kube-scheduler", Node: "cp2"}
	Member    = &spans.Process{Service: "etcd", Node: "cp1"}
)

// A Fake stands in for a [convert.Result]. Its times are given as offsets from [Epoch].
type Fake struct {
	infos    []convert.TraceInfo // by ref
	order    []convert.Ref
	build    func(convert.TraceInfo) *spans.Span
	steps    []spans.StepTime
	stalls   []convert.Stall
	evidence map[spans.Evidence]convert.Ref

	events []spans.Event

	// These go into the bundle as they are.
	Advice     []spans.Advice
	Loads      []spans.ClientLoad
	Conditions []spans.Condition
	Errors     []spans.ErrorGroup
	Cluster    convert.Cluster

	Built atomic.Int64 // calls of Trace
}

func (f *Fake) TraceInfo(ref convert.Ref) convert.TraceInfo { return f.infos[ref] }
func (f *Fake) StallNumber(index int) int                   { return index + 1 }
func (f *Fake) AlignedTrace(ref convert.Ref) *spans.Trace   { return f.Trace(ref) }

func (f *Fake) Findings() iter.Seq[convert.TraceInfo] {
	return slices.Values(analysis.Each(f.stalls, func(s convert.Stall) convert.TraceInfo { return f.infos[s.Trace] }))
}

func (f *Fake) Slowest() (slowest convert.Ref, found bool) {
	length := func(ref convert.Ref) time.Duration { return f.infos[ref].End.Sub(f.infos[ref].Start) }
	for _, ref := range f.order {
		if f.infos[ref].Request && (!found || length(ref) > length(slowest)) {
			slowest, found = ref, true
		}
	}
	return slowest, found
}

func (f *Fake) Totals() spans.Totals {
	totals := spans.Totals{Clients: f.Loads, Steps: f.steps}
	var slow []interval.Interval
	work := map[string]spans.WorkTotal{}
	for info := range f.TraceInfos() {
		totals.Start = cmp.Or(totals.Start, info.Start)
		if info.End.After(totals.End) {
			totals.End = info.End
		}
		if info.Failed {
			totals.Failed++
		}
		if before := work[info.Name]; info.Request {
			slow = append(slow, analysis.Between(info.Start, info.End))
		} else {
			longest := max(before.Longest, info.End.Sub(info.Start))
			work[info.Name] = spans.WorkTotal{Name: info.Name, Count: before.Count + 1, Longest: longest}
		}
	}
	totals.Requests, totals.Slow = len(slow), time.Duration(interval.Total(interval.Union(slow)))
	totals.Background = slices.SortedFunc(maps.Values(work), func(a, b spans.WorkTotal) int {
		return cmp.Compare(b.Longest, a.Longest)
	})
	return totals
}

func (f *Fake) TraceInfos() iter.Seq[convert.TraceInfo] {
	return func(yield func(convert.TraceInfo) bool) {
		for _, ref := range f.order {
			if !yield(f.infos[ref]) {
				return
			}
		}
	}
}

func (f *Fake) Trace(ref convert.Ref) *spans.Trace {
	f.Built.Add(1)
	t := &spans.Trace{Root: f.build(f.infos[ref])}
	for span := range t.All() {
		span.Start, span.End = span.Start.UTC(), span.End.UTC()
	}
	// The trace is not sealed, so that goldens do not change with the hash of its id.
	copy(t.ID[:], fmt.Sprintf("%016d", ref))
	return t
}

func (f *Fake) add(o convert.TraceInfo, start, length time.Duration) convert.Ref {
	o.Ref, o.Start, o.End = convert.Ref(len(f.infos)), Epoch.Add(start), Epoch.Add(start+length)
	o.Stall = spans.NoStall
	f.infos = append(f.infos, o)
	return o.Ref
}

// Request adds a slow request.
func (f *Fake) Request(process *spans.Process, cause spans.Cause, start, length time.Duration) convert.Ref {
	o := convert.TraceInfo{Name: "Update leases", Kind: spans.KindTrace, Process: process, Request: true, Cause: cause,
		Client: "kube-scheduler", Object: "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"}
	if process.Service == "etcd" {
		o.Name, o.Client, o.Object = "transaction", "", "/registry/leases/kube-system/kube-scheduler"
	}
	return f.add(o, start, length)
}

// Background adds work of etcd's own, which a stall may cite.
func (f *Fake) Background(name string, start, length time.Duration) spans.Evidence {
	o := f.infos[f.add(convert.TraceInfo{Name: name, Kind: spans.KindBackground, Process: Member}, start, length)]
	evidence := spans.Evidence{What: name, Process: Member, Start: o.Start, End: o.End, File: "cp1/etcd.log", Line: 101}
	if f.evidence == nil {
		f.evidence = map[spans.Evidence]convert.Ref{}
	}
	f.evidence[evidence] = o.Ref
	return evidence
}

// Condition adds a condition, and must be called in order of time. Stalls that are added later belong to it if they
// have its cause and start in it.
func (f *Fake) Condition(c spans.Condition, start, length time.Duration) {
	c.Start, c.End = Epoch.Add(start), Epoch.Add(start+length)
	c.Evidence = []spans.Evidence{
		{What: c.Reason, Process: Member, Start: c.Start, End: c.Start, File: "cp1/etcd.log", Line: 200},
	}
	f.Conditions = append(f.Conditions, c)
}

// Stall adds a stall of n requests, which start one after another and end together.
func (f *Fake) Stall(process *spans.Process, s spans.Stall, start, length time.Duration, n int) {
	s.Start, s.End, s.Requests, s.Nodes = Epoch.Add(start), Epoch.Add(start+length), n, []string{process.Node}
	s.Condition = slices.IndexFunc(f.Conditions, func(c spans.Condition) bool {
		return c.Cause == s.Cause && !s.Start.Before(c.Start) && !s.Start.After(c.End)
	})
	s.Planned = s.Condition != spans.NoCondition && f.Conditions[s.Condition].Planned
	stall := convert.Stall{Stall: s}
	for _, evidence := range s.Evidence {
		if ref, ok := f.evidence[evidence]; ok {
			stall.Cited = append(stall.Cited, ref)
		}
	}
	for i := range n {
		late := length * time.Duration(i) / time.Duration(n)
		ref := f.Request(process, s.Cause, start+late, length-late)
		f.infos[ref].Failed = i < s.Failed
		stall.Slow = append(stall.Slow, ref)
	}
	stall.Trace = f.add(convert.TraceInfo{Name: "stall", Kind: spans.KindStall, Process: process}, start, length)
	f.stalls = append(f.stalls, stall)
}

// Event adds something that happened. It belongs to the longest stall that is under way, if any is.
func (f *Fake) Event(process *spans.Process, kind spans.EventKind, at time.Duration, count int, detail string) {
	f.events = append(f.events, spans.Event{
		Kind: kind, Time: Epoch.Add(at), End: Epoch.Add(at), Count: count, Process: process, Detail: detail,
		File: process.Node + "/" + process.Service + ".log", Line: 300 + len(f.events),
		Excerpt: "the line of " + detail,
	})
}

// tieToStalls ties events and requests to the stalls, once those are in order.
func (f *Fake) tieToStalls() {
	slices.SortStableFunc(f.events, func(a, b spans.Event) int { return a.Time.Compare(b.Time) })
	for i := range f.events {
		event := &f.events[i]
		event.Stall = slices.IndexFunc(f.stalls, func(s convert.Stall) bool {
			return !event.Time.Before(s.Start) && !event.Time.After(s.End)
		})
	}
	for i, stall := range f.stalls {
		for _, ref := range stall.Slow {
			f.infos[ref].Stall = i
		}
	}
}

// Bundle returns all that was added. Nothing may be added afterwards.
func (f *Fake) Bundle(account convert.Account) analysis.Bundle {
	if f.build == nil {
		f.build = tree
	}
	slices.SortStableFunc(f.stalls, func(a, b convert.Stall) int { return int(b.Duration() - a.Duration()) })
	f.tieToStalls()
	for _, o := range f.infos {
		if o.Kind != spans.KindStall {
			f.order = append(f.order, o.Ref)
		}
	}
	slices.SortStableFunc(f.order, func(a, b convert.Ref) int {
		return f.infos[a].Start.Compare(f.infos[b].Start)
	})
	return analysis.Bundle{
		Traces: f, Events: f.events, Advice: f.Advice, Account: account,
		Errors: f.Errors, Cluster: f.Cluster,
	}
}

// tree builds a request that spends most of its time in etcd.
func tree(o convert.TraceInfo) *spans.Span {
	span := func(
		name string, kind spans.Kind, p *spans.Process, from, to time.Duration, children ...*spans.Span,
	) *spans.Span {
		at := func(percent time.Duration) time.Time { return o.Start.Add(o.End.Sub(o.Start) * percent / 100) }
		return &spans.Span{Name: name, Kind: kind, Process: p, Start: at(from), End: at(to), Children: children}
	}
	root := span(o.Name, o.Kind, o.Process, 0, 100)
	root.Attributes = spans.NewAttributes(spans.LogFileKey.String("cp1/log"), spans.LogLineKey.Int(7))
	root.Excerpt = "the record of " + o.Name
	if o.Failed {
		root.Error = "context deadline exceeded"
	}
	switch {
	case o.Request && o.Service == "etcd":
		root.Children = []*spans.Span{span("process raft request", spans.KindStep, Member, 0, 98)}
	case o.Request:
		root.Children = []*spans.Span{
			span("Conversion done", spans.KindStep, o.Process, 0, 1),
			span("GuaranteedUpdate etcd3", spans.KindNested, o.Process, 1, 90,
				span("Txn call completed", spans.KindStep, o.Process, 10, 90,
					span("transaction", spans.KindTrace, Member, 11, 89,
						span("process raft request", spans.KindStep, Member, 11, 88)))),
			span("unexplained", spans.KindGap, o.Process, 90, 100),
		}
	}
	return root
}

// LogsOf is the account of one log for each service.
func LogsOf(traces int, services ...string) convert.Account {
	account := convert.Account{Traces: traces, Kept: traces}
	for _, service := range services {
		account.Files = append(account.Files, convert.File{
			Path: "cp1/" + service + ".log", Bytes: 1_250_000, Logs: []string{service}, Records: traces / len(services),
		})
	}
	return account
}

// StallCount implements [analysis.Traces].
func (f *Fake) StallCount() int { return len(f.stalls) }

// StallAt implements [analysis.Traces].
func (f *Fake) StallAt(index int) convert.Stall { return f.stalls[index] }

// BriefStallAt leaves out fields as [convert.Result.BriefStallAt] does, so that a test fails if a report relies on
// them.
func (f *Fake) BriefStallAt(index int) convert.Stall {
	stall := f.stalls[index]
	stall.Reason, stall.Evidence, stall.Slow = "", nil, nil
	return stall
}

// BriefConditionAt leaves out the same fields as [convert.Result.BriefConditionAt].
func (f *Fake) BriefConditionAt(index int) spans.Condition {
	c := f.Conditions[index]
	c.Reason, c.Culprit, c.Evidence, c.Advice = "", "", nil, nil
	return c
}

// ConditionCount implements [analysis.Traces].
func (f *Fake) ConditionCount() int { return len(f.Conditions) }

// ConditionAt implements [analysis.Traces].
func (f *Fake) ConditionAt(index int) spans.Condition { return f.Conditions[index] }

// Search finds no record by name.
func (f *Fake) Search(_ string, prefix [spans.IDPrefixBytes]byte) (named, prefixed []convert.Ref) {
	for info := range f.TraceInfos() {
		if spans.IDPrefix(f.Trace(info.Ref).Root.Start) == prefix {
			prefixed = append(prefixed, info.Ref)
		}
	}
	return nil, prefixed
}
