package spans

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
)

func example() *Trace {
	start := time.Date(2026, 2, 3, 21, 52, 9, 0, time.UTC)
	process := &Process{Service: "etcd", Node: "cp1"}
	step := &Span{Name: "compare", Kind: KindStep, Start: start, End: start.Add(time.Second), Process: process}
	return &Trace{Root: &Span{Name: "transaction", Kind: KindTrace, Start: start, End: start.Add(2 * time.Second),
		Process:    process,
		Attributes: NewAttributes(attribute.String("key", "/a")), Children: []*Span{step}}}
}

func TestIDHashesAllThatIsExported(t *testing.T) {
	same := example()
	same.Root.Excerpt = "not exported"
	base := example()
	base.Seal()
	if same.Seal(); same.ID != base.ID || same.Root.ID != base.Root.ID {
		t.Error("the same content has other ids")
	}
	asList := attribute.StringSlice("key", []string{"/a"})
	for name, change := range map[string]func(root, step *Span){
		"time":      func(_, step *Span) { step.End = step.End.Add(1) },
		"attribute": func(root, _ *Span) { root.Attributes = NewAttributes(attribute.String("key", "/b")) },
		"type":      func(root, _ *Span) { root.Attributes = NewAttributes(asList) },
		"resource":  func(root, _ *Span) { root.Process.Node = "cp2" },
		"tag":       func(root, _ *Span) { root.Process.Tags = []attribute.KeyValue{attribute.Bool("ci", true)} },
		"link":      func(_, step *Span) { step.Links = []Link{{TraceID: base.ID, SpanID: base.Root.ID}} },
		"error":     func(_, step *Span) { step.Error = "failed" },
		"place":     func(root, _ *Span) { root.Children = nil },
	} {
		other := example()
		change(other.Root, other.Root.Children[0])
		if other.Seal(); other.ID == base.ID || other.Root.ID == base.Root.ID {
			t.Errorf("another %s leaves an id as it was", name)
		}
	}
}

func TestIDStartsAsItsRootsStartSays(t *testing.T) {
	trace, later := example(), example()
	later.Root.Start = later.Root.Start.Add(-1)
	trace.Seal()
	later.Seal()
	prefix := IDPrefix(trace.Root.Start)
	if [IDPrefixBytes]byte(trace.ID[:]) != prefix || [IDPrefixBytes]byte(later.ID[:]) == prefix {
		t.Errorf("the ids are %s and %s; want only the first to start with %x", trace.ID, later.ID, prefix)
	}
}

func TestFitEscapesAndCutsText(t *testing.T) {
	trace := example()
	trace.Root.Name = "bad\xffbyte"
	trace.Root.Attributes = NewAttributes(attribute.String("key", strings.Repeat("é", 3000)))
	trace.Seal()
	value, _ := trace.Root.Attribute("key")
	key := value.AsString()
	if trace.Root.Name != `bad\xffbyte` || len(key) > MaxValueBytes ||
		!strings.HasSuffix(key, "é… [cut from 6000 bytes]") {
		t.Errorf("name %q, key of %d bytes that ends %q", trace.Root.Name, len(key), key[len(key)-30:])
	}
	if err := trace.Validate(); err != nil {
		t.Error(err)
	}
}

func TestAttributesKeepTheirOrderAndTheFirstOfAKey(t *testing.T) {
	want := []attribute.KeyValue{
		attribute.Int64("least", math.MinInt64), attribute.Float64("share", 0.25), attribute.Bool("yes", true),
		attribute.StringSlice("list", []string{"", strings.Repeat("l", 200)}),
	}
	// These lengths cross the point at which protobuf takes a second byte for one.
	for length := range 300 {
		want = append(want, attribute.String(strings.Repeat("k", length+1), strings.Repeat("v", length%150)))
	}
	attrs := NewAttributes(want...)
	for _, attr := range want {
		attrs = attrs.With(attr.Key.String("again"))
	}
	sameValue := cmpopts.EquateComparable(attribute.Value{})
	if diff := cmp.Diff(want, slices.Collect(attrs.All()), sameValue); diff != "" {
		t.Error(diff)
	}
	first, second := attrs.With(attribute.Int("a", 1)), attrs.With(attribute.Int("b", 2))
	if got, _ := (&Span{Attributes: first}).Attribute("a"); got.AsInt64() != 1 || first.Equal(second) {
		t.Error("adding to one copy changed another")
	}
}

func TestFitPrunesAHugeTraceAndSaysSo(t *testing.T) {
	trace := example()
	for range 4000 {
		step := *trace.Root.Children[0]
		step.Attributes = NewAttributes(attribute.String("key", strings.Repeat("k", 2000)))
		trace.Root.Children = append(trace.Root.Children, &step)
	}
	trace.Seal()
	size := 0
	for span := range trace.All() {
		size += span.Size()
	}
	note, _ := trace.Root.Attribute(CutKey)
	if size > MaxTraceBytes || !strings.Contains(note.AsString(), "of 4002 spans left out") {
		t.Errorf("%d bytes, with the note %q", size, note.AsString())
	}
}

func TestValidateNamesEachFault(t *testing.T) {
	for want, spoil := range map[string]func(root, step *Span){
		"outside its parent": func(root, step *Span) { step.End = root.End.Add(1) },
		"before its start":   func(_, step *Span) { step.End = step.Start.Add(-1) },
		"used twice":         func(root, step *Span) { step.ID = root.ID },
		"no service":         func(_, step *Span) { step.Process = &Process{} },
		"kind twice":         func(root, _ *Span) { root.Attributes = NewAttributes(KindKey.String("step")) },
		"root with links":    func(root, _ *Span) { root.Links = []Link{{}} },
	} {
		trace := example()
		trace.Seal()
		spoil(trace.Root, trace.Root.Children[0])
		if err := trace.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestProcessSurvivesAsAttributes(t *testing.T) {
	want := &Process{Service: "etcd", Version: "3.6.1", Instance: "i", Node: "n", Namespace: "ns", Pod: "p",
		Container: "c",
		Tags:      []attribute.KeyValue{attribute.String("run", "7")}}
	sameValue := cmp.Comparer(func(a, b attribute.Value) bool { return a == b })
	if diff := cmp.Diff(want, NewProcess(want.Attributes()), sameValue); diff != "" {
		t.Error(diff)
	}
}
