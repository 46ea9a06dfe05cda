package html

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

type rowKind string

const (
	kindRequest   rowKind = "request"
	kindRecord    rowKind = "record"   // a trace that is no request
	kindEvidence  rowKind = "evidence" // evidence that has no trace on the page
	kindEvent     rowKind = "event"
	kindCondition rowKind = "condition"
)

// A row is something that can be found, listed, marked on the timeline and opened.
type row struct {
	Kind    rowKind `json:"kind"`
	ID      string  `json:"id"` // names it in the page's address
	Name    string  `json:"name"`
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Clock   string  `json:"clock"`
	Undated bool    `json:"undated,omitzero"` // From and To then mean nothing
	Length  string  `json:"length,omitzero"`
	Service string  `json:"service"`
	Node    string  `json:"node"`
	Lane    int     `json:"lane"`           // in page.Lanes, or noLane
	Stall   int     `json:"stall,omitzero"` // its number
	// Colour and Shape are set for a row that has a mark of its own.
	Colour colour `json:"colour,omitzero"`
	Shape  shape  `json:"shape,omitzero"`

	Client   string `json:"client,omitzero"`
	Object   string `json:"object,omitzero"`
	Resource string `json:"resource,omitzero"`
	Named    string `json:"named,omitzero"` // the object as namespace/name
	// Target is the same for all requests about one object, by URL or by etcd key.
	Target string `json:"target,omitzero"`
	Verb   string `json:"verb,omitzero"` // of its row in the table of clients
	Cause  string `json:"cause,omitzero"`
	Failed bool   `json:"failed,omitzero"`
	// Renewal is a label such as "3s renewal", set if the request is part of a lease's slowest renewal in a stall.
	Renewal string `json:"renewal,omitzero"`
	// Nodes are the other nodes that a trace reached, and LogIDs its Trace[N] numbers and audit ids.
	Nodes  []string `json:"nodes,omitempty"`
	LogIDs []string `json:"logIds,omitempty"`

	// A row with no waterfall has its link and its text here.
	Link    string `json:"link,omitzero"`
	Detail  string `json:"detail,omitzero"`
	Source  string `json:"source,omitzero"` // file and line
	Excerpt string `json:"excerpt,omitzero"`
	// Facts and Quotes are those of a condition.
	Facts  []fact  `json:"facts,omitempty"`
	Quotes []quote `json:"quotes,omitempty"`

	root citation // where its trace's root was logged
}

func (p *page) newRow(kind rowKind, name string, process *spans.Process, start, end time.Time) *row {
	r := &row{
		Kind:    kind,
		Name:    plain.Text(name),
		From:    p.offset(start),
		To:      p.offset(end),
		Clock:   p.summary.Clock(start),
		Service: plain.Text(process.Service),
		Node:    plain.Text(process.Location()),
		Lane:    p.laneIndex(process),
		Length:  lengthIfAny(end.Sub(start)),
	}
	if start.IsZero() {
		r.Undated, r.From, r.To, r.Lane = true, 0, 0, noLane
	}
	return r
}

// lengthIfAny formats a duration, or returns "" for zero, which means that the length is unknown.
func lengthIfAny(d time.Duration) string {
	if d <= 0 {
		return ""
	}
	return plain.Duration(d)
}

func (p *page) traceRow(info *convert.TraceInfo, trace *spans.Trace) *row {
	r := p.newRow(kindRecord, info.Name, info.Process, info.Start, info.End)
	if info.Request {
		r.Kind = kindRequest
	}
	r.Stall = p.stallNumber(info.Stall)
	if info.Kind == spans.KindBackground {
		r.Colour, r.Shape = backgroundMark(info.Name)
	}
	r.Client, r.Object = plain.Text(info.Client), plain.Text(info.Object)
	r.Resource, r.Named = plain.Text(info.Resource), plain.Text(new(analysis.NewRequest(*info)).Named())
	r.Target, r.Verb = plain.Text(targetOf(info)), plain.Text(info.Verb)
	r.Cause, r.Failed = string(info.Cause), info.Failed
	for span := range trace.All() {
		node := span.Process.Location()
		if node != info.Location() {
			r.Nodes = append(r.Nodes, plain.Text(node))
		}
		for _, key := range []attribute.Key{spans.LogIDKey, spans.AuditIDKey} {
			if id, ok := span.Attribute(key); ok {
				r.LogIDs = append(r.LogIDs, plain.Text(id.String()))
			}
		}
	}
	r.Nodes, r.LogIDs = plain.Distinct(r.Nodes), plain.Distinct(r.LogIDs)
	return r
}

func targetOf(request *convert.TraceInfo) string {
	if request.Resource == "" {
		return request.Object
	}
	return path.Join(request.Resource, request.Namespace, request.ObjectName)
}

// stallNumber returns the number shown for a stall, or 0 for no stall and for one that the page leaves out.
func (p *page) stallNumber(index int) int {
	if index == spans.NoStall || index >= len(p.stalls) {
		return 0
	}
	return p.stalls[index].Number
}

// withExitsFolded makes one event of a lost lease and the exit that followed it.
func withExitsFolded(events []spans.Event) []spans.Event {
	events = slices.Clone(events)
	losses := analysis.LossesAmong(events)
	var kept []*spans.Event
	for i, event := range events {
		isExit := event.Kind == spans.EventRestart && event.Count == 1 && !event.Planned
		loss := losses.Near(event.Process, event.Time)
		if !isExit || loss == nil {
			kept = append(kept, &events[i])
		} else if event.End.After(event.Time) {
			loss.Detail += "; back after " + plain.Duration(event.End.Sub(event.Time))
		}
	}
	return analysis.Each(kept, func(event *spans.Event) spans.Event { return *event })
}

// costliest keeps the n events of the most serious kinds, in order of time.
func costliest(events []spans.Event, n int) []spans.Event {
	if len(events) <= n {
		return events
	}
	kept := analysis.Each(analysis.NotableEvents(events)[:n], func(event *spans.Event) spans.Event { return *event })
	slices.SortStableFunc(kept, func(a, b spans.Event) int { return a.Time.Compare(b.Time) })
	return kept
}

// addEvents adds a row for each event. One that was exported as a trace has that trace's id.
func (p *page) addEvents() {
	tracesAt := map[int64][]convert.TraceInfo{}
	for info := range p.summary.Traces.Findings() {
		if info.Kind == spans.KindEvent {
			tracesAt[info.Start.UnixNano()] = append(tracesAt[info.Start.UnixNano()], info)
		}
	}
	for i, event := range p.events {
		r := p.newRow(kindEvent, string(event.Kind), event.Process, event.Time, event.End)
		r.ID = "event-" + strconv.Itoa(i+1)
		for _, info := range tracesAt[event.Time.UnixNano()] {
			if analysis.IsTraceOf(&info, &event) {
				r.ID, r.Link = p.summary.Locate(p.summary.Traces.Trace(info.Ref))
			}
		}
		r.Colour, r.Shape = eventColour(event.Kind, event.Planned), shapeFlag
		r.Detail, r.Source, r.Excerpt = plain.Text(event.Detail), source(event.File, event.Line), lines(event.Excerpt)
		if event.Stall != spans.NoStall {
			r.Stall, r.Cause = p.stallNumber(event.Stall), string(p.summary.Traces.BriefStallAt(event.Stall).Cause)
		}
		p.Rows = append(p.Rows, r)
	}
}

func source(file string, line int) string { return plain.Text(file) + ":" + strconv.Itoa(line) }

// lines is [plain.Text] for text whose line ends are to stay.
func lines(text string) string {
	if plain.IsASCII(text) {
		return text
	}
	return strings.Join(analysis.Each(strings.Split(text, "\n"), plain.Text), "\n")
}
