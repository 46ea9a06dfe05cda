package parse

import (
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// Repeats thins out events that a program logs over and over: with no leader, an apiserver
// retries its watches thousands of times a second. The zero value is ready for use.
type Repeats struct {
	// lastSecond is when each sort of event was last kept.
	lastSecond map[repeat]int64
}

type repeat struct {
	source                  *record.Source
	kind                    record.EventKind
	reason                  record.Reason
	subject, peer, endpoint string
}

// IsFirstInSecond reports whether a source has logged nothing like the event in its second.
// The event's strings are kept, so a Repeats must not outlive its chunk.
func (r *Repeats) IsFirstInSecond(source *record.Source, e *Event) bool {
	if e.Logged.Quality == logtime.None {
		return true // lines with no time cannot be told to share a second, so each counts
	}
	if e.Reason == record.NoReason {
		e.Reason = ReasonOf(e.Failure)
	}
	if r.lastSecond == nil {
		r.lastSecond = map[repeat]int64{}
	}
	key := repeat{source.Oldest(), e.Kind, e.Reason, e.Subject, e.Peer, e.Endpoint}
	second := e.Logged.Nanos / record.Second
	isFirst := r.lastSecond[key] != second
	r.lastSecond[key] = second
	return isFirst
}
