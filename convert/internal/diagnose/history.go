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
	// lines are all that are kept, and stops what they show. It is nil until someone asks, and after a new line.
	lines []*evidence.Fact
	stops []*lifecycle.Stop
	// recentLines are those that can still bear on a slice, and recentStops what they show.
	recentLines []*evidence.Fact
	recentStops []*lifecycle.Stop
	stalls      map[stopKey]StallID
	// rereadLines counts the lines of every pass over recentLines so far.
	rereadLines int
	// reported is the time up to which stops have been reported, and settled the time up to which they are final.
	reported, settled int64
	final             []*Event
	restarts          map[*record.Process]int
	// published is the time up to which each condition caused by a stop has been published. Every exit in a crash loop
	// makes a condition that starts with the loop, and the earlier part must not be reported again.
	published map[stoppage]int64
}

func (h *history) allStops() []*lifecycle.Stop {
	if h.stops == nil {
		h.stops = append([]*lifecycle.Stop{}, h.Stops(byEnd(h.lines))...)
	}
	return h.stops
}

func byEnd(lines []*evidence.Fact) []*evidence.Fact {
	slices.SortStableFunc(lines, func(a, b *evidence.Fact) int { return cmp.Compare(a.End, b.End) })
	return lines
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
	hasChanged := len(h.lines) > maxLifeLines || h.rereadLines > maxRereadLines && len(h.recentLines) > maxRecentLines
	if hasChanged {
		before, after := h.Cut(byEnd(h.lines), around.Start)
		h.settled, h.lines, h.stops = around.Start, before, nil
		h.final = p.takeHistory()
		h.lines, h.recentLines = after, slices.Clone(after)
	}
	for _, fact := range facts {
		if lifecycle.Tells(fact.Kind) {
			h.lines, h.recentLines, hasChanged = append(h.lines, fact), append(h.recentLines, fact), true
		}
	}
	if hasChanged {
		h.stops, h.rereadLines = nil, h.rereadLines+len(h.recentLines)
		h.recentStops, h.recentLines = h.Recent(byEnd(h.recentLines), around.Start)
	}
}

// stopFacts returns what the stops in a stretch of time say of their processes.
func (p *controlPlane) stopFacts(around interval.Interval) []*evidence.Fact {
	var facts []*evidence.Fact
	for _, stop := range p.history.recentStops {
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
	for _, stop := range p.history.recentStops {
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
	for _, whole := range h.allStops() {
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
