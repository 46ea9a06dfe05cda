package otlp

import (
	"math"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrospan/retrospan/spans"
)

// Field numbers of opentelemetry/proto/trace/v1/trace.proto and common/v1/common.proto.
const (
	resourceSpansResource, resourceSpansScopeSpans = 1, 2
	resourceAttributes                             = 1
	scopeSpansScope, scopeSpansSpans               = 1, 2
	instrumentationScopeName                       = 1

	spanTraceID, spanSpanID, spanParentID  = 1, 2, 4
	spanName, spanKind, spanStart, spanEnd = 5, 6, 7, 8
	spanAttributes, spanLinks, spanStatus  = 9, 13, 15
	linkTraceID, linkSpanID                = 1, 2
	statusMessage, statusCode              = 2, 3

	keyValueKey, keyValueValue                      = 1, 2
	anyString, anyBool, anyInt, anyDouble, anyArray = 1, 2, 3, 4, 5
	arrayValues                                     = 1
)

// protobuf encodes the batch for an SDK exporter's otlptrace.Client.
//
// The exporters also take ReadOnlySpan values, but rebuild each as a message and
// marshal that by reflection. With the receiver's share that is about 70,000 spans
// per CPU-second, and 1.7 times the cost of this way (see the benchmarks). So the
// spans are encoded here, and ride through the client as a message's unknown
// fields, which go out as they are. The tests check them with the Collector's pdata.
func (b batch) protobuf() []*tracepb.ResourceSpans {
	var resources []*tracepb.ResourceSpans
	for _, part := range b.byProcess() {
		w := make(wire, 0, part.size())
		resource := w.begin(resourceSpansResource)
		w.attributes(resourceAttributes, fitted(part[0].Process.Attributes()))
		w.end(resource)
		scopeSpans := w.begin(resourceSpansScopeSpans)
		scope := w.begin(scopeSpansScope)
		w.text(instrumentationScopeName, scopeName)
		w.end(scope)
		for _, r := range part {
			w.span(r)
		}
		w.end(scopeSpans)

		message := new(tracepb.ResourceSpans)
		message.ProtoReflect().SetUnknown([]byte(w))
		resources = append(resources, message)
	}
	return resources
}

// A wire is protobuf in the making.
type wire []byte

func (w *wire) span(r row) {
	span := w.begin(scopeSpansSpans)
	w.bytes(spanTraceID, r.trace[:])
	w.bytes(spanSpanID, r.ID[:])
	if r.parent.IsValid() {
		w.bytes(spanParentID, r.parent[:])
	}
	w.text(spanName, r.Name)
	w.varint(spanKind, uint64(r.SpanKind))
	w.fixed(spanStart, uint64(r.Start.UnixNano()))
	w.fixed(spanEnd, uint64(r.End.UnixNano()))
	w.attributes(spanAttributes, []attribute.KeyValue{spans.KindKey.String(string(r.Kind))})
	w.attributes(spanAttributes, r.Attributes)
	for i := range r.Links {
		link := w.begin(spanLinks)
		w.bytes(linkTraceID, r.Links[i].TraceID[:])
		w.bytes(linkSpanID, r.Links[i].SpanID[:])
		w.end(link)
	}
	// The SDK and the Collector always send a status, so a receiver may count on one.
	status := w.begin(spanStatus)
	if r.Error != "" {
		w.text(statusMessage, r.Error)
		w.varint(statusCode, uint64(tracepb.Status_STATUS_CODE_ERROR))
	}
	w.end(status)
	w.end(span)
}

func (w *wire) attributes(field protowire.Number, attrs []attribute.KeyValue) {
	for i := range attrs {
		pair := w.begin(field)
		w.text(keyValueKey, string(attrs[i].Key))
		value := w.begin(keyValueValue)
		w.value(&attrs[i].Value)
		w.end(value)
		w.end(pair)
	}
}

func (w *wire) value(value *attribute.Value) {
	switch value.Type() {
	case attribute.STRING:
		w.text(anyString, value.AsString())
	case attribute.BOOL:
		w.varint(anyBool, protowire.EncodeBool(value.AsBool()))
	case attribute.INT64:
		w.varint(anyInt, uint64(value.AsInt64()))
	case attribute.FLOAT64:
		w.fixed(anyDouble, math.Float64bits(value.AsFloat64()))
	case attribute.STRINGSLICE:
		array := w.begin(anyArray)
		for _, text := range value.AsStringSlice() {
			item := w.begin(arrayValues)
			w.text(anyString, text)
			w.end(item)
		}
		w.end(array)
	default:
		w.text(anyString, value.String())
	}
}

// begin opens a nested message, with one byte for its length, and returns where its content starts.
func (w *wire) begin(field protowire.Number) int {
	*w = append(protowire.AppendTag(*w, field, protowire.BytesType), 0)
	return len(*w)
}

// end fills in the length of the message that began at start, and makes room if that needs more bytes.
func (w *wire) end(start int) {
	var buffer [10]byte
	length := protowire.AppendVarint(buffer[:0], uint64(len(*w)-start))
	if (*w)[start-1] = length[0]; len(length) > 1 {
		*w = slices.Insert(*w, start, length[1:]...)
	}
}

func (w *wire) text(field protowire.Number, text string) {
	*w = protowire.AppendString(protowire.AppendTag(*w, field, protowire.BytesType), text)
}

func (w *wire) bytes(field protowire.Number, bytes []byte) {
	*w = protowire.AppendBytes(protowire.AppendTag(*w, field, protowire.BytesType), bytes)
}

func (w *wire) varint(field protowire.Number, n uint64) {
	*w = protowire.AppendVarint(protowire.AppendTag(*w, field, protowire.VarintType), n)
}

func (w *wire) fixed(field protowire.Number, n uint64) {
	*w = protowire.AppendFixed64(protowire.AppendTag(*w, field, protowire.Fixed64Type), n)
}
