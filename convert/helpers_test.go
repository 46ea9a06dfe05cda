package convert_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

func mustRead(t testing.TB, options convert.Options, paths ...string) *convert.Result {
	t.Helper()
	result, err := convert.Read(t.Context(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range result.Account.Unreadable() {
		t.Fatalf("%s: %v", file.Path, file.Err)
	}
	return result
}

// readText reads one log.
func readText(t testing.TB, text string) *convert.Result {
	t.Helper()
	return mustRead(t, convert.Options{Stdin: strings.NewReader(text), Excerpts: true}, "-")
}

// tracesOf returns a result's traces without those of stalls, and checks them all.
func tracesOf(t testing.TB, result *convert.Result) (traces []*spans.Trace) {
	t.Helper()
	for trace := range result.Traces() {
		if err := trace.Validate(); err != nil {
			t.Fatal(err)
		}
		if trace.Root.Kind != spans.KindStall && trace.Root.Kind != spans.KindCondition {
			traces = append(traces, trace)
		}
	}
	return traces
}

func textOf(span *spans.Span, key attribute.Key) string {
	if value, ok := span.Attribute(key); ok {
		return value.String()
	}
	return ""
}

func loggedName(span *spans.Span) string {
	if name := textOf(span, spans.LogNameKey); name != "" {
		return name
	}
	return span.Name
}

func unzipped(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		var r io.Reader
		if r, err = gzip.NewReader(strings.NewReader(string(data))); err == nil {
			data, err = io.ReadAll(r)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// rewritten copies a folder of logs, each through edit.
func rewritten(t testing.TB, dir string, edit func(name, text string) string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "logs")
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return os.MkdirAll(filepath.Join(out, name), 0o755)
		}
		text := edit(entry.Name(), unzipped(t, filepath.Join(dir, name)))
		return os.WriteFile(filepath.Join(out, strings.TrimSuffix(name, ".gz")), []byte(text), 0o644)
	})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

var etcdTime = regexp.MustCompile(`20\d\d-\d\d-\d\dT[\d:.]+Z`)

// withEtcdClock copies a folder of logs, with etcd's times as the given clock shows them.
func withEtcdClock(t testing.TB, dir string, clock func(time.Time) time.Time) string {
	t.Helper()
	return rewritten(t, dir, func(name, text string) string {
		if !strings.HasPrefix(name, "etcd") {
			return text
		}
		return etcdTime.ReplaceAllStringFunc(text, func(stamp string) string {
			at, err := time.Parse(time.RFC3339, stamp)
			if err != nil {
				t.Fatal(err)
			}
			return clock(at).Format("2006-01-02T15:04:05.000000Z")
		})
	})
}

func shifted(by time.Duration) func(time.Time) time.Time {
	return func(at time.Time) time.Time { return at.Add(by) }
}

// wandering is a delay that swings about its mean ten times a second.
func wandering(mean, swing time.Duration) func(time.Time) time.Time {
	return func(at time.Time) time.Time {
		return at.Add(mean + time.Duration(float64(swing)*math.Sin(2*math.Pi*float64(at.Nanosecond())/1e8)))
	}
}

func spansOf(traces []*spans.Trace, keep func(*spans.Span) bool) (found []*spans.Span) {
	for _, trace := range traces {
		for span := range trace.All() {
			if keep(span) {
				found = append(found, span)
			}
		}
	}
	return found
}

// named returns the first span with this name.
func named(t testing.TB, traces []*spans.Trace, name string) *spans.Span {
	t.Helper()
	found := spansOf(traces, func(s *spans.Span) bool { return s.Name == name })
	if len(found) == 0 {
		t.Fatalf("no span is named %q:\n%s", name, draw(traces))
	}
	return found[0]
}

// draw shows each span on a line: its name, its length, a "!" for an error, and what it links to.
func draw(traces []*spans.Trace) string {
	var out strings.Builder
	var line func(span *spans.Span, depth int)
	line = func(span *spans.Span, depth int) {
		fmt.Fprintf(&out, "%*s%s %v", 2*depth, "", span.Name, span.Duration().Round(time.Millisecond))
		if span.Error != "" {
			out.WriteString(" !")
		}
		for _, link := range span.Links {
			for _, target := range traces {
				if target.ID == link.TraceID && target.Root.ID == link.SpanID {
					out.WriteString(" -> " + target.Root.Name)
				}
			}
		}
		out.WriteString("\n")
		for _, child := range span.Children {
			line(child, depth+1)
		}
	}
	for _, trace := range traces {
		line(trace.Root, 0)
	}
	return out.String()
}

func wantDrawn(t testing.TB, traces []*spans.Trace, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), draw(traces)); diff != "" {
		t.Errorf("spans (-want +got):\n%s", diff)
	}
}

func wantNowhere(t testing.TB, traces []*spans.Trace, secret string) {
	t.Helper()
	for _, span := range spansOf(traces, func(*spans.Span) bool { return true }) {
		text := span.Name + span.Error + span.Excerpt
		for attr := range span.Attributes.All() {
			text += attr.Value.String()
		}
		if strings.Contains(text, secret) {
			t.Errorf("%q holds %q", span.Name, secret)
		}
	}
}

func wantNote(t testing.TB, result *convert.Result, want string) {
	t.Helper()
	if notes := strings.Join(result.Account.Notes, "\n"); !strings.Contains(notes, want) {
		t.Errorf("the notes lack %q:\n%s", want, notes)
	}
}
