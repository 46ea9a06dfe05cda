package tree

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// HasTrace reports whether an event is a trace of its own, so that it can be searched for.
// Those are the events in which a process was out of service.
func HasTrace(event *spans.Event) bool {
	if event.Time.IsZero() {
		// An event whose line has no date cannot be placed in a trace.
		return false
	}
	return event.Kind == spans.EventLeaderLost || event.Kind == spans.EventRestart || event.Kind == spans.EventOOMKill
}

// EventName is the name of an event's span.
func EventName(event *spans.Event) string { return string(event.Kind) }

// Event builds and seals an event's trace: one span of its process, for as long as that was out of service.
func Event(event *spans.Event) *spans.Trace {
	t := &spans.Trace{Root: &spans.Span{
		Name: EventName(event), Kind: spans.KindEvent, SpanKind: trace.SpanKindInternal,
		Start: event.Time, End: event.End, Process: event.Process,
		Error: event.Detail, Excerpt: event.Excerpt,
	}}
	addEvent(attributesOf(t.Root), event)
	attributesOf(t.Root).AddString(errorTypeKey, string(event.Kind))
	t.Seal()
	return t
}

func addEvent(attrs *attrlist.List, event *spans.Event) {
	attrs.AddString(eventKey, string(event.Kind))
	attrs.AddString(attrlist.NewKey("retrospan.event.detail"), event.Detail)
	attrs.AddInt(attrlist.NewKey("retrospan.event.count"), int64(event.Count))
	attrs.AddString(logFileKey, event.File)
	attrs.AddInt(logLineKey, int64(event.Line))
	if event.Planned {
		attrs.AddBool(plannedKey, true)
	}
}
