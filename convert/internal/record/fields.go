package record

import (
	"encoding/binary"
	"iter"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// Fields are names and values, packed into one string. Each field is a [FieldName] byte, then the logged name if it is
// an unlisted one, then the value. Each text is prefixed with its length.
type Fields string

// A Field is one of [Fields].
type Field struct {
	Name FieldName
	// Logged is the name as the log has it. It is empty for a note.
	Logged string
	Value  string
}

// All yields the fields in the order in which they were logged.
func (f Fields) All() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for rest := string(f); rest != ""; {
			var field Field
			field.Name, field.Logged, field.Value, rest = unpackField(rest)
			if field.Name > OtherDuration && !field.Name.IsNote() {
				field.Logged = loggedFields[field.Name].name
			}
			if !yield(field) {
				return
			}
		}
	}
}

// Lookup returns the value of the first field with this name.
func (f Fields) Lookup(name FieldName) (value string, found bool) {
	for at := 0; at < len(f); {
		current, start := FieldName(f[at]), 0
		start, at = locate(string(f), at+1)
		if current <= OtherDuration {
			// An unlisted field has its logged name first, so its value is the next text.
			start, at = locate(string(f), at)
		}
		if current == name {
			return string(f[start:at]), true
		}
	}
	return "", false
}

// Get returns the value of the first field with this name, or "".
func (f Fields) Get(name FieldName) string {
	value, _ := f.Lookup(name)
	return value
}

// Int returns a field that holds a count, or 0.
func (f Fields) Int(name FieldName) int { return max(logtime.Digits(f.Get(name)), 0) }

// Duration returns a field that holds a duration, in nanoseconds, or 0.
func (f Fields) Duration(name FieldName) int64 {
	value, found := f.Lookup(name)
	if !found {
		return 0
	}
	length, _ := logtime.Duration(value)
	return int64(length)
}

// Logged returns the field that a log shows under this name.
func Logged(name, value string) Field {
	return Field{Name: fieldNamed(name), Logged: name, Value: value}
}

func packField(packed []byte, name FieldName, logged, value string) []byte {
	packed = append(packed, byte(name))
	if name <= OtherDuration {
		packed = pack(packed, logged)
	}
	return pack(packed, value)
}

// unpackField reads the first of packed fields. logged is set only for a name that is not listed.
func unpackField(packed string) (name FieldName, logged, value, rest string) {
	name, rest = FieldName(packed[0]), packed[1:]
	if name <= OtherDuration {
		logged, rest = unpack(rest)
	}
	value, rest = unpack(rest)
	return name, logged, value, rest
}

func pack(packed []byte, text string) []byte {
	return append(appendLength(packed, len(text)), text...)
}

func appendLength(packed []byte, length int) []byte {
	return binary.AppendUvarint(packed, uint64(length))
}

// unpack reads a text that follows its length.
func unpack(packed string) (text, rest string) {
	start, end := locate(packed, 0)
	return packed[start:end], packed[end:]
}

// locate returns the bounds of the text whose length is at an index. Unlike [binary.Uvarint], it can be inlined.
func locate(packed string, at int) (start, end int) {
	length := int(packed[at])
	for shift := 7; packed[at] >= 0x80; shift += 7 {
		at++
		length += (int(packed[at]) - 1) << shift // the 1 cancels the previous byte's continuation bit
	}
	return at + 1, at + 1 + length
}
