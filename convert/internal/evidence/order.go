package evidence

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/retrospan/retrospan/internal/interval"
)

// A Cited value has a [Citation]. Facts, waits and work all do, and are sorted by it.
type Cited interface{ Cite() *Citation }

// Cite returns the citation itself.
func (c *Citation) Cite() *Citation { return c }

// compare orders lines by their start. Ties go by their place in the bundle, and not by the order of arrival.
func (c *Citation) compare(other *Citation) int {
	if c.Start != other.Start {
		return cmp.Compare(c.Start, other.Start)
	}
	return cmp.Or(strings.Compare(c.Source.File, other.Source.File), cmp.Compare(c.Line, other.Line))
}

// Sort puts cited values in order of start.
func Sort[T Cited](items []T) {
	compare := func(a, b T) int { return a.Cite().compare(b.Cite()) }
	if !slices.IsSortedFunc(items, compare) {
		slices.SortStableFunc(items, compare)
	}
}

// Merge appends one sorted list to another, and sorts the part in which they overlap.
func Merge[T Cited](items, more []T) []T {
	if len(items) == 0 || len(more) == 0 {
		return append(items, more...)
	}
	from := Search(items, more[0].Cite().Start)
	to := len(items) + Search(more, items[len(items)-1].Cite().Start+1)
	items = append(items, more...)
	Sort(items[from:to])
	return items
}

// Search returns how many items of a sorted list began before an instant.
func Search[T Cited](items []T, instant int64) int {
	return sort.Search(len(items), func(i int) bool { return items[i].Cite().Start >= instant })
}

// startingIn returns the part of a sorted list that began in a stretch of time.
func startingIn[T Cited](items []T, during interval.Interval) []T {
	items = items[Search(items, during.Start):]
	return items[:Search(items, during.End)]
}
