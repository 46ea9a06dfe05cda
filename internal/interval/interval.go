// Package interval measures stretches of time that may overlap, so that none is counted twice.
package interval

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// An Interval is a stretch of time, in Unix nanoseconds.
type Interval struct{ Start, End int64 }

// None is the interval that holds no instant, from which a [Hull] of many is built up.
var None = Interval{Start: math.MaxInt64, End: math.MinInt64}

// Times returns the interval's ends, in UTC.
func (i Interval) Times() (start, end time.Time) {
	return time.Unix(0, i.Start).UTC(), time.Unix(0, i.End).UTC()
}

// Length is the interval's length, or 0 if it is empty.
func (i Interval) Length() int64 { return max(i.End-i.Start, 0) }

// Within returns the part of i that lies in bounds.
func (i Interval) Within(bounds Interval) Interval {
	return Interval{max(i.Start, bounds.Start), min(i.End, bounds.End)}
}

// Widened returns i with a margin at each end.
func (i Interval) Widened(margin int64) Interval { return Interval{i.Start - margin, i.End + margin} }

// Shifted returns i, moved in time.
func (i Interval) Shifted(by int64) Interval { return Interval{i.Start + by, i.End + by} }

// Touches reports whether the two share an instant.
func (i Interval) Touches(other Interval) bool { return i.Start <= other.End && other.Start <= i.End }

// MostlyIn reports whether half or more of i lies in bounds.
func (i Interval) MostlyIn(bounds Interval) bool {
	return i.Touches(bounds) && 2*i.Within(bounds).Length() >= i.Length()
}

// Hull returns the shortest interval that holds both.
func Hull(a, b Interval) Interval { return Interval{min(a.Start, b.Start), max(a.End, b.End)} }

// Union sorts and merges intervals in place. The result is in order, and no two of its intervals touch.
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
// Intervals that are added in order of start make a [Union].
func Extend(intervals []Interval, next Interval) []Interval {
	if len(intervals) == 0 {
		return append(intervals, next)
	}
	last := &intervals[len(intervals)-1]
	if next.Start > last.End || next.End < last.Start {
		return append(intervals, next)
	}
	*last = Hull(*last, next)
	return intervals
}

// Total returns how much time a [Union] covers.
func Total(union []Interval) int64 {
	var total int64
	for _, interval := range union {
		total += interval.Length()
	}
	return total
}

// Covered returns how much of bounds a [Union] covers.
func Covered(union []Interval, bounds Interval) int64 {
	first := sort.Search(len(union), func(i int) bool { return union[i].End >= bounds.Start })
	var total int64
	for _, interval := range union[first:] {
		if interval.Start >= bounds.End {
			break
		}
		total += interval.Within(bounds).Length()
	}
	return total
}
