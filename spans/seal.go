package spans

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"go.opentelemetry.io/otel/attribute"
)

var sealBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Seal makes the trace fit to send and gives it its ids. Text is made valid
// UTF-8, and the trace is cut to [MaxValueBytes] and [MaxTraceBytes].
//
// The trace id is a hash of everything that is exported, so two spans with the
// same ids have the same content, and sending twice never doubles a trace.
// Link targets must therefore be sealed first.
func (t *Trace) Seal() {
	t.Fit()
	buf := sealBuffers.Get().(*[]byte)
	defer sealBuffers.Put(buf)
	*buf = appendSpan((*buf)[:0], t.Root)
	sum := sha256.Sum256(*buf)
	copy(t.ID[:], sum[:])

	// Span ids count up from a hash, which keeps them apart across traces too:
	// Jaeger's UI resolves a link by span id alone.
	next := binary.BigEndian.Uint64(sum[16:])>>1 + 1
	for span := range t.All() {
		binary.BigEndian.PutUint64(span.ID[:], next)
		next++
	}
}

func appendSpan(b []byte, s *Span) []byte {
	b = appendText(appendText(appendText(b, s.Name), string(s.Kind)), s.Error)
	b = append(b, byte(s.SpanKind))
	b = binary.AppendVarint(b, s.Start.UnixNano())
	b = binary.AppendVarint(b, s.End.UnixNano())
	for _, field := range s.Process.fields() {
		b = appendText(b, *field)
	}
	b = appendAttributes(appendAttributes(b, s.Process.Tags), s.Attributes)
	b = appendCount(b, len(s.Links))
	for _, link := range s.Links {
		b = append(append(b, link.TraceID[:]...), link.SpanID[:]...)
	}
	b = appendCount(b, len(s.Children))
	for _, child := range s.Children {
		b = appendSpan(b, child)
	}
	return b
}

func appendAttributes(b []byte, attrs []attribute.KeyValue) []byte {
	b = appendCount(b, len(attrs))
	for i := range attrs {
		value := &attrs[i].Value
		b = append(appendText(b, string(attrs[i].Key)), byte(value.Type()))
		switch value.Type() {
		case attribute.STRING:
			b = appendText(b, value.AsString())
		case attribute.INT64:
			b = binary.AppendVarint(b, value.AsInt64())
		case attribute.FLOAT64:
			b = binary.AppendUvarint(b, math.Float64bits(value.AsFloat64()))
		case attribute.BOOL:
			b = appendText(b, value.String())
		default:
			b = appendText(b, fmt.Sprintf("%q", value.AsInterface()))
		}
	}
	return b
}

func appendText(b []byte, text string) []byte { return append(appendCount(b, len(text)), text...) }

func appendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }
