package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// dropDuplicates keeps the best copy of each record. Copies differ in wrapper and
// length, so they are told by their content. The records must be in order of start.
func (w *Window) dropDuplicates() {
	records := w.Records
	best, mayHaveCleared := map[sameRecord]int{}, false
	for first := 0; first < len(records); {
		// A block's start is printed to the millisecond, and only some copies can refine it.
		millisecond := records[first].Start / record.Millisecond
		end := first + 1
		for end < len(records) && records[end].Start/record.Millisecond == millisecond {
			end++
		}
		if end-first > 1 && mayRepeat(records[first:end]) {
			w.clearCopies(records[first:end], best)
			mayHaveCleared = true
		}
		first = end
	}
	if mayHaveCleared {
		w.Records = slices.DeleteFunc(records, func(r *record.Record) bool { return r == nil })
	}
}

// dropDistantCopies drops the duplicates that would lie in different windows, because their logs are taken
// to be in different zones or on different clocks. It compares their times as they were logged.
func (logs *Logs) dropDistantCopies() {
	if logs.comparedAsLogged {
		return
	}
	logs.comparedAsLogged = true
	logs.merge(logs.asLogged, allKinds).cut(WindowRecords, func(stretch Stretch) bool {
		w := logs.gather(stretch)
		w.dropDuplicates()
		logs.Duplicates += w.Duplicates
		kept := make([]bool, len(stretch.Entries))
		for _, r := range w.Records {
			kept[r.ID] = true
		}
		for i := stretch.CoreStart; i < stretch.CoreEnd; i++ {
			if !kept[i] {
				logs.dropped.Add(int(stretch.Entries[i].Position))
			}
		}
		return true
	})
}

// mayRepeat is a quick test for whether records of one millisecond may hold a duplicate. Most differ in kind, number or
// times, and so need no closer look.
func mayRepeat(records []*record.Record) bool {
	const mostCompared = 64
	if len(records) > mostCompared {
		return true
	}
	for i, a := range records {
		for _, b := range records[:i] {
			sameTimes := a.Interval == b.Interval || a.Kind == record.Block
			if a.Kind == b.Kind && a.Number == b.Number && sameTimes {
				return true
			}
		}
	}
	return false
}

// clearCopies sets all but the best copy of each record to nil. best is working memory, and is left empty.
func (w *Window) clearCopies(records []*record.Record, best map[sameRecord]int) {
	for i, r := range records {
		key := w.keyOf(r)
		earlier, seen := best[key]
		if !seen {
			best[key] = i
			continue
		}
		worse := i
		if slices.Compare(w.rankOfCopy(r), w.rankOfCopy(records[earlier])) > 0 {
			worse, best[key] = earlier, i
		}
		w.countDuplicate(records[worse])
		records[worse] = nil
	}
	clear(best)
}

type sameRecord struct {
	kind                 record.Kind
	number               int64
	start, duration      int64
	name, detail, member string
	// The remaining fields are set only for events.
	subject, path, failure, value string
}

func (w *Window) keyOf(r *record.Record) sameRecord {
	key := sameRecord{kind: r.Kind, number: r.Number, start: r.Start, duration: r.Duration(), name: w.Text(r.Name)}
	switch r.Kind {
	case record.Block:
		key.name = w.LoggedName(r)
		if r.Is(record.LocalTime) {
			key.start, key.duration = 0, key.duration/record.Millisecond
		}
	case record.Audit:
		key.detail = w.Note(r, record.NoteAuditID)
	case record.Event:
		process := w.Process(r)
		key.detail, key.member = w.Text(r.Fields), process.MemberID
		key.subject, key.path = w.Note(r, record.NoteSubject), w.Text(r.Key)
		key.failure, key.value = w.Note(r, record.NoteFailure), w.Note(r, record.NoteValue)
		// Many nodes may log the same event within one second, so the writer tells such events apart.
		if r.Timing == record.CoarseStamp {
			key.member = process.Service + " " + process.Node
		}
	case record.Background:
		key.detail, key.member = w.Text(r.Fields), w.Process(r).MemberID
	case record.Trace, record.RPC, record.Apply, record.SQL:
	}
	return key
}

// rankOfCopy ranks the duplicates of a record: whole ones first, then by their number of steps, then by how well their
// log identifies its writer. That last rank is the same for all of a log's records, so they stay with one process.
func (w *Window) rankOfCopy(r *record.Record) []int {
	return []int{
		count(!r.Is(record.Incomplete)),
		len(w.Items(r)),
		w.logs.Cluster.Writer(r.Source).Rank(),
	}
}

func count(facts ...bool) (n int) {
	for _, fact := range facts {
		if fact {
			n++
		}
	}
	return n
}
