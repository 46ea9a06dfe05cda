package record

import (
	"cmp"
	"slices"
)

// Sort puts records in order of start, and keeps the order of those that tie.
func Sort(records []*Record) {
	// Sorting keys, not pointers, spares a cache miss at each comparison.
	keys := make([]sortKey, len(records))
	for i, r := range records {
		keys[i] = sortKey{r.Start, i}
	}
	mergeSort(keys, make([]sortKey, len(keys)/2+1))
	unsorted := slices.Clone(records)
	for i, k := range keys {
		records[i] = unsorted[k.index]
	}
}

type sortKey struct {
	start int64
	index int
}

// mergeSort does next to no work where keys are in order already. A log is, but for
// its stalls, which makes this several times as fast as the library's sorts.
func mergeSort(keys, spare []sortKey) {
	if len(keys) < 2 {
		return
	}
	middle := len(keys) / 2
	mergeSort(keys[:middle], spare)
	mergeSort(keys[middle:], spare)
	to := middle
	for to > 0 && keys[to-1].start > keys[middle].start {
		to--
	}
	left := spare[:copy(spare, keys[to:middle])]
	for right := middle; len(left) > 0; to++ {
		if right < len(keys) && keys[right].start < left[0].start {
			keys[to], right = keys[right], right+1
		} else {
			keys[to], left = left[0], left[1:]
		}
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
