// Package attrlist holds a span's attributes as the protobuf that OTLP sends. Hashing and sending them is then a copy,
// and the garbage collector need not read them.
package attrlist

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"
	"unsafe"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrospan/retrospan/internal/jsonout"
)

// A List is attributes in the order in which they were added. Of two with one key the first is kept. Their text is
// made to [Fit] as it is added. The zero List is empty. As with a slice, call [List.Clip] on a copy before adding
// to it.
type List struct {
	encoded []byte
	// keyBits is a Bloom filter of the keys, which saves most searches for a key that is not there.
	keyBits uint64
	size    int32
	// escapeFrom is one more than the offset of the first attribute whose text may need an escape in JSON, or 0.
	escapeFrom int32
}

// A Key is the name of an attribute, checked once for all the spans that have it.
type Key struct {
	name    string
	bits    uint64 // the bits that stand for this key in a List's keyBits
	isPlain bool
}

// NewKey returns the Key for a name.
func NewKey(name attribute.Key) *Key { return new(keyOf(string(name))) }

func keyOf(name string) Key {
	key := Key{name: name, bits: 1, isPlain: len(name) <= MaxTextBytes && jsonout.IsPlain(name)}
	if !key.isPlain {
		key.name = Fit(name)
	}
	if text := key.name; text != "" {
		sample := [...]byte{byte(len(text)), text[0], text[len(text)/2], text[len(text)-1]}
		hash := binary.LittleEndian.Uint32(sample[:]) * 0x9e3779b1
		key.bits = 1<<(hash>>26) | 1<<(hash>>20&63)
	}
	return key
}

// overhead is an upper bound of the protobuf framing of an attribute, or of one text in a list.
const overhead = 24

// Size is an upper bound of the list's size as protobuf.
func (l *List) Size() int { return int(l.size) }

// Protobuf returns the list as the attributes field of an OTLP span. The caller must not change the bytes.
func (l *List) Protobuf() []byte { return l.encoded }

// StoreIn makes an empty list write its attributes into a buffer, until they outgrow it.
func (l *List) StoreIn(buffer []byte) { l.encoded = buffer[:0] }

// Clip limits the list's capacity to spare bytes past its length, so that the rest of its buffer can serve other lists.
// It returns the capacity that is left to the list.
func (l *List) Clip(spare int) (kept int) {
	kept = min(len(l.encoded)+spare, cap(l.encoded))
	l.encoded = l.encoded[:len(l.encoded):kept]
	return kept
}

// Add adds an attribute of any type. One that has no method here, and is no list of strings, becomes text.
func (l *List) Add(attr attribute.KeyValue) {
	switch key, value := NewKey(attr.Key), &attr.Value; value.Type() {
	case attribute.STRING:
		l.AddString(key, value.AsString())
	case attribute.INT64:
		l.AddInt(key, value.AsInt64())
	case attribute.FLOAT64:
		l.AddFloat(key, value.AsFloat64())
	case attribute.BOOL:
		l.AddBool(key, value.AsBool())
	case attribute.STRINGSLICE:
		l.addStrings(key, value.AsStringSlice())
	default:
		l.AddString(key, value.String())
	}
}

// AddString adds text.
func (l *List) AddString(key *Key, text string) {
	if len(text) > MaxTextBytes || !jsonout.IsPlain(text) {
		text = Fit(text)
		l.expectEscapes()
	}
	if value := l.add(key, fieldSize(len(text))); value != nil {
		copy(value[putHeader(value, 0, stringTag, uint64(len(text))):], text)
		l.size += int32(len(text))
	}
}

// AddIfKnown adds text, unless it is empty.
func (l *List) AddIfKnown(key *Key, text string) {
	if text != "" {
		l.AddString(key, text)
	}
}

// A Constant is an attribute that many spans have with the same value, encoded once.
type Constant struct {
	key *Key
	own List
}

// NewConstant returns a Constant that holds text.
func NewConstant(key *Key, text string) *Constant {
	c := &Constant{key: key}
	c.own.AddString(key, text)
	return c
}

// AddConstant adds a Constant, unless it is nil.
func (l *List) AddConstant(c *Constant) {
	if c == nil || l.Has(c.key) {
		return
	}
	if c.own.escapeFrom > 0 {
		l.expectEscapes()
	}
	l.encoded = append(l.encoded, c.own.encoded...)
	l.keyBits |= c.own.keyBits
	l.size += c.own.size
}

// AddInt adds an integer.
func (l *List) AddInt(key *Key, n int64) {
	if value := l.add(key, 1+protowire.SizeVarint(uint64(n))); value != nil {
		putHeader(value, 0, intTag, uint64(n))
	}
}

// AddFloat adds a floating-point number.
func (l *List) AddFloat(key *Key, x float64) {
	if value := l.add(key, 1+protowire.SizeFixed64()); value != nil {
		value[0] = floatTag
		binary.LittleEndian.PutUint64(value[1:], math.Float64bits(x))
	}
}

// AddBool adds a boolean.
func (l *List) AddBool(key *Key, isTrue bool) {
	if value := l.add(key, 2); value != nil {
		putHeader(value, 0, boolTag, protowire.EncodeBool(isTrue))
	}
}

func (l *List) addStrings(key *Key, texts []string) {
	size := 0
	for i := range texts {
		texts[i] = Fit(texts[i])
		size += fieldSize(fieldSize(len(texts[i])))
	}
	value := l.add(key, fieldSize(size))
	if value == nil {
		return
	}
	at := putHeader(value, 0, arrayTag, uint64(size))
	for _, text := range texts {
		at = putHeader(value, at, elementTag, uint64(fieldSize(len(text))))
		at = putHeader(value, at, stringTag, uint64(len(text)))
		at += copy(value[at:], text)
		l.size += int32(overhead + len(text))
	}
}

// add adds an attribute, and returns the space for its value, which the caller must fill. It returns nil if the list
// has the key.
func (l *List) add(key *Key, valueSize int) []byte {
	if l.Has(key) {
		return nil
	}
	if !key.isPlain {
		l.expectEscapes()
	}
	l.keyBits |= key.bits
	l.size += int32(overhead + len(key.name))
	pairSize := fieldSize(len(key.name)) + fieldSize(valueSize)
	start, end := len(l.encoded), len(l.encoded)+fieldSize(pairSize)
	if end > cap(l.encoded) {
		l.encoded = slices.Grow(l.encoded, end-start)
	}
	l.encoded = l.encoded[:end]
	out := l.encoded
	at := putHeader(out, start, attributeTag, uint64(pairSize))
	at = putHeader(out, at, keyTag, uint64(len(key.name)))
	putHeader(out, at+len(key.name), valueTag, uint64(valueSize))
	copy(out[at:], key.name)
	return out[end-valueSize:]
}

func (l *List) expectEscapes() {
	if l.escapeFrom == 0 {
		l.escapeFrom = int32(len(l.encoded) + 1)
	}
}

// Has reports whether the list has a key.
func (l *List) Has(key *Key) bool { return key.bits&^l.keyBits == 0 && l.find(key.name) != "" }

// Get returns a copy of a key's value.
func (l *List) Get(name attribute.Key) (_ attribute.Value, found bool) {
	if key := NewKey(name); l.Has(key) {
		return value(strings.Clone(string(l.find(key.name)))).decode(), true
	}
	return attribute.Value{}, false
}

func (l *List) find(name string) value {
	for list, at := l.view(), 0; at < len(list); {
		pairStart, pairEnd := content(list, at)
		if keyStart, keyEnd := content(list, pairStart); list[keyStart:keyEnd] == name {
			valueStart, _ := content(list, keyEnd)
			return value(list[valueStart:pairEnd])
		}
		at = pairEnd
	}
	return ""
}

// All yields a copy of each attribute.
func (l *List) All() iter.Seq[attribute.KeyValue] {
	list := string(l.encoded)
	return func(yield func(attribute.KeyValue) bool) {
		for at := 0; at < len(list); {
			pairStart, pairEnd := content(list, at)
			keyStart, keyEnd := content(list, pairStart)
			valueStart, _ := content(list, keyEnd)
			key, value := attribute.Key(list[keyStart:keyEnd]), value(list[valueStart:pairEnd])
			if !yield(attribute.KeyValue{Key: key, Value: value.decode()}) {
				return
			}
			at = pairEnd
		}
	}
}

// view returns the list's bytes without copying them. The string must not outlive the call that asked for it, since
// the buffer may be used again.
func (l *List) view() string { return unsafe.String(unsafe.SliceData(l.encoded), len(l.encoded)) }
