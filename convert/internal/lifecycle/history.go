package lifecycle

import (
	"cmp"
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// These limit the facts that a history keeps. Past maxFacts, the older stops become final. New facts cost a pass over
// the recent ones, which in a crash loop are all. So once the passes have read maxReread facts, the older stops also
// become final whenever there are more than maxRecent.
const maxFacts, maxRecent, maxReread = 4096, 128, 1 << 19

// A History finds the stops and lost leases of one cluster, as its facts come. A stop grows as later facts tell of it,
// so the stops are worked out again when such a fact comes. It is not safe for concurrent use.
type History struct {
	model *cluster.Model
	// named has the processes that other logs name, such as the kernel's, so that each keeps its pointer.
	named map[name]*record.Process

	// facts are all that are kept. stops are what they show, or nil if no one has asked since the last fact came.
	facts []*evidence.Fact
	stops []*Stop
	// recentFacts are those that can still bear on the present, and recent what they show.
	recentFacts []*evidence.Fact
	recent      []*Stop
	// reread counts how many facts have been read again, over all passes through recentFacts.
	reread int
	// taken is the time up to which stops have been returned to the caller, and restarts counts those stops by process.
	taken    int64
	restarts map[*record.Process]int
}

// New returns the history of a cluster.
func New(model *cluster.Model) *History {
	return &History{
		model: model, named: map[name]*record.Process{}, restarts: map[*record.Process]int{}, taken: math.MinInt64,
	}
}

// Add takes in the facts that tell of starts, stops and leases, and passes over the others. No later question will be
// about the time before now. If the history has grown too long, Add forgets its older stops and returns them.
func (h *History) Add(facts []*evidence.Fact, now int64) (final []*Stop) {
	hasChanged := len(h.facts) > maxFacts || h.reread > maxReread && len(h.recentFacts) > maxRecent
	if hasChanged {
		before, after := h.cut(byEnd(h.facts), now)
		h.facts, h.stops = before, nil
		final = h.Take(now)
		h.facts, h.recentFacts = after, slices.Clone(after)
	}
	for _, f := range facts {
		if tells(f.Kind) {
			h.facts, h.recentFacts, hasChanged = append(h.facts, f), append(h.recentFacts, f), true
		}
	}
	if hasChanged {
		h.stops, h.reread = nil, h.reread+len(h.recentFacts)
		timelines := h.timelines(byEnd(h.recentFacts))
		h.recent, h.recentFacts = h.stopsIn(timelines, h.recentFacts), stillNeeded(timelines, h.recentFacts, now)
		h.recent = slices.DeleteFunc(h.recent, func(s *Stop) bool { return s.Ending == Uncited })
	}
	return final
}

func byEnd(facts []*evidence.Fact) []*evidence.Fact {
	slices.SortStableFunc(facts, func(a, b *evidence.Fact) int { return cmp.Compare(a.End, b.End) })
	return facts
}

// stillNeeded returns, in no order, the facts that it takes to find the stops that reach past an instant.
func stillNeeded(timelines []*timeline, facts []*evidence.Fact, now int64) (needed []*evidence.Fact) {
	// A leader's failed attempts come up to a renew deadline before its loss.
	isNew := func(f *evidence.Fact) bool { return f.End > now-longestGrace }
	for _, t := range timelines {
		needed = append(needed, t.facts[t.resumeIndex(now):]...)
	}
	needed = slices.DeleteFunc(needed, isNew)
	for _, f := range facts {
		if isNew(f) || f.Kind == record.Booted {
			needed = append(needed, f)
		}
	}
	return needed
}

// cut splits facts near an instant, so that the earlier ones can be forgotten. Each program's facts are split where its
// next stop begins, so no stop is in both halves. Every stop in the first half begins before the instant.
func (h *History) cut(facts []*evidence.Fact, at int64) (before, after []*evidence.Fact) {
	isEarlier := map[*evidence.Fact]bool{}
	for _, t := range h.timelines(facts) {
		end := len(t.facts)
		if next := t.countBefore(at); next < len(t.outages) {
			end = slices.Index(t.facts, t.outages[next].first())
		}
		for _, f := range t.facts[:end] {
			isEarlier[f] = true
		}
	}
	for _, f := range facts {
		if isEarlier[f] || f.End < at {
			before = append(before, f)
		} else {
			after = append(after, f)
		}
	}
	return before, after
}

// Stops returns the stops and lost leases of all the facts that are kept, in order of time.
func (h *History) Stops() []*Stop {
	if h.stops == nil {
		h.stops = h.stopsIn(h.timelines(byEnd(h.facts)), h.facts)
	}
	return h.stops
}

// Recent returns at least the stops that reach past the time of the last [History.Add], in order of time. Those that
// only a pod's count shows are left to [History.Stops], since it takes all the facts to count them.
func (h *History) Recent() []*Stop { return h.recent }

// Take returns the stops, or the parts of crash loops, that began before an instant and have not been returned yet.
// It tells the model of the restarts.
func (h *History) Take(before int64) (taken []*Stop) {
	for _, whole := range h.Stops() {
		stop := whole.part(h.taken, before)
		if stop == nil {
			continue
		}
		taken = append(taken, stop)
		for _, process := range stop.Affected {
			if stop.Back || stop.Ending == Uncited {
				h.restarts[process] += stop.Event.Count
				h.model.SetRestarts(process, h.restarts[process])
			}
		}
	}
	h.taken = max(h.taken, before)
	return taken
}

// Facts returns what the recent stops say of their processes in a stretch of time.
func (h *History) Facts(during interval.Interval) (facts []*evidence.Fact) {
	for _, stop := range h.recent {
		if stop.bearsOn(during) {
			facts = append(facts, h.factsOf(stop)...)
		}
	}
	return facts
}

func (s *Stop) bearsOn(during interval.Interval) bool {
	// A lost lease tells of the time before it, however long it then takes until there is a leader.
	if s.Event.Kind == spans.EventLeaderLost && s.First.End < during.Start {
		return false
	}
	return !s.Draining && s.Away.Touches(during)
}

func (h *History) factsOf(stop *Stop) (facts []*evidence.Fact) {
	fact := evidence.Fact{Citation: stop.First.Citation, Kind: evidence.Stopped, During: stop.Away}
	if stop.Event.Kind == spans.EventLeaderLost {
		deadline, _ := h.model.RenewDeadline(stop.Process, stop.Lease)
		fact.Kind, fact.About = evidence.LeaseLost, stop.Process
		fact.During = interval.Interval{Start: stop.First.End - int64(deadline), End: stop.First.End}
		if stop.Fatal != nil {
			fact.Reason, fact.Failure = stop.Fatal.Reason, stop.Fatal.Failure
		}
		return []*evidence.Fact{new(fact)}
	}
	fact.Failure = stop.Process.Service + " " + stop.Event.Detail
	fact.Planned, fact.Count = stop.Event.Planned, stop.Event.Count
	switch {
	case stop.Ending == OOMKilled:
		fact.Kind = evidence.Killed
	case stop.Ending < Exited && stop.Event.Count == 1:
		fact.Kind = evidence.Starting
	}
	for _, fact.About = range stop.Affected {
		facts = append(facts, new(fact))
		if stop.Back {
			at := interval.Interval{Start: stop.Away.End, End: stop.Away.End}
			back := evidence.Fact{Citation: fact.Citation, Kind: evidence.Back, About: fact.About, During: at}
			facts = append(facts, &back)
		}
	}
	return facts
}
