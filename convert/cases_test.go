package convert_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// An expected span, from a case's expect.json.
type expected struct {
	ID, Name   string
	Type       spans.Kind
	Start, End time.Time
	Duration   *time.Duration `json:"duration_ns"`
	Children   []expected
}

func (e *expected) differs(span *spans.Span, slack time.Duration) error {
	near := func(got, want time.Time) bool {
		return want.IsZero() || got.Sub(want).Abs() <= max(slack, time.Millisecond)
	}
	if loggedName(span) != e.Name || !near(span.Start, e.Start) || !near(span.End, e.End) ||
		e.Duration != nil && (span.Duration()-max(*e.Duration, 0)).Abs() > slack {
		return fmt.Errorf("got %q from %v for %v, want %+v", loggedName(span), span.Start, span.Duration(), *e)
	}
	left := slices.DeleteFunc(slices.Clone(span.Children), func(s *spans.Span) bool {
		return s.Kind != spans.KindStep && s.Kind != spans.KindNested
	})
	for _, child := range e.Children {
		at := slices.IndexFunc(left, func(s *spans.Span) bool {
			return s.Kind == child.Type && child.differs(s, slack) == nil
		})
		if at < 0 {
			return fmt.Errorf("%q lacks %+v", e.Name, child)
		}
		left = slices.Delete(left, at, at+1)
	}
	if len(left) > 0 {
		return fmt.Errorf("%q has an extra %q", e.Name, left[0].Name)
	}
	return nil
}

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("../testdata/cases/*/input*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			var want struct {
				Args, Secrets []string
				Damaged       int
				Traces        []expected
			}
			if err := json.Unmarshal([]byte(unzipped(t, filepath.Join(path, "..", "expect.json"))), &want); err != nil {
				t.Fatal(err)
			}
			options := convert.Options{Excerpts: true}
			if len(want.Args) == 2 {
				if options.Timezone, err = time.LoadLocation(want.Args[1]); err != nil {
					t.Fatal(err)
				}
			}
			slack := 2 * time.Millisecond
			if strings.HasPrefix(name, "etcd") {
				slack = 5 * time.Microsecond
			}

			result := mustRead(t, options, path)
			traces := tracesOf(t, result)
			left := spansOf(traces, func(s *spans.Span) bool { return s.Kind == spans.KindTrace })
			for _, trace := range want.Traces {
				at := slices.IndexFunc(left, func(s *spans.Span) bool {
					return textOf(s, spans.LogIDKey) == trace.ID && trace.differs(s, slack) == nil
				})
				if at < 0 {
					t.Fatalf("no span is %+v:\n%s", trace, draw(traces))
				}
				left = slices.Delete(left, at, at+1)
			}
			if slices.ContainsFunc(left, func(s *spans.Span) bool { return textOf(s, spans.IncompleteKey) == "" }) {
				t.Errorf("there is an extra trace:\n%s", draw(traces))
			}
			if result.Account.Damaged != want.Damaged || !result.Account.Recognised() {
				t.Errorf("want a recognised log with %d damaged, got %+v", want.Damaged, result.Account)
			}
			for _, secret := range want.Secrets {
				wantNowhere(t, traces, secret)
			}
		})
	}
}

func TestEveryVersionConvertsWhole(t *testing.T) {
	const dir = "../testdata/bundles/versions"
	versions, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) {
			logs := filepath.Join(dir, version.Name(), "logs")
			etcd, apiserver := unzipped(t, logs+"/cp1/etcd.log"), unzipped(t, logs+"/cp1/kube-apiserver.log")
			want := strings.Count(apiserver, "(total time: ") + strings.Count(etcd, "traceutil/trace.go")
			result := mustRead(t, convert.Options{}, logs)
			traces := tracesOf(t, result)
			got := len(spansOf(traces, func(s *spans.Span) bool { return s.Kind == spans.KindTrace }))
			if a := result.Account; got != want || a.Traces != want || a.Damaged+a.Incomplete+a.Duplicates != 0 {
				t.Errorf("%d trace spans, want %d; account: %+v", got, want, a)
			}

			var calls, joined int
			for _, trace := range traces {
				for span, parent := range trace.All() {
					release := span.Process.Version[:min(3, len(span.Process.Version))]
					if span.Process.Node != "cp1" || !strings.Contains(version.Name(), release) ||
						span.Process.Version == "" {
						t.Fatalf("%q has the process %+v", span.Name, span.Process)
					}
					if span.Process.Service == "etcd" && (parent == nil || parent.Process.Service != "etcd") &&
						span.Duration() > 600*time.Millisecond &&
						strings.Contains(textOf(span, "key"), "/apps/") {
						if calls++; parent != nil {
							joined++
						}
					}
				}
				// Only the apiserver's own background work has no request around it.
				root := trace.Root
				if strings.HasSuffix(root.Name, " etcd3") &&
					!strings.Contains(textOf(root, "type")+textOf(root, "key"), "v1.Endpoints") &&
					!strings.Contains(textOf(root, "type"), "RangeAllocation") &&
					!strings.Contains(textOf(root, "key"), "/masterleases") &&
					!strings.Contains(textOf(root, "key"), "/resourcequotas") {
					t.Errorf("a storage block is not under its request: %v", root.Attributes)
				}
			}
			if calls == 0 || 10*joined < 8*calls {
				t.Errorf("%d of %d long calls on the clients' keys are joined", joined, calls)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("../testdata/cases/*/input*")
	for _, path := range paths {
		f.Add(unzipped(f, path))
	}
	f.Add(update(1, "a", 0, 900) + txn(2, "/registry/leases/ns/a", 1, 890) + fsync(0, 1100))
	f.Fuzz(func(t *testing.T, text string) {
		options := convert.Options{Stdin: strings.NewReader(text), Excerpts: true}
		result, err := convert.Read(t.Context(), []string{"-"}, options)
		if err != nil {
			t.Fatal(err)
		}
		got := len(spansOf(tracesOf(t, result), func(s *spans.Span) bool { return s.Kind == spans.KindTrace }))
		if a := result.Account; got < a.Traces || got > a.Traces+a.Damaged {
			t.Errorf("%d trace spans, but the account has %d and %d damaged", got, a.Traces, a.Damaged)
		}
		result.Totals()
	})
}
