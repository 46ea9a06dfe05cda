// Package stats holds the statistics that several stages need.
package stats

import (
	"cmp"
	"slices"
)

// Median returns the middle value, or the greater of the two in the middle. It leaves values sorted.
// There must be at least one.
func Median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}
