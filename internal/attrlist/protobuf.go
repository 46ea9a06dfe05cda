package attrlist

import (
	"encoding/binary"
	"math"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/encoding/protowire"
)

// The first byte of each field, which holds its number and its wire type. The messages are those of
// opentelemetry/proto/common/v1/common.proto.
const (
	attributeTag = 9<<3 | byte(protowire.BytesType) // the tag of the attributes field in an OTLP Span
	resourceTag  = 1<<3 | byte(protowire.BytesType) // the tag of the attributes field in an OTLP Resource
	keyTag       = 1<<3 | byte(protowire.BytesType)
	valueTag     = 2<<3 | byte(protowire.BytesType)
	elementTag   = 1<<3 | byte(protowire.BytesType)

	stringTag = 1<<3 | byte(protowire.BytesType)
	boolTag   = 2<<3 | byte(protowire.VarintType)
	intTag    = 3<<3 | byte(protowire.VarintType)
	floatTag  = 4<<3 | byte(protowire.Fixed64Type)
	arrayTag  = 5<<3 | byte(protowire.BytesType)
)

// AppendResource appends the list as the content of an OTLP resource.
func (l *List) AppendResource(out []byte) []byte {
	for list, at := l.view(), 0; at < len(list); {
		_, end := content(list, at)
		out, at = append(append(out, resourceTag), list[at+1:end]...), end
	}
	return out
}

// putHeader writes a tag and a number, such as a field's length, at an offset. It returns the offset after them.
func putHeader(out []byte, at int, tag byte, n uint64) int {
	out[at] = tag
	for at++; n >= 0x80; n >>= 7 {
		out[at] = byte(n) | 0x80
		at++
	}
	out[at] = byte(n)
	return at + 1
}

// fieldSize is the size of a field with content of this length.
func fieldSize(length int) int {
	size := 2 + length
	for ; length >= 0x80; length >>= 7 {
		size++
	}
	return size
}

// content returns the bounds of the content of the field at an offset.
func content(message string, at int) (start, end int) {
	length := int(message[at+1])
	start = at + 2
	for shift := 7; message[start-1] >= 0x80; shift += 7 {
		length += (int(message[start]) - 1) << shift // the 1 cancels the previous byte's continuation bit
		start++
	}
	return start, start + length
}

// A value is an encoded AnyValue message. Its first byte says which of its methods reads it.
type value string

func (v value) text() string {
	start, _ := content(string(v), 0)
	return string(v[start:])
}

func (v value) int() int64 {
	n, _ := binary.Uvarint([]byte(v[1:]))
	return int64(n)
}

func (v value) float() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(v[1:])))
}

func (v value) bool() bool { return v[1] != 0 }

func (v value) strings() (texts []string) {
	for at, _ := content(string(v), 0); at < len(v); {
		start, end := content(string(v), at)
		texts, at = append(texts, v[start:end].text()), end
	}
	return texts
}

func (v value) decode() attribute.Value {
	switch v[0] {
	case intTag:
		return attribute.Int64Value(v.int())
	case floatTag:
		return attribute.Float64Value(v.float())
	case boolTag:
		return attribute.BoolValue(v.bool())
	case arrayTag:
		return attribute.StringSliceValue(v.strings())
	default:
		return attribute.StringValue(v.text())
	}
}
