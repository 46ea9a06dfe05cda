package record

import (
	"cmp"
	"slices"
)

// Sort puts records in order of start, and keeps the order of those that tie.
func Sort(records []*Record) {
	// Sorting keys, not pointers, spares a cache miss at each comparison.
	type key struct {
		start int64
		index int
	}
	keys := make([]key, len(records))
	for i, r := range records {
		keys[i] = key{r.Start, i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return a.index - b.index
	})
	unsorted := slices.Clone(records)
	for i, k := range keys {
		records[i] = unsorted[k.index]
	}
}

// Search returns the index of the first of sorted records that starts at or after t.
func Search(sorted []*Record, t int64) int {
	at, _ := slices.BinarySearchFunc(sorted, t, func(r *Record, t int64) int { return cmp.Compare(r.Start, t) })
	return at
}

// ByProcess groups the records that keep accepts, in the order in which processes first appear.
func ByProcess(records []*Record, keep func(*Record) bool) [][]*Record {
	var groups [][]*Record
	index := map[*Process]int{}
	var last *Process
	at := 0
	for _, r := range records {
		if !keep(r) {
			continue
		}
		if process := r.Process(); process != last {
			var known bool
			if at, known = index[process]; !known {
				at, groups = len(groups), append(groups, nil)
				index[process] = at
			}
			last = process
		}
		groups[at] = append(groups[at], r)
	}
	return groups
}
