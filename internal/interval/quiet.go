package interval

import (
	"cmp"
	"slices"
)

// QuietTimes returns the gaps of a [Union] that a timeline should fold, in order of time: at most so many of
// the longest, none under shortest. It takes as many as it can such that each would fill a tenth of what is
// left, so evenly spread records keep an even axis.
func QuietTimes(union []Interval, most int, shortest int64) []Interval {
	if len(union) == 0 {
		return nil
	}
	var gaps []Interval
	for i, next := range union[1:] {
		gaps = append(gaps, Interval{union[i].End, next.Start})
	}
	slices.SortStableFunc(gaps, func(a, b Interval) int { return cmp.Compare(b.Length(), a.Length()) })
	left, n := union[len(union)-1].End-union[0].Start, 0
	for i, gap := range gaps[:min(len(gaps), most)] {
		left -= gap.Length()
		if gap.Length() >= max(shortest, left/10) {
			n = i + 1
		}
	}
	// Union is not used, since it would merge the two gaps on either side of an instant.
	slices.SortFunc(gaps[:n], func(a, b Interval) int { return cmp.Compare(a.Start, b.Start) })
	return gaps[:n]
}
