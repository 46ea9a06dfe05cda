package evidence

import (
	"cmp"
	"iter"
	"slices"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/stats"
)

// spells splits work, which must be in order of start, into spells: runs with no gap as long as [Pause]. It skips those
// that are shorter than [ShortestStall].
func spells[T Cited](work []T) iter.Seq2[interval.Interval, []T] {
	return func(yield func(interval.Interval, []T) bool) {
		for len(work) > 0 {
			during, count := work[0].Cite().Interval, 1
			for ; count < len(work) && work[count].Cite().Start-during.End < Pause; count++ {
				during = interval.Hull(during, work[count].Cite().Interval)
			}
			if during.Length() >= ShortestStall && !yield(during, work[:count]) {
				return
			}
			work = work[count:]
		}
	}
}

// cells cuts a spell of slow work into cells of about a second. It yields each cell with the work that began in it or
// in a margin around it, since one second alone may hold too little to judge.
func cells[T Cited](spell []T) iter.Seq2[interval.Interval, []T] {
	return func(yield func(interval.Interval, []T) bool) {
		var ends []int64
		for first := 0; first < len(spell); {
			cell, next := spell[first].Cite().Interval, first+1
			ends = append(ends[:0], cell.End)
			for ; next < len(spell) && spell[next].Cite().Start < cell.Start+cellLength; next++ {
				ends = append(ends, spell[next].Cite().End)
			}
			// The median is used because a lost write waits for its timeout, long after the others have ended.
			cell.End = max(stats.Median(ends), spell[next-1].Cite().Start+1)
			arrivals := interval.Interval{Start: cell.Start, End: cell.Start + cellLength}
			sample := startingIn(spell, arrivals.Widened(cellMargin))
			for margin := 2 * cellMargin; len(sample) < leastSamples && margin <= widestMargin; margin += cellMargin {
				wider := startingIn(spell, arrivals.Widened(margin))
				if len(wider) > 4*leastSamples {
					break // the margin has reached something else
				}
				sample = wider
			}
			if next < len(spell) {
				cell.End = min(cell.End, spell[next].Cite().Start)
			}
			if !yield(cell, sample) {
				return
			}
			first = next
		}
	}
}

// startingIn returns the part of some work, which is in order of start, that began in a stretch of time.
func startingIn[T Cited](work []T, during interval.Interval) []T {
	byStart := func(w T, at int64) int { return cmp.Compare(w.Cite().Start, at) }
	from, _ := slices.BinarySearchFunc(work, during.Start, byStart)
	to, _ := slices.BinarySearchFunc(work, during.End, byStart)
	return work[from:max(from, to)]
}
