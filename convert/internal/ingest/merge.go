package ingest

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/reuse"
)

// An Entry is a record or an event with its place in the bundle's time order. Its table must not be changed.
type Entry struct {
	Table  *record.Table
	Record *record.Record
	// Shift must be added to the record's times to get UTC. At is the record's start on the apiserver's clock.
	Shift, At int64
	Position  Position
}

func (e *Entry) end() int64 { return e.At + e.Record.Duration() }

func (e *Entry) isBefore(other *Entry) bool {
	return e.At < other.At || e.At == other.At && e.Position < other.Position
}

func compareEntries(a, b Entry) int {
	if a.At != b.At {
		return cmp.Compare(a.At, b.At)
	}
	return cmp.Compare(a.Position, b.Position)
}

// A clock says how far a record's times must be moved, and at what time it is sorted.
type clock func(in *segment, r *record.Record) (shift, at int64)

// A merger yields the entries of all segments in order of time. To bound memory, it loads a segment only when the merge
// reaches it, and frees it after its last entry.
type merger struct {
	logs  *Logs
	on    clock
	kinds kindSet
	// waiting are the parts of segments that have not been loaded, in order of start.
	waiting []part
	open    openSegments
	// unread counts the waiting parts of each segment. It is set only if segments are to be freed.
	unread map[*segment]int
	// loaded are the parts that have been loaded and not yet retired. It too is kept only if segments are to be freed.
	loaded []*loadedPart
}

// merge returns a merger of the records of some kinds. If a segment cannot be loaded, [Logs.Err] says why.
func (logs *Logs) merge(on clock, kinds kindSet) *merger {
	m := &merger{logs: logs, on: on, kinds: kinds}
	for _, r := range logs.segments {
		m.waiting = r.appendParts(m.waiting, on, kinds)
	}
	slices.SortFunc(m.waiting, func(a, b part) int { return cmp.Compare(a.starts.Start, b.starts.Start) })
	return m
}

// peek returns the next entry, or nil after the last.
func (m *merger) peek() *Entry {
	for len(m.waiting) > 0 && (len(m.open) == 0 || m.waiting[0].starts.Start <= m.open[0][0].At) {
		m.load(m.waiting[0])
		m.waiting = m.waiting[1:]
	}
	if len(m.open) == 0 {
		return nil
	}
	return &m.open[0][0]
}

// pop takes the entry that peek has just returned.
func (m *merger) pop() Entry {
	next := m.open[0][0]
	m.advance(1)
	return next
}

// advance skips the next n entries of the earliest open segment.
func (m *merger) advance(n int) {
	m.open[0] = m.open[0][n:]
	if len(m.open[0]) == 0 {
		heap.Pop(&m.open)
	} else if len(m.open) > 1 {
		heap.Fix(&m.open, 0)
	}
}

// skipTo passes over the entries before a time, without loading the segments that end before it.
func (m *merger) skipTo(t int64) {
	for len(m.waiting) > 0 && m.waiting[0].starts.Start < t {
		if m.waiting[0].starts.End >= t {
			m.load(m.waiting[0])
		}
		m.waiting = m.waiting[1:]
	}
	for len(m.open) > 0 && m.open[0][0].At < t {
		before, _ := slices.BinarySearchFunc(m.open[0], t, func(e Entry, t int64) int { return cmp.Compare(e.At, t) })
		m.advance(before)
	}
}

func (m *merger) load(p part) {
	loaded := m.logs.loadPart(p, m.on, m.kinds)
	if len(loaded.entries) > 0 {
		heap.Push(&m.open, loaded.entries)
	}
	if m.unread != nil {
		m.loaded = append(m.loaded, loaded)
		m.unread[p.segment]--
		if m.unread[p.segment] == 0 {
			p.table.Free()
		}
	}
}

// retire returns the loaded parts of which no entry is left, in the merger or among the given ones.
func (m *merger) retire(left []Entry) (retired []*loadedPart) {
	inUse := map[*record.Table]bool{}
	for _, open := range m.open {
		inUse[open[0].Table] = true
	}
	for i := range left {
		if i == 0 || left[i].Table != left[i-1].Table {
			inUse[left[i].Table] = true
		}
	}
	m.loaded = slices.DeleteFunc(m.loaded, func(loaded *loadedPart) bool {
		if !inUse[&loaded.Table] {
			retired = append(retired, loaded)
		}
		return !inUse[&loaded.Table]
	})
	return retired
}

// A loadedPart is a part of a segment in memory.
type loadedPart struct {
	record.LoadedTable
	// entries are in order of time.
	entries []Entry
}

var idleParts reuse.Pool[loadedPart]

// loadPart loads a part of a segment, with an entry for each record of the given kinds that was not dropped.
func (logs *Logs) loadPart(in part, on clock, kinds kindSet) *loadedPart {
	loaded := idleParts.Take()
	// A small segment of a quiet log may stay loaded for hours of log time, and must not hold a large one's memory.
	if cap(loaded.entries) > 4*in.table.Len() {
		idleParts.Put(loaded)
		loaded = new(loadedPart)
	}
	loaded.entries = loaded.entries[:0]
	if in.table.LoadInto(&loaded.LoadedTable) != nil {
		// The temporary file remembers the error, and [Logs.Err] reports it.
		return loaded
	}
	table := &loaded.Table
	entries := slices.Grow(loaded.entries, len(table.Records))
	for i, r := range table.Records {
		position := in.first + Position(i)
		isInPart := in.keys == nil || in.keys[groupKeyOf(r)]
		if isInPart && kinds.has(r.Kind) && !logs.isDropped(r, position) {
			shift, at := on(in.segment, r)
			entries = append(entries, Entry{Table: table, Record: r, Shift: shift, At: at, Position: position})
		}
	}
	if !slices.IsSortedFunc(entries, compareEntries) {
		slices.SortFunc(entries, compareEntries)
	}
	loaded.entries = entries
	return loaded
}

// openSegments is a heap of what is left of each segment that has been loaded.
type openSegments [][]Entry

func (h openSegments) Len() int           { return len(h) }
func (h openSegments) Less(i, j int) bool { return h[i][0].isBefore(&h[j][0]) }
func (h openSegments) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *openSegments) Push(entries any)  { *h = append(*h, entries.([]Entry)) }

func (h *openSegments) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return nil
}
