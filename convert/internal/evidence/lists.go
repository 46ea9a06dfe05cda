package evidence

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// examineLists finds the lists that were slow because of their size. etcd reads many objects quickly, and the rest of
// the time goes to moving and decoding them.
func (s *Timeframe) examineLists() {
	lists := slices.Clone(s.requests(isList))
	if len(lists) == 0 {
		return
	}
	large := slices.DeleteFunc(slices.Clone(s.Work), func(w *Work) bool { return w.Large == nil })
	stuck := s.periodsOf(record.Fsync, Leaderless)
	for _, wait := range s.requests(func(w *Wait) bool { return !isList(w) && w.Whole.Length() >= second }) {
		stuck = interval.Extend(stuck, wait.During)
	}
	stuck = interval.Union(stuck)
	for _, list := range lists {
		// Similar lists that run at once cannot be joined to their etcd calls, so the calls are matched by resource.
		calls := startingIn(large, list.Whole.Widened(slowStep))
		own := slices.IndexFunc(calls, func(call *Work) bool {
			return call.Large.Subject == list.Subject && (list.Member == nil || call.Ref == list.Ref)
		})
		fact := inferred(LongList, list.Citation, list.During).with(list.Whole.Length())
		size, isAlone := list.Size, Coverage(stuck, list.During) < 2*LeastCover
		if own >= 0 {
			call := calls[own]
			fact.Citation, size = call.Citation, call.Large.Size
			// Before 3.4 etcd logs no steps, so its wait for raft is not known.
			if 2*call.Raft > list.During.Length() || !call.HasSteps && !isAlone {
				continue
			}
			took := list.Whole.Length()
			keys, bytes := perSecond(int64(size.Keys), took), perSecond(int64(size.Bytes), took)
			if call.HasSteps && (keys >= listedKeys || bytes >= listedBytes) {
				fact.Kind = LargeRead
			}
		} else if !isAlone || !size.isLarge() && !isLongForNoReason(list) {
			continue
		}
		list.Family, list.Confidence = spans.CauseEtcdLargeRange, spans.Likely
		fact.Subject, fact.Failure, fact.Culprit = list.Subject, size.inWords(), sender(list)
		s.add(fact)
	}
}

func isList(w *Wait) bool {
	isRange := w.Op == record.OpRead && w.isLarge()
	return (w.Op == record.OpList || isRange) && IsEtcd(w.Family)
}

// isLongForNoReason reports whether a list of unknown size took so long that, had etcd been stuck, other requests
// would have been slow too.
func isLongForNoReason(list *Wait) bool {
	return list.Whole.Length() >= twoRenewals && !list.Small && !list.Failed
}

// inWords returns words such as "4,000" or "153 MiB of", to go before a resource.
func (s Size) inWords() string {
	switch {
	case s.Keys >= largeCount:
		return plain.Number(s.Keys)
	case s.Bytes >= largeSize:
		return plain.Number(s.Bytes>>20) + " MiB of"
	default:
		return "all"
	}
}
