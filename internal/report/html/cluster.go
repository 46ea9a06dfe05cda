package html

import (
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

const firstErrors = 5 // the rest is folded away

// A processRow is a line of the table of the cluster. What the bundle does not show is empty.
type processRow struct{ Service, Node, Version, Logs, Restarts string }

func newProcessRow(process analysis.ClusterProcess) processRow {
	r := processRow{
		Service: plain.Text(process.Service), Node: plain.Text(string(process.Node)),
		Version: plain.Text(string(process.Version)), Logs: fromTo(process.First, process.Last),
	}
	if process.Restarts != nil {
		r.Restarts = plain.Number(*process.Restarts)
	}
	return r
}

// An errorRow is an error that a process ended with, or logged again and again.
type errorRow struct {
	Process, Times, When, Text, Source string
	Fatal                              bool
}

func newErrorRow(group spans.ErrorGroup) errorRow {
	return errorRow{
		Process: plain.Text(group.String()), Times: plain.Times(group.Count),
		When: fromTo(group.First, group.Last), Text: plain.Text(group.Text),
		Source: source(group.File, group.Line), Fatal: group.Fatal,
	}
}

// fromTo formats a period with its dates, because a log may begin days before the times on the rest of the page.
func fromTo(first, last time.Time) string {
	const day, clock = "2006-01-02 ", "15:04:05"
	from, to := first.UTC().Format(day+clock), last.UTC().Format(day+clock)
	switch {
	case first.IsZero():
		return ""
	case from == to:
		return from
	case from[:len(day)] == to[:len(day)]:
		return from + " to " + to[len(day):]
	}
	return from + " to " + to
}
