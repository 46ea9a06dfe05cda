package otlp

import (
	"iter"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
)

// scopeName is the instrumentation scope of every span.
const scopeName = "retrospan"

// A row is a span with the ids that its place in a tree implies.
type row struct {
	*spans.Span
	trace  trace.TraceID
	parent trace.SpanID // zero for a root
}

// A batch is the spans of one line or request. Those of a trace are adjacent.
type batch []row

// batches gathers whole traces into batches of at most maxBytes and maxTraces.
// A trace that is larger is a batch by itself.
func batches(traces iter.Seq[*spans.Trace], maxBytes, maxTraces int) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		var rows batch
		bytes, count := 0, 0
		for t := range traces {
			before, size := len(rows), 0
			for span, parent := range t.All() {
				r := row{Span: span, trace: t.ID}
				if parent != nil {
					r.parent = parent.ID
				}
				rows = append(rows, r)
				size += span.Size()
			}
			if before > 0 && bytes+size > maxBytes {
				if !yield(rows[:before:before]) {
					return
				}
				rows, bytes, count = append(make(batch, 0, len(rows)), rows[before:]...), 0, 0
			}
			bytes, count = bytes+size, count+1
			if count == maxTraces {
				if !yield(rows) {
					return
				}
				rows, bytes, count = nil, 0, 0
			}
		}
		if len(rows) > 0 {
			yield(rows)
		}
	}
}

// byProcess divides the batch into one part per process, in order of first appearance.
func (b batch) byProcess() []batch {
	var counts []int
	index := map[*spans.Process]int{}
	partOf := make([]int, len(b))
	for i, r := range b {
		if i > 0 && r.Process == b[i-1].Process {
			partOf[i] = partOf[i-1]
		} else if part, known := index[r.Process]; known {
			partOf[i] = part
		} else {
			partOf[i], index[r.Process], counts = len(counts), len(counts), append(counts, 0)
		}
		counts[partOf[i]]++
	}
	parts, free := make([]batch, len(counts)), make(batch, len(b))
	for part, n := range counts {
		parts[part], free = free[:0:n], free[n:]
	}
	for i, r := range b {
		parts[partOf[i]] = append(parts[partOf[i]], r)
	}
	return parts
}

// fitted holds resource attributes, in place, to the limits that sealing sets on those of spans.
func fitted(attrs []attribute.KeyValue) []attribute.KeyValue {
	holder := spans.Trace{Root: &spans.Span{Attributes: attrs}}
	holder.Fit()
	return attrs
}

// A Count is an amount of traces and spans.
type Count struct{ Traces, Spans int }

func (c *Count) add(other Count) {
	c.Traces += other.Traces
	c.Spans += other.Spans
}

// count takes each root for a trace.
func (b batch) count() Count {
	count := Count{Spans: len(b)}
	for _, r := range b {
		if !r.parent.IsValid() {
			count.Traces++
		}
	}
	return count
}

func (b batch) size() int {
	size := 0
	for _, r := range b {
		size += r.Size()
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
