package record

import (
	"cmp"
	"iter"
	"slices"
)

// An Interval is a stretch of time, in Unix nanoseconds.
type Interval struct{ Start, End int64 }

// Length is the interval's length, or 0 if it is empty.
func (i Interval) Length() int64 { return max(i.End-i.Start, 0) }

// Within returns the part of i that lies in bounds.
func (i Interval) Within(bounds Interval) Interval {
	return Interval{max(i.Start, bounds.Start), min(i.End, bounds.End)}
}

// Union sorts and merges intervals in place, so that no time is counted twice.
func Union(intervals []Interval) []Interval {
	if len(intervals) < 2 {
		return intervals
	}
	slices.SortFunc(intervals, func(a, b Interval) int { return cmp.Compare(a.Start, b.Start) })
	merged := intervals[:1]
	for _, next := range intervals[1:] {
		merged = Extend(merged, next)
	}
	return merged
}

// Extend appends next, or merges it into the last interval if the two touch.
func Extend(intervals []Interval, next Interval) []Interval {
	if last := len(intervals) - 1; last >= 0 && next.Start <= intervals[last].End && next.End >= intervals[last].Start {
		intervals[last] = Interval{min(intervals[last].Start, next.Start), max(intervals[last].End, next.End)}
		return intervals
	}
	return append(intervals, next)
}

// Covered returns how much of bounds a [Union] covers.
func Covered(union []Interval, bounds Interval) (total int64) {
	first, _ := slices.BinarySearchFunc(union, bounds.Start, func(i Interval, t int64) int { return cmp.Compare(i.End, t) })
	for _, interval := range union[first:] {
		if interval.Start >= bounds.End {
			break
		}
		total += interval.Within(bounds).Length()
	}
	return total
}

// A Timeline finds the records that overlap a stretch of time, on the apiserver's clock.
type Timeline struct {
	records []*Record
	starts  []int64
	reach   []int64 // the latest end so far
}

// maxOverlapping bounds a search's work, where one long record overlaps many short ones.
const maxOverlapping = 256

// NewTimeline takes over the slice of records.
func NewTimeline(records []*Record) *Timeline {
	start := func(r *Record) int64 { return r.Start - r.Process().Skew }
	slices.SortStableFunc(records, func(a, b *Record) int { return cmp.Compare(start(a), start(b)) })
	t := &Timeline{records: records, starts: make([]int64, len(records)), reach: make([]int64, len(records))}
	reach := int64(0)
	for i, r := range records {
		var end int64
		t.starts[i], end = r.Aligned()
		reach = max(reach, end)
		t.reach[i] = reach
	}
	return t
}

// Overlapping yields the records that touch the interval, latest first, each with its own interval.
func (t *Timeline) Overlapping(interval Interval) iter.Seq2[*Record, Interval] {
	return func(yield func(*Record, Interval) bool) {
		if t == nil {
			return
		}
		after, _ := slices.BinarySearch(t.starts, interval.End+1)
		for i := after - 1; i >= max(0, after-maxOverlapping) && t.reach[i] >= interval.Start; i-- {
			if start, end := t.records[i].Aligned(); end >= interval.Start && !yield(t.records[i], Interval{start, end}) {
				return
			}
		}
	}
}
