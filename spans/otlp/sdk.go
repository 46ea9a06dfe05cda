package otlp

import (
	"context"
	"iter"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
)

// ExportSpans hands sealed traces to an exporter of the OpenTelemetry SDK, with their own ids, times,
// links, status and resources. No provider or processor stands between, so nothing is sampled, cut
// or dropped. Each call of the exporter gets whole traces, about 1 MiB of them.
//
// It stops at the first error, and returns the count that the exporter took before it.
// The caller shuts the exporter down.
func ExportSpans(ctx context.Context, exporter sdktrace.SpanExporter, traces iter.Seq[*spans.Trace]) (Count, error) {
	var exported Count
	resources := map[*spans.Process]*resource.Resource{}
	var pending []sdktrace.ReadOnlySpan
	size, count := 0, 0
	flush := func() error {
		if err := ctx.Err(); err != nil || count == 0 {
			return err
		}
		if err := exporter.ExportSpans(ctx, pending); err != nil {
			return err
		}
		exported.add(Count{Traces: count, Spans: len(pending)})
		pending, size, count = nil, 0, 0
		return nil
	}
	for t := range traces {
		own := treeSize(t.Root)
		if size+own > requestBytes {
			if err := flush(); err != nil {
				return exported, err
			}
		}
		size, count = size+own, count+1
		for span, parent := range t.All() {
			r := row{Span: span, trace: t.ID}
			if parent != nil {
				r.parent = parent.ID
			}
			if resources[r.Process] == nil {
				resources[r.Process] = resource.NewSchemaless(slices.Collect(resourceAttributesOf(r.Process).All())...)
			}
			pending = append(pending, r.readOnly(resources[r.Process]))
		}
	}
	err := flush()
	return exported, err
}

// readOnly goes through a SpanStub, the SDK's only way to make a ReadOnlySpan without a tracer.
func (r row) readOnly(res *resource.Resource) sdktrace.ReadOnlySpan {
	attrs := []attribute.KeyValue{spans.KindKey.String(string(r.Kind))}
	stub := tracetest.SpanStub{
		Name:                 r.Name,
		SpanContext:          sampled(r.trace, r.ID),
		SpanKind:             r.SpanKind,
		StartTime:            r.Start,
		EndTime:              r.End,
		Attributes:           slices.AppendSeq(attrs, r.Attributes.All()),
		ChildSpanCount:       len(r.Children),
		Resource:             res,
		InstrumentationScope: instrumentation.Scope{Name: scopeName},
	}
	if r.parent.IsValid() {
		stub.Parent = sampled(r.trace, r.parent)
	}
	for _, link := range r.Links {
		stub.Links = append(stub.Links, sdktrace.Link{SpanContext: sampled(link.TraceID, link.SpanID)})
	}
	if r.Error != "" {
		stub.Status = sdktrace.Status{Code: codes.Error, Description: r.Error}
	}
	return stub.Snapshot()
}

func sampled(traceID trace.TraceID, spanID trace.SpanID) trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: traceID, SpanID: spanID, TraceFlags: trace.FlagsSampled,
	})
}
