package otlp

import (
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

// A request is all or some of the spans of a batch in protobuf.
type request struct {
	parts []part
	spans []encodedSpan
}

func (b *batch) request() request { return request{b.parts, b.spans} }

// size is an upper bound of the request's size.
func (r request) size() int {
	size := 0
	for i := range r.spans {
		size += int(r.spans[i].size)
	}
	return size
}

// halves splits a request of two spans or more, between traces if it holds several.
func (r request) halves() (first, second request) {
	splitAt := func(at int) (request, request) {
		return request{r.parts, r.spans[:at]}, request{r.parts, r.spans[at:]}
	}
	middle := len(r.spans) / 2
	for step := range middle + 1 {
		for _, at := range [...]int{middle - step, middle + step} {
			if 0 < at && at < len(r.spans) && r.spans[at].isRoot {
				return splitAt(at)
			}
		}
	}
	return splitAt(middle)
}

// messages returns the request for an SDK exporter's otlptrace.Client. They point into the batch.
//
// Building tracepb structs, which the client would marshal by reflection, doubles the CPU time of a whole export. So
// the encoded spans pass through the client as a message's unknown fields, which go out as they are.
func (r request) messages() (resources []*tracepb.ResourceSpans) {
	// A request takes a contiguous stretch of each process's encoded spans, so a start and an end describe it.
	bounds := make([]struct{ start, end int32 }, len(r.parts))
	for _, span := range r.spans {
		own := &bounds[span.part]
		if own.end == 0 {
			own.start = span.start
		}
		own.end = span.end
	}
	for i, own := range bounds {
		if own.end == 0 {
			continue
		}
		resource := new(resourcepb.Resource)
		resource.ProtoReflect().SetUnknown(resourceAttributesOf(r.parts[i].process).AppendResource(nil))
		scope := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: scopeName}}
		scope.ProtoReflect().SetUnknown(r.parts[i].encoded[own.start:own.end:own.end])
		message := &tracepb.ResourceSpans{Resource: resource, ScopeSpans: []*tracepb.ScopeSpans{scope}}
		resources = append(resources, message)
	}
	return resources
}
