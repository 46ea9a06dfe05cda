package weblink

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
)

// shortlistLength is how many stalls, conditions, events, requests and services are kept of each.
const shortlistLength = 5

// A Shortlist keeps, of the traces that it is shown, those worth opening first. The zero value is ready.
type Shortlist struct {
	stalls, conditions, events, requests, others longest
	services                                     map[string]int // traces by the service of their root
}

// An Entry is a trace on a shortlist.
type Entry struct {
	ID       trace.TraceID
	Name     string // of its root; for a stall, the cause
	Start    time.Time
	Duration time.Duration
	Spans    int
	// Node is where it happened, if that is known. It may name several.
	Node    string
	Planned bool
	// minor entries come after all others: planned work, and what a client logs of its own waiting.
	minor bool
}

// NewEntry describes a trace.
func NewEntry(t *spans.Trace) Entry {
	root := t.Root
	value := func(key attribute.Key) attribute.Value {
		found, _ := root.Attribute(key)
		return found
	}
	entry := Entry{
		ID: t.ID, Name: root.Name, Start: root.Start, Duration: root.Duration(), Spans: t.Len(),
		Node: cmp.Or(root.Process.Node,
			value("retrospan.stall.nodes").AsString(), value("retrospan.condition.node").AsString()),
		Planned: value(spans.PlannedKey).AsBool() || value("retrospan.condition.planned").AsBool(),
	}
	isClients := !root.Kind.IsFinding() && strings.HasPrefix(root.Name, "Reflector")
	switch {
	case root.Kind == spans.KindStall:
		entry.Name = cmp.Or(value(spans.CauseKey).AsString(), root.Name)
	case root.Kind == spans.KindEvent || isClients:
		entry.Name = root.Process.Service + " " + root.Name
	}
	entry.minor = entry.Planned || isClients
	return entry
}

// Add considers a trace.
func (s *Shortlist) Add(t *spans.Trace) {
	// Describing each of a million requests would slow an export down.
	if list := s.listOf(t); list != nil && list.mayTake(t.Root.Duration()) {
		list.add(NewEntry(t))
	}
}

// listOf returns the list of longest traces that a trace competes for, or nil if it is too short for any. It also
// counts the trace under its service.
func (s *Shortlist) listOf(t *spans.Trace) *longest {
	switch t.Root.Kind {
	case spans.KindStall:
		return &s.stalls
	case spans.KindCondition:
		return &s.conditions
	case spans.KindEvent:
		return &s.events
	default:
	}
	if s.services == nil {
		s.services = map[string]int{}
	}
	s.services[t.Root.Process.Service]++
	// Background work is listed only where there is no request.
	if len(s.requests) > 0 && !s.requests.mayTake(t.Root.Duration()) {
		return nil
	}
	if isRequest(t) {
		return &s.requests
	}
	return &s.others
}

// isRequest tells a request, which has a cause, from background work such as a compaction.
func isRequest(t *spans.Trace) bool {
	for span := range t.All() {
		if _, ok := span.Attribute(spans.CauseKey); ok {
			return true
		}
	}
	return false
}

// Stalls returns the longest stalls, longest first.
func (s *Shortlist) Stalls() []Entry { return s.stalls }

// Conditions returns the longest conditions.
func (s *Shortlist) Conditions() []Entry { return s.conditions }

// Events returns the lost leaders and restarts that lasted longest.
func (s *Shortlist) Events() []Entry { return s.events }

// Slowest returns the slowest requests or, where there is none, the slowest background work.
func (s *Shortlist) Slowest() []Entry {
	if len(s.requests) == 0 {
		return s.others
	}
	return s.requests
}

// Services returns the services with the most traces, most first.
func (s *Shortlist) Services() []string {
	services := slices.SortedFunc(maps.Keys(s.services), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.services[b], s.services[a]), cmp.Compare(a, b))
	})
	return services[:min(len(services), shortlistLength)]
}

// longest holds the longest entries, longest first and minor ones last. Of two equal ones the earlier leads.
type longest []Entry

func (l *longest) mayTake(duration time.Duration) bool {
	if len(*l) < shortlistLength {
		return true
	}
	last := &(*l)[shortlistLength-1]
	return last.minor || last.Duration < duration
}

func (e *Entry) outranks(other *Entry) bool {
	if e.minor != other.minor {
		return other.minor
	}
	return e.Duration > other.Duration
}

func (l *longest) add(entry Entry) {
	at := len(*l)
	for at > 0 && entry.outranks(&(*l)[at-1]) {
		at--
	}
	if at < shortlistLength {
		*l = slices.Insert(*l, at, entry)
		*l = (*l)[:min(len(*l), shortlistLength)]
	}
}
