// Package evidence turns records into the small values that diagnosis works on: facts and waits.
// They point into no table, so they outlive the window of records that they came from.
package evidence

import (
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Ref identifies a root record, the top of one trace, by its number in order of start.
type Ref int32

// NoRef is the Ref of a line that is in no trace.
const NoRef Ref = -1

// A Citation points at a line of the bundle.
type Citation struct {
	Source *record.Source
	Line   int32
	// Ref is the trace that holds the line.
	Ref Ref
	// Title is a short name for what the line reports. Excerpt is the start of its text, if excerpts were asked for.
	Title, Excerpt string
	// Interval is on the apiserver's clock. It ends when the line was logged.
	interval.Interval
}

// Process returns the program that wrote the line.
func (c *Citation) Process() *record.Process { return c.Source.Process }

// Public returns the log line behind a fact, as reports and traces show it. For an inferred fact it leaves out the
// line's error.
func (f *Fact) Public() spans.Evidence {
	line := spans.Evidence{
		What: f.Title, Process: &f.Process().Process, Start: Instant(f.Start), End: Instant(f.End),
		File: f.Source.File, Line: int(f.Line), Excerpt: f.Excerpt,
	}
	if f.About == nil && f.Ref == NoRef {
		line.Failure = f.Failure
	}
	return line
}

// Instant turns Unix nanoseconds into a time. Lines that have no date end at 0, and get the zero time.
func Instant(nanos int64) time.Time {
	if nanos <= 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

// A Fact is one thing that a log line, a Kubernetes object or the timing of requests shows.
type Fact struct {
	Citation
	Kind record.EventKind
	// During is the time to which the fact applies: for a log line the cited interval, for an inference often more.
	During interval.Interval
	// About is the process that an inference is about. It is nil for a line, and where that is not known.
	About *record.Process
	// Op is [record.OpBegin] or [record.OpEnd] where a line only opens or closes something.
	Op record.Op
	// Failure is the error that the line gives, and Reason what that text proves.
	Reason  record.Reason
	Failure string
	// Subject is what the fact is about: a lease, a webhook, a task or a process. Peer is an etcd member's id.
	Subject, Peer string
	// Leader and LostLeader are the ids of the leaders after and before an election.
	Leader, LostLeader string
	// Value is the number that the kind defines, such as a quota in bytes.
	Value int64
	// DatabaseSize and DatabaseInUse are the bytes that a compaction logs.
	DatabaseSize, DatabaseInUse int64
	// Count is how many times the event happened. It may be 0 for once.
	Count int
	// Relayed is set for the timeout of a request that the apiserver only passes on, to a pod or a metrics source.
	Relayed bool
	// Wait is the request that a [SlowLayer] is about.
	Wait *Wait
	// Culprit is the client that caused the load, for a fact about load.
	Culprit string
	// Planned is set if the event was deliberate, and Unfinished if the log ends before the event does.
	Planned, Unfinished bool
}

// NewFact returns the fact of an event, or of etcd's background work.
func NewFact(table *record.Table, r *record.Record) Fact {
	during := table.Aligned(r)
	line := Citation{Source: table.Source(r), Line: r.Line, Ref: NoRef, Interval: during, Title: r.Event.String()}
	f := Fact{Citation: line, Kind: r.Event, During: during, Op: r.Op, Reason: table.Reason(r)}
	f.Unfinished = r.Timing == record.NeverEnded
	fields, notes := table.Fields(r.Fields), table.Fields(r.Notes)
	f.Excerpt = strings.Clone(notes.Get(record.NoteExcerpt))
	f.Failure = strings.Clone(notes.Get(record.NoteFailure))
	f.Subject = strings.Clone(notes.Get(record.NoteSubject))
	f.Value = int64(notes.Int(record.NoteValue))
	f.Peer = strings.Clone(fields.Get(record.FieldPeer))
	f.Leader = strings.Clone(fields.Get(record.FieldLeader))
	f.LostLeader = strings.Clone(fields.Get(record.FieldLostLeader))
	f.DatabaseSize = int64(fields.Int(record.FieldDatabaseBytes))
	f.DatabaseInUse = int64(fields.Int(record.FieldDatabaseBytesInUse))
	return f
}

// NewUndatedFact returns the fact of lines that have no date.
func NewUndatedFact(e *record.UndatedEvent) *Fact {
	during := interval.Interval{Start: -e.Length}
	return &Fact{
		Citation: Citation{Source: e.Source, Line: int32(e.Line), Ref: NoRef, Title: e.Kind.String(), Interval: during},
		Kind:     e.Kind, During: during, Reason: e.Reason, Failure: e.Text.String(), Subject: e.Subject.String(),
		Value: e.Value, Count: e.Count,
	}
}
