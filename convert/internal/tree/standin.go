package tree

import (
	"cmp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/reuse"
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
	memory := borrowArena(1)
	defer memory.Release()
	return builder.linkTo(root, memory)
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
	if !root.IsRequest() { // a request's title names its resource already
		s.Resource = b.Target(root).Resource
	}
	if root.Kind != record.Background {
		s.Object, s.Client = b.Key(root), b.Client(root)
	}
}

// SpilledStandIns are the stand-ins of a window's roots, in a temporary file. They are far smaller than the window, so
// stalls and conditions are built from them, and the window need not be loaded again.
type SpilledStandIns struct {
	entries spill.Slice[standInEntry]
	texts   spill.Slice[byte]
	// lengths has the length of each text in texts.
	lengths spill.Slice[int32]
	sources []*record.Source
}

// A standInEntry is a [StandIn] without pointers. Its texts are indexes of the window's distinct texts.
type standInEntry struct {
	// link is zero if the root's trace had not been built.
	link                                                spans.Link
	during                                              interval.Interval
	title, operation, resource, object, client, failure int32
	line                                                int32
	source                                              record.SourceID
	reason                                              record.Reason
}

// SpillStandIns puts the stand-ins of all roots in a file, with the links to the traces that have been built.
func (b *Builder) SpillStandIns(file *spill.File) *SpilledStandIns {
	scratch := standInScratches.Take()
	defer standInScratches.Put(scratch)
	scratch.entries = reuse.Zeroed(scratch.entries, len(b.Roots))
	entries, texts := scratch.entries, &scratch.texts
	texts.reset()
	// Pooled texts would otherwise keep the window in memory.
	defer texts.reset()
	var s StandIn
	var e standInEntry
	for i, root := range b.Roots {
		b.standIn(root, &s)
		e.link, _ = b.links[i].get()
		e.during, e.line, e.source, e.reason = s.During, s.Line, root.Source, s.Reason
		texts.set(&e.title, s.Title)
		texts.set(&e.operation, s.Operation)
		texts.set(&e.resource, s.Resource)
		texts.set(&e.object, s.Object)
		texts.set(&e.client, s.Client)
		texts.set(&e.failure, s.Failure)
		entries[i] = e
	}
	lengths := make([]int32, len(texts.all))
	for i, text := range texts.all {
		lengths[i] = int32(len(text))
	}
	joined := []byte(strings.Join(texts.all, ""))
	return &SpilledStandIns{spill.Put(file, entries), spill.Put(file, joined), spill.Put(file, lengths), b.Sources()}
}

type standInScratch struct {
	entries []standInEntry
	texts   distinctTexts
}

var standInScratches reuse.Pool[standInScratch]

type distinctTexts struct {
	all     []string
	indexes map[string]int32
}

// reset leaves only the empty text, at index 0.
func (d *distinctTexts) reset() {
	if d.indexes == nil {
		d.indexes = map[string]int32{}
	}
	clear(d.indexes)
	clear(d.all)
	d.all, d.indexes[""] = append(d.all[:0], ""), 0
}

// set stores the index of a text in *index. That often holds the right index already, so it is checked before the map.
func (d *distinctTexts) set(index *int32, text string) {
	if d.all[*index] == text {
		return
	}
	known, isKnown := d.indexes[text]
	if !isKnown {
		known = int32(len(d.all))
		d.all, d.indexes[text] = append(d.all, text), known
	}
	*index = known
}

// StandIns are [SpilledStandIns] that were read back. They go by the index of each root in its window.
type StandIns struct {
	entries []standInEntry
	texts   []string
	sources []*record.Source
}

// Load reads the stand-ins back.
func (s *SpilledStandIns) Load() (*StandIns, error) {
	entries, entriesErr := s.entries.Get()
	joined, textsErr := s.texts.Get()
	lengths, lengthsErr := s.lengths.Get()
	if err := cmp.Or(entriesErr, textsErr, lengthsErr); err != nil {
		return nil, err
	}
	texts, rest := make([]string, len(lengths)), string(joined)
	for i, length := range lengths {
		texts[i], rest = rest[:length], rest[length:]
	}
	return &StandIns{entries, texts, s.sources}, nil
}

// Get fills in the stand-in of a root.
func (s *StandIns) Get(index int, into *StandIn) {
	e, texts := &s.entries[index], s.texts
	into.Title, into.Operation, into.Resource = texts[e.title], texts[e.operation], texts[e.resource]
	into.Object, into.Client, into.Failure = texts[e.object], texts[e.client], texts[e.failure]
	into.Reason, into.Line, into.Source, into.During = e.reason, e.line, s.sources[e.source], e.during
}

// Link returns the link to a root's trace, or zero if that had not been built.
func (s *StandIns) Link(index int) spans.Link { return s.entries[index].link }
