package otlp

import (
	"iter"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// scopeName is the instrumentation scope of every span.
const scopeName = "retrospan"

// A row is a span taken out of its tree, with its trace id and parent id.
type row struct {
	*spans.Span
	trace  trace.TraceID
	parent trace.SpanID // zero for a root
}

func (r *row) attributes() *attrlist.List { return (*attrlist.List)(&r.Attributes) }

// resourceAttributesOf returns what is exported of a process.
func resourceAttributesOf(process *spans.Process) *attrlist.List {
	return new(attrlist.List(spans.NewAttributes(process.Attributes()...)))
}

// A Count is an amount of traces and spans.
type Count struct{ Traces, Spans int }

func (c *Count) add(other Count) {
	c.Traces += other.Traces
	c.Spans += other.Spans
}

// A batch is the spans of one line or request, encoded.
type batch struct {
	// parts has a part for each process, in order of first appearance.
	parts         []part
	partOfProcess map[*spans.Process]int
	// spans are in the order of their trees, so those of a trace are adjacent.
	spans []encodedSpan
	count Count
	size  int // bytes as protobuf
}

// A part is the encoded spans of one process.
type part struct {
	process *spans.Process
	encoded []byte
}

// An encodedSpan says where a span is among the parts of its batch.
type encodedSpan struct {
	part, start, end int32
	size             int32 // bytes as protobuf
	isRoot           bool
}

// An encoder appends a span to those of its process that a batch has so far.
type encoder func(out []byte, r row) []byte

// batches encodes whole traces into batches of at most maxBytes and maxTraces. A trace that is larger is a batch by
// itself. Each trace is encoded and released as it comes, while it is still in the processor's cache.
func batches(traces iter.Seq[*spans.Trace], encode encoder, maxBytes, maxTraces int) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		b := newBatch()
		flush := func() bool {
			full := b
			b = newBatch()
			return full.count.Traces == 0 || yield(full)
		}
		for t := range traces {
			if b.size+treeSize(t.Root) > maxBytes && !flush() {
				return
			}
			b.add(row{Span: t.Root, trace: t.ID}, -1, encode)
			b.count = Count{Traces: b.count.Traces + 1, Spans: len(b.spans)}
			if t.Memory != nil {
				t.Memory.Release()
			}
			if b.count.Traces == maxTraces && !flush() {
				return
			}
		}
		flush()
		b.reuse()
	}
}

func treeSize(span *spans.Span) int {
	size := span.Size()
	for _, child := range span.Children {
		size += treeSize(child)
	}
	return size
}

// add encodes a span and its descendants. It is given the part of the span's parent, or -1, since most share it.
func (b *batch) add(r row, index int, encode encoder) {
	isRoot := index < 0
	if isRoot || b.parts[index].process != r.Process {
		index = b.partOf(r.Process)
	}
	p, size := &b.parts[index], r.Size()
	start := len(p.encoded)
	if start+size > cap(p.encoded) {
		p.encoded = slices.Grow(p.encoded, max(start, size)) // append would grow it by a quarter, many times over
	}
	p.encoded = encode(p.encoded, r)
	b.spans = append(b.spans, encodedSpan{int32(index), int32(start), int32(len(p.encoded)), int32(size), isRoot})
	b.size += size
	for _, child := range r.Children {
		b.add(row{Span: child, trace: r.trace, parent: r.ID}, index, encode)
	}
}

func (b *batch) partOf(process *spans.Process) int {
	index, isKnown := b.partOfProcess[process]
	if isKnown {
		return index
	}
	index = len(b.parts)
	b.partOfProcess[process] = index
	// A part from the batch's last use still has its buffer.
	b.parts = slices.Grow(b.parts, 1)[:index+1]
	b.parts[index] = part{process, b.parts[index].encoded[:0]}
	return index
}

var spareBatches = sync.Pool{New: func() any { return &batch{partOfProcess: map[*spans.Process]int{}} }}

func newBatch() *batch { return spareBatches.Get().(*batch) }

// spareBytes limits the buffers that a spare batch keeps. Without a limit, each would grow to hold a whole request.
const spareBytes = 3 * requestBytes

// reuse empties the batch for a later one. It must not be used afterwards.
func (b *batch) reuse() {
	kept, all := 0, b.parts[:cap(b.parts)]
	for i := range all {
		if kept += cap(all[i].encoded); kept > spareBytes {
			all[i].encoded = nil
		}
	}
	clear(b.partOfProcess)
	*b = batch{parts: b.parts[:0], partOfProcess: b.partOfProcess, spans: b.spans[:0]}
	spareBatches.Put(b)
}
