package report_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/analysis/analysistest"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/internal/report/html"
	"github.com/retrospan/retrospan/spans"
)

var jaeger = report.Links{UI: "Jaeger", Locate: func(t *spans.Trace) (string, string) {
	return t.ID.String(), "http://localhost:16686/trace/" + t.ID.String()
}}

var noLinks report.Links

func summarise(bundle analysis.Bundle, links report.Links) *report.Summary {
	return report.New(analysis.New(bundle, analysistest.Options), links)
}

var writers = map[string]func(*report.Summary, io.Writer) error{
	"txt":          writing(func(s *report.Summary) string { return s.Screen().Text(false) }),
	"md":           writing(func(s *report.Summary) string { return s.Full().Markdown() }),
	"timeline.txt": writing(func(s *report.Summary) string { return s.ShowTimeline(s.Timeline()).Text(false) }),
	"timeline.md":  writing(func(s *report.Summary) string { return s.ShowTimeline(s.Timeline()).Markdown() }),
	"json":         (*report.Summary).WriteJSON,
	"html":         func(s *report.Summary, w io.Writer) error { return html.Write(w, s) },
}

func writing(text func(*report.Summary) string) func(*report.Summary, io.Writer) error {
	return func(s *report.Summary, w io.Writer) error {
		_, err := io.WriteString(w, text(s))
		return err
	}
}

func render(t testing.TB, s *report.Summary, format string) string {
	t.Helper()
	var out strings.Builder
	if err := writers[format](s, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// UPDATE=1 rewrites the goldens.
func TestGoldens(t *testing.T) {
	noLog := convert.Account{Files: []convert.File{{Path: "notes.txt", Bytes: 12}}}
	allFiltered := convert.Account{Files: analysistest.LogsOf(9, "etcd").Files, Traces: 9, Filtered: 9}
	for _, c := range []struct {
		name    string
		bundle  analysis.Bundle
		links   report.Links
		formats string
	}{
		{"incident", analysistest.Incident(), jaeger, "txt md json timeline.md"},
		{"outage", analysistest.Outage(), noLinks, "txt json timeline.txt"},
		{"etcd-alone", analysistest.Single(analysistest.Member), noLinks, "txt"},
		{"apiserver-alone", analysistest.Single(analysistest.APIServer), noLinks, "txt"},
		{"months", analysistest.Months(), noLinks, "txt"},
		{"no-stall", analysistest.NoStall(), noLinks, "txt"},
		{"no-request", analysistest.NoRequest(), noLinks, "txt"},
		{"no-trace", analysistest.Empty(analysistest.LogsOf(0, "kube-apiserver")), noLinks, "txt md json"},
		{"no-log", analysistest.Empty(noLog), noLinks, "txt"},
		{"all-filtered", analysistest.Empty(allFiltered), noLinks, "txt"},
	} {
		s := summarise(c.bundle, c.links)
		for format := range strings.FieldsSeq(c.formats) {
			t.Run(c.name+"."+format, func(t *testing.T) {
				got, path := render(t, s, format), filepath.Join("testdata", c.name+"."+format)
				if os.Getenv("UPDATE") != "" {
					if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
						t.Fatal(err)
					}
				}
				want, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
			})
		}
		t.Run(c.name+".html", func(t *testing.T) {
			page := render(t, s, "html")
			if page != render(t, summarise(c.bundle, c.links), "html") {
				t.Error("two runs gave different pages")
			}
			wantPageData(t, page)
		})
	}
}

func TestColourChangesNoText(t *testing.T) {
	s := summarise(analysistest.Incident(), noLinks)
	coloured := s.Screen().Text(true)
	stripped := regexp.MustCompile(`\x1b\[[0-9;]*m`).ReplaceAllString(coloured, "")
	if stripped == coloured {
		t.Error("no colour")
	}
	if diff := cmp.Diff(render(t, s, "txt"), stripped); diff != "" {
		t.Errorf("-plain +coloured:\n%s", diff)
	}
}

func TestTextBuildsOneTree(t *testing.T) {
	bundle := analysistest.Crowded(50, 10)
	render(t, summarise(bundle, noLinks), "txt")
	built := bundle.Traces.(*analysistest.Fake).Built.Load()
	if built != 1 {
		t.Errorf("built %d trees, want only the slowest request's", built)
	}
}

func FuzzLogTextStaysText(f *testing.F) {
	seeds := []string{
		analysistest.Attack, "\x7f\U000e0001", "", " ", "```", "`", `\`, "|", "<!--<script>",
		"1) a", "    a", "a www.b.example #1 :x:",
		strings.Repeat("語", 200), strings.Repeat("a ", 200),
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	harmless := summarise(analysistest.Hostile("harmless"), noLinks)
	wantMarkup := markup(render(f, harmless, "md") + render(f, harmless, "timeline.md"))
	wantBrackets := strings.Count(render(f, harmless, "html"), "<")
	isControl := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	f.Fuzz(func(t *testing.T, logText string) {
		s := summarise(analysistest.Hostile(logText), noLinks)
		out := map[string]string{}
		for format := range writers {
			out[format] = render(t, s, format)
			if strings.ContainsFunc(out[format], isControl) || !utf8.ValidString(out[format]) {
				t.Errorf("%s has a control character or is not UTF-8", format)
			}
		}
		for line := range strings.Lines(out["txt"]) {
			isCommand := strings.TrimSpace(line) == strings.TrimSpace(plain.Text(logText))
			if uniseg.StringWidth(line) > 80 && !isCommand {
				t.Errorf("a line is wider than 80 columns: %s", line)
			}
		}
		var doc struct{ Stalls []struct{ Reason string } }
		err := json.Unmarshal([]byte(out["json"]), &doc)
		if err != nil || doc.Stalls[0].Reason != string([]rune(logText)) {
			t.Errorf("JSON does not give the text back: %q, %v", doc, err)
		}
		wantPageData(t, out["html"])
		if strings.TrimSpace(logText) == "" {
			return // which leaves elements out, or is taken for a name where a sentence has a space
		}
		if diff := cmp.Diff(wantMarkup, markup(out["md"]+out["timeline.md"])); diff != "" {
			t.Errorf("the text changed the markup:\n%s\n%s", diff, out["md"])
		}
		brackets := strings.Count(out["html"], "<")
		if brackets != wantBrackets {
			t.Errorf("the page has %d angle brackets, and %d with harmless text", brackets, wantBrackets)
		}
	})
}

func wantPageData(t *testing.T, page string) {
	t.Helper()
	_, rest, _ := strings.Cut(page, `<script id="data" type="application/json">`)
	data, _, _ := strings.Cut(rest, "</script>")
	if !json.Valid([]byte(data)) {
		t.Errorf("the page's data is not JSON: %.200s", data)
	}
}

// markup lists the elements that GitHub's dialect finds in Markdown, but for text and code.
func markup(markdown string) []string {
	var kinds []string
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	document := parser.Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() != ast.KindText && n.Kind() != ast.KindCodeSpan {
			kinds = append(kinds, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return kinds
}

func BenchmarkSummary(b *testing.B) {
	bundle := analysistest.Crowded(5000, 42) // 215,000 traces
	for _, format := range []string{"txt", "md", "json", "html"} {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := writers[format](summarise(bundle, noLinks), io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestPageOpensWithTheHeadlinesStall(t *testing.T) {
	s := summarise(analysistest.Incident(), noLinks)
	s.Basis.Stall = 1
	_, rest, _ := strings.Cut(render(t, s, "html"), `<p id="worst"`)
	if line, _, _ := strings.Cut(rest, "</p>"); !strings.Contains(line, s.Stalls.At(1).Reason) {
		t.Errorf("got %s", line)
	}
}
