package record

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"strings"
)

// Fields are logged names and values, packed into one string as length, name,
// length, value. Records that repeat a set of fields share the string.
type Fields string

// All yields the fields in the order in which they were logged.
func (f Fields) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := string(f); rest != ""; {
			var name, value string
			name, rest = unpack(rest)
			value, rest = unpack(rest)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Lookup returns the first field with this name.
func (f Fields) Lookup(name string) (string, bool) {
	for n, value := range f.All() {
		if n == name {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of the first field with this name, or "".
func (f Fields) Get(name string) string {
	value, _ := f.Lookup(name)
	return value
}

// With returns f and one more field.
func (f Fields) With(name, value string) Fields {
	return Fields(pack(pack([]byte(f), name), value))
}

func pack(buf []byte, text string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

func unpack(packed string) (text, rest string) {
	length, at := 0, 0
	for shift := 0; ; shift += 7 {
		b := packed[at]
		length, at = length|int(b&0x7f)<<shift, at+1
		if b < 0x80 {
			return packed[at : at+length], packed[at+length:]
		}
	}
}

// MaxValue caps a kept name, key or value. It is above what a span can carry,
// so that the span still says that it was cut.
const MaxValue = 4096

// A Store copies text out of a log line for keeping, and shares text that
// repeats. It forgets rather than grows. It is not safe for concurrent use.
type Store struct {
	recent [1 << 14]string
	fields []byte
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
		*slot = strings.Clone(text)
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
		*slot = string(packed)
	}
	return Fields(*slot)
}
