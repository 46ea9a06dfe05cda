package tree

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A stall's trace shows at most this many requests, groups of requests, and events. The slowest and most serious are
// kept.
const maxStandIns, maxGroups, maxCosts = 200, 20, 20

// StallProcess is the resource of a stall's span, and of its stand-ins: the child spans that each represent one
// request.
var StallProcess = &spans.Process{Service: spans.StallService}

var (
	evidenceProcess = &spans.Process{Service: spans.EvidenceService}
	costProcess     = &spans.Process{Service: spans.CostService}
)

// StallHasService reports whether a stall's trace has a span of a service, without building it.
func StallHasService(stall *diagnose.PackedStall, service string) bool {
	switch service {
	case spans.EvidenceService:
		// Every stall cites at least one line.
		return true
	case spans.CostService:
		return len(stall.Cost) > 0
	default:
		return service == spans.StallService
	}
}

// Stall builds and seals a stall's trace. It has three parts: the evidence, the events that the stall caused, and its
// requests by operation and resource. A span that represents a record links to the record's own trace, if there is one.
// The link argument points to the trace of the stall's condition, and is zero if it has none.
func Stall(stall *diagnose.Stall, condition spans.Link, roots Roots) *spans.Trace {
	memory := keptArenas.Get().(*arena)
	defer keptArenas.Put(memory)
	return newStallBuilder(roots, memory).build(stall, condition)
}

// LendStalls is [Stall] for several, in memory that is used again once all their traces have released it. The function
// returns each stall by its index, with the link to its condition.
func LendStalls(count int, stallAt func(int) (*diagnose.Stall, spans.Link), roots Roots) []*spans.Trace {
	builder := newStallBuilder(roots, borrowArena(count))
	traces := make([]*spans.Trace, count)
	for i := range traces {
		traces[i] = builder.build(stallAt(i))
	}
	return traces
}

type stallBuilder struct {
	roots  Roots
	memory *arena
	// cloner copies strings out of a window of records, so that a long stall does not keep all its windows in memory.
	cloner record.Cloner
	// own is the stand-in of the root that was looked up last.
	own StandIn
	// process is the process of the last span that needed a process's name, and processName caches that name.
	process     *spans.Process
	processName string
	groupOfName map[[2]string]*group
}

func newStallBuilder(roots Roots, memory *arena) *stallBuilder {
	return &stallBuilder{roots: roots, memory: memory, groupOfName: map[[2]string]*group{}}
}

func (b *stallBuilder) build(stall *diagnose.Stall, condition spans.Link) *spans.Trace {
	root := &spans.Span{
		Name: string(stall.Cause), Kind: spans.KindStall, SpanKind: trace.SpanKindInternal,
		Start: stall.Start, End: stall.End, Process: StallProcess,
	}
	addStall(b.memory.open(root), &stall.Stall)
	b.memory.close(attributesOf(root), 0)
	if len(stall.Evidence) > 0 {
		part := b.addPart(root, "evidence", evidenceProcess)
		b.addEvidence(part, stall.Evidence, stall.Cited)
		if condition != (spans.Link{}) {
			// Jaeger shows the target of a root span's link as that span's parent, so the link goes on a child span.
			part.Links = []spans.Link{condition}
			attributesOf(part).AddString(linksKey, "the condition that caused the stall")
		}
	}
	if len(stall.Cost) > 0 {
		b.addCosts(b.addPart(root, "cost", costProcess), stall.Cost)
	}
	if len(stall.Slow) > 0 {
		left := b.addRequests(b.addPart(root, "requests", StallProcess), stall.Slow)
		if left > 0 {
			note := fmt.Sprintf("%s are left out, the quickest of each group first", plain.Count(left, "request"))
			attributesOf(root).AddString(cutKey, note)
		}
	}
	return b.memory.newTrace(root)
}

// addPart adds a child that heads one part of a stall's trace. Viewers order spans by their start, so each part starts
// a microsecond after the one before.
func (b *stallBuilder) addPart(root *spans.Span, name string, process *spans.Process) *spans.Span {
	start := root.Start.Add(time.Duration(len(root.Children)) * time.Microsecond)
	return b.addClipped(root, name, process, interval.Interval{Start: start.UnixNano(), End: root.End.UnixNano()})
}

// addClipped adds a child for the part of a stretch that lies in its parent. Jaeger warns of a child that sticks out.
func (b *stallBuilder) addClipped(
	parent *spans.Span, name string, of *spans.Process, at interval.Interval,
) *spans.Span {
	bounds := timesOf(parent)
	clip := func(t int64) time.Time { return instant(min(max(t, bounds.Start), bounds.End)) }
	child := &b.memory.newSpans(1)[0]
	child.Name, child.Kind, child.SpanKind, child.Process = name, parent.Kind, trace.SpanKindInternal, of
	child.Start, child.End = clip(at.Start), clip(at.End)
	b.memory.addChild(parent, child)
	return child
}

// addEvidence adds a child span for each cited log line.
func (b *stallBuilder) addEvidence(parent *spans.Span, lines []spans.Evidence, cited []diagnose.Cited) {
	for i := range lines {
		line, ref := &lines[i], cited[i].Ref
		shown := citedLine{
			what: line.What, process: line.Process, file: line.File, line: line.Line,
			during:  interval.Interval{Start: line.Start.UnixNano(), End: line.End.UnixNano()},
			failure: line.Failure, reason: cited[i].Reason,
		}
		if ref != evidence.NoRef && !b.roots.StandIn(ref, &b.own) {
			ref = evidence.NoRef
		}
		b.addStandIn(parent, &shown, ref)
	}
	sortByStart(parent.Children)
}

// A citedLine is the log line that a stand-in's span represents.
type citedLine struct {
	what, file string
	line       int
	process    *spans.Process
	during     interval.Interval
	failure    string
	reason     record.Reason
}

// addStandIn adds a span that represents a line. It has its parent's service, and so the same colour in a viewer.
// Unless ref is [evidence.NoRef], the span links to that root's trace, and b.own must hold the root's stand-in.
func (b *stallBuilder) addStandIn(parent *spans.Span, line *citedLine, ref evidence.Ref) {
	hasTrace := ref != evidence.NoRef
	if hasTrace {
		line.failure, line.reason = b.own.Failure, b.own.Reason
	}
	b.cloner.Detach(&line.what, &line.failure)
	span := b.addClipped(parent, line.what, parent.Process, line.during)
	span.Error = line.failure
	attrs := b.memory.open(span)
	if hasTrace {
		b.memory.addLink(span, b.roots.Link(ref))
		attrs.AddConstant(linksToOwnTrace)
	}
	attrs.AddString(processKey, b.nameOf(line.process))
	attrs.AddString(logFileKey, line.file)
	attrs.AddInt(logLineKey, int64(line.line))
	if hasTrace {
		attrs.AddIfKnown(objectKey, b.own.Object)
		attrs.AddIfKnown(clientKey, b.own.Client)
	}
	// The parent starts a few microseconds late, so clipping by less than a millisecond is not noted.
	whole := line.during.Length()
	if timesOf(span).Length() < whole-record.Millisecond {
		attrs.AddString(timingKey, "its part in the stall, of "+plain.Duration(time.Duration(whole))+" in all")
	} else if hasTrace && b.own.Source.Process.Skew != 0 {
		attrs.AddString(timingKey, "moved onto the apiserver's clock")
	}
	addErrorType(attrs, span.Error, line.reason)
	b.memory.close(attrs, 0)
}

func (b *stallBuilder) nameOf(process *spans.Process) string {
	if process != b.process {
		b.process, b.processName = process, process.String()
	}
	return b.processName
}

func (b *stallBuilder) addCosts(part *spans.Span, events []*diagnose.Event) {
	kinds := spans.EventKinds()
	events = slices.SortedStableFunc(slices.Values(events), func(a, b *diagnose.Event) int {
		return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind))
	})
	for _, event := range events[:min(len(events), maxCosts)] {
		during := interval.Interval{Start: event.Time.UnixNano(), End: event.End.UnixNano()}
		span := b.addClipped(part, EventName(&event.Event)+": "+event.Service, costProcess, during)
		attrs := b.memory.open(span)
		addEvent(attrs, &event.Event)
		attrs.AddString(processKey, event.String())
		if event.Time.After(span.Start) || event.End.After(span.End) {
			attrs.AddString(timingKey, "its part in the stall; it began at "+event.Time.Format("15:04:05.000Z"))
		}
		if HasTrace(&event.Event) {
			own := Event(&event.Event)
			span.Error, span.Links = own.Root.Error, []spans.Link{linkTo(own)}
			attrs.AddConstant(linksToOwnTrace)
			attrs.AddString(errorTypeKey, string(event.Kind))
		}
		b.memory.close(attrs, 0)
	}
	if left := len(events) - maxCosts; left > 0 {
		note := plain.Count(left, "lesser event") + " left out"
		attributesOf(part).AddString(cutKey, note)
	}
	sortByStart(part.Children)
}
