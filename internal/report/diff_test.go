package report_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/internal/report"
)

func TestSavedSummaryReadsBackWhole(t *testing.T) {
	for _, bundle := range []analysis.Bundle{analysistest.Incident(), analysistest.Outage()} {
		want := render(t, summarise(bundle, jaeger), "json")
		saved, err := analysis.ReadSaved(strings.NewReader(want))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := analysis.WriteJSON(&got, saved); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Errorf("-written +read back:\n%s", diff)
		}
	}
}

// A saved summary may have been edited, so any of its text may be hostile, and any figure absurd.
func FuzzSavedSummary(f *testing.F) {
	f.Add(render(f, summarise(analysistest.Hostile(analysistest.Attack), noLinks), "json"))
	f.Add(`{"version":1,"events":[{"kind":"\u001b[2J|` + "`" + `","count":-9,` +
		`"service":"etcd","time":"2026-03-01T10:00:00Z","end":"0001-01-01T00:00:00Z"}],` +
		`"input":{"covered_seconds":1e300}}`)
	incident := summarise(analysistest.Incident(), noLinks).Report
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := analysis.ReadSaved(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, comparison := range []*analysis.Comparison{
			analysis.Compare(saved, incident), analysis.Compare(incident, saved),
		} {
			wantPlainDiff(t, comparison)
		}
	})
}

func wantPlainDiff(t *testing.T, comparison *analysis.Comparison) {
	t.Helper()
	document := report.Diff(comparison, 5)
	var out strings.Builder
	if err := analysis.WriteJSON(&out, comparison); err != nil {
		t.Fatal(err)
	}
	all := document.Text(false) + document.Markdown() + out.String()
	if strings.ContainsFunc(all, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' }) {
		t.Errorf("not plain text: %q", all)
	}
}
