package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/internal/interval"
)

// A queue holds the facts, waits or work that can still affect the diagnosis. Its lists are in order of start.
type queue[T evidence.Cited] struct {
	// near has the items in the timeframe that is being diagnosed, and ahead those that no timeframe has reached yet.
	near, ahead []T
	// undecided has the items of near that are still to be diagnosed, and decided those that the last slice of time
	// diagnosed.
	undecided, decided []T
}

// slide moves the queue on to an interval: near drops what ended before it, and gains what starts before its end. It
// returns the items that were gained.
func (q *queue[T]) slide(to interval.Interval) []T {
	count := evidence.Search(q.ahead, to.End)
	entered := q.ahead[:count:count]
	q.near = slices.DeleteFunc(q.near, func(item T) bool { return item.Cite().End < to.Start })
	q.near, q.ahead = evidence.Merge(q.near, entered), q.ahead[count:]
	return entered
}

// takeDue returns the items that are due before an instant and were not returned before. entered has the items that
// [queue.slide] has just added. The result is valid until the next call.
func (q *queue[T]) takeDue(entered []T, before int64) []T {
	isDue := func(item T) bool { return due(item.Cite()) < before }
	q.decided, q.undecided = split(q.decided[:0], evidence.Merge(q.undecided, entered), isDue)
	return q.decided
}

// nextDue returns the earliest time at which an item is due, or a limit if that is earlier.
func (q *queue[T]) nextDue(limit int64) int64 {
	next := limit
	for _, items := range [...][]T{q.undecided, q.ahead} {
		for i := 0; i < len(items) && items[i].Cite().Start < next; i++ {
			next = min(next, due(items[i].Cite()))
		}
	}
	return next
}

// with returns the items of near, plus those of ahead and of more that start before an instant, in order of start.
func (q *queue[T]) with(more []T, before int64) []T {
	all := evidence.Merge(slices.Clone(q.near), q.ahead[:evidence.Search(q.ahead, before)])
	return evidence.Merge(all, more[:evidence.Search(more, before)])
}

// due returns the time that decides which slice handles a record: its end, when it was logged. For a very long record
// it is earlier, so that the record's trace is not held back.
func due(c *evidence.Citation) int64 { return min(c.End, c.Start+evidence.LookBack) }

func isDueIn(slice interval.Interval, fact *evidence.Fact) bool {
	at := due(&fact.Citation)
	return slice.Start <= at && at < slice.End
}

// split moves the items that pass a test to the end of another list, and returns both lists.
func split[T any](to, items []T, passes func(T) bool) (passed, rest []T) {
	rest = slices.DeleteFunc(items, func(item T) bool {
		if !passes(item) {
			return false
		}
		to = append(to, item)
		return true
	})
	return to, rest
}
