package analysis

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Span is a row of a request's waterfall.
type Span struct {
	Name  string     `json:"name"`
	Kind  spans.Kind `json:"kind"`
	Depth int        `json:"depth"`
	*spans.Process
	Start  time.Time     `json:"start"`
	End    time.Time     `json:"end"`
	Length time.Duration `json:"seconds"`
	Error  string        `json:"error,omitempty"`

	Of *spans.Span `json:"-"`
	// NewProcess is true for the root, and for a span of another process than its parent's.
	NewProcess bool `json:"-"`
	// From and To place its bar between 0 and 1. Where clocks differ, a child may lie outside its parent.
	From, To float64 `json:"-"`
	// weight is the span's length, but no more than any ancestor's.
	weight time.Duration
}

// SpansOf lays a trace out as the rows of a waterfall, parents first.
func SpansOf(trace *spans.Trace) []Span {
	rows := appendRows(nil, trace.Root, Span{Depth: -1, weight: math.MaxInt64})
	whole := Between(trace.Root.Start, trace.Root.End)
	for i := range rows {
		whole = interval.Hull(whole, Between(rows[i].Start, rows[i].End))
	}
	position := func(t time.Time) float64 { return float64(t.UnixNano()-whole.Start) / float64(max(whole.Length(), 1)) }
	for i := range rows {
		rows[i].From, rows[i].To = position(rows[i].Start), position(rows[i].End)
	}
	return rows
}

func appendRows(rows []Span, s *spans.Span, parent Span) []Span {
	row := Span{
		Name: s.Name, Kind: s.Kind, Depth: parent.Depth + 1, Process: s.Process, Start: s.Start, End: s.End,
		Length: s.Duration(), Error: s.Error, Of: s, weight: min(s.Duration(), parent.weight),
		NewProcess: parent.Of == nil || s.Process != parent.Process && s.Process.String() != parent.String(),
	}
	rows = append(rows, row)
	for _, child := range s.Children {
		rows = appendRows(rows, child, row)
	}
	return rows
}

// Longest keeps the n longest rows of a waterfall. A row's ancestors come with it,
// because their weight is no less and ties go to the earlier row.
func Longest(rows []Span, n int) []Span {
	if len(rows) <= n {
		return rows
	}
	byWeight := slices.Clone(rows)
	slices.SortStableFunc(byWeight, func(a, b Span) int { return cmp.Compare(b.weight, a.weight) })
	return Where(rows, func(row Span) bool {
		return slices.ContainsFunc(byWeight[:n], func(long Span) bool { return long.Of == row.Of })
	})
}

// CitationOf returns the line that a span was read from. It is zero for a span that is a part of a record.
func CitationOf(span *spans.Span) Citation {
	file, _ := span.Attribute(spans.LogFileKey)
	line, _ := span.Attribute(spans.LogLineKey)
	return Citation{file.AsString(), int(line.AsInt64()), span.Excerpt}
}
