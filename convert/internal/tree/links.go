package tree

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

const maxLinks = 8

// linksAttributeBytes is enough for the attribute that says what a step's links lead to, if they are of two kinds.
const linksAttributeBytes = 64

// A rootLink is where a link to a root points. Any goroutine that builds the root's trace may set it.
type rootLink struct {
	state atomic.Uint32
	link  spans.Link
}

// The states of a rootLink.
const unset, beingSet, isSet = 0, 1, 2

func (l *rootLink) set(link spans.Link) {
	if l.state.CompareAndSwap(unset, beingSet) {
		l.link = link
		l.state.Store(isSet)
	}
}

func (l *rootLink) get() (_ spans.Link, isKnown bool) {
	if l.state.Load() != isSet {
		return spans.Link{}, false
	}
	return l.link, true
}

func linkTo(t *spans.Trace) spans.Link { return spans.Link{TraceID: t.ID, SpanID: t.Root.ID} }

// linkToWork returns a link to the trace of an etcd call, read loop or background work, in whichever window owns it. It
// may build that trace. This cannot recurse forever, because links lead only one way: from requests to calls, to read
// loops, to background work.
func (b *Builder) linkToWork(r *record.Record, memory *arena) (_ spans.Link, found bool) {
	root := b.Root(r)
	if b.IsClaimed(root) {
		return b.linkTo(root, memory), true
	}
	if b.Elsewhere == nil {
		return spans.Link{}, false
	}
	other, root := b.Elsewhere(root)
	if root == nil || root.Kind.IsKubernetes() {
		return spans.Link{}, false
	}
	return other.linkTo(root, memory), true
}

// linkTo returns a link to the trace of one of the window's roots. If it must build that trace, it does so in the
// arena, which must have no open list of attributes.
func (b *Builder) linkTo(root *record.Record, memory *arena) spans.Link {
	if link, isKnown := b.links[b.RootIndex(root)].get(); isKnown {
		return link
	}
	return linkTo(b.build(root, memory))
}

// addLinks links a record's steps to the etcd calls that may be theirs, and an etcd call's waits to the work that held
// them up. The slice holds the record's span and then those of its items.
func (b *Builder) addLinks(r *record.Record, all []spans.Span, memory *arena) {
	top := &all[0]
	for _, candidate := range b.Candidates(r) {
		link, found := b.linkToWork(candidate.Call, memory)
		if !found {
			continue
		}
		span := &all[1+candidate.Under]
		// Jaeger shows the target of a root span's link as that span's parent, so the link goes on a child span.
		if span == top && b.IsRoot(r) {
			span = childDuring(top, b.Aligned(candidate.Call))
		}
		memory.addLink(span, link)
		attributesOf(span).AddString(linksKey,
			"candidates: etcd calls that may be this one's; the logs cannot tell which")
	}
	if r.Kind.IsCall() {
		process := b.Process(r)
		if shared := b.shared()[process]; shared != nil {
			waitLinker{b, process, shared, memory}.linkCall(r, all)
		}
	}
}

// A waitLinker links the spans of an etcd member's calls to the shared work that may have held them up.
type waitLinker struct {
	*Builder
	member *record.Process
	shared *record.Timeline
	memory *arena
}

func (l waitLinker) linkCall(call *record.Record, all []spans.Span) {
	switch top := &all[0]; {
	case len(top.Children) > 0:
		items := l.Items(call)
		for i := range items {
			l.linkWait(&all[1+i], items[i].Role)
		}
		for _, child := range top.Children {
			if child.Kind == spans.KindGap {
				l.linkWait(child, record.NoRole)
			}
		}
	case l.IsRoot(call):
		wait := newGap(top, call.Interval)
		l.linkWait(wait, record.NoRole)
		if len(wait.Links) > 0 {
			l.memory.addChild(top, wait)
		}
	default:
		l.linkWait(top, record.NoRole)
	}
}

// childDuring returns the child span of a root that overlaps a call the most. If the root has no children, it adds a
// gap span.
func childDuring(root *spans.Span, call interval.Interval) *spans.Span {
	if len(root.Children) == 0 {
		root.Children = append(root.Children, newGap(root, timesOf(root)))
	}
	overlap := func(span *spans.Span) int64 { return timesOf(span).Within(call).Length() }
	best := root.Children[0]
	for _, child := range root.Children[1:] {
		if overlap(child) > overlap(best) {
			best = child
		}
	}
	return best
}

// linkWait links one span of a call, which waited in a step of this role.
func (l waitLinker) linkWait(span *spans.Span, role record.Role) {
	wait := timesOf(span)
	if wait.Length() < record.Millisecond {
		return
	}
	wait = l.member.Aligned(wait)
	var buffer [maxLinks]string
	names := buffer[:0]
	for work, during := range l.shared.Overlapping(wait) {
		if !holdsUp(work, during.Within(wait).Length(), wait.Length(), role) {
			continue
		}
		link, found := l.linkToWork(work, l.memory)
		if !found {
			continue
		}
		if name := l.Title(work); !slices.Contains(names, name) {
			names = append(names, name)
		}
		l.memory.addLink(span, link)
		if len(span.Links) == maxLinks {
			break
		}
	}
	if len(names) > 0 {
		attributesOf(span).AddString(linksKey, strings.Join(names, ", "))
	}
}

// holdsUp reports whether a read loop or background work can have caused a wait, given how long the two overlap and the
// role of the waiting step.
func holdsUp(work *record.Record, overlap, wait int64, role record.Role) bool {
	switch {
	case work.Event == record.NoLeader, work.Event == record.LeaderChanged:
		return true
	case work.Event == record.Snapshot, work.Event == record.SnapshotSent:
		// Snapshots run beside requests, and do not block them.
		return false
	case work.Op == record.OpReadLoop, work.Event == record.ReadIndexTimeout:
		return role == record.ReadWait && overlap >= record.Millisecond
	}
	return overlap >= max(record.Millisecond, wait/20)
}
