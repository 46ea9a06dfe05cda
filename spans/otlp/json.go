package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
)

// appendJSON appends the batch as OTLP JSON. By way of the Collector's pdata,
// writing takes nearly three times the CPU, so pdata only checks this encoder, in the tests.
func (b batch) appendJSON(out []byte) []byte {
	out = append(out, `{"resourceSpans":[`...)
	for _, part := range b.byProcess() {
		out = append(comma(out), `{"resource":{"attributes":[`...)
		out = appendAttributes(out, fitted(part[0].Process.Attributes()))
		out = append(out, `]},"scopeSpans":[{"scope":{"name":"`+scopeName+`"},"spans":[`...)
		for _, r := range part {
			out = r.appendJSON(comma(out))
		}
		out = append(out, `]}]}`...)
	}
	return append(out, `]}`...)
}

// comma parts the next element of an array from the one before, if there is one.
func comma(out []byte) []byte {
	if out[len(out)-1] == '[' {
		return out
	}
	return append(out, ',')
}

func (r row) appendJSON(out []byte) []byte {
	out = appendIDs(out, r.trace, r.ID)
	if r.parent.IsValid() {
		out = append(hex.AppendEncode(append(out, `,"parentSpanId":"`...), r.parent[:]), '"')
	}
	out = appendString(append(out, `,"name":`...), r.Name)
	out = strconv.AppendInt(append(out, `,"kind":`...), int64(r.SpanKind), 10)
	out = strconv.AppendUint(append(out, `,"startTimeUnixNano":"`...), uint64(r.Start.UnixNano()), 10)
	out = strconv.AppendUint(append(out, `","endTimeUnixNano":"`...), uint64(r.End.UnixNano()), 10)
	out = append(out, `","attributes":[{"key":"`+spans.KindKey+`","value":`...)
	out = append(appendStringValue(out, string(r.Kind)), '}')
	out = append(appendAttributes(out, r.Attributes), ']')
	if len(r.Links) > 0 {
		out = append(out, `,"links":[`...)
		for _, link := range r.Links {
			out = append(appendIDs(comma(out), link.TraceID, link.SpanID), '}')
		}
		out = append(out, ']')
	}
	if r.Error != "" {
		out = append(appendString(append(out, `,"status":{"code":2,"message":`...), r.Error), '}')
	}
	return append(out, '}')
}

// appendIDs opens a span or a link.
func appendIDs(out []byte, traceID trace.TraceID, spanID trace.SpanID) []byte {
	out = hex.AppendEncode(append(out, `{"traceId":"`...), traceID[:])
	return append(hex.AppendEncode(append(out, `","spanId":"`...), spanID[:]), '"')
}

func appendAttributes(out []byte, attrs []attribute.KeyValue) []byte {
	for i := range attrs {
		out = appendString(append(comma(out), `{"key":`...), string(attrs[i].Key))
		out = append(appendValue(append(out, `,"value":`...), &attrs[i].Value), '}')
	}
	return out
}

func appendValue(out []byte, value *attribute.Value) []byte {
	switch value.Type() {
	case attribute.STRING:
		return appendStringValue(out, value.AsString())
	case attribute.INT64:
		return append(strconv.AppendInt(append(out, `{"intValue":"`...), value.AsInt64(), 10), `"}`...)
	case attribute.BOOL:
		return append(strconv.AppendBool(append(out, `{"boolValue":`...), value.AsBool()), '}')
	case attribute.FLOAT64:
		return append(appendDouble(append(out, `{"doubleValue":`...), value.AsFloat64()), '}')
	case attribute.STRINGSLICE:
		out = append(out, `{"arrayValue":{"values":[`...)
		for _, text := range value.AsStringSlice() {
			out = appendStringValue(comma(out), text)
		}
		return append(out, `]}}`...)
	default:
		return appendStringValue(out, value.String())
	}
}

func appendDouble(out []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(out, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(out, `"-Infinity"`...)
	}
	return strconv.AppendFloat(out, x, 'g', -1, 64)
}

func appendStringValue(out []byte, text string) []byte {
	return append(appendString(append(out, `{"stringValue":`...), text), '}')
}

// isPlain reports, eight bytes at a time, that text needs no escape. It may say no for a short one.
func isPlain(text string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var found uint64
	for at := 0; at < len(text) && len(text) >= 8; at += 8 {
		eight := binary.LittleEndian.Uint64([]byte(text[min(at, len(text)-8):][:8]))
		quotes, slashes := eight^(ones*'"'), eight^(ones*'\\')
		found |= (quotes-ones)&^quotes | (slashes-ones)&^slashes | (eight-ones*' ')&^eight
	}
	return len(text) >= 8 && found&highs == 0
}

// appendString quotes text, which sealing has made valid UTF-8.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	if isPlain(text) {
		return append(append(out, text...), '"')
	}
	done := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(append(out, text[done:i]...), '\\', c)
			done = i + 1
		case c < ' ':
			out = hex.AppendEncode(append(append(out, text[done:i]...), `\u00`...), []byte{c})
			done = i + 1
		}
	}
	return append(append(out, text[done:]...), '"')
}
