package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/lifecycle"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// These limit the lines about starts and stops that are kept. Past maxLifeLines, the older stops become final. New
// lines cost a pass over the recent ones, which in a crash loop are all. So once the passes have read maxRereadLines,
// the older stops also become final whenever there are more than maxRecentLines.
const maxLifeLines, maxRecentLines, maxRereadLines = 4096, 128, 1 << 19

// A history is the stops and lost leases of a control plane. A stop grows as later lines tell of it,
// so the stops are worked out again when such a line comes.
type history struct {
	*lifecycle.History
	// all is what gets reported. recent lacks the lines that can no longer bear on a slice.
	all, recent stopLines
	// trimmed is how many lines recent had when it was last trimmed.
	trimmed int
	stalls  map[stopKey]StallID
	// rereadLines counts the lines of every pass over recent so far.
	rereadLines int
	// reported is the time up to which stops have been reported, and settled the time up to which they are final.
	reported, settled int64
	final             []*Event
	restarts          map[*record.Process]int
	// published is the time up to which each condition caused by a stop has been published. Every exit in a crash loop
	// makes a condition that starts with the loop, and the earlier part must not be reported again.
	published map[stoppage]int64
}

// stopLines are lines about starts and stops, and the stops that they show once someone has asked.
type stopLines struct {
	lines    []*evidence.Fact
	stops    []*lifecycle.Stop
	upToDate bool
}

func (h *history) stopsOf(l *stopLines) []*lifecycle.Stop {
	if !l.upToDate {
		sortByEnd(l.lines)
		l.stops, l.upToDate = h.Stops(l.lines), true
	}
	return l.stops
}

func sortByEnd(lines []*evidence.Fact) {
	slices.SortStableFunc(lines, func(a, b *evidence.Fact) int { return cmp.Compare(a.End, b.End) })
}

// A stoppage is the cause and the place of a condition that a stop made.
type stoppage struct {
	rule  *rule
	scope scope
}

// A stopKey identifies a stop across recomputations. It needs the kind because a lost lease and the exit that
// follows share their first line.
type stopKey struct {
	first *evidence.Fact
	kind  spans.EventKind
}

func keyOf(stop *lifecycle.Stop) stopKey { return stopKey{stop.First, stop.Event.Kind} }

func (p *controlPlane) extendHistory(facts []*evidence.Fact, around interval.Interval) {
	h := &p.history
	if len(h.all.lines) > maxLifeLines || h.rereadLines > maxRereadLines && len(h.recent.lines) > maxRecentLines {
		sortByEnd(h.all.lines)
		before, after := h.Cut(h.all.lines, around.Start)
		h.settled, h.all = around.Start, stopLines{lines: before}
		h.final = p.takeHistory()
		h.all, h.recent, h.trimmed = stopLines{lines: after}, stopLines{lines: slices.Clone(after)}, 0
	}
	// Trimming costs a pass too, so it waits until the lines have doubled.
	if len(h.recent.lines) > max(2*h.trimmed, maxRecentLines/4) {
		h.recent = stopLines{lines: h.Recent(h.recent.lines, around.Start)}
		h.trimmed = len(h.recent.lines)
	}
	for _, fact := range facts {
		if lifecycle.Tells(fact.Kind) {
			h.all = stopLines{lines: append(h.all.lines, fact)}
			h.recent = stopLines{lines: append(h.recent.lines, fact)}
		}
	}
	if !h.recent.upToDate {
		h.rereadLines += len(h.recent.lines)
	}
}

func (h *history) recentStops() []*lifecycle.Stop { return h.stopsOf(&h.recent) }

// stopFacts returns what the stops in a stretch of time say of their processes.
func (p *controlPlane) stopFacts(around interval.Interval) []*evidence.Fact {
	var facts []*evidence.Fact
	for _, stop := range p.history.recentStops() {
		if stop.Ending == lifecycle.Uncited || stop.Draining || !stop.Away.Touches(around) {
			continue
		}
		fact := evidence.Fact{Citation: stop.First.Citation, Kind: evidence.Stopped, During: stop.Away}
		if stop.Event.Kind == spans.EventLeaderLost {
			deadline, _ := p.model.RenewDeadline(stop.Process, stop.Lease)
			fact.Kind, fact.About = evidence.LeaseLost, stop.Process
			fact.During = interval.Interval{Start: stop.First.End - int64(deadline), End: stop.First.End}
			if stop.Fatal != nil {
				fact.Reason, fact.Failure = stop.Fatal.Reason, stop.Fatal.Failure
			}
			facts = append(facts, &fact)
			continue
		}
		fact.Failure = stop.Process.Service + " " + stop.Event.Detail
		fact.Planned, fact.Count = stop.Event.Planned, stop.Event.Count
		switch {
		case stop.Ending == lifecycle.OOMKilled:
			fact.Kind = evidence.Killed
		case stop.Ending < lifecycle.Exited && stop.Event.Count == 1:
			fact.Kind = evidence.Starting
		}
		for _, process := range stop.Affected {
			// An application may run an etcd of its own on a worker.
			if !slices.Contains(p.state.Members(), process) && process.Component == record.Etcd &&
				!p.state.MayHostMember(process.Node) {
				continue
			}
			fact.About = process
			facts = append(facts, new(fact))
			if stop.Back {
				back := interval.Interval{Start: stop.Away.End, End: stop.Away.End}
				facts = append(facts, &evidence.Fact{
					Citation: fact.Citation, Kind: evidence.Back, About: process, During: back,
				})
			}
		}
	}
	return facts
}

// tieStops links each stop that began in a slice to the stall that caused it. Lost leases were placed as waits already,
// and stallOf has their stalls.
func (p *controlPlane) tieStops(slice interval.Interval, stallOf map[*evidence.Fact]*openStall) {
	for _, stop := range p.history.recentStops() {
		if !isDueIn(slice, stop.First) || stop.Ending == lifecycle.Uncited {
			continue
		}
		var own *openStall
		for fact, stall := range stallOf {
			if fact.Kind == evidence.LeaseLost && fact.About == stop.Process && fact.Citation == stop.First.Citation {
				own = stall
			}
		}
		// A planned stop is not a cost of any stall.
		id := p.tie(stop.Event.Kind, stop.First, own)
		if id != 0 && !stop.Event.Planned {
			p.history.stalls[keyOf(stop)] = id
		}
	}
}

// takeHistory returns the events of the stops that are settled, and have not been returned yet.
func (p *controlPlane) takeHistory() []*Event {
	h := &p.history
	events := h.final
	for _, whole := range h.stopsOf(&h.all) {
		stop := whole.Part(h.reported, h.settled)
		if stop == nil {
			continue
		}
		events = append(events, &Event{Event: stop.Event, stall: h.stalls[keyOf(stop)]})
		delete(h.stalls, keyOf(stop))
		for _, process := range stop.Affected {
			if stop.Back || stop.Ending == lifecycle.Uncited {
				h.restarts[process] += stop.Event.Count
				p.model.SetRestarts(process, h.restarts[process])
			}
		}
	}
	h.final, h.reported = nil, max(h.reported, h.settled)
	return events
}
