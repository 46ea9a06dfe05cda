// Package live turns logs that are still being written into traces. It is the second pass of a bundle alone, with a
// bound on lateness: a clock says which time is over, a joiner closes the trees before it, and a diagnosis outputs
// them once they have their causes.
package live

import (
	"math"
	"path"
	"time"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// Options adjusts a [Stream].
type Options struct {
	cluster.Options
	// Lateness is how long a record waits for those that may belong with it. It must be positive.
	Lateness time.Duration
	NoJoin   bool
	// Keeps reports whether a trace is output.
	Keeps func(*spans.Trace) bool
	// Given says which kinds of log there are, so that advice asks only for the others.
	Given func(*ingest.Logs) advice.Given
}

// A Source is one log, over all its rotations. Name works like a file's path, and the rest override what it implies.
type Source struct{ Name, Node, Namespace, Pod, Container string }

func (s Source) origin() bundle.Origin {
	origin := bundle.OriginOf(s.Name)
	if s.Pod != "" || s.Container != "" {
		origin = bundle.PodOrigin(s.Namespace, s.Pod, s.Container)
	}
	if s.Node != "" {
		origin.Node, origin.NodeIsCertain = s.Node, true
	}
	origin.Log = path.Join(s.Node, s.Namespace, s.Pod, s.Container, s.Name)
	return origin
}

// An Update is what a [Stream] has finished since the last one.
type Update struct {
	Traces []*spans.Trace
	Damage []record.Damage
}

// An Account counts what has become of the input. The public StreamAccount describes each field.
type Account struct{ Records, Late, Duplicates, Damaged, Filtered, Open int }

// A Stream holds the open records of one cluster's logs. It is not safe for concurrent use.
type Stream struct {
	options Options
	sources map[Source]*openSource
	// order has the sources in the order in which they appeared, so that no result depends on a map's.
	order   []*openSource
	clock   clock
	joiner  *joiner
	account Account
	update  Update
}

type openSource struct {
	Source
	sourceClock
	text envelope.GrowingLog
	// log is nil until the source's first chunk in the present joiner.
	log *ingest.LiveLog
	// grew is set if the source was written to since the last Advance.
	grew bool
	// whole is the elapsed time at which the source last had no unfinished Trace block.
	whole time.Duration
}

const (
	// parsedBytes is how much text of a source is parsed without waiting for [Stream.Advance].
	parsedBytes = 128 << 10
	// goneAfter is how long a silent source is remembered once there are more than spareLogs sources.
	goneAfter = time.Hour
	// The model of the cluster grows with every log that it has seen, and dates new lines by old ones. So it is rebuilt
	// once it has spareLogs more logs than there are sources, or is older than longestMemory.
	spareLogs, longestMemory = 512, 90 * 24 * time.Hour
)

// New returns a stream with no sources.
func New(options Options) *Stream {
	s := &Stream{options: options, sources: map[Source]*openSource{}, clock: clock{lateness: options.Lateness}}
	s.joiner = newJoiner(s)
	return s
}

// Write adds the next text of a source, which may end anywhere. It must be UTF-8, and is not kept.
func (s *Stream) Write(source Source, text []byte) {
	from := s.sources[source]
	if from == nil {
		from = &openSource{Source: source}
		s.sources[source], s.order = from, append(s.order, from)
	}
	from.text.Append(text)
	from.grew, from.heard = true, s.clock.elapsed
	if from.text.Len() >= parsedBytes {
		s.parse(from, from.text.Records())
		s.settle()
	}
}

// Rotate says that a source goes on in a new file, whose lines count from 1.
func (s *Stream) Rotate(source Source) {
	if from := s.sources[source]; from != nil {
		s.parse(from, from.text.Rest())
	}
}

// Reached returns the time of the last line that has been read of a source, or the zero time.
func (s *Stream) Reached(source Source) time.Time {
	if from := s.sources[source]; from != nil && from.reached != 0 {
		return time.Unix(0, from.reached).UTC()
	}
	return time.Time{}
}

// Full reports whether the stream holds as much as it should. [Stream.Advance] then closes the oldest records early.
func (s *Stream) Full() bool { return len(s.joiner.open) >= maxOpen }

// Advance returns what has closed by now.
func (s *Stream) Advance(now time.Time) Update {
	s.clock.tick(now)
	for _, from := range s.order {
		s.parseWhatIsWhole(from)
	}
	s.settle()
	s.clock.read(s.order)
	s.joiner.advance()
	s.forgetGoneSources()
	return s.takeUpdate()
}

// Close returns all that is still open. The stream must not be used afterwards.
func (s *Stream) Close() Update {
	for _, from := range s.order {
		s.parse(from, from.text.Rest())
	}
	s.finishJoiner()
	return s.takeUpdate()
}

// Account returns the account so far.
func (s *Stream) Account() Account {
	account := s.account
	account.Open = len(s.joiner.open)
	return account
}

// Logs returns the logs that the stream has read since it last rebuilt its model of the cluster.
func (s *Stream) Logs() *ingest.Logs { return s.joiner.logs.Logs }

func (s *Stream) takeUpdate() Update {
	update := s.update
	s.update = Update{}
	return update
}

func (s *Stream) parseWhatIsWhole(from *openSource) {
	if from.grew {
		s.parse(from, from.text.Records())
	} else {
		s.parse(from, from.text.Lines())
	}
	from.grew = false
	switch {
	case from.log == nil || !from.log.HasLooseLines():
		from.whole = s.clock.elapsed
	case s.clock.elapsed-from.whole >= s.clock.margin()/2:
		s.joiner.logs.StopWaiting(from.log)
	}
}

func (s *Stream) parse(from *openSource, chunk envelope.Chunk) {
	if chunk.Bytes == 0 {
		return
	}
	if from.log == nil {
		from.log = s.joiner.logs.Open(from.Name, from.origin())
	}
	s.joiner.logs.Parse(from.log, chunk)
}

// settle works out which processes wrote the records parsed so far, and adds the records to the open entries.
func (s *Stream) settle() {
	options := s.options.Options
	options.Now = s.clock.now
	entries, damage := s.joiner.logs.Settle(options)
	s.update.Damage = append(s.update.Damage, damage...)
	s.account.Damaged += len(damage)
	for _, from := range s.order {
		if from.log != nil {
			from.reach(from.log.Reached, s.clock.elapsed)
			from.skew = from.log.Skew()
		}
	}
	s.joiner.add(entries)
}

func (s *Stream) finishJoiner() {
	for _, from := range s.order {
		if from.log != nil {
			s.joiner.logs.StopWaiting(from.log)
		}
	}
	s.settle()
	s.clock.read(s.order)
	s.joiner.finish()
}

// forgetSilent drops the sources that have not been written to for some time.
func (s *Stream) forgetSilent(limit time.Duration) {
	kept := s.order[:0]
	for _, from := range s.order {
		if s.clock.elapsed-from.heard < limit {
			kept = append(kept, from)
			continue
		}
		s.parse(from, from.text.Rest())
		delete(s.sources, from.Source)
	}
	clear(s.order[len(kept):])
	s.order = kept
}

// forgetGoneSources bounds memory: it drops silent sources, and rebuilds the model of the cluster once that is too
// large or old. It drops sources only when there are many, since one that returns counts its lines from 1 again.
func (s *Stream) forgetGoneSources() {
	for _, limit := range [...]time.Duration{goneAfter, 2 * s.options.Lateness} {
		if len(s.order) > spareLogs {
			s.forgetSilent(limit)
		}
	}

	logs, most := s.joiner.logs, len(s.order)+spareLogs
	// A log may have one source for each sort of line in it.
	const sourcesPerLog = 8
	hasGrown := len(logs.Files) > most || len(logs.Sources()) > sourcesPerLog*most
	// Roots are numbered in 32 bits, so the numbering must start again before it overflows.
	hasGrown = hasGrown || logs.Count() > math.MaxInt32/2
	if hasGrown || s.clock.elapsed-s.joiner.began > longestMemory {
		s.finishJoiner()
		s.joiner = newJoiner(s)
		for _, from := range s.order {
			from.log = nil
		}
	}
}
