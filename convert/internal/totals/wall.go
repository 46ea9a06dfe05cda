package totals

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A wallTime measures the time that many intervals cover, so that time in which they overlap counts once.
type wallTime struct {
	closed int64
	// open holds the recent intervals, which those of the next window may still overlap.
	open []interval.Interval
}

func (w *wallTime) add(during interval.Interval) { w.open = interval.Extend(w.open, during) }

// merge adds the time of the next window, which starts at from.
func (w *wallTime) merge(next wallTime, from int64) {
	w.open = interval.Union(append(w.open, next.open...))
	isOpen := func(during interval.Interval) bool { return during.End >= from-record.Reach }
	closed := max(slices.IndexFunc(w.open, isOpen), 0)
	w.closed += interval.Total(w.open[:closed])
	w.open = slices.Delete(w.open, 0, closed)
}

func (w *wallTime) total() time.Duration {
	w.open = interval.Union(w.open)
	return time.Duration(w.closed + interval.Total(w.open))
}
