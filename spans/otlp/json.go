package otlp

import (
	"bufio"
	"bytes"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/jsonout"
	"github.com/retrospan/retrospan/spans"
)

// writeLine writes a batch that [appendJSON] encoded, as one line. An error shows when out is flushed.
func (b *batch) writeLine(out *bufio.Writer) {
	_, _ = out.WriteString(`{"resourceSpans":[`)
	for i, part := range b.parts {
		head := out.AvailableBuffer()
		if i > 0 {
			head = append(head, ',')
		}
		attrs := bytes.TrimPrefix(resourceAttributesOf(part.process).AppendJSON(nil), []byte(","))
		head = append(append(head, `{"resource":{"attributes":[`...), attrs...)
		_, _ = out.Write(append(head, `]},"scopeSpans":[{"scope":{"name":"`+scopeName+`"},"spans":[`...))
		_, _ = out.Write(part.encoded)
		_, _ = out.WriteString(`]}]}`)
	}
	_, _ = out.WriteString("]}\n")
}

// comma separates the next element of an array from the one before, if there is one.
func comma(out []byte) []byte {
	if len(out) == 0 || out[len(out)-1] == '[' {
		return out
	}
	return append(out, ',')
}

// appendJSON encodes a span as OTLP JSON. By way of the Collector's pdata, writing takes several times the CPU, so
// pdata only checks this encoder, in the tests.
func appendJSON(out []byte, r row) []byte {
	out = appendIDs(comma(out), &r.trace, &r.ID)
	if r.parent.IsValid() {
		out = jsonout.AppendHex(append(out, `","parentSpanId":"`...), r.parent[:])
	}
	out = jsonout.AppendText(append(out, `","name":"`...), r.Name)
	out = jsonout.AppendInt(append(out, `","kind":`...), int64(r.SpanKind))
	out = jsonout.AppendUint(append(out, `,"startTimeUnixNano":"`...), uint64(r.Start.UnixNano()))
	out = jsonout.AppendUint(append(out, `","endTimeUnixNano":"`...), uint64(r.End.UnixNano()))
	out = append(out, `","attributes":[{"key":"`+spans.KindKey+`","value":{"stringValue":"`...)
	out = append(jsonout.AppendText(out, string(r.Kind)), `"}}`...)
	out = append(r.attributes().AppendJSON(out), ']')
	if len(r.Links) > 0 {
		out = append(out, `,"links":[`...)
		for i := range r.Links {
			out = append(appendIDs(comma(out), &r.Links[i].TraceID, &r.Links[i].SpanID), `"}`...)
		}
		out = append(out, ']')
	}
	if r.Error != "" {
		out = append(jsonout.AppendText(append(out, `,"status":{"code":2,"message":"`...), r.Error), `"}`...)
	}
	return append(out, '}')
}

// appendIDs opens a span or a link, up to the closing quote of the span's id.
func appendIDs(out []byte, traceID *trace.TraceID, spanID *trace.SpanID) []byte {
	out = jsonout.AppendHex(append(out, `{"traceId":"`...), traceID[:])
	return jsonout.AppendHex(append(out, `","spanId":"`...), spanID[:])
}
