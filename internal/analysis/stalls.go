package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// Stalls is a list that holds only its first few, and makes any other when it is asked for. A large bundle has tens of
// thousands, of some kilobytes each.
type Stalls struct {
	Len   int
	Held  []*Stall
	build func(index int) *Stall
}

const heldStalls = 10

// At returns one stall.
func (s Stalls) At(index int) *Stall {
	if index < len(s.Held) {
		return s.Held[index]
	}
	return s.build(index)
}

// All yields each stall with its index.
func (s Stalls) All(yield func(int, *Stall) bool) {
	for i := 0; i < s.Len && yield(i, s.At(i)); i++ {
	}
}

// findStall returns the index of the longest stall that passes a test, or [None].
func (r *Report) findStall(test func(index int) bool) int {
	for i := range r.Stalls.Len {
		if test(i) {
			return i
		}
	}
	return None
}

func (r *Report) newStall(index int) *Stall {
	found, number := r.Traces.StallAt(index), r.Traces.StallNumber(index)
	stall := &Stall{
		ID: fmt.Sprintf("stall:%d", number), Number: number, Stall: found.Stall, Length: found.Duration(),
		Culprit: Optional(found.Culprit), Evidence: Each(found.Evidence, newEvidence),
		LostLeaders: TotalEvents(r.lostLeaders[index], spans.EventLeaderLost).Count,
		Leases:      Each(found.Leases, r.newLease), Trace: found.Trace, Slow: found.Slow, Cited: found.Cited,
	}
	if found.AtFault {
		stall.NodesAtFault = found.Nodes
	}
	// Leaders go before heartbeats, however slow those were: a leader that misses its deadline exits.
	slices.SortStableFunc(stall.Leases, func(a, b Lease) int {
		return cmp.Or(trueFirst(a.Core(), b.Core()), trueFirst(a.Election, b.Election))
	})
	return stall
}

// addStalls makes the one pass over the stalls that a summary needs, and returns the harm that each cause did in them.
func (r *Report) addStalls() harms {
	r.Stalls = Stalls{Len: r.Traces.StallCount(), build: r.newStall}
	var byCause harms
	mostFailures := 0
	r.mostFailed = None
	for i := range r.Stalls.Len {
		if i < heldStalls {
			r.Stalls.Held = append(r.Stalls.Held, r.newStall(i))
		}
		stall := r.Traces.BriefStallAt(i).Stall
		r.cover(stall.Start, stall.End)
		r.noteLeases(stall.Leases)
		byCause.of(stall.Cause).addStall(i, &stall, r.lostLeaders[i])
		if stall.Condition != None {
			r.Conditions[stall.Condition].Stalls++
		}
		if stall.Failed > mostFailures {
			r.mostFailed, mostFailures = i, stall.Failed
		}
	}
	for _, h := range byCause {
		h.Periods = interval.Union(h.Periods)
		h.Stalled = time.Duration(interval.Total(h.Periods))
		r.Causes, r.StalledTime = append(r.Causes, h.CauseTotal), append(r.StalledTime, h.Periods...)
	}
	slices.SortStableFunc(r.Causes, func(a, b CauseTotal) int {
		// Stalls may have no length, and then their number decides.
		return cmp.Or(cmp.Compare(b.Stalled, a.Stalled), b.Stalls-a.Stalls)
	})
	r.StalledTime = interval.Union(r.StalledTime)
	r.Stalled = time.Duration(interval.Total(r.StalledTime))
	return byCause
}

// TotalOf returns the total of a cause, which is zero if it made no stall.
func (r *Report) TotalOf(cause spans.Cause) CauseTotal {
	if i := slices.IndexFunc(r.Causes, func(total CauseTotal) bool { return total.Cause == cause }); i >= 0 {
		return r.Causes[i]
	}
	return CauseTotal{Cause: cause}
}

// includes reports whether a cause is the other one, or its family.
func includes(wide, narrow spans.Cause) bool { return wide == narrow || wide == narrow.Family() }
