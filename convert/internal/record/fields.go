package record

import (
	"encoding/binary"
	"iter"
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
	if n := int(packed[0]) + 1; n <= 0x80 {
		return packed[1:n], packed[n:]
	}
	return unpackLong(packed)
}

func unpackLong(packed string) (text, rest string) {
	length, at := 0, 0
	for shift := 0; ; shift += 7 {
		b := packed[at]
		length, at = length|int(b&0x7f)<<shift, at+1
		if b < 0x80 {
			return packed[at : at+length], packed[at+length:]
		}
	}
}
