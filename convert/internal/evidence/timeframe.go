package evidence

import (
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Timeframe is the waits, work and facts of a few minutes of one control plane, with the facts that can be inferred
// from them. Its memory is used again for the next few minutes.
type Timeframe struct {
	Batch
	*State

	byKind, byReason [math.MaxUint8 + 1][]*Fact
	// active are the processes that have slow work, in the order in which it began.
	active []*activity
	// noQuorum is when some member went without a leader for longer than an election takes.
	noQuorum []interval.Interval

	// These are working memory, for [Timeframe.requests] and [Timeframe.examineTiming].
	selected []*Wait
	sample   sample
}

// Examine replaces the timeframe's contents with a batch. The state must have learned of that batch already.
func (s *Timeframe) Examine(state *State, batch Batch) {
	s.Batch, s.State, s.noQuorum = batch, state, nil
	for i := range s.byKind {
		s.byKind[i], s.byReason[i] = s.byKind[i][:0], s.byReason[i][:0]
	}
	for _, fact := range batch.Facts {
		s.add(fact)
		if fact.Reason != record.NoReason {
			s.byReason[fact.Reason] = append(s.byReason[fact.Reason], fact)
		}
	}
	s.groupWork()
	s.examineElections()
	s.examineMembership()
	s.examinePeers()
	s.examineRefusals()
	s.examineMemory()
	s.pairIndexCompactions()
	s.examineTiming()
	s.refineWaits()
	s.refineLosses()
	s.examineHeartbeats()
	s.examineSyncs()
	s.examineWrites()
	s.examineLogins()
	s.examineLists()
	s.examineLayers()
}

// groupWork gives each process its own work.
func (s *Timeframe) groupWork() {
	for _, a := range s.active {
		a.work, a.busy, a.running = a.work[:0], a.busy[:0], a.running[:0]
	}
	s.active = s.active[:0]
	for _, work := range s.Work {
		a := s.activityOf(work.Process())
		if len(a.work) == 0 {
			s.active = append(s.active, a)
		}
		a.work = append(a.work, work)
		if work.Arrived && a.Component == record.Etcd {
			a.busy = interval.Extend(a.busy, work.Interval)
		}
	}
}

// wasBusy reports whether a member, which may be nil, had slow calls of its own clients for much of a stretch of time.
func (s *Timeframe) wasBusy(member *record.Process, during interval.Interval) bool {
	return Coverage(s.activityOf(member).busy, during) >= LeastCover
}

// requests returns the requests that pass a test. The result is valid until the next call.
func (s *Timeframe) requests(is func(*Wait) bool) []*Wait {
	found := s.selected[:0]
	for _, wait := range s.Waits {
		if wait.Request && is(wait) {
			found = append(found, wait)
		}
	}
	s.selected = found
	return found
}

func (s *Timeframe) add(fact *Fact) {
	s.byKind[fact.Kind] = append(s.byKind[fact.Kind], fact)
}

// Of returns the facts of one kind, logged or inferred.
func (s *Timeframe) Of(kind record.EventKind) []*Fact { return s.byKind[kind] }

// FailingWith returns the lines, of any kind, whose error proves a reason.
func (s *Timeframe) FailingWith(reason record.Reason) []*Fact { return s.byReason[reason] }

// During returns the facts of some kinds that touch a stretch of time.
func (s *Timeframe) During(during interval.Interval, kinds ...record.EventKind) []*Fact {
	var found []*Fact
	for _, kind := range kinds {
		for _, fact := range s.byKind[kind] {
			if fact.During.Touches(during) {
				found = append(found, fact)
			}
		}
	}
	return found
}

// LackedQuorum reports whether some member had no leader for much of a stretch of time.
func (s *Timeframe) LackedQuorum(during interval.Interval) bool {
	return Coverage(s.noQuorum, during) >= LeastCover
}

// Coverage returns the fraction of an interval that a sorted [interval.Union] covers. For an instant it is 0 or 1.
func Coverage(union []interval.Interval, of interval.Interval) float64 {
	of.End = max(of.End, of.Start+1)
	return float64(interval.Covered(union, of)) / float64(of.Length())
}

// periodsOf returns the union of the times that the facts of some kinds tell of.
func (s *Timeframe) periodsOf(kinds ...record.EventKind) []interval.Interval {
	var union []interval.Interval
	for _, kind := range kinds {
		for _, fact := range s.byKind[kind] {
			union = interval.Extend(union, fact.During)
		}
	}
	return interval.Union(union)
}

// loggedBy returns the facts that cite a line of one process. It overwrites the list that it is given.
func loggedBy(writer *record.Process, facts []*Fact) []*Fact {
	return slices.DeleteFunc(facts, func(f *Fact) bool { return f.Process() != writer })
}
