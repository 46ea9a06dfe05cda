// Package parsetest runs one parser over text, for its tests and fuzz targets.
package parsetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// An Output is a parser's output, with the table that its records refer to.
type Output struct {
	parse.Output
	Table *record.Table
}

// NewOutput returns an empty output, in which all has one source.
func NewOutput() *Output {
	out := &Output{Table: record.NewTable()}
	source := out.Table.NewSource("test.log")
	out.Appender, out.Excerpts = out.Table.NewAppender(), true
	out.Source = func(parse.Log, *envelope.Message) *record.Source { return source }
	return out
}

// A continuer is a parser whose records go on in lines that hold no cue.
type continuer interface {
	Wanting() bool
	More(*envelope.Message)
}

// reader makes an [envelope.Reader] of a parser.
type reader struct {
	parse.Parser
	continuer continuer // continuer is nil if the parser's records never go on in lines with no cue.
}

func (r reader) Wanting() bool            { return r.continuer != nil && r.continuer.Wanting() }
func (r reader) More(m *envelope.Message) { r.continuer.More(m) }
func (reader) Section(envelope.Source)    {}
func (reader) Refused(int, string)        {}

// Scan passes text to a parser.
func Scan(t *testing.T, text string, parser parse.Parser) {
	t.Helper()
	continuer, _ := parser.(continuer)
	scanner := envelope.NewScanner(envelope.NewCues(parser.Cues()...), reader{parser, continuer})
	for chunk, err := range envelope.Chunks(strings.NewReader(text)) {
		if err != nil {
			t.Fatal(err)
		}
		scanner.Scan(chunk)
		t.Cleanup(chunk.Release)
	}
}

// Seed adds the inputs of the cases whose names match pattern. testdata is the path of that folder.
func Seed(f *testing.F, testdata, pattern string) {
	f.Helper()
	paths, err := filepath.Glob(filepath.Join(testdata, "cases", pattern, "input*"))
	if err != nil || len(paths) == 0 {
		f.Fatalf("no case matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
}

// Check fails the test unless every record is whole enough for later stages.
func (out *Output) Check(t *testing.T) {
	t.Helper()
	for _, r := range out.Records {
		if r.Name == 0 || r.End < r.Start || r.Line < 1 {
			t.Fatalf("record has no name, no line, or ends before it starts: %+v", r)
		}
		items := out.Table.Items(r)
		for i, item := range items {
			parent := r.Interval
			if item.Parent != record.Top {
				if int(item.Parent) >= i || !items[item.Parent].Nested {
					t.Fatalf("item %d has item %d for its parent", i, item.Parent)
				}
				parent = items[item.Parent].Interval
			}
			if item.Name == 0 || item.Start < parent.Start || item.End < item.Start || item.End > parent.End {
				t.Fatalf("item %+v has no name, or is outside %v", item, parent)
			}
		}
	}
}
