package otlp

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrospan/retrospan/spans"
)

// protobuf encodes the batch for an SDK exporter's otlptrace.Client.
//
// The exporters also take ReadOnlySpan values, but rebuild each as a message and
// marshal that by reflection: 78,000 spans per CPU-second with the receiver's
// share, against 132,000 this way (see the benchmarks). So pdata encodes the
// spans, and its bytes ride through the client as a message's unknown fields.
func (b batch) protobuf() ([]*tracepb.ResourceSpans, error) {
	wire, err := new(ptrace.ProtoMarshaler).MarshalTraces(b.pdata())
	if err != nil {
		return nil, err
	}
	var resources []*tracepb.ResourceSpans
	err = eachFirstField(wire, func(encoded []byte) error {
		resource := new(tracepb.ResourceSpans)
		resource.ProtoReflect().SetUnknown(encoded)
		resources = append(resources, resource)
		return nil
	})
	return resources, err
}

// eachFirstField visits the messages in field 1 of a protobuf message.
func eachFirstField(wire []byte, visit func([]byte) error) error {
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == 1 && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(wire)
			message, _ := protowire.ConsumeBytes(wire[tagSize:])
			if err := visit(message); err != nil {
				return err
			}
		}
		wire = wire[size:]
	}
	return nil
}

func (b batch) pdata() ptrace.Traces {
	data := ptrace.NewTraces()
	for _, part := range b.byProcess() {
		resource := data.ResourceSpans().AppendEmpty()
		putAll(resource.Resource().Attributes(), fitted(part[0].Process.Attributes()))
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
