package join

import (
	"cmp"
	"slices"
	"sort"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A process that is short of CPU, or flooded with requests, starts a call long after its step began,
// and reads the answer long after it was sent. Lateness is the fraction of calls that were late in this way
// around some time. It is read from the steps that hold just one call on their key.

const (
	// Lateness is measured on latenessNeighbours steps on each side of a time, preferring those within latenessReach.
	latenessNeighbours = 6
	latenessReach      = 1500 * ms
	// leastLateness is the lateness where no call is known to be late.
	leastLateness = 0.002
)

// A soleCall is the only call on a step's key that lies in that step.
type soleCall struct {
	// at is when the step started.
	at                    int64
	startsLate, endsEarly bool
}

// A lateness is the fraction of calls that start long after their step does, and of those that end long before it.
type lateness struct{ start, end float64 }

// readLateness notes, for each clock, the steps that hold exactly one call, and whether that call was delayed.
func (m *matcher) readLateness(slots []slot) {
	for i := range slots {
		s := &slots[i]
		if !s.sendsAtOnce() {
			continue
		}
		for _, clock := range m.clocks[m.Process(s.request.handler)] {
			lag := clock.at(s.start)
			c, count := s.callsInside(clock.member, lag)
			if count != 1 || !clock.serves(c) {
				continue
			}
			m.soleCalls[clock] = append(m.soleCalls[clock], soleCall{
				at:         s.start,
				startsLate: c.Start-lag.offset-s.start > 10*ms+5*lag.spread,
				endsEarly:  s.end-(c.End-lag.offset) > 50*ms && s.kind == txnSlot,
			})
		}
	}
	for _, calls := range m.soleCalls {
		slices.SortStableFunc(calls, func(a, b soleCall) int { return cmp.Compare(a.at, b.at) })
	}
}

// sendsAtOnce reports whether a healthy apiserver makes the slot's call as the slot begins.
func (s *slot) sendsAtOnce() bool {
	return s.kind != openSlot || s.request.op == record.OpRead || s.request.op == record.OpList
}

// callsInside counts, up to two, the member's calls on the slot's key that lie in it. It returns the first.
func (s *slot) callsInside(m *member, lag lag) (first *call, count int) {
	slack := 2*ms + 3*lag.spread
	calls := s.keyed(m)
	calls = calls[searchCalls(calls, s.start+lag.offset-slack):]
	for _, c := range calls[:min(len(calls), nearest)] {
		if c.Start-lag.offset > s.end || count == 2 {
			break
		}
		if c.End-lag.offset <= s.end+slack && s.takes(c.Op) > 0 && !c.omitsRaftWait() {
			first, count = cmp.Or(first, c), count+1
		}
	}
	return first, count
}

// latenessAt returns the fraction of delayed calls around time t. calls must be in order of time. In a burst every step
// holds several calls, so none may be near t. That does not show that none was late, so calls up to
// [record.Reach] away then count.
func latenessAt(calls []soleCall, t int64) lateness {
	middle := sort.Search(len(calls), func(i int) bool { return calls[i].at >= t })
	nearest := calls[max(0, middle-latenessNeighbours):min(len(calls), middle+latenessNeighbours)]
	isNear := func(c soleCall) bool { return abs(c.at-t) <= latenessReach }
	anyNear := slices.ContainsFunc(nearest, isNear)
	found, count := lateness{leastLateness, leastLateness}, 1.0
	for _, c := range nearest {
		if anyNear && !isNear(c) || abs(c.at-t) > record.Reach {
			continue
		}
		count++
		if c.startsLate {
			found.start++
		}
		if c.endsEarly {
			found.end++
		}
	}
	return lateness{found.start / count, found.end / count}
}
