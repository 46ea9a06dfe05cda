package otlp

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/spans"
)

// everyForm returns a line with each kind of value and escape.
func everyForm(tb testing.TB) string {
	traces := requests(2)
	traces[1].Root.Attributes = spans.NewAttributes(
		attribute.String("escapes", "\"quoted\" \\ \x00\n\x1f é"),
		attribute.String("empty", ""),
		attribute.Int64("least", math.MinInt64),
		attribute.Float64("large", -1.5e21),
		attribute.Bool("yes", true),
		attribute.StringSlice("none", nil),
		attribute.StringSlice("two", []string{"a", "]"}),
	)
	traces[1].Seal()
	return strings.TrimSpace(written(tb, traces...))
}

// Reading would stay correct if the scanner fell behind the writer, but become much slower.
func TestScannerTakesWhatIsWritten(t *testing.T) {
	for line := range strings.Lines(everyForm(t) + "\n" + written(t) + written(t, requests(200)...)) {
		s := scanner{rest: strings.TrimSpace(line)}
		if _, ok := s.rows(new(decoder).process); !ok {
			t.Errorf("the scanner gave up on %.200s", line)
		}
	}
}

// wantScannerAgrees checks that whatever the scanner takes, the Collector's decoder reads the same.
func wantScannerAgrees(t *testing.T, line string) {
	t.Helper()
	var d decoder
	s := scanner{rest: line}
	got, ok := s.rows(d.process)
	if !ok {
		return
	}
	want, err := d.anyLayout([]byte(line))
	if err != nil {
		t.Fatalf("the scanner takes %s, but %v", line, err)
	}
	gotText, wantText := got.text(), want.text()
	if !bytes.Equal(gotText, wantText) {
		t.Fatalf("the scanner reads\n%s\nas\n%s\nand pdata as\n%s", line, gotText, wantText)
	}
}

func TestScannerAgreesOnDamagedLines(t *testing.T) {
	line := everyForm(t)
	const damage = "\"\\,]}0-+e \x01\xff"
	for at := range len(line) {
		wantScannerAgrees(t, line[:at])
		wantScannerAgrees(t, line[:at]+line[at+1:])
		wantScannerAgrees(t, line[:at]+damage[at%len(damage):][:1]+line[at+1:])
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(everyForm(f))
	f.Fuzz(wantScannerAgrees)
}

// text spells out each row with its resource.
func (b rows) text() (out []byte) {
	for _, r := range b {
		out = resourceAttributesOf(r.Process).AppendJSON(appendJSON(out, r))
	}
	return out
}
