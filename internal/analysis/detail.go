package analysis

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// A Detail is all that is known of one request, stall, condition or other record. It is the JSON of "show".
type Detail struct {
	Version int `json:"version"`
	// Shown is "request", "stall", "condition" or "record".
	Shown string `json:"shown"`
	// Request is the request or other record, with its spans.
	Request *Request `json:"request" jsonschema:"nullable"`
	AuditID string   `json:"audit_id,omitempty"`
	// Stall and Condition are what is shown, or what it is part of.
	Stall     *Stall     `json:"stall" jsonschema:"nullable"`
	Condition *Condition `json:"condition" jsonschema:"nullable"`
	// Requests are the slowest of a stall that is shown.
	Requests []Request `json:"requests"`
	// Events and Errors are those near it in time, and those of its stall.
	Events []spans.Event      `json:"events"`
	Errors []spans.ErrorGroup `json:"errors"`
	Lines  []Citation         `json:"lines"`
}

const (
	// nearby is long enough for a leader to miss its deadline after a slow request, and for the next to take over.
	nearby = 20 * time.Second

	detailRequests   = 8
	detailEvidence   = 3
	detailEventLines = 4
)

// DetailOfTrace describes what a trace stands for.
func (r *Report) DetailOfTrace(ref convert.Ref) *Detail {
	info := r.Traces.TraceInfo(ref)
	isShown := func(c Condition) bool { return c.Cause == info.Cause && c.Start.Equal(info.Start) }
	if i := slices.IndexFunc(r.Conditions, isShown); i >= 0 && info.Kind == spans.KindCondition {
		return r.DetailOfCondition(i)
	}
	if info.Kind == spans.KindStall {
		return r.DetailOfStall(r.stallOf(&info))
	}
	d := &Detail{Shown: "record", Request: r.requestWithSpans(ref)}
	if info.Request {
		d.Shown = "request"
	}
	auditID, _ := d.Request.Spans[0].Of.Attribute(spans.AuditIDKey)
	d.AuditID = auditID.AsString()
	for _, span := range d.Request.Spans {
		d.cite(CitationOf(span.Of))
	}
	return r.addSurroundings(d, info.Start, info.End, r.stallOf(&info))
}

// DetailOfStall describes a stall.
func (r *Report) DetailOfStall(index int) *Detail {
	stall := r.Stalls.At(index)
	describe := func(ref convert.Ref) Request { return NewRequest(r.Traces.TraceInfo(ref)) }
	d := &Detail{Shown: "stall", Requests: Each(First(stall.Slow, detailRequests), describe)}
	return r.addSurroundings(d, stall.Start, stall.End, index)
}

// DetailOfCondition describes a condition, with its longest stall.
func (r *Report) DetailOfCondition(index int) *Detail {
	d := &Detail{Shown: "condition", Condition: r.Conditions[index].Whole()}
	stall := r.findStall(func(i int) bool { return r.Traces.BriefStallAt(i).Condition == index })
	return r.addSurroundings(d, d.Condition.Start, d.Condition.End, stall)
}

func (r *Report) addSurroundings(d *Detail, start, end time.Time, stall int) *Detail {
	var evidence []Evidence
	if stall != None {
		d.Stall = r.Stalls.At(stall)
		evidence = First(d.Stall.Evidence, detailEvidence)
		if d.Stall.Condition != None {
			d.Condition = r.Conditions[d.Stall.Condition].Whole()
		}
	}
	if d.Shown == "condition" {
		evidence = d.Condition.Evidence
	}
	isNear := func(from, to time.Time) bool { return !to.Before(start.Add(-nearby)) && !from.After(end.Add(nearby)) }
	d.Events = Where(r.Events, func(e spans.Event) bool {
		return isNear(e.Time, e.End) || stall != None && e.Stall == stall
	})
	d.Errors = Where(r.Errors, func(e spans.ErrorGroup) bool { return !e.First.IsZero() && isNear(e.First, e.Last) })
	for _, cited := range evidence {
		d.cite(Citation{cited.File, cited.Line, cited.Excerpt})
	}
	for _, event := range First(NotableEvents(d.Events), detailEventLines) {
		d.cite(Citation{event.File, event.Line, event.Excerpt})
	}
	d.Version = 1
	return d
}

func (d *Detail) cite(line Citation) {
	if line.File != "" {
		d.Lines = appendNew(d.Lines, line)
	}
}

// stallOf returns the stall that a trace stands for, is part of or is evidence of.
func (r *Report) stallOf(info *convert.TraceInfo) int {
	if info.Stall != None {
		return info.Stall
	}
	if i := slices.IndexFunc(r.Events, func(event spans.Event) bool { return IsTraceOf(info, &event) }); i >= 0 {
		return r.Events[i].Stall
	}
	if info.Kind.IsFinding() {
		return r.findStall(func(i int) bool { return r.Traces.BriefStallAt(i).Trace == info.Ref })
	}
	return r.findStall(func(i int) bool { return slices.Contains(r.Traces.StallAt(i).Cited, info.Ref) })
}

// IsTraceOf reports whether a trace is that of an event, as a lost leader or a restart has.
func IsTraceOf(info *convert.TraceInfo, event *spans.Event) bool {
	return info.Kind == spans.KindEvent && info.Start.Equal(event.Time) &&
		info.Name == string(event.Kind) && info.Process == event.Process
}
