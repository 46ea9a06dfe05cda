package evidence

import (
	"iter"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/stats"
)

// busyPeriods splits work, which must be in order of start, wherever there is a gap as long as [Pause]. It skips the
// periods that are shorter than [ShortestStall].
func busyPeriods[T Cited](work []T) iter.Seq2[interval.Interval, []T] {
	return func(yield func(interval.Interval, []T) bool) {
		for len(work) > 0 {
			during, count := work[0].Cite().Interval, 1
			for ; count < len(work); count++ {
				next := work[count].Cite().Interval
				if next.Start-during.End >= Pause {
					break
				}
				during = interval.Hull(during, next)
			}
			if during.Length() >= ShortestStall && !yield(during, work[:count]) {
				return
			}
			work = work[count:]
		}
	}
}

// A bucket is the work of a busy period that began within one second: period[from:to].
type bucket[T Cited] struct {
	period   []T
	from, to int
}

// buckets cuts a busy period into buckets.
func buckets[T Cited](period []T) iter.Seq[bucket[T]] {
	return func(yield func(bucket[T]) bool) {
		for b := (bucket[T]{period: period}); b.to < len(period); {
			b.from = b.to
			b.to += Search(period[b.from:], period[b.from].Cite().Start+bucketLength)
			if !yield(b) {
				return
			}
		}
	}
}

// during returns the time in which the bucket's work waited, up to the start of the next bucket.
func (b bucket[T]) during() interval.Interval {
	ends := make([]int64, 0, usualSample)
	for _, work := range b.period[b.from:b.to] {
		ends = append(ends, work.Cite().End)
	}
	// The median is used because a lost write waits for its timeout, long after the others have ended.
	end := max(stats.Median(ends), b.period[b.to-1].Cite().Start+1)
	if b.to < len(b.period) {
		end = min(end, b.period[b.to].Cite().Start)
	}
	return interval.Interval{Start: b.period[b.from].Cite().Start, End: end}
}

// sample returns the work that began in the bucket or in a margin around it, since one second alone may hold too
// little to judge.
func (b bucket[T]) sample() []T {
	start := b.period[b.from].Cite().Start
	arrivals := interval.Interval{Start: start, End: start + bucketLength}
	sample := startingIn(b.period, arrivals.Widened(bucketMargin))
	for margin := 2 * bucketMargin; len(sample) < leastSamples && margin <= widestMargin; margin += bucketMargin {
		wider := startingIn(b.period, arrivals.Widened(margin))
		if len(wider) > 4*leastSamples {
			// A margin that takes in this much more work has probably reached a different fault.
			break
		}
		sample = wider
	}
	return sample
}

// usualSample is more work than most samples hold, so a slice of this capacity seldom has to leave the stack.
const usualSample = 128
