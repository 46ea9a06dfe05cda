// Package tree builds the spans of one tree of records at a time.
package tree

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A Builder builds the traces of one window. It is safe for concurrent use.
type Builder struct {
	*join.Forest
	// Elsewhere finds the trace of a record that this window sees but a neighbouring one owns, so that a link can lead
	// to it. It returns that trace's root and builder, or nil for both. If Elsewhere itself is nil, such links are left
	// out.
	Elsewhere func(root *record.Record) (*Builder, *record.Record)

	findings []diagnose.Finding
	// shared has each etcd member's read loops and background work, which the spans of waiting calls link to.
	shared func() map[*record.Process]*record.Timeline
	// links remembers where a link to each root points, so that a target is built once.
	links []rootLink
}

// NewBuilder returns a builder for a window's trees of records. There must be one finding for each root.
func NewBuilder(forest *join.Forest, findings []diagnose.Finding) *Builder {
	b := &Builder{Forest: forest, findings: findings, links: make([]rootLink, len(forest.Roots))}
	b.shared = sync.OnceValue(b.findSharedWork)
	return b
}

func (b *Builder) findSharedWork() map[*record.Process]*record.Timeline {
	shared := map[*record.Process]*record.Timeline{}
	isShared := func(r *record.Record) bool {
		return (r.Kind == record.Background || r.Op == record.OpReadLoop) && b.IsRoot(r)
	}
	for _, work := range b.ByProcess(b.Records, isShared) {
		shared[b.Process(work[0])] = b.NewTimeline(work)
	}
	return shared
}

// Trace builds and seals the trace of a root.
func (b *Builder) Trace(root *record.Record) *spans.Trace {
	memory := keptArenas.Get().(*arena)
	defer keptArenas.Put(memory)
	return b.build(root, memory)
}

// Traces is [Builder.Trace] for several roots.
func (b *Builder) Traces(roots []*record.Record) []*spans.Trace {
	traces := make([]*spans.Trace, len(roots))
	for i, root := range roots {
		traces[i] = b.Trace(root)
	}
	return traces
}

// Lend is [Builder.Traces] in memory that is used again once all their traces have released it.
func (b *Builder) Lend(roots []*record.Record) []*spans.Trace {
	memory := borrowArena(len(roots))
	traces := make([]*spans.Trace, len(roots))
	for i, root := range roots {
		traces[i] = b.build(root, memory)
	}
	return traces
}

func (b *Builder) build(root *record.Record, memory *arena) *spans.Trace {
	index := b.RootIndex(root)
	t := memory.newTrace(b.recordSpan(root, &b.findings[index], memory))
	b.links[index].set(linkTo(t))
	return t
}

var spanKinds = [...]spans.Kind{
	record.Block:      spans.KindTrace,
	record.Audit:      spans.KindAudit,
	record.Trace:      spans.KindTrace,
	record.RPC:        spans.KindRPC,
	record.Apply:      spans.KindApply,
	record.SQL:        spans.KindSQL,
	record.Background: spans.KindBackground,
}

// KindOf returns the kind of a record's top span.
func KindOf(r *record.Record) spans.Kind { return spanKinds[r.Kind] }

func instant(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// recordSpan builds a record's top span, its items and the records below it.
func (b *Builder) recordSpan(r *record.Record, finding *diagnose.Finding, memory *arena) *spans.Span {
	items := b.Items(r)
	// One slice holds the record's span and then its items', so that an item's index finds its span.
	all := memory.newSpans(1 + len(items))
	b.fillTop(&all[0], r, finding, memory)
	for i := range items {
		span, parent := &all[1+i], &all[1+items[i].Parent]
		b.fillItem(span, r, &items[i], memory)
		memory.addChild(parent, span)
	}
	skews := b.addChildren(r, all, finding, memory)
	for i := range all {
		sortByStart(all[i].Children)
		if all[i].Kind != spans.KindStep {
			addGaps(&all[i], skews)
		}
	}
	b.addLinks(r, all, memory)
	return &all[0]
}

func (b *Builder) fillTop(span *spans.Span, r *record.Record, finding *diagnose.Finding, memory *arena) {
	span.Name, span.Kind, span.SpanKind = b.Title(r), KindOf(r), b.spanKind(r)
	span.Start, span.End = instant(r.Start), instant(r.End)
	span.Process = &b.Process(r).Process
	notes := b.Fields(r.Notes)
	span.Error, span.Excerpt = notes.Get(record.NoteFailure), notes.Get(record.NoteExcerpt)
	attrs := memory.open(span)
	b.addRecord(attrs, r, span.Name, finding)
	reason := b.Reason(r)
	for child := range b.Children(r) {
		if child.Repeats(r) {
			b.addRepeat(span, child)
			reason = cmp.Or(b.Reason(child), reason)
		}
	}
	addErrorType(attrs, span.Error, reason)
	memory.close(attrs, 0)
}

func (b *Builder) fillItem(span *spans.Span, r *record.Record, item *record.Item, memory *arena) {
	span.Name, span.Kind, span.SpanKind = b.Text(item.Name), spans.KindStep, roleKind(item.Role)
	span.Start, span.End = instant(item.Start), instant(item.End)
	span.Process = &b.Process(r).Process
	if item.Nested {
		span.Kind = spans.KindNested
	}
	if item.Outcome == record.Failed {
		span.Error = b.Fields(item.Fields).Get(record.NoteFailure)
	}
	spare := 0
	if r.Kind == record.Trace {
		// Most of etcd's steps later get an attribute that says what their links lead to.
		spare = linksAttributeBytes
	}
	attrs := memory.open(span)
	b.addItem(attrs, r, item)
	if span.Error != "" {
		addErrorType(attrs, span.Error, b.Fields(item.Fields).Reason())
	}
	memory.close(attrs, spare)
}

// addChildren builds the spans of the records joined under a record. It returns how far each child's clock is ahead of
// the parent's.
func (b *Builder) addChildren(r *record.Record, all []spans.Span, finding *diagnose.Finding, memory *arena) skews {
	var ahead skews
	top := &all[0]
	for child := range b.Children(r) {
		if child.Repeats(r) {
			continue
		}
		span, parent := b.recordSpan(child, finding, memory), &all[1+b.Under(child)]
		memory.addChild(parent, span)
		if skew := b.Process(child).Skew - b.Process(r).Skew; skew != 0 {
			if ahead == nil {
				ahead = skews{}
			}
			ahead[span] = skew
		}
		if r.Kind == record.Audit && child.IsRequest() {
			before := seconds(max(child.Start-r.Start, 0))
			attributesOf(top).AddFloat(beforeHandlerKey, before)
		}
	}
	return ahead
}

func sortByStart(children []*spans.Span) {
	if len(children) > 1 {
		slices.SortStableFunc(children, func(a, b *spans.Span) int { return a.Start.Compare(b.Start) })
	}
}

func (b *Builder) spanKind(r *record.Record) trace.SpanKind {
	parent := b.Parent(r)
	if parent != nil && (parent.Kind.IsCall() || r.IsRequest() && b.Process(parent) == b.Process(r)) {
		// The parent record's span is the server span already.
		return trace.SpanKindInternal
	}
	if r.IsRequest() || r.Kind.IsCall() && r.Op != record.OpReadLoop && !b.IsReplicated(r) {
		return trace.SpanKindServer
	}
	return roleKind(r.Role)
}

func roleKind(role record.Role) trace.SpanKind {
	switch role {
	case record.EtcdTxn, record.EtcdRange, record.Webhook, record.Listing:
		return trace.SpanKindClient
	default:
		return trace.SpanKindInternal
	}
}
