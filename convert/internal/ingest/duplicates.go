package ingest

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// dropDuplicates keeps the best copy of each record. Copies differ in wrapper and
// length, so they are told by their content. The records must be in order of start.
func (logs *Logs) dropDuplicates(bySource map[*record.Source]*writer) {
	records := logs.Records
	best := map[sameRecord]int{}
	for first := 0; first < len(records); {
		// A block's start is printed to the millisecond, and only some copies can refine it.
		millisecond := records[first].Start / record.Millisecond
		end := first + 1
		for end < len(records) && records[end].Start/record.Millisecond == millisecond {
			end++
		}
		if run := records[first:end]; mayRepeat(run) {
			clear(best)
			for i, r := range run {
				key := keyOf(r)
				earlier, seen := best[key]
				if !seen {
					best[key] = i
					continue
				}
				if r.Kind != record.Mark {
					logs.Duplicates++
				}
				if compareCopies(r, run[earlier], bySource) > 0 {
					run[earlier], best[key] = nil, i
				} else {
					run[i] = nil
				}
			}
		}
		first = end
	}
	logs.Records = slices.DeleteFunc(records, func(r *record.Record) bool { return r == nil })
}

// mayRepeat spares the map for the usual run: a trace and its companions.
func mayRepeat(run []*record.Record) bool {
	kinds := 0
	for _, r := range run {
		if kinds&(1<<r.Kind) != 0 {
			return true
		}
		kinds |= 1 << r.Kind
	}
	return false
}

type sameRecord struct {
	kind            record.Kind
	number          int64
	start, duration int64
	name, detail    string
}

func keyOf(r *record.Record) sameRecord {
	key := sameRecord{kind: r.Kind, number: r.Number, start: r.Start, duration: r.Duration(), name: r.Name}
	switch r.Kind {
	case record.Block:
		if r.Is(record.LocalTime) {
			key.start, key.duration = 0, key.duration/record.Millisecond
		}
	case record.Audit:
		key.detail = r.AuditID
	case record.Mark, record.Background:
		key.detail = string(r.Fields) + r.Process().MemberID
	case record.Trace, record.RPC, record.Apply:
	}
	return key
}

// compareCopies prefers the whole copy, and then the one that says most of its writer.
// That is the same file for all of a log's records, so they stay with one process.
func compareCopies(a, b *record.Record, bySource map[*record.Source]*writer) int {
	rank := func(r *record.Record) [5]int {
		count := func(facts ...bool) (n int) {
			for _, fact := range facts {
				if fact {
					n++
				}
			}
			return n
		}
		w := bySource[r.Source]
		return [...]int{count(!r.Is(record.Incomplete)), len(r.Items), count(len(w.zone.trusted) > 0),
			count(w.place.node != "", w.place.pod != "", w.place.namespace != ""), count(w.place.program != "")}
	}
	rankA, rankB := rank(a), rank(b)
	return slices.Compare(rankA[:], rankB[:])
}

// excuseFragments counts a cut record as a duplicate when the bundle has it whole,
// as it often does beside a log of which only the tail was kept.
func (logs *Logs) excuseFragments() {
	type numbered struct {
		kind   record.Kind
		number int64
	}
	fragments := map[numbered][]int{}
	kept := map[*record.Record]bool{}
	for i, damage := range logs.Damage {
		if key := (numbered{damage.Kind, damage.Number}); key.number != record.NoNumber && len(fragments[key]) < maxCopies {
			fragments[key] = append(fragments[key], i)
		}
		kept[damage.Kept] = true
	}
	if len(fragments) == 0 {
		return
	}
	excused := map[*record.Record]bool{}
	excuse := func(i int, file string, total int64) {
		// Unseeded programs repeat numbers, so it takes the total, or else another file, to tell a copy.
		damage := &logs.Damage[i]
		if damage.Reason != "" && (damage.Total != 0 && damage.Total == total || damage.Total == 0 && damage.Source.File != file) {
			damage.Reason, excused[damage.Kept] = "", true
			logs.Duplicates++
		}
	}
	for _, r := range logs.Records {
		if copies := fragments[numbered{r.Kind, r.Number}]; len(copies) > 0 && !kept[r] {
			for _, i := range copies {
				excuse(i, r.Source.File, r.Duration())
			}
		}
	}
	for _, copies := range fragments {
		first := logs.Damage[copies[0]]
		for _, i := range copies[1:] {
			if logs.Damage[i].Source.File != first.Source.File {
				excuse(i, first.Source.File, first.Total)
			}
		}
	}
	logs.Damage = slices.DeleteFunc(logs.Damage, func(damage record.Damage) bool { return damage.Reason == "" })
	logs.Records = slices.DeleteFunc(logs.Records, func(r *record.Record) bool { return r.Is(record.Incomplete) && excused[r] })
}

// maxCopies bounds the fragments with one number that are looked for among the whole records.
const maxCopies = 16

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
