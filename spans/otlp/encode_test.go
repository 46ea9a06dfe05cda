package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/spans"
)

// FuzzEncoders has the Collector's library check a line and a request.
func FuzzEncoders(f *testing.F) {
	f.Add("", int64(0), 0.0)
	f.Add("a[", int64(math.MinInt64), math.Inf(1))
	f.Add("\"\\\x00\n\x1f\x7f<é\u2028😀", int64(math.MaxInt64), math.Inf(-1))
	f.Add("cut \xff\xe2\x80", int64(-1), math.NaN())
	f.Add(strings.Repeat("x", 3000), int64(1), 1e21)
	f.Add("x", int64(1), -1.25e-7)
	f.Fuzz(func(t *testing.T, text string, integer int64, double float64) {
		traces := requests(3)
		root := traces[1].Root
		root.Name, root.Error, root.End = text, text, root.End.Add(time.Duration(integer)/8)
		root.Process = &spans.Process{Service: "etcd", Node: text}
		root.Attributes = spans.NewAttributes(
			attribute.String("key "+text, text), attribute.Int64("integer", integer),
			attribute.Float64("double", double),
			attribute.Bool("odd", integer%2 != 0), attribute.StringSlice("none", nil),
			attribute.StringSlice("two", []string{text, ""}),
			attribute.Int64Slice("other", []int64{integer}),
		)
		traces[1].Seal()
		line := []byte(written(t, traces...))
		if !json.Valid(line) || !utf8.Valid(line) || bytes.IndexAny(line, "\r\n") != len(line)-1 {
			t.Fatalf("not one line of JSON: %q", line)
		}
		requests, err := Marshal(slices.Values(traces))
		if err != nil || len(requests) != 1 {
			t.Fatalf("%d requests, and the error %v", len(requests), err)
		}
		fromLine, lineErr := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(line)
		fromRequest, requestErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(requests[0])
		want, wantErr := new(ptrace.JSONMarshaler).MarshalTraces(pdata(traces))
		if err := errors.Join(lineErr, requestErr, wantErr); err != nil {
			t.Fatal(err)
		}
		for name, data := range map[string]ptrace.Traces{"line": fromLine, "request": fromRequest} {
			if got, err := new(ptrace.JSONMarshaler).MarshalTraces(data); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the %s holds\n%s\nwant\n%s\nerror: %v", name, got, want, err)
			}
		}
	})
}

// pdata is the plain way to encode traces.
func pdata(traces []*spans.Trace) ptrace.Traces {
	data := ptrace.NewTraces()
	scopes := map[*spans.Process]ptrace.ScopeSpans{}
	for _, t := range traces {
		for r, parent := range t.All() {
			if _, isKnown := scopes[r.Process]; !isKnown {
				resource := data.ResourceSpans().AppendEmpty()
				putAll(resource.Resource().Attributes(), resourceAttributesOf(r.Process).All())
				scopes[r.Process] = resource.ScopeSpans().AppendEmpty()
				scopes[r.Process].Scope().SetName(scopeName)
			}
			span := scopes[r.Process].Spans().AppendEmpty()
			span.SetTraceID(pcommon.TraceID(t.ID))
			span.SetSpanID(pcommon.SpanID(r.ID))
			if parent != nil {
				span.SetParentSpanID(pcommon.SpanID(parent.ID))
			}
			span.SetName(r.Name)
			span.SetKind(ptrace.SpanKind(r.SpanKind))
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(r.Start))
			span.SetEndTimestamp(pcommon.NewTimestampFromTime(r.End))
			span.Attributes().PutStr(string(spans.KindKey), string(r.Kind))
			putAll(span.Attributes(), r.Attributes.All())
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

func putAll(to pcommon.Map, attrs iter.Seq[attribute.KeyValue]) {
	for attr := range attrs {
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
