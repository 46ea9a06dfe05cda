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
	size   int          // an upper bound as protobuf; zero for a row that was read
	memory spans.Memory // of a lent trace, on its root
}

func (r *row) attributes() *attrlist.List { return (*attrlist.List)(&r.Attributes) }

// A batch is the spans of one line or request. Those of a trace are adjacent.
type batch []row

// spareBatches is a pool of empty batches, to save allocations.
var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func spareBatch() batch { return (*spareBatches.Get().(*batch))[:0] }

// reuse returns the batch's slice to the pool. It does not release the traces in it.
func (b batch) reuse() {
	clear(b)
	spareBatches.Put(&b)
}

// batches gathers whole traces into batches of at most maxBytes and maxTraces.
// A trace that is larger is a batch by itself.
func batches(traces iter.Seq[*spans.Trace], maxBytes, maxTraces int) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		var rows batch
		bytes, count := 0, 0
		for t := range traces {
			before := len(rows)
			size := rows.add(t.Root, &t.ID, trace.SpanID{})
			rows[before].memory = t.Memory
			if before > 0 && bytes+size > maxBytes {
				next := append(spareBatch(), rows[before:]...)
				if !yield(rows[:before]) {
					return
				}
				rows, bytes, count = next, 0, 0
			}
			bytes, count = bytes+size, count+1
			if count == maxTraces {
				if !yield(rows) {
					return
				}
				rows, bytes, count = spareBatch(), 0, 0
			}
		}
		if len(rows) > 0 {
			yield(rows)
		}
	}
}

// add adds a span and its descendants, and returns their size.
func (b *batch) add(span *spans.Span, id *trace.TraceID, parent trace.SpanID) int {
	size := span.Size()
	*b = append(*b, row{Span: span, trace: *id, parent: parent, size: size})
	for _, child := range span.Children {
		size += b.add(child, id, span.ID)
	}
	return size
}

// release returns the batch, and the memory of its borrowed traces, to their pools. The batch must not be used
// afterwards.
func (b batch) release() {
	for i := range b {
		if b[i].memory != nil {
			b[i].memory.Release()
		}
	}
	b.reuse()
}

// byProcess yields one part per process, in order of first appearance. They are valid only during the loop.
func (b batch) byProcess() iter.Seq[batch] {
	return func(yield func(batch) bool) {
		if len(b) > 0 && !slices.ContainsFunc(b, func(r row) bool { return r.Process != b[0].Process }) {
			yield(b)
			return
		}
		grouped := slices.Grow(spareBatch(), len(b))[:len(b)]
		defer grouped.reuse()
		for _, part := range groupBy(b, grouped, func(r *row) *spans.Process { return r.Process }) {
			if !yield(part) {
				return
			}
		}
	}
}

// groupBy divides a batch into one part per key, in order of first appearance. The parts are stored in the second
// argument, which must be as long as the batch.
func groupBy[Key comparable](b, free batch, keyOf func(*row) Key) []batch {
	var sizes []int
	partOfKey := map[Key]int{}
	partOfRow := make([]int32, len(b))
	part := 0
	for i := range b {
		key := keyOf(&b[i])
		if i == 0 || key != keyOf(&b[i-1]) { // neighbours mostly share a key, which spares the look-up
			var known bool
			part, known = partOfKey[key]
			if !known {
				part = len(sizes)
				partOfKey[key] = part
				sizes = append(sizes, 0)
			}
		}
		partOfRow[i] = int32(part)
		sizes[part]++
	}
	parts := make([]batch, len(sizes))
	for part, size := range sizes {
		parts[part], free = free[:0:size], free[size:]
	}
	for i, r := range b {
		parts[partOfRow[i]] = append(parts[partOfRow[i]], r)
	}
	return parts
}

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

// count counts the batch's spans, and one trace for each root span.
func (b batch) count() Count {
	count := Count{Spans: len(b)}
	for i := range b {
		if !b[i].parent.IsValid() {
			count.Traces++
		}
	}
	return count
}

func (b batch) size() int {
	size := 0
	for i := range b {
		size += b[i].size
	}
	return size
}

// halves splits a batch of two spans or more, between traces if it holds several.
func (b batch) halves() (first, second batch) {
	middle := len(b) / 2
	for step := range middle + 1 {
		for _, at := range [...]int{middle - step, middle + step} {
			if 0 < at && at < len(b) && b[at-1].trace != b[at].trace {
				return b[:at], b[at:]
			}
		}
	}
	return b[:middle], b[middle:]
}
