package otlp

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// Field numbers of opentelemetry/proto/trace/v1/trace.proto. Package attrlist has those of attributes.
const (
	scopeSpansSpans = 2

	spanTraceID, spanSpanID, spanParentID  = 1, 2, 4
	spanName, spanKind, spanStart, spanEnd = 5, 6, 7, 8
	spanLinks, spanStatus                  = 13, 15
	linkTraceID, linkSpanID                = 1, 2
	statusMessage, statusCode              = 2, 3
)

// A protobufEncoder encodes spans as protobuf. The tests check it with the Collector's pdata.
type protobufEncoder struct {
	// kinds are the few kinds of span that were met so far, and kindAttributes has the encoded attribute of each.
	kinds          []spans.Kind
	kindAttributes [][]byte
}

func (e *protobufEncoder) kindAttribute(kind spans.Kind) []byte {
	at := slices.Index(e.kinds, kind)
	if at < 0 {
		var attrs attrlist.List
		attrs.Add(spans.KindKey.String(string(kind)))
		at = len(e.kinds)
		e.kinds, e.kindAttributes = append(e.kinds, kind), append(e.kindAttributes, attrs.Protobuf())
	}
	return e.kindAttributes[at]
}

// protobufBatches is [batches] for requests.
func protobufBatches(traces iter.Seq[*spans.Trace], maxTraces int) iter.Seq[*batch] {
	return batches(traces, new(protobufEncoder).appendSpan, requestBytes, maxTraces)
}

// appendSpan works out the span's length first, since filling that in later would move the span.
func (e *protobufEncoder) appendSpan(out []byte, r row) []byte {
	const idsAndTimes, parentID, linkIDs = 2 + 16 + 2 + 8 + 9 + 9, 2 + 8, 2 + 16 + 2 + 8
	kind, attrs, status := e.kindAttribute(r.Kind), r.attributes().Protobuf(), 0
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
