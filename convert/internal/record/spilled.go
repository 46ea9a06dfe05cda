package record

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/spill"
)

// A SpilledTable is a table that has been put away in a file.
type SpilledTable struct {
	records, events spill.Slice[Record]
	items           spill.Slice[Item]
	texts           spill.Slice[byte]
	sources         *sourceList
}

// Spill copies the table into a file.
func (t *Table) Spill(file *spill.File) SpilledTable {
	return SpilledTable{
		records: spill.PutEach(file, t.Records),
		events:  spill.PutEach(file, t.Events),
		items:   spill.Put(file, t.items),
		texts:   spill.Put(file, t.texts),
		sources: t.sources,
	}
}

// Len is the number of records.
func (s *SpilledTable) Len() int { return s.records.Len() }

// Free lets the file use the table's space again.
func (s *SpilledTable) Free() {
	s.records.Free()
	s.events.Free()
	s.items.Free()
	s.texts.Free()
}

// Load returns a copy of the table.
func (s *SpilledTable) Load() (*Table, error) {
	var loaded LoadedTable
	return &loaded.Table, s.LoadInto(&loaded)
}

// A LoadedTable is a table with the memory of its records, so that another can be loaded in its place.
type LoadedTable struct {
	Table
	records, events []Record
}

// LoadInto replaces the content of a table, whose records and texts are then no longer valid.
func (s *SpilledTable) LoadInto(t *LoadedTable) error {
	var recordsErr, eventsErr, itemsErr, textsErr error
	t.records, recordsErr = s.records.GetInto(t.records)
	t.events, eventsErr = s.events.GetInto(t.events)
	t.items, itemsErr = s.items.GetInto(t.items)
	t.texts, textsErr = s.texts.GetInto(t.texts)
	t.Records, t.Events = pointers(t.Records, t.records), pointers(t.Events, t.events)
	t.sources, t.id = s.sources, s.sources.newTableID()
	return cmp.Or(recordsErr, eventsErr, itemsErr, textsErr)
}

// pointers returns a pointer to each record, in the memory of old if that has room.
func pointers(old []*Record, records []Record) []*Record {
	each := slices.Grow(old[:0], len(records))
	for i := range records {
		each = append(each, &records[i])
	}
	return each
}
