package analysis

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
)

// None is the index of nothing, as are [spans.NoStall] and [spans.NoCondition]. In JSON it is null.
const None = -1

// An Optional is a name that is null in JSON if it is empty.
type Optional string

// FromSeconds turns the unit of JSON and of limits into a duration.
func FromSeconds(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }

// Seconds is the inverse of [FromSeconds]. time.Duration's own method rounds twice, and can give 1.3599999999999999.
func Seconds(d time.Duration) float64 { return float64(d) / 1e9 }

// A Share is a fraction: 1 is the whole.
type Share float64

// String formats the share as a percentage. It never rounds a share above zero to "0%", nor one below 1 to "100%".
func (s Share) String() string {
	switch {
	case s > 0 && s < 0.01:
		return "<1%"
	case s > 0.99 && s < 1:
		return "99%"
	}
	return fmt.Sprintf("%.0f%%", s*100)
}

// Between returns the time from start to end, in nanoseconds.
func Between(start, end time.Time) interval.Interval {
	return interval.Interval{Start: start.UnixNano(), End: end.UnixNano()}
}

// First returns at most n items.
func First[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// Each converts every item.
func Each[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// Where returns the items that pass a test. Its result is never nil.
func Where[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// appendNew appends the items that a short list does not have yet.
func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// trueFirst compares two booleans, for sorting.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
