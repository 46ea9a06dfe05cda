// Package spans is the model that every part of retrospan shares: span trees,
// their ids and attribute names, causes and stalls.
package spans

import (
	"iter"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// A Trace is one tree of spans. Its ids are zero until [Trace.Seal] is called.
type Trace struct {
	ID   trace.TraceID
	Root *Span
	// Memory is set if the trace's spans are borrowed from a pool. Write and Send of package otlp release it.
	Memory Memory
}

// Memory is the pooled storage behind the spans of a borrowed trace.
type Memory interface {
	// Release lets the memory be used again. Call it at most once, and do not use the trace afterwards.
	Release()
}

// A Span is a stretch of work that a log shows.
type Span struct {
	ID         trace.SpanID
	Name       string
	Kind       Kind // exported as [KindKey], and not repeated in Attributes
	SpanKind   trace.SpanKind
	Start, End time.Time
	Process    *Process
	Attributes Attributes
	// Error is the failure that the log shows, or empty. Slow is not an error.
	Error    string
	Links    []Link
	Children []*Span // in order of start
	// Excerpt is the start of the record's text, without secrets. It is for
	// local reports only: no id depends on it and it is never exported.
	Excerpt string
}

// A Link points at a span of another trace. Jaeger shows no link attributes,
// so the linking span says what the link means, under [LinksKey].
type Link struct {
	TraceID trace.TraceID
	SpanID  trace.SpanID
}

// IsFinding reports whether spans of a kind stand for a conclusion, such as a stall, and not for a record of the log.
func (k Kind) IsFinding() bool { return k == KindStall || k == KindEvent || k == KindCondition }

// Kind says what a span stands for.
type Kind string

// The kinds of span.
const (
	KindTrace      Kind = "trace"      // a Trace[N] block or a trace[N] record
	KindNested     Kind = "nested"     // a block inside a Trace[N] block
	KindStep       Kind = "step"       // a printed step
	KindGap        Kind = "gap"        // time that no step explains
	KindRPC        Kind = "rpc"        // etcd's "request stats"
	KindApply      Kind = "apply"      // etcd's "apply request took too long", where no trace repeats it
	KindSQL        Kind = "sql"        // kine's "Slow SQL"
	KindAudit      Kind = "audit"      // a slow audit event
	KindBackground Kind = "background" // an fsync, compaction, election and the like
	KindStall      Kind = "stall"      // a stall, and the stand-ins in it
	KindCondition  Kind = "condition"  // a condition, and the lines that show it
	KindEvent      Kind = "event"      // a lost leader or a restart
)

// Duration is the span's length.
func (s *Span) Duration() time.Duration { return s.End.Sub(s.Start) }

// Attribute returns the span's value for key.
func (s *Span) Attribute(key attribute.Key) (attribute.Value, bool) {
	return s.Attributes.list().Get(key)
}

// All yields every span with its parent, parents first. The root's parent is nil.
func (t *Trace) All() iter.Seq2[*Span, *Span] {
	return func(yield func(span, parent *Span) bool) { walk(t.Root, nil, yield) }
}

func walk(span, parent *Span, yield func(span, parent *Span) bool) bool {
	if !yield(span, parent) {
		return false
	}
	for _, child := range span.Children {
		if !walk(child, span, yield) {
			return false
		}
	}
	return true
}

// Len is the number of spans in the trace.
func (t *Trace) Len() int {
	n := 0
	for range t.All() {
		n++
	}
	return n
}
