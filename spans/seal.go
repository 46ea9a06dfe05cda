package spans

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"sync"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
)

var contents = sync.Pool{New: func() any { return new(content) }}

// Seal makes the trace fit to send and gives it its ids. Text is made valid
// UTF-8, and the trace is cut to [MaxValueBytes] and [MaxTraceBytes].
//
// The trace id is a hash of everything that is exported, so two spans with the
// same ids have the same content, and sending twice never doubles a trace.
// Link targets must therefore be sealed first.
func (t *Trace) Seal() {
	c := contents.Get().(*content)
	defer contents.Put(c)
	if !c.read(t) {
		t.Fit()
		c.read(t)
	}
	sum := sha256.Sum256(c.bytes)
	copy(t.ID[:], sum[:])

	// Span ids count up from a hash, which keeps them apart across traces too:
	// Jaeger's UI resolves a link by span id alone.
	next := binary.BigEndian.Uint64(sum[16:])>>1 + 1
	for span := range t.All() {
		binary.BigEndian.PutUint64(span.ID[:], next)
		next++
	}
}

// content is all of a trace that is exported, as the bytes to hash. Numbers are written
// in ASCII's range, so that one pass over it checks the UTF-8 of all its text.
type content struct {
	bytes         []byte
	size, longest int
}

// read reports whether the trace fits as it is.
func (c *content) read(t *Trace) bool {
	*c = content{bytes: c.bytes[:0]}
	c.span(t.Root)
	return c.longest <= MaxValueBytes && c.size <= traceBudget && utf8.Valid(c.bytes)
}

func (c *content) span(s *Span) {
	c.size += s.Size()
	c.text(s.Name)
	c.text(string(s.Kind))
	c.text(s.Error)
	c.number(uint64(s.SpanKind))
	c.number(uint64(s.Start.UnixNano()))
	c.number(uint64(s.Duration()))
	for _, field := range s.Process.fields() {
		c.text(*field)
	}
	c.attributes(s.Process.Tags)
	c.attributes(s.Attributes)
	c.number(uint64(len(s.Links)))
	for _, link := range s.Links {
		c.bytes = hex.AppendEncode(hex.AppendEncode(c.bytes, link.TraceID[:]), link.SpanID[:])
	}
	c.number(uint64(len(s.Children)))
	for _, child := range s.Children {
		c.span(child)
	}
}

func (c *content) attributes(attrs []attribute.KeyValue) {
	c.number(uint64(len(attrs)))
	for i := range attrs {
		value := &attrs[i].Value
		c.text(string(attrs[i].Key))
		c.number(uint64(value.Type()))
		switch value.Type() {
		case attribute.STRING:
			c.text(value.AsString())
		case attribute.INT64:
			c.number(uint64(value.AsInt64()))
		case attribute.FLOAT64:
			c.number(math.Float64bits(value.AsFloat64()))
		case attribute.STRINGSLICE:
			texts := value.AsStringSlice()
			c.number(uint64(len(texts)))
			for _, text := range texts {
				c.text(text)
			}
		default:
			c.text(value.String())
		}
	}
}

func (c *content) text(text string) {
	c.number(uint64(len(text)))
	c.bytes, c.longest = append(c.bytes, text...), max(c.longest, len(text))
}

// number writes six bits to a byte, and a seventh that says whether more follow.
func (c *content) number(n uint64) {
	for ; n >= 0x40; n >>= 6 {
		c.bytes = append(c.bytes, byte(n)&0x3f|0x40)
	}
	c.bytes = append(c.bytes, byte(n))
}
