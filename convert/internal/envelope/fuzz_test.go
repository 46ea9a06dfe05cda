package envelope_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/parse/parsetest"
)

// checker takes each cue for a record that ends at the next space.
type checker struct {
	t     *testing.T
	lines int
}

func (checker) Cues() []envelope.Cue { return []envelope.Cue{"Trace[", "trace[", "request stats"} }

func (checker) Object(*envelope.Message) bool { return false }

func (c checker) Text(m *envelope.Message) int {
	if !strings.HasPrefix(m.Text, string(m.Cue)) || m.Line < 1 || m.Line > c.lines {
		c.t.Fatalf("cue %q on line %d of %d comes with %q", m.Cue, m.Line, c.lines, m.Text)
	}
	word, _, _ := strings.Cut(m.Text, " ")
	return len(word)
}

func FuzzScan(f *testing.F) {
	parsetest.Seed(f, "../../../testdata", "*")
	f.Fuzz(func(t *testing.T, text string) {
		parsetest.Scan(t, text, checker{t: t, lines: strings.Count(text, "\n") + strings.Count(text, "\r") + 1})
	})
}

// FuzzObject holds the scanner to the standard library on JSON that is whole.
func FuzzObject(f *testing.F) {
	f.Add(`{"a":"x\"\u00b5\ud83d\ude00\\","b":[1,{"c":null}], "d" : -1.5e+3}`)
	f.Add(`{"cut":"in a str`)
	f.Add(`{` + strings.Repeat(`"a":1,`, 300) + `"b":2,"":3,"b":4}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.HasPrefix(text, "{") {
			return
		}
		var object envelope.Object
		n := object.Parse(text)
		for _, member := range object.Members {
			first := slices.IndexFunc(object.Members, func(m envelope.Member) bool { return m.Key == member.Key })
			if got := object.Get(member.Key); got != object.Members[first].Value {
				t.Errorf("Get(%q) = %s, want %s", member.Key, got, object.Members[first].Value)
			}
		}
		var want map[string]json.RawMessage
		brackets := strings.Count(text, "[") + strings.Count(text, "{")
		if json.Unmarshal([]byte(text), &want) != nil || brackets > jsonscan.MaxDepth {
			return
		}
		if object.Cut || strings.TrimSpace(text[n:]) != "" || len(object.Members) < len(want) {
			t.Fatalf("read %d bytes and %d members, cut: %v", n, len(object.Members), object.Cut)
		}
		for _, member := range object.Members {
			var value string
			if member.Value.IsString() && json.Unmarshal([]byte(member.Value), &value) == nil &&
				!strings.ContainsRune(value, utf8.RuneError) && member.Value.Text() != value {
				t.Errorf("%s reads as %q, want %q", member.Value, member.Value.Text(), value)
			}
		}
	})
}
