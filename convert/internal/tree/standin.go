package tree

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A StandIn is what the trace of a stall or a condition shows of a root that has a trace of its own.
type StandIn struct {
	Title string
	// Operation and Resource name the group of requests that it is shown in.
	Operation, Resource string
	// Object and Client are empty for background work.
	Object, Client string
	Failure        string
	Reason         record.Reason
	Line           int32
	Source         *record.Source
	// During is on the apiserver's clock.
	During interval.Interval
}

// Roots looks up roots by their Refs.
type Roots interface {
	// StandIn fills in the stand-in of a root. It returns false if the root is no longer kept.
	StandIn(ref evidence.Ref, into *StandIn) bool
	// Link returns a link to the trace of a root that has a stand-in. It may have to build that trace.
	Link(ref evidence.Ref) spans.Link
}

// LoadedRoots are [Roots] whose records are in memory. The function returns a root and the builder of its trace, or nil
// for both if the root is no longer kept.
type LoadedRoots func(evidence.Ref) (*Builder, *record.Record)

// StandIn implements [Roots].
func (find LoadedRoots) StandIn(ref evidence.Ref, into *StandIn) bool {
	builder, root := find(ref)
	if root != nil {
		builder.standIn(root, into)
	}
	return root != nil
}

// Link implements [Roots].
func (find LoadedRoots) Link(ref evidence.Ref) spans.Link {
	builder, root := find(ref)
	return builder.linkTo(root)
}

func (b *Builder) standIn(root *record.Record, s *StandIn) {
	*s = StandIn{
		Title: b.Title(root), Failure: b.Failure(root), Reason: b.Reason(b.Failing(root)),
		Line: root.Line, Source: b.Source(root), During: b.Aligned(root),
	}
	// All etcd reads are "Range" and all writes "Txn", whichever record logged them.
	switch isEtcds := root.Kind.IsCall() && root.Kind != record.SQL; {
	case isEtcds && root.Op == record.OpRead:
		s.Operation = "Range"
	case isEtcds && root.Op.Writes():
		s.Operation = "Txn"
	default:
		s.Operation = s.Title
	}
	if !root.IsRequest() { // whose title names its resource
		s.Resource = b.Target(root).Resource
	}
	if root.Kind != record.Background {
		s.Object, s.Client = b.Key(root), b.Client(root)
	}
}

// SpilledStandIns are the stand-ins of a window's roots, in a temporary file. They are a tenth of the window's size, so
// stalls and conditions are built from them, and the window need not be loaded again.
type SpilledStandIns struct {
	entries spill.Slice[standInEntry]
	texts   spill.Slice[byte]
	sources []*record.Source
}

// A standInEntry is a [StandIn] without pointers.
type standInEntry struct {
	// link is zero if the root's trace had not been built.
	link                                                spans.Link
	during                                              interval.Interval
	title, operation, resource, object, client, failure textRange
	line                                                int32
	source                                              record.SourceID
	reason                                              record.Reason
}

type textRange struct{ start, end uint32 }

// SpillStandIns puts the stand-ins of all roots in a file, with the links to the traces that have been built.
func (b *Builder) SpillStandIns(file *spill.File) *SpilledStandIns {
	var texts []byte
	known := map[string]textRange{}
	// A text is often that of the root before, which is quicker to compare than to look up.
	add := func(text string, before textRange) textRange {
		if text == string(texts[before.start:before.end]) {
			return before
		}
		at, isKnown := known[text]
		if !isKnown && text != "" {
			at = textRange{uint32(len(texts)), uint32(len(texts) + len(text))}
			texts, known[text] = append(texts, text...), at
		}
		return at
	}
	entries := make([]standInEntry, len(b.Roots))
	var s StandIn
	var e standInEntry
	for i, root := range b.Roots {
		b.standIn(root, &s)
		e.link, _ = b.links[i].get()
		e.during, e.line, e.source, e.reason = s.During, s.Line, root.Source, s.Reason
		e.title, e.operation = add(s.Title, e.title), add(s.Operation, e.operation)
		e.resource, e.object = add(s.Resource, e.resource), add(s.Object, e.object)
		e.client, e.failure = add(s.Client, e.client), add(s.Failure, e.failure)
		entries[i] = e
	}
	return &SpilledStandIns{spill.Put(file, entries), spill.Put(file, texts), b.Sources()}
}

// StandIns are [SpilledStandIns] that were read back. They go by the index of each root in its window.
type StandIns struct {
	entries []standInEntry
	texts   string
	sources []*record.Source
}

// Load reads the stand-ins back.
func (s *SpilledStandIns) Load() (*StandIns, error) {
	entries, entriesErr := s.entries.Get()
	texts, textsErr := s.texts.Get()
	return &StandIns{entries, string(texts), s.sources}, cmp.Or(entriesErr, textsErr)
}

// Get fills in the stand-in of a root.
func (s *StandIns) Get(index int, into *StandIn) {
	e := &s.entries[index]
	text := func(at textRange) string { return s.texts[at.start:at.end] }
	into.Title, into.Operation, into.Resource = text(e.title), text(e.operation), text(e.resource)
	into.Object, into.Client, into.Failure = text(e.object), text(e.client), text(e.failure)
	into.Reason, into.Line, into.Source, into.During = e.reason, e.line, s.sources[e.source], e.during
}

// Link returns the link to a root's trace, or zero if that had not been built.
func (s *StandIns) Link(index int) spans.Link { return s.entries[index].link }
