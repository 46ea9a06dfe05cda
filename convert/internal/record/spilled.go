package record

import (
	"cmp"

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
	records, recordsErr := s.records.Get()
	events, eventsErr := s.events.Get()
	items, itemsErr := s.items.Get()
	texts, textsErr := s.texts.Get()
	if err := cmp.Or(recordsErr, eventsErr, itemsErr, textsErr); err != nil {
		return nil, err
	}
	return &Table{
		Records: pointers(records), Events: pointers(events), items: items, texts: texts,
		sources: s.sources, id: s.sources.newTableID(),
	}, nil
}

func pointers(records []Record) []*Record {
	each := make([]*Record, len(records))
	for i := range records {
		each[i] = &records[i]
	}
	return each
}
