package record

import "sort"

// Sort puts records in order of start, and keeps the order of those that tie.
func Sort(records []*Record) {
	for i := 1; i < len(records); i++ {
		if records[i].Start < records[i-1].Start {
			mergeSort(records, make([]*Record, len(records)/2+1))
			return
		}
	}
}

// mergeSort does next to no work where records are in order already. A log is in order except around its stalls, which
// makes this several times as fast as the library's sorts.
func mergeSort(records, spare []*Record) {
	const fewRecords = 16
	if len(records) <= fewRecords {
		insertionSort(records)
		return
	}
	middle := len(records) / 2
	mergeSort(records[:middle], spare)
	mergeSort(records[middle:], spare)
	to := middle
	for to > 0 && records[to-1].Start > records[middle].Start {
		to--
	}
	moved := copy(spare, records[to:middle])
	left, right := spare[:moved], records[middle:]
	for ; len(left) > 0; to++ {
		if len(right) > 0 && right[0].Start < left[0].Start {
			records[to], right = right[0], right[1:]
		} else {
			records[to], left = left[0], left[1:]
		}
	}
}

func insertionSort(records []*Record) {
	for i, r := range records {
		to := i
		for ; to > 0 && records[to-1].Start > r.Start; to-- {
			records[to] = records[to-1]
		}
		if to < i {
			records[to] = r
		}
	}
}

// Search returns the index of the first of sorted records that starts at or after t.
func Search(sorted []*Record, t int64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].Start >= t })
}
