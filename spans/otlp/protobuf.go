package otlp

import (
	"encoding/binary"
	"slices"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// Field numbers of opentelemetry/proto/trace/v1/trace.proto. Package attrlist has those of attributes.
const (
	resourceSpansResource, resourceSpansScopeSpans = 1, 2
	scopeSpansScope, scopeSpansSpans               = 1, 2
	instrumentationScopeName                       = 1

	spanTraceID, spanSpanID, spanParentID  = 1, 2, 4
	spanName, spanKind, spanStart, spanEnd = 5, 6, 7, 8
	spanLinks, spanStatus                  = 13, 15
	linkTraceID, linkSpanID                = 1, 2
	statusMessage, statusCode              = 2, 3
)

// protobuf encodes the batch for an SDK exporter's otlptrace.Client.
//
// Building tracepb structs, which the client would marshal by reflection, doubles the CPU time of a
// whole export. So the spans are encoded here, and pass through the client as a message's unknown
// fields, which go out as they are. The tests check them with the Collector's pdata.
//
// The result points into w, which is overwritten.
func (b batch) protobuf(w *wire) []*tracepb.ResourceSpans {
	var resources []*tracepb.ResourceSpans
	var kinds kindAttributes
	out := slices.Grow([]byte(*w)[:0], b.size())
	for part := range b.byProcess() {
		// The header holds the length of the spans, so it is written last, at the end of a space that is left for it.
		header := appendResource(nil, part[0].Process)
		out = append(out, make([]byte, len(header)+1+binary.MaxVarintLen32)...)
		scope := len(out)
		out = appendHeader(out, scopeSpansScope, 2+len(scopeName))
		out = append(appendHeader(out, instrumentationScopeName, len(scopeName)), scopeName...)
		for i := range part {
			out = part[i].appendProtobuf(out, kinds.of(part[i].Kind))
		}
		header = appendHeader(header, resourceSpansScopeSpans, len(out)-scope)
		start := scope - len(header)
		copy(out[start:], header)

		message := new(tracepb.ResourceSpans)
		message.ProtoReflect().SetUnknown(out[start:len(out):len(out)])
		resources = append(resources, message)
	}
	*w = out
	return resources
}

// A wire is a buffer that protobuf is appended to.
type wire []byte

func appendResource(out []byte, process *spans.Process) []byte {
	attrs := resourceAttributesOf(process).AppendResource(nil)
	return append(appendHeader(out, resourceSpansResource, len(attrs)), attrs...)
}

// kindAttributes are the encoded attributes of the few kinds of span that were met so far.
type kindAttributes struct {
	kinds   []spans.Kind
	encoded [][]byte
}

func (k *kindAttributes) of(kind spans.Kind) []byte {
	at := slices.Index(k.kinds, kind)
	if at < 0 {
		var attrs attrlist.List
		attrs.Add(spans.KindKey.String(string(kind)))
		at, k.kinds, k.encoded = len(k.kinds), append(k.kinds, kind), append(k.encoded, attrs.Protobuf())
	}
	return k.encoded[at]
}

// appendProtobuf appends a span, whose kind is given as an encoded attribute. It works out the length first, since
// filling that in later would move the span.
func (r *row) appendProtobuf(out, kind []byte) []byte {
	const idsAndTimes, parentID, linkIDs = 2 + 16 + 2 + 8 + 9 + 9, 2 + 8, 2 + 16 + 2 + 8
	attrs, status := r.attributes().Protobuf(), 0
	size := idsAndTimes + 1 + protowire.SizeBytes(len(r.Name)) + 1 + protowire.SizeVarint(uint64(r.SpanKind))
	if r.parent.IsValid() {
		size += parentID
	}
	if r.Error != "" {
		status = 1 + protowire.SizeBytes(len(r.Error)) + 2
	}
	size += len(kind) + len(attrs) + len(r.Links)*(2+linkIDs) + 1 + protowire.SizeBytes(status)

	out = appendHeader(out, scopeSpansSpans, size)
	out = append(appendHeader(out, spanTraceID, len(r.trace)), r.trace[:]...)
	out = append(appendHeader(out, spanSpanID, len(r.ID)), r.ID[:]...)
	if r.parent.IsValid() {
		out = append(appendHeader(out, spanParentID, len(r.parent)), r.parent[:]...)
	}
	out = append(appendHeader(out, spanName, len(r.Name)), r.Name...)
	out = binary.AppendUvarint(append(out, tag(spanKind, protowire.VarintType)), uint64(r.SpanKind))
	out = appendTime(appendTime(out, spanStart, r.Start), spanEnd, r.End)
	out = append(append(out, kind...), attrs...)
	for i := range r.Links {
		link := &r.Links[i]
		out = appendHeader(out, spanLinks, linkIDs)
		out = append(appendHeader(out, linkTraceID, len(link.TraceID)), link.TraceID[:]...)
		out = append(appendHeader(out, linkSpanID, len(link.SpanID)), link.SpanID[:]...)
	}
	// The SDK and the Collector always send a status, so a receiver may count on one.
	out = appendHeader(out, spanStatus, status)
	if r.Error != "" {
		out = append(appendHeader(out, statusMessage, len(r.Error)), r.Error...)
		out = append(out, tag(statusCode, protowire.VarintType), byte(tracepb.Status_STATUS_CODE_ERROR))
	}
	return out
}

// tag is a field's key, which is one byte for the numbers below 16 that are used here.
func tag(field protowire.Number, kind protowire.Type) byte { return byte(field)<<3 | byte(kind) }

// appendHeader opens a field that holds bytes, text or a message of this length.
func appendHeader(out []byte, field protowire.Number, length int) []byte {
	return binary.AppendUvarint(append(out, tag(field, protowire.BytesType)), uint64(length))
}

func appendTime(out []byte, field protowire.Number, t time.Time) []byte {
	return binary.LittleEndian.AppendUint64(append(out, tag(field, protowire.Fixed64Type)), uint64(t.UnixNano()))
}
