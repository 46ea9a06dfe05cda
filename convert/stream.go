package convert

import (
	"cmp"
	"time"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/live"
	"github.com/retrospan/retrospan/spans"
)

// DefaultLateness is the lateness of [StreamOptions] that set none.
const DefaultLateness = 15 * time.Second

// StreamOptions adjusts a [Stream]. The fields that [Options] has too mean the same.
type StreamOptions struct {
	// Lateness is how long a record waits for those that may belong with it.
	Lateness time.Duration

	Timezone      *time.Location
	Year          int
	RenewDeadline time.Duration
	NoJoin        bool
	// Filter applies to each trace by itself. Its Window is not used.
	Filter Filter
}

// A Source is one log of a [Stream], over all its rotations.
type Source struct {
	// Name works like a file's path, and is what spans cite: "cp1/etcd.log" says that etcd wrote it on the node cp1.
	Name string
	// These fields override what Name implies. Each may be empty.
	Node, Namespace, Pod, Container string
}

// An Update is what a [Stream] has finished since the last one. The caller owns it.
type Update struct {
	// Traces are complete and sealed. Those of records come first, then lost leaders and
	// restarts, conditions and stalls.
	Traces []*spans.Trace
	Damage []Damage
}

// A StreamAccount says what has become of a stream's input so far.
type StreamAccount struct {
	// Records counts the records that have come out in a trace, or whose trace the filter dropped.
	Records int
	// Late counts the Records that arrived after the stream had output their time, and so could join only each other.
	Late                int
	Duplicates, Damaged int
	// Filtered counts the traces that the filter dropped.
	Filtered int
	// Open counts the records and events that are still held.
	Open int
	// Recognised is set once any source has looked like an etcd or Kubernetes log.
	Recognised bool
}

// A Stream turns the growing logs of one cluster into traces, in bounded memory. It does no I/O, starts no
// goroutine and has no clock: [Stream.Advance] tells it the time. It is not safe for concurrent use.
//
// A trace comes out once every source has passed its end by two thirds of the lateness, or else after the lateness.
// Its cause takes a few seconds more. A stall comes out when it has ended, and a condition that stands in parts.
type Stream struct {
	live         *live.Stream
	isRecognised bool
}

// NewStream returns a stream with no sources.
func NewStream(options StreamOptions) *Stream {
	return &Stream{live: live.New(live.Options{
		Options:  cluster.Options{Timezone: options.Timezone, Year: options.Year, RenewDeadline: options.RenewDeadline},
		Lateness: cmp.Or(max(options.Lateness, 0), DefaultLateness),
		NoJoin:   options.NoJoin,
		Keeps:    options.Filter.Keeps,
		Given:    func(logs *ingest.Logs) advice.Given { return givenLogs(&Account{Files: listFiles(logs)}) },
	})}
}

// Write adds the next text of a source, which may end anywhere. It must be UTF-8, and is not kept.
func (s *Stream) Write(source Source, text []byte) { s.live.Write(live.Source(source), text) }

// Rotate says that a source goes on in a new file, whose lines count from 1.
func (s *Stream) Rotate(source Source) { s.live.Rotate(live.Source(source)) }

// Reached returns the time of the last line that has been read of a source, or the zero time. A caller
// with a backlog should write the source that is furthest behind, so that no record is taken to be late.
func (s *Stream) Reached(source Source) time.Time { return s.live.Reached(live.Source(source)) }

// Full reports whether the stream holds as much as it should. [Stream.Advance] then closes the oldest records early.
func (s *Stream) Full() bool { return s.live.Full() }

// Advance returns what has closed by now. Call it about once a second, and whenever the stream is full.
// A longer pause does not count as lateness, so a caller may stop while its backend is away.
func (s *Stream) Advance(now time.Time) Update { return s.publish(s.live.Advance(now)) }

// Close returns all that is still open. The stream must not be used afterwards.
func (s *Stream) Close() Update { return s.publish(s.live.Close()) }

// Account returns the account so far.
func (s *Stream) Account() StreamAccount {
	a := s.live.Account()
	return StreamAccount{
		Records: a.Records, Late: a.Late, Duplicates: a.Duplicates, Damaged: a.Damaged, Filtered: a.Filtered,
		Open: a.Open, Recognised: s.isRecognised,
	}
}

func (s *Stream) publish(finished live.Update) Update {
	s.isRecognised = s.isRecognised || (&Account{Files: listFiles(s.live.Logs())}).Recognised()
	update := Update{Traces: finished.Traces}
	for _, found := range finished.Damage {
		update.Damage = append(update.Damage, newDamage(found))
	}
	return update
}
