package evidence

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// refineWaits corrects the cause that a request's own steps suggest, using what else happened at that time.
func (s *Timeframe) refineWaits() {
	datastore, leaderless := s.DatastoreFamily(), s.periodsOf(Leaderless)
	for _, w := range s.Waits {
		// A write's steps around storage hold admission too, and a slow transaction would have had a step of its own.
		isRead := w.Op == record.OpRead || w.Op == record.OpList
		isUnplaced := w.Request && w.Member == nil && w.Role != record.EtcdTxn && !isRead &&
			(w.Family == spans.CauseEtcd || w.Family == spans.CauseUnknown) && s.loggedNothing(w.During)
		switch {
		case isUnplaced && s.hadJustStarted(w):
			w.Family, w.Confidence, w.Role = spans.CauseAPIServer, spans.Likely, record.Admission
		case isUnplaced && w.During.Length() >= shortestTimeout && s.MissingMembers(w.During) == 0:
			w.Family, w.Confidence = spans.CauseUnknown, spans.Unknown
		}
		if w.Family == spans.CauseEtcd || w.Family == datastore {
			w.Family = datastore
			s.endWithElection(w, leaderless)
		}
	}
	s.refineFollowers(datastore)
}

// refineFollowers blames the datastore for the waits that it can bring on, if others on the node waited for it then.
func (s *Timeframe) refineFollowers(datastore spans.Cause) {
	followers := s.requests(func(w *Wait) bool { return FollowsDatastore(w.Family) })
	if len(followers) == 0 {
		return
	}
	onDatastore := map[string][]interval.Interval{} // The key is a node's name.
	for _, w := range s.Waits {
		if w.Family == datastore {
			onDatastore[w.Waiter.Node] = interval.Extend(onDatastore[w.Waiter.Node], w.During)
		}
	}
	for node, waits := range onDatastore {
		onDatastore[node] = interval.Union(waits)
	}
	for _, w := range followers {
		if Coverage(onDatastore[w.Waiter.Node], w.During) >= 2*LayerFraction {
			w.Family, w.Confidence = datastore, spans.Likely
		}
	}
}

// refineLosses stops blaming a client's rate limiter for a lost lease if it refused only one attempt. A rate limiter
// refuses any request whose deadline has run out, whatever used up the time.
func (s *Timeframe) refineLosses() {
	for _, loss := range s.Of(LeaseLost) {
		if loss.Reason != record.RateLimited {
			continue
		}
		attempts := loggedBy(loss.Process(), s.During(loss.During, record.LeaseAttemptFailed))
		if count(attempts, func(f *Fact) bool { return f.Reason == record.RateLimited }) < 2 {
			loss.Reason = record.GaveUp
		}
	}
}

// IsEtcd reports whether a cause is of the family etcd. It is asked for every wait, and so does not cut the name.
func IsEtcd(cause spans.Cause) bool { return strings.HasPrefix(string(cause), string(spans.CauseEtcd)) }

// FollowsDatastore reports whether a stall of the datastore brings on waits of a family. Admission and authorization
// read from it, the watch cache follows it, those that wait for it hold the queue's seats, and a timeout prints no
// step.
func FollowsDatastore(family spans.Cause) bool {
	switch family {
	case spans.CauseUnknown, spans.CauseAPIServer, spans.CauseWatchCache, spans.CauseAuth, spans.CauseQueue:
		return true
	default:
		return false
	}
}

// loggedNothing reports whether there are logs of members, and none has slow calls for much of a stretch of time.
func (s *Timeframe) loggedNothing(during interval.Interval) bool {
	wasBusy := func(member *record.Process) bool { return s.wasBusy(member, during) }
	return len(s.members) > 0 && !slices.ContainsFunc(s.members, wasBusy)
}

// hadJustStarted reports whether a request came as its apiserver began to serve. Admission plugins hold writes until
// their own informers have listed.
func (s *Timeframe) hadJustStarted(w *Wait) bool {
	starts := s.During(interval.Interval{Start: w.During.Start - QuickRestart, End: w.During.Start + Pause},
		record.Starting, record.Started, record.Ready)
	return len(loggedBy(w.Waiter, starts)) > 0
}

// endWithElection cuts short the wait of a write that was sent to a lost leader. It waits for its
// timeout while the cluster works again, which must not stretch the stall over what comes next.
func (s *Timeframe) endWithElection(w *Wait, leaderless []interval.Interval) {
	end := w.During.End
	for _, election := range leaderless {
		if election.Touches(w.During) {
			end = election.End
		}
	}
	if w.During.End-end > 2*Drain {
		w.During.End = end
	}
}
