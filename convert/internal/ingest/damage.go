package ingest

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// maxCopies limits how many cut records with the same trace number are compared with the whole records.
const maxCopies = 16

type numbered struct {
	kind   record.Kind
	number int64
}

// A cutKey identifies the incomplete record that was made from damaged lines, even after it is copied to another table.
type cutKey struct {
	source   record.SourceID
	line     int32
	kind     record.Kind
	duration int64
}

func cutKeyOf(r *record.Record) cutKey { return cutKey{r.Source, r.Line, r.Kind, r.Duration()} }

// A cutFate says what became of a record that was cut short.
type cutFate uint8

const (
	keptCut cutFate = iota + 1
	droppedCut
)

// IsDamaged reports whether a record was made from lines that are reported as damaged.
func (logs *Logs) IsDamaged(r *record.Record) bool {
	return r.Is(record.Incomplete) && logs.cutRecords[cutKeyOf(r)] != 0
}

// isDropped reports whether a segment's record is left out of every window.
func (logs *Logs) isDropped(r *record.Record, position Position) bool {
	isCutCopy := r.Is(record.Incomplete) && logs.cutRecords[cutKeyOf(r)] == droppedCut
	return isCutCopy || logs.dropped.Has(int(position)) || logs.isUndated(r)
}

// dropCutCopies counts a cut record as a duplicate when the bundle has it whole,
// as it often does beside a log of which only the tail was kept.
func (logs *Logs) dropCutCopies() {
	fragments := map[numbered][]*record.Damage{}
	for i := range logs.Damage {
		damage := &logs.Damage[i]
		key := numbered{damage.Kind, damage.Number}
		if key.number != record.NoNumber && len(fragments[key]) < maxCopies {
			fragments[key] = append(fragments[key], damage)
		}
		if damage.Kept != nil {
			logs.cutRecords[cutKeyOf(damage.Kept)] = keptCut
		}
	}
	if len(fragments) == 0 {
		return
	}

	duplicates := map[*record.Damage]bool{}
	for _, in := range logs.segments {
		table, err := in.table.Load()
		if err != nil {
			return // the temporary file remembers the error, which is reported later
		}
		for _, r := range table.Records {
			for _, fragment := range fragments[numbered{r.Kind, r.Number}] {
				if !logs.IsDamaged(r) && isCopy(fragment, logs.Source(r).File, r.Duration()) {
					duplicates[fragment] = true
				}
			}
		}
	}
	for _, copies := range fragments {
		first := copies[0]
		for _, fragment := range copies[1:] {
			if fragment.Source.File != first.Source.File && isCopy(fragment, first.Source.File, first.Total) {
				duplicates[fragment] = true
			}
		}
	}
	logs.dropDamage(duplicates)
}

// isCopy reports whether a fragment repeats a record that has the same trace number. A program with an unseeded random
// generator repeats numbers, so the total times must match too, or, if the total was cut off, the files must differ.
func isCopy(fragment *record.Damage, file string, total int64) bool {
	if fragment.Total != 0 {
		return fragment.Total == total
	}
	return fragment.Source.File != file
}

// dropDamage drops the damage that is a duplicate, and the incomplete records that were made of it.
func (logs *Logs) dropDamage(duplicates map[*record.Damage]bool) {
	var remaining []record.Damage
	for i := range logs.Damage {
		damage := &logs.Damage[i]
		switch {
		case !duplicates[damage]:
			remaining = append(remaining, *damage)
		case damage.Kept != nil:
			logs.cutRecords[cutKeyOf(damage.Kept)] = droppedCut
		}
	}
	logs.Damage = remaining
	logs.Duplicates += len(duplicates)
}

// sortDamage puts the damage in the order of files and lines.
func (logs *Logs) sortDamage() {
	order := make(map[string]int, len(logs.Files))
	for i, file := range logs.Files {
		order[file.Path] = i
	}
	slices.SortStableFunc(logs.Damage, func(a, b record.Damage) int {
		return cmp.Or(cmp.Compare(order[a.Source.File], order[b.Source.File]), cmp.Compare(a.Line, b.Line))
	})
}
