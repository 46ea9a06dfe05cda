package record

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/retrospan/retrospan/internal/interval"
)

// A Timeline finds the records or events that overlap a stretch of time, on the apiserver's
// clock. It drops none, however many short ones follow a long one. A nil Timeline is empty.
type Timeline struct {
	records []*Record           // in order of start
	times   []interval.Interval // times has the interval of each record.
	// latestEnd is a binary tree in an array, with a leaf for each record. A node holds the
	// latest end below it, so a search skips at once over records that ended too early.
	latestEnd []int64
}

// NewTimeline indexes records by time. It keeps the slice, and may reorder it.
func (t *Table) NewTimeline(records []*Record) *Timeline {
	byStart := func(a, b *Record) int { return cmp.Compare(t.Aligned(a).Start, t.Aligned(b).Start) }
	if !slices.IsSortedFunc(records, byStart) {
		slices.SortStableFunc(records, byStart)
	}
	leaves := 1 << bits.Len(uint(len(records)))
	latestEnd := slices.Repeat([]int64{math.MinInt64}, 2*leaves)
	times := make([]interval.Interval, len(records))
	for i, r := range records {
		times[i] = t.Aligned(r)
		latestEnd[leaves+i] = times[i].End
	}
	for node := leaves - 1; node > 0; node-- {
		latestEnd[node] = max(latestEnd[2*node], latestEnd[2*node+1])
	}
	return &Timeline{records: records, times: times, latestEnd: latestEnd}
}

// Overlapping yields the records that touch a stretch of time, latest first, each with its own times.
func (t *Timeline) Overlapping(stretch interval.Interval) iter.Seq2[*Record, interval.Interval] {
	return func(yield func(*Record, interval.Interval) bool) {
		if t == nil {
			return
		}
		after := sort.Search(len(t.times), func(i int) bool { return t.times[i].Start > stretch.End })
		for i := t.lastReaching(after, stretch.Start); i >= 0; i = t.lastReaching(i, stretch.Start) {
			if !yield(t.records[i], t.times[i]) {
				return
			}
		}
	}
}

// lastReaching returns the last index below limit whose record ends at or after an instant, or -1.
func (t *Timeline) lastReaching(limit int, instant int64) int {
	leaves := len(t.latestEnd) / 2
	// Climb until the subtree on the left holds such a record.
	node := leaves + limit
	for node%2 == 0 || t.latestEnd[node-1] < instant {
		node /= 2
		if node <= 1 {
			return -1
		}
	}
	// Descend in it, keeping to the right.
	for node--; node < leaves; {
		node = 2*node + 1
		if t.latestEnd[node] < instant {
			node--
		}
	}
	return node - leaves
}
