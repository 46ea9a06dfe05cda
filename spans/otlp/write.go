package otlp

import (
	"context"
	"io"
	"iter"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/spans"
)

// lineBytes, as protobuf, keeps a line under the 1 MiB that the Collector's file receiver reads by default.
const lineBytes = 256 << 10

// Write writes traces as OTLP JSON lines. No trace is split over lines, and the
// bytes do not depend on the number of cores.
func Write(ctx context.Context, w io.Writer, traces iter.Seq[*spans.Trace]) (Count, error) {
	type line struct {
		text  []byte
		count Count
		err   error
	}
	var written Count
	for line := range ordered.Map(batches(traces, lineBytes, math.MaxInt), func(b batch) line {
		text, err := new(ptrace.JSONMarshaler).MarshalTraces(b.pdata())
		return line{append(text, '\n'), b.count(), err}
	}) {
		if line.err != nil {
			return written, line.err
		}
		if err := ctx.Err(); err != nil {
			return written, err
		}
		if _, err := w.Write(line.text); err != nil {
			return written, err
		}
		written.add(line.count)
	}
	return written, nil
}

func (b batch) pdata() ptrace.Traces {
	data := ptrace.NewTraces()
	for _, part := range b.byProcess() {
		resource := data.ResourceSpans().AppendEmpty()
		putAll(resource.Resource().Attributes(), part[0].Process.Attributes())
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(scopeName)
		scope.Spans().EnsureCapacity(len(part))
		for _, r := range part {
			span := scope.Spans().AppendEmpty()
			span.SetTraceID(pcommon.TraceID(r.trace))
			span.SetSpanID(pcommon.SpanID(r.ID))
			span.SetParentSpanID(pcommon.SpanID(r.parent))
			span.SetName(r.Name)
			span.SetKind(ptrace.SpanKind(r.SpanKind))
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(r.Start))
			span.SetEndTimestamp(pcommon.NewTimestampFromTime(r.End))
			span.Attributes().EnsureCapacity(1 + len(r.Attributes))
			span.Attributes().PutStr(string(spans.KindKey), string(r.Kind))
			putAll(span.Attributes(), r.Attributes)
			for _, target := range r.Links {
				link := span.Links().AppendEmpty()
				link.SetTraceID(pcommon.TraceID(target.TraceID))
				link.SetSpanID(pcommon.SpanID(target.SpanID))
			}
			if r.Error != "" {
				span.Status().SetCode(ptrace.StatusCodeError)
				span.Status().SetMessage(r.Error)
			}
		}
	}
	return data
}

func putAll(to pcommon.Map, attrs []attribute.KeyValue) {
	for _, attr := range attrs {
		switch key := string(attr.Key); attr.Value.Type() {
		case attribute.INT64:
			to.PutInt(key, attr.Value.AsInt64())
		case attribute.FLOAT64:
			to.PutDouble(key, attr.Value.AsFloat64())
		case attribute.BOOL:
			to.PutBool(key, attr.Value.AsBool())
		case attribute.STRINGSLICE:
			list := to.PutEmptySlice(key)
			for _, text := range attr.Value.AsStringSlice() {
				list.AppendEmpty().SetStr(text)
			}
		default:
			to.PutStr(key, attr.Value.String())
		}
	}
}
