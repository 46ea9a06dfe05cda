package evidence

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// examineHeartbeats says why a leader's heartbeats were late. It sends them between its syncs, so a slow disk makes
// them late while it goes on taking calls. A leader that does not run takes none.
func (s *Timeframe) examineHeartbeats() {
	for _, gap := range s.Of(record.LateHeartbeat) {
		nearby := s.gapsAround(gap.Process(), gap.During)
		// The leader may have been running until the next heartbeat was due.
		late := interval.Interval{Start: min(gap.Start+int64(s.raft.Heartbeat), gap.End), End: gap.End}
		switch sync := syncLength(nearby); {
		case sync > 0:
			s.add(inferred(EvenHeartbeats, gap.Citation, late).with(sync))
		// A starved leader happens to take a call in some gap, but not in most.
		case 2*count(nearby, s.workedDuring) >= len(nearby):
			s.add(inferred(BusyLeader, gap.Citation, late))
		case !s.workedDuring(gap) && s.wasMissed(gap):
			s.add(inferred(SilentLeader, gap.Citation, late))
		}
	}
}

// gapsAround returns a leader's late heartbeats in and around a stretch of time.
func (s *Timeframe) gapsAround(leader *record.Process, around interval.Interval) []*Fact {
	return loggedBy(leader, slices.Clone(startingIn(s.Of(record.LateHeartbeat), around.Widened(2*Drain))))
}

// syncLength returns the length that most of some gaps between heartbeats share, or 0.
// A disk that is held to a rate takes the same time for each sync, to within a few parts in a hundred.
func syncLength(gaps []*Fact) int64 {
	if len(gaps) < Repeated {
		return 0
	}
	usual := medianLength(gaps)
	even := count(gaps, func(gap *Fact) bool { return 50*max(gap.Length()-usual, usual-gap.Length()) <= usual })
	if even < Repeated || 2*even < len(gaps) {
		return 0
	}
	return usual
}

// workedDuring reports whether a leader took a call or logged a line between two heartbeats.
func (s *Timeframe) workedDuring(gap *Fact) bool {
	// Even a starved leader may have run for one heartbeat interval after its last heartbeat.
	inside := interval.Interval{
		Start: gap.Start + int64(s.raft.Heartbeat) + nextRequest, End: gap.End - 2*nextRequest,
	}
	tookCall := slices.ContainsFunc(startingIn(s.activityOf(gap.Process()).work, inside), func(w *Work) bool {
		return w.Arrived
	})
	return tookCall || slices.ContainsFunc(startingIn(s.Facts, inside), func(line *Fact) bool {
		return line.Process() == gap.Process() && line.End < inside.End && line.Length() == 0
	})
}

// wasMissed reports whether a leader's silence between two heartbeats shows that it did not run. A long sync would
// have been logged, and so would the calls that a short one held up. An excerpt may lack both, so other logs must
// show that someone waited.
func (s *Timeframe) wasMissed(gap *Fact) bool {
	if len(s.During(gap.During, record.Fsync)) > 0 {
		return false
	}
	waits, leader := startingIn(s.Waits, gap.During), gap.Process()
	unseen := count(waits, func(w *Wait) bool {
		mayBeIts := w.Request && w.Member == nil && slices.Contains(s.CalledBy(w.Waiter), leader)
		return mayBeIts && s.activityOf(leader).tracesWrites
	})
	wasFelt := len(waits) > 0 || len(s.During(gap.During, record.NoLeader, record.LeaderChanged)) > 0
	return unseen >= Repeated || gap.Length() >= unloggedSync && wasFelt
}
