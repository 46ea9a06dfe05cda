package otlp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/spans"
)

func rewritten(t *testing.T, traces []*spans.Trace, shift time.Duration, tags ...attribute.KeyValue) []*spans.Trace {
	t.Helper()
	rewrite, err := NewRewrite(shift, tags)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(rewrite.Apply(slices.Values(traces)))
}

func TestRewriteKeepsTreesAndLinksWhole(t *testing.T) {
	old := requests(20)
	got := rewritten(t, old, time.Hour, attribute.String("run", "1"))
	if diff := diffTraces(requests(20), old); diff != "" {
		t.Fatalf("the rewrite changed its input:\n%s", diff)
	}
	names, links := map[spans.Link]string{}, 0
	for i, trace := range got {
		if err := trace.Validate(); err != nil {
			t.Fatal(err)
		}
		for span := range trace.All() {
			names[spans.Link{TraceID: trace.ID, SpanID: span.ID}] = span.Name
			for _, link := range span.Links {
				if links++; link.TraceID != got[i-1].ID || names[link] != "Txn call completed" {
					t.Errorf("a link of trace %d points at %q", i, names[link])
				}
			}
			logged := old[i].Root
			original, _ := span.Attribute(OriginalStartKey)
			if span.Start.Sub(logged.Start) != time.Hour || span.Duration() != logged.Duration() ||
				original.AsString() != logged.Start.Format(time.RFC3339Nano) {
				t.Errorf("span %q starts at %v, originally %q", span.Name, span.Start, original.AsString())
			}
		}
	}
	if links != 19 {
		t.Errorf("%d links, want 19", links)
	}
}

func TestRewriteGivesOtherIDsExactlyToOtherContent(t *testing.T) {
	old := requests(1)
	a, b := attribute.String("a", "1"), attribute.String("b", "2")
	distinct := [][]*spans.Trace{
		old, rewritten(t, old, 1), rewritten(t, old, 2), rewritten(t, old, 0, a), rewritten(t, old, 1, a),
		rewritten(t, old, 0, attribute.Int("a", 1)), rewritten(t, old, 0, a, b),
	}
	for i, x := range distinct {
		for j, y := range distinct[:i] {
			if x[0].ID == y[0].ID || x[0].Root.ID == y[0].Root.ID {
				t.Errorf("rewrites %d and %d share an id", i, j)
			}
		}
	}
	if diff := diffTraces(old, rewritten(t, old, 0)); diff != "" {
		t.Errorf("an empty rewrite:\n%s", diff)
	}
	diff := diffTraces(rewritten(t, old, 0, a, b), rewritten(t, old, 0, b, attribute.String("a", "0"), a))
	if diff != "" {
		t.Errorf("the same tags in another order:\n%s", diff)
	}
	fromFile, _ := readAll(written(t, old...))
	if diff := diffTraces(rewritten(t, old, 1, a), rewritten(t, fromFile, 1, a)); diff != "" {
		t.Errorf("the same trace from a file:\n%s", diff)
	}
}

func TestSecondShiftKeepsTheLoggedTime(t *testing.T) {
	trace := rewritten(t, rewritten(t, requests(1), time.Hour), time.Hour)[0]
	original, _ := trace.Root.Attribute(OriginalStartKey)
	if original.AsString() != "2026-02-22T17:44:00Z" || trace.Validate() != nil {
		t.Errorf("original start %q, validity %v", original.AsString(), trace.Validate())
	}
}

func TestTags(t *testing.T) {
	longTag := attribute.String("long", strings.Repeat("é", 2000))
	trace := rewritten(t, requests(1), 0, attribute.String("zone", "b"), longTag)[0]
	tags := trace.Root.Children[0].Children[0].Process.Tags
	if len(tags) != 2 || tags[1] != attribute.String("zone", "b") {
		t.Fatalf("tags are %v, want long and the new zone", tags)
	}
	long := tags[0].Value.AsString()
	if len(long) > spans.MaxValueBytes || !strings.HasSuffix(long, "[cut from 4000 bytes]") {
		t.Errorf("the long tag has %d bytes and ends in %q", len(long), long[len(long)-30:])
	}
	if _, err := NewRewrite(0, []attribute.KeyValue{attribute.String("service.name", "mine")}); err == nil {
		t.Error("a tag may replace service.name")
	}
}

func TestRewriteOfALentTraceIsThatOfAKeptOne(t *testing.T) {
	rewrite, err := NewRewrite(time.Hour, []attribute.KeyValue{attribute.String("run", "1")})
	if err != nil {
		t.Fatal(err)
	}
	lent := requests(3)
	for _, trace := range lent {
		trace.Memory = new(loan)
	}
	want := written(t, slices.Collect(rewrite.Apply(slices.Values(requests(3))))...)
	if got := written(t, slices.Collect(rewrite.Apply(slices.Values(lent)))...); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
