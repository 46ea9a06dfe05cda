package otlp

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/jsonout"
	"github.com/retrospan/retrospan/spans"
)

// appendJSON appends the batch as OTLP JSON. By way of the Collector's pdata,
// writing takes nearly three times the CPU, so pdata only checks this encoder, in the tests.
func (b batch) appendJSON(out []byte) []byte {
	out = append(out, `{"resourceSpans":[`...)
	for part := range b.byProcess() {
		out = append(comma(out), `{"resource":{"attributes":[`...)
		if attrs := resourceAttributesOf(part[0].Process).AppendJSON(nil); len(attrs) > 0 {
			out = append(out, attrs[len(","):]...)
		}
		out = append(out, `]},"scopeSpans":[{"scope":{"name":"`+scopeName+`"},"spans":[`...)
		for i := range part {
			out = part[i].appendJSON(comma(out))
		}
		out = append(out, `]}]}`...)
	}
	return append(out, `]}`...)
}

// comma separates the next element of an array from the one before, if there is one.
func comma(out []byte) []byte {
	if out[len(out)-1] == '[' {
		return out
	}
	return append(out, ',')
}

func (r *row) appendJSON(out []byte) []byte {
	out = appendIDs(out, &r.trace, &r.ID)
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
