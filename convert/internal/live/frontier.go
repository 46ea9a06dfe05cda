package live

import (
	"context"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A joiner joins a stream's records into trees. Each step makes one window of all the open records, which have not
// been output yet, and closes the trees that the frontier has passed. The rest go into the next window again.
type joiner struct {
	stream *Stream
	logs   *ingest.Live
	began  time.Duration

	open []openEntry
	// closed are the most recently closed entries. They form the next window's margin, and help to measure clocks.
	closed []ingest.Entry
	// frontier is the time before which everything has been closed, on the apiserver's clock.
	frontier int64

	plan *join.Plan
	// unsurveyed counts the entries that have come since the plan was made.
	unsurveyed int
	surveyed   time.Duration

	diagnosis *diagnosis
}

type openEntry struct {
	ingest.Entry
	arrived time.Duration
	// late is set if the entry ended before the frontier when it arrived.
	late bool
}

func (e *openEntry) end() int64 { return e.At + e.Record.Duration() }

const (
	// maxOpen bounds a window, and with it the memory that a backlog or a flood can take.
	maxOpen = 2 * ingest.WindowRecords
	// sampledEntries is enough to measure the offset between two clocks.
	sampledEntries = 1024
	surveyPeriod   = 10 * time.Second
	// longestWork is how long an election or a compaction is held for its end.
	longestWork = 600 * record.Second
	// strayDistance is how far from the frontier a record can still be diagnosed with the others.
	strayDistance = evidence.LookBack
)

func newJoiner(s *Stream) *joiner {
	j := &joiner{stream: s, logs: ingest.NewLive(), began: s.clock.elapsed, frontier: beforeLogs}
	j.diagnosis = newDiagnosis(j)
	return j
}

func (j *joiner) add(entries []ingest.Entry) {
	for _, entry := range entries {
		j.logs.Align(&entry)
		open := openEntry{Entry: entry, arrived: j.stream.clock.elapsed}
		open.late = open.end() < j.frontier
		j.open = append(j.open, open)
	}
	j.unsurveyed += len(entries)
}

func (j *joiner) advance() {
	clock := &j.stream.clock
	if latest := clock.latest(); latest != beforeLogs && latest < j.frontier-strayDistance {
		j.goBack()
	}
	frontier := clock.closed()
	if j.stream.Full() {
		frontier = max(frontier, j.middle())
	}
	// The diagnoser decides whole slices of time, so a frontier inside one would make a window wait for the next.
	frontier -= frontier % diagnose.Live.Slice
	// Open entries are evidence for the slices about to be decided, so a step is needed even if nothing closes.
	isEvidence := frontier > j.frontier && len(j.open) > 0 && j.diagnosis.isBusy()
	j.frontier = max(j.frontier, frontier)
	if isEvidence || slices.ContainsFunc(j.open, j.mayClose) {
		j.step(false)
	}
	j.diagnosis.advance(j.frontier)
}

// goBack restarts the stream at an earlier time, once all live sources are far behind the frontier. That happens when a
// clock was set back, or when the sources send a backlog.
func (j *joiner) goBack() {
	behind := slices.DeleteFunc(slices.Clone(j.open), func(e openEntry) bool { return !e.late })
	j.open = slices.DeleteFunc(j.open, func(e openEntry) bool { return e.late })
	j.finish()
	for i := range behind {
		behind[i].late = false
	}
	j.open, j.frontier, j.diagnosis = behind, beforeLogs, newDiagnosis(j)
	clock := &j.stream.clock
	clock.readings = clock.readings[len(clock.readings)-1:]
}

func (j *joiner) finish() {
	if len(j.open) > 0 {
		j.step(true)
	}
	j.diagnosis.finish()
}

// middle returns the time before which half of the open entries have ended.
func (j *joiner) middle() int64 {
	ends := make([]int64, len(j.open))
	for i := range j.open {
		ends[i] = j.open[i].end()
	}
	slices.Sort(ends)
	return ends[len(ends)/2] + diagnose.Live.Slice
}

// isStray reports whether an entry is on another clock than the frontier, or far too late.
func (j *joiner) isStray(e openEntry) bool {
	isAhead := e.At > max(j.frontier, j.stream.clock.latest())+strayDistance
	return isAhead || e.late && e.end() < j.frontier-strayDistance
}

// mayClose reports whether an entry is due to be output. Late records wait a while for each other. Events and
// background work are due once they have started, since they explain the requests that end during them.
func (j *joiner) mayClose(e openEntry) bool {
	clock := &j.stream.clock
	switch {
	case e.late || j.isStray(e):
		return clock.elapsed-e.arrived >= clock.margin() || j.stream.Full()
	case e.Record.Kind == record.Background || e.Record.Kind == record.Event:
		return e.At < j.frontier
	default:
		return e.end() < j.frontier
	}
}

// step joins the open entries in one window, and closes those that are due, or every one if all is set.
func (j *joiner) step(all bool) {
	j.survey()
	window := j.newWindow(j.margin())
	forest := j.plan.Join(context.Background(), window.Table)
	forest.ClaimAll()
	closing := j.choose(window, forest, all)

	// Strays come last, because decideStrays numbers them after the other roots.
	forest.Claim(slices.Concat(closing.roots, closing.strays), window.IsBeforeCore)
	j.diagnosis.add(window, forest, closing)
	stillOpen := j.open[:0]
	for i, entry := range j.open {
		r := window.Open[i]
		switch {
		case r == nil && (all || j.mayClose(entry)):
			j.countDropped(entry.Record)
		case r != nil && r.Kind == record.Event && closing.closesEvent[i]:
			j.closed = append(j.closed, entry.Entry)
		case r != nil && r.Kind != record.Event && forest.IsClaimed(forest.Root(r)):
			j.closed = append(j.closed, entry.Entry)
			j.stream.account.Records++
			if entry.late {
				j.stream.account.Late++
			}
		default:
			stillOpen = append(stillOpen, entry)
		}
	}
	clear(j.open[len(stillOpen):])
	j.open = stillOpen
	j.closed = slices.Delete(j.closed, 0, max(len(j.closed)-max(sampledEntries, len(j.open)), 0))
}

func (j *joiner) countDropped(r *record.Record) {
	// A leader logs one late heartbeat for each follower, so the dropped ones are not duplicates.
	if r.Kind != record.Event && r.Event != record.LateHeartbeat {
		j.stream.account.Duplicates++
	}
}

// margin returns the closed entries that are recent enough to affect open ones: as duplicates, as candidates for
// the same join, or as causes.
func (j *joiner) margin() []ingest.Entry {
	from := j.frontier
	for i := range j.open {
		// The start of background work is left out, since it may be held for minutes until the work ends.
		if entry := &j.open[i]; entry.Record.Op != record.OpBegin {
			from = min(from, entry.At)
		}
	}
	from -= int64(j.stream.clock.margin())
	isOlder := func(e ingest.Entry) bool { return e.At+e.Record.Duration() < from }
	return slices.DeleteFunc(slices.Clone(j.closed), isOlder)
}

func (j *joiner) newWindow(closed []ingest.Entry) ingest.LiveWindow {
	open := make([]ingest.Entry, len(j.open))
	for i := range j.open {
		open[i] = j.open[i].Entry
	}
	return j.logs.NewWindow(closed, open, max(j.frontier, j.stream.clock.latest()))
}

// A closing is what one step closes.
type closing struct {
	roots, strays, events []*record.Record
	// closesEvent is true at the index of each open entry that is an event which this step closes.
	closesEvent []bool
	// unfinished is the work that has begun before the frontier, and is held for its end.
	unfinished []*record.Record
	// foreseen and foreseenEvents are the roots and events that are not due yet, but serve as evidence already.
	foreseen, foreseenEvents []*record.Record
}

// choose decides which trees and events a step closes. A tree is due once all its open records are.
func (j *joiner) choose(window ingest.LiveWindow, forest *join.Forest, all bool) closing {
	// Records that were closed earlier are split off, so that each tree holds only open ones.
	forest.Claim(window.Core, window.IsBeforeCore)
	c := closing{closesEvent: make([]bool, len(j.open))}
	isHeld, isStray := make([]bool, len(forest.Roots)), make([]bool, len(forest.Roots))
	for i, entry := range j.open {
		r := window.Open[i]
		isDue := all || j.mayClose(entry)
		mayWait := !all && entry.At > j.frontier-longestWork && !j.isStray(entry)
		switch {
		case r == nil:
		case r.Kind == record.Event:
			c.closesEvent[i] = isDue && (!mayWait || !window.AwaitsEnd(r))
			if c.closesEvent[i] && !j.isStray(entry) {
				c.events = append(c.events, r)
			} else if !isDue && !j.isStray(entry) {
				c.foreseenEvents = append(c.foreseenEvents, r)
			}
		case isDue && mayWait && r.Timing == record.NeverEnded && r.Kind == record.Background:
			c.unfinished = append(c.unfinished, r)
			isHeld[forest.RootIndex(r)] = true
		default:
			root := forest.RootIndex(forest.Root(r))
			isHeld[root], isStray[root] = isHeld[root] || !isDue, isStray[root] || j.isStray(entry)
		}
	}
	for i, root := range forest.Roots {
		switch {
		case isHeld[i] && (isStray[i] || slices.Contains(c.unfinished, root)):
		case isHeld[i]:
			c.foreseen = append(c.foreseen, root)
		case isStray[i]:
			c.strays = append(c.strays, root)
		default:
			c.roots = append(c.roots, root)
		}
	}
	return c
}

// survey measures the processes' clock offsets again, once enough new entries have arrived or enough time has passed.
func (j *joiner) survey() {
	elapsed := j.stream.clock.elapsed
	isDue := j.unsurveyed > len(j.closed)/4 || j.unsurveyed > 0 && elapsed-j.surveyed >= surveyPeriod
	if j.plan != nil && !isDue && len(j.plan.Clocks) > 0 {
		j.alignAll()
		return
	}
	sample := join.Sample{Sources: j.logs.Sources(), Near: func(yield func(*record.Table) bool) {
		yield(j.newWindow(j.closed).Table)
	}}
	options := join.Options{EtcdOnly: j.stream.options.NoJoin, Earlier: j.plan}
	for j.plan = nil; j.plan == nil; {
		j.alignAll()
		var zones []join.Zone
		j.plan, zones = join.Survey(context.Background(), sample, options)
		if len(zones) > 0 {
			j.logs.Cluster.Move(join.Moves(zones))
		}
	}
	j.unsurveyed, j.surveyed = 0, elapsed
	j.alignAll()
}

func (j *joiner) alignAll() {
	// A stream is always one cluster. The numbers that the survey assigns would change as more logs are read.
	for _, process := range j.logs.Cluster.Processes() {
		process.Cluster = 1
	}
	for i := range j.open {
		j.logs.Align(&j.open[i].Entry)
	}
	for i := range j.closed {
		j.logs.Align(&j.closed[i])
	}
}
