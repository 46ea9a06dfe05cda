package record

import (
	"hash/maphash"
	"strings"
)

// MaxValue caps a kept name, key or value. It is above what a span can carry,
// so that the span still says that it was cut.
const MaxValue = 4096

// A Store copies text out of a log line for keeping, and shares text that
// repeats. It forgets rather than grows. It is not safe for concurrent use.
type Store struct {
	recent [1 << 12]string
	fields []byte
	// Text, records and items are cut from blocks, which spares the allocator and the collector.
	text    strings.Builder
	records []Record
	items   []Item
	spare   []Record
}

const textBlock, recordBlock, itemBlock = 32 << 10, 192, 512

func (s *Store) room(n int) {
	if s.text.Cap()-s.text.Len() < n {
		s.text.Reset()
		s.text.Grow(max(n, textBlock))
	}
}

// NewRecord returns an empty record.
func (s *Store) NewRecord() *Record {
	if len(s.records) == 0 {
		s.records = make([]Record, recordBlock)
	}
	r := &s.records[0]
	s.records = s.records[1:]
	return r
}

// NewItems returns an empty slice with room for n items.
func (s *Store) NewItems(n int) []Item {
	if len(s.items) < n {
		s.items = make([]Item, max(n, itemBlock))
	}
	items := s.items[:0:n]
	s.items = s.items[n:]
	return items
}

var storeSeed = maphash.MakeSeed()

// Keep returns text, without holding on to the line that it is a part of.
func (s *Store) Keep(text string) string {
	if text == "" {
		return ""
	}
	text = text[:min(len(text), MaxValue)]
	slot := &s.recent[maphash.String(storeSeed, text)%uint64(len(s.recent))]
	if *slot != text {
		s.room(len(text))
		s.text.WriteString(text)
		*slot = s.text.String()[s.text.Len()-len(text):]
	}
	return *slot
}

// Add adds a field to the set that [Store.Fields] returns next.
func (s *Store) Add(name, value string) {
	s.fields = pack(pack(s.fields, name), value[:min(len(value), MaxValue)])
}

// Fields returns the fields added since the last call.
func (s *Store) Fields() Fields {
	packed := s.fields
	s.fields = s.fields[:0]
	if len(packed) == 0 {
		return ""
	}
	slot := &s.recent[maphash.Bytes(storeSeed, packed)%uint64(len(s.recent))]
	if *slot != string(packed) {
		s.room(len(packed))
		s.text.Write(packed)
		*slot = s.text.String()[s.text.Len()-len(packed):]
	}
	return Fields(*slot)
}
