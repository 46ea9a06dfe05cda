package otlp

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/spans"
)

// FuzzJSON has the Collector's reader check that a line holds just what a request would.
func FuzzJSON(f *testing.F) {
	f.Add("", int64(0), 0.0)
	f.Add("a[", int64(math.MinInt64), math.Inf(1))
	f.Add("\"\\\x00\n\x1f\x7f<é\u2028😀", int64(math.MaxInt64), math.Inf(-1))
	f.Add("cut \xff\xe2\x80", int64(-1), math.NaN())
	f.Add("x", int64(1), 1e21)
	f.Add("x", int64(1), -1.25e-7)
	f.Fuzz(func(t *testing.T, text string, integer int64, double float64) {
		traces := requests(3)
		root := traces[1].Root
		root.Name, root.Error, root.End = text, text, root.End.Add(time.Duration(integer)/8)
		root.Process = &spans.Process{Service: "etcd", Node: text}
		root.Attributes = []attribute.KeyValue{
			attribute.String("key "+text, text), attribute.Int64("integer", integer), attribute.Float64("double", double),
			attribute.Bool("odd", integer%2 != 0), attribute.StringSlice("none", nil), attribute.StringSlice("two", []string{text, ""}),
			attribute.Int64Slice("other", []int64{integer}),
		}
		traces[1].Seal()
		for b := range batches(slices.Values(traces), math.MaxInt, math.MaxInt) {
			line := b.appendJSON(nil)
			if !json.Valid(line) || !utf8.Valid(line) || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("not one line of JSON: %q", line)
			}
			parsed, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(line)
			if err != nil {
				t.Fatal(err)
			}
			got, gotErr := new(ptrace.JSONMarshaler).MarshalTraces(parsed)
			want, wantErr := new(ptrace.JSONMarshaler).MarshalTraces(b.pdata())
			if !bytes.Equal(got, want) || gotErr != nil || wantErr != nil {
				t.Errorf("the line holds\n%s\nand a request\n%s\nerrors: %v, %v", got, want, gotErr, wantErr)
			}
		}
	})
}
