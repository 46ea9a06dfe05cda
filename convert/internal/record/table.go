package record

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Text names a string of a [Table] by where it starts. The zero Text is empty.
// Equal strings need not have one Text, so compare the strings.
type Text uint32

// An itemsID is the index in a [Table] of a record's first item. Zero means that the record has none.
type itemsID uint32

// A Table holds the records of one chunk of a log or of one window of time, and all that they refer to.
// It may be read by many goroutines, or added to by one.
type Table struct {
	// Records are the slow operations, and Events all else that happened. [Table.Sort] orders each by start.
	Records, Events []*Record

	// The first text and the first item are empty, so that 0 names none.
	texts   []byte
	items   Items
	sources *sourceList
	id      tableID
}

// A tableID tells the tables of a bundle apart without pointing to them, which would keep them in memory.
type tableID uint32

// A sourceList is shared by all the tables of a bundle. It is safe for concurrent use.
type sourceList struct {
	adding sync.Mutex
	all    atomic.Pointer[[]*Source]
	tables atomic.Uint32
}

func (s *sourceList) newTableID() tableID { return tableID(s.tables.Add(1)) }

// NewTable returns an empty table with no sources.
func NewTable() *Table {
	sources := new(sourceList)
	sources.all.Store(new([]*Source))
	return newTable(sources, Size{})
}

// A Size is how much a table holds.
type Size struct{ Items, TextBytes int }

// Size returns how much the table holds.
func (t *Table) Size() Size { return Size{Items: len(t.items), TextBytes: len(t.texts)} }

// NewSibling returns an empty table that shares the sources of this one. It can grow beyond the expected size.
func (t *Table) NewSibling(expected Size) *Table { return newTable(t.sources, expected) }

// Replace makes old an empty sibling of this table, in the memory that it has. It may be nil.
func (t *Table) Replace(old *Table, expected Size) *Table {
	if old == nil {
		return t.NewSibling(expected)
	}
	old.sources = t.sources
	old.empty()
	return old
}

func newTable(sources *sourceList, expected Size) *Table {
	return &Table{
		texts:   make([]byte, 1, 1+expected.TextBytes),
		items:   make(Items, 1, 1+expected.Items),
		sources: sources,
		id:      sources.newTableID(),
	}
}

// empty drops all that the table holds, and keeps its memory.
func (t *Table) empty() {
	t.Records, t.Events, t.texts, t.items = nil, nil, t.texts[:1], t.items[:1]
	t.id = t.sources.newTableID()
}

// NewSource adds a source. It is safe for concurrent use.
func (t *Table) NewSource(file string) *Source {
	t.sources.adding.Lock()
	defer t.sources.adding.Unlock()
	source := &Source{ID: SourceID(len(t.Sources())), File: file}
	t.sources.all.Store(new(append(t.Sources(), source)))
	return source
}

// Sources returns every source, by id.
func (t *Table) Sources() []*Source { return *t.sources.all.Load() }

// Source returns where a record was read.
func (t *Table) Source(r *Record) *Source { return t.Sources()[r.Source] }

// Process returns the program that wrote a record.
func (t *Table) Process(r *Record) *Process { return t.Source(r).Process }

// Text returns the string that id names. It keeps all the table's text in memory, so clone it to hold it for long.
func (t *Table) Text(id Text) string {
	start, end := locate(t.allText(), int(id))
	return t.allText()[start:end]
}

// allText need not copy, since texts are only ever appended to.
func (t *Table) allText() string { return unsafe.String(unsafe.SliceData(t.texts), len(t.texts)) }

// packedText returns a text with the length that goes before it.
func (t *Table) packedText(id Text) []byte {
	_, end := locate(t.allText(), int(id))
	return t.texts[id:end]
}

func (t *Table) addText(text string) Text {
	id := Text(len(t.texts))
	t.texts = appendLength(t.texts, len(text))
	t.texts = append(t.texts, text...)
	return id
}

// Fields returns the packed fields that id names.
func (t *Table) Fields(id Text) Fields { return Fields(t.Text(id)) }

// Field returns one of a record's logged fields, or "".
func (t *Table) Field(r *Record, name FieldName) string { return t.Fields(r.Fields).Get(name) }

// Note returns one of a record's notes, or "".
func (t *Table) Note(r *Record, name FieldName) string { return t.Fields(r.Notes).Get(name) }

// Subject returns what an event is about.
func (t *Table) Subject(event *Record) string { return t.Note(event, NoteSubject) }

// LoggedName returns a record's name as the log has it.
func (t *Table) LoggedName(r *Record) string {
	if name := t.Note(r, NoteLoggedName); name != "" {
		return name
	}
	return t.Text(r.Name)
}

// Items returns a record's steps and nested blocks, as they were logged.
func (t *Table) Items(r *Record) Items {
	if r.items == 0 {
		return nil
	}
	items := t.items[r.items:]
	count := items[0].count
	return items[:count:count]
}

// SetItems gives a record a copy of items.
func (t *Table) SetItems(r *Record, items Items) {
	if len(items) == 0 {
		return
	}
	r.items = itemsID(len(t.items))
	t.items = append(t.items, items...)
	t.items[r.items].count = uint16(len(items))
}

// Shift moves a record and its items in time. Call [Table.Sort] afterwards.
func (t *Table) Shift(r *Record, by int64) {
	r.Shift(by)
	items := t.Items(r)
	for i := range items {
		items[i].Start += by
		items[i].End += by
	}
}

// Sort puts the records and the events in order of start, and numbers them.
func (t *Table) Sort() {
	for _, records := range [...][]*Record{t.Records, t.Events} {
		Sort(records)
		for i, r := range records {
			r.ID = ID(i)
		}
	}
}

// ByProcess groups the records that keep accepts, in the order in which processes first appear.
func (t *Table) ByProcess(records []*Record, keep func(*Record) bool) (groups [][]*Record) {
	groupOf := map[*Process]int{}
	var last *Process
	group := 0
	for _, r := range records {
		if !keep(r) {
			continue
		}
		if process := t.Process(r); process != last || groups == nil {
			var known bool
			group, known = groupOf[process]
			if !known {
				group = len(groups)
				groupOf[process] = group
				groups = append(groups, nil)
			}
			last = process
		}
		groups[group] = append(groups[group], r)
	}
	return groups
}
