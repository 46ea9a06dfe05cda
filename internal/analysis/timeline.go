package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// A Timeline is everything that happened, in one order of time. It is the JSON of "timeline".
type Timeline struct {
	Version int `json:"version"`
	// Entries whose lines have no date come last.
	Entries []Entry `json:"timeline"`
}

// An Entry is one condition, stall, event or group of errors. It holds that one in full, as the summary does.
type Entry struct {
	Time time.Time `json:"time"`
	End  time.Time `json:"end"`
	// Type is "condition", "stall", "event" or "error", and is the key that holds the rest.
	Type string `json:"type"`
	// Text says it in words, which may change between releases.
	Text    string `json:"text"`
	Service string `json:"service"`
	Node    string `json:"node"`
	Citation
	Condition *Condition        `json:"condition,omitempty"`
	Stall     *Stall            `json:"stall,omitempty"`
	Event     *spans.Event      `json:"event,omitempty"`
	Error     *spans.ErrorGroup `json:"error,omitempty"`
}

// Timeline returns the report's conditions, stalls, events and errors in order of time. The caller fills in their Text.
func (r *Report) Timeline() *Timeline {
	entries := make([]Entry, 0, len(r.Conditions)+r.Stalls.Len+len(r.Events)+len(r.Errors))
	add := func(entry Entry, process *spans.Process, file string, line int) {
		entry.Service, entry.Node, entry.File, entry.Line = process.Service, process.Node, file, line
		entries = append(entries, entry)
	}
	for _, brief := range r.Conditions {
		c := brief.Whole()
		process := &spans.Process{Service: c.Service, Node: c.Node}
		add(Entry{Time: c.Start, End: c.End, Type: "condition", Condition: c}, process, c.File, c.Line)
	}
	for _, s := range r.Stalls.All {
		cited := spans.Evidence{Process: new(spans.Process)}
		if len(s.Evidence) > 0 {
			cited = s.Evidence[0].Evidence
		} else if len(s.Slow) > 0 {
			slowest := r.Traces.Trace(s.Slow[0]).Root
			cited.Process, cited.File, cited.Line = slowest.Process, CitationOf(slowest).File, CitationOf(slowest).Line
		}
		add(Entry{Time: s.Start, End: s.End, Type: "stall", Stall: s}, cited.Process, cited.File, cited.Line)
	}
	for i, e := range r.Events {
		add(Entry{Time: e.Time, End: e.End, Type: "event", Event: &r.Events[i]}, e.Process, e.File, e.Line)
	}
	for i, e := range r.Errors {
		add(Entry{Time: e.First, End: e.Last, Type: "error", Error: &r.Errors[i]}, e.Process, e.File, e.Line)
	}
	// Where one log line shows both a lost lease and an exit, the exit comes second, since it is the effect.
	isEnd := func(e Entry) bool { return e.Error != nil || e.Event != nil && e.Event.Kind == spans.EventRestart }
	slices.SortStableFunc(entries, func(a, b Entry) int {
		dated := trueFirst(b.Time.IsZero(), a.Time.IsZero())
		return cmp.Or(dated, a.Time.Compare(b.Time), trueFirst(isEnd(b), isEnd(a)))
	})
	return &Timeline{Version: 1, Entries: entries}
}
