package ingest

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// isPartOfWork reports whether a record opens or closes background work, or may be that work's own record.
// The two ends may lie any time apart, so these few are kept out of the segments until they have been paired.
func isPartOfWork(r *record.Record) bool {
	switch r.Event {
	case record.Fsync, record.LateHeartbeat, record.ReadIndexTimeout:
		return false
	default:
		return r.Event.IsWork()
	}
}

// addWork pairs the records that were set aside, and adds them as a segment.
func (logs *Logs) addWork() {
	if logs.work == nil {
		return
	}
	w := logs.gather(WholeStretch(logs.loadPart(part{segment: logs.work}, logs.aligned, allKinds).entries))
	w.dropDuplicates()
	logs.Duplicates += w.Duplicates
	w.closeWork(logs.lastEnds())
	if added := newSegment(w.Table, logs.file); added != nil {
		added.inUTC = true
		logs.addSegment(added)
	}
	logs.work = nil
}

// lastEnds returns when the last record of each process ended.
func (logs *Logs) lastEnds() map[*record.Process]int64 {
	ends := map[*record.Process]int64{}
	for _, in := range logs.allSegments() {
		for i := range in.groups {
			g := &in.groups[i]
			shift, _ := logs.aligned(in, &g.last)
			process := logs.Process(&g.last)
			ends[process] = max(ends[process], g.latestEnd+shift)
		}
	}
	return ends
}

// closeWork pairs the events that open and close background work, such as an election, into one record each. Work whose
// end was not logged lasts until the time that ends gives for its member.
func (w *Window) closeWork(ends map[*record.Process]int64) {
	appender := w.NewAppender()
	isEtcds := func(r *record.Record) bool { return isPartOfWork(r) && w.Process(r).Component == record.Etcd }
	for _, records := range w.ByProcess(w.Records, isEtcds) {
		m := member{table: w.Table, appender: appender, end: ends[w.Process(records[0])]}
		for _, r := range records {
			if r.Kind == record.Background {
				m.background = append(m.background, r)
			} else {
				m.events = append(m.events, r)
			}
		}
		m.closeWork()
	}
}

// A member is the work of one etcd process and the events that open and close it, in order of start.
type member struct {
	table              *record.Table
	appender           *record.Appender
	events, background []*record.Record
	// end is when the member's last record ended.
	end int64
}

func (m *member) closeWork() {
	open := map[record.EventKind]*record.Record{}
	for _, event := range m.events {
		begin := open[event.Event]
		switch {
		case event.Event == record.LeaderChanged:
			event.Kind = record.Background
		case event.Op == record.OpBegin:
			open[event.Event] = event
		case event.Op == record.OpEnd && begin != nil:
			delete(open, event.Event)
			m.close(begin, event)
		}
	}
	// An election or a defragmentation stops a member for as long as it lasts, so one whose end was never logged is
	// still reported.
	for _, kind := range [...]record.EventKind{record.NoLeader, record.Defragmentation} {
		begin := open[kind]
		isOfKind := func(r *record.Record) bool { return r.Event == kind }
		if begin == nil || slices.ContainsFunc(m.workFrom(begin), isOfKind) {
			continue
		}
		begin.Kind, begin.Op, begin.End = record.Background, record.OpOther, m.end
		begin.Flags |= record.Incomplete
		begin.Timing = record.NeverEnded
	}
}

// workFrom returns the background work that starts with an event or after it.
func (m *member) workFrom(event *record.Record) []*record.Record {
	return m.background[record.Search(m.background, event.Start-record.Millisecond):]
}

// close turns the opening event into a record that lasts until the closing event, with the fields of both.
func (m *member) close(begin, end *record.Record) {
	// A defragmentation may have a record of its own too, with its length.
	for _, work := range m.workFrom(begin) {
		if work.Start > end.End {
			break
		}
		if work.Event == end.Event && work.End <= end.End+record.Millisecond {
			return
		}
	}
	begin.Kind, begin.Op, begin.End = record.Background, record.OpOther, end.End
	added := map[string]bool{}
	for _, r := range [...]*record.Record{begin, end} {
		for field := range m.table.Fields(r.Fields).All() {
			if !added[field.Logged] {
				m.appender.AddField(field)
			}
			added[field.Logged] = true
		}
	}
	begin.Fields = m.appender.TakeFields()
}
