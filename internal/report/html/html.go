// Package html renders a summary as one page that needs no other file and no network.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

//go:embed page.html style script
var assets embed.FS

var (
	styles = []string{"style/page.css", "style/timeline.css", "style/browser.css"}
	// scripts are concatenated into one module, so a file's top-level code may use only what earlier files declare.
	scripts = []string{
		"script/dom.js", "script/data.js", "script/state.js", "script/search.js", "script/listbox.js",
		"script/axis.js", "script/timeline.js", "script/gestures.js", "script/detail.js", "script/browser.js",
		"script/main.js",
	}
)

const (
	firstAdvice = 3 // the rest is folded away
	maxCaveats  = 20
)

// A view is the input of the template page.html. The script draws the rest from the [payload].
type view struct {
	Policy string
	Style  template.CSS
	Script template.JS

	Headline           report.Sentence
	Worst              *worst // nil when there is no stall
	Findings           [][]phrase
	Period             string // empty when there is no record
	Text               string // the text summary, for viewers that block scripts
	Advice, MoreAdvice []spans.Advice
	Errors, MoreErrors []errorRow
	Distribution       string
	Processes          []processRow
	Clients            clientTable
	Causes             []bar
	Steps              []bar
	Input              [][]phrase
	LeftOut            []string
}

// worst sums up the headline's stall in one line at the top, so that a phone shows it without scrolling.
type worst struct {
	Href, Cause, Length, Nodes, Reason string
	Colour                             colour
}

// Write writes the page.
func Write(w io.Writer, s *report.Summary) error { return writeWithin(w, s, usualLimits) }

func writeWithin(w io.Writer, s *report.Summary, most limits) error {
	layout, err := template.ParseFS(assets, "page.html")
	if err != nil {
		return err
	}
	p, err := newPage(s, most)
	if err != nil {
		return err
	}
	shown := newView(p)
	if err := shown.embed(p); err != nil {
		return err
	}
	packed, err := pack(p)
	if err != nil {
		return err
	}
	if err := layout.Execute(w, shown); err != nil {
		return err
	}
	if err := (payload{packed, p.waterfalls}).write(w); err != nil {
		return err
	}
	return layout.ExecuteTemplate(w, "end", shown)
}

func newView(p *page) *view {
	s := p.summary
	plainAdvice := func(a spans.Advice) spans.Advice {
		return spans.Advice{Text: plain.Text(a.Text), Command: plain.Text(a.Command)}
	}
	advice := analysis.Each(s.Advice, plainAdvice)
	v := &view{
		Headline:     s.Headline,
		Findings:     analysis.Each(s.Findings(), p.findingLinks().apply),
		Advice:       analysis.First(advice, firstAdvice),
		Clients:      p.clientTable(),
		Distribution: plain.Text(string(s.Cluster.Distribution)),
		Processes:    analysis.Each(s.Cluster.Processes, newProcessRow),
		Causes:       p.causeBars(),
		Steps:        stepBars(s.Steps),
		Input:        analysis.Each(append([]report.Sentence{s.Account()}, s.Caveats(maxCaveats)...), links{}.apply),
		LeftOut:      p.leftOut,
	}
	v.MoreAdvice = advice[len(v.Advice):]
	errors := analysis.Each(analysis.First(s.Errors, maxErrors), newErrorRow)
	v.Errors = analysis.First(errors, firstErrors)
	v.MoreErrors = errors[len(v.Errors):]
	if !s.Start.IsZero() {
		v.Period = s.Period()
	}
	if len(p.Stalls) > 0 {
		// The longest stall may have another cause than the headline, or be planned.
		index := s.NotableStalls(1)[0]
		if index >= len(p.Stalls) {
			index = 0
		}
		first := p.Stalls[index]
		v.Worst = &worst{
			Href: address{stall: first.Number}.String(), Cause: first.Cause, Colour: first.Colour, Length: first.Length,
			Reason: plain.Text(p.stalls[index].Reason),
		}
		if p.stalls[index].AtFault {
			v.Worst.Nodes = strings.Join(analysis.First(first.Nodes, 3), ", ")
		}
	}
	return v
}

// embed adds the text summary, the style and the script, and a Content Security Policy
// that lets the browser run only that script and style.
func (v *view) embed(p *page) error {
	text := p.summary.Screen().Text(false)
	style, err := concatenate(styles)
	if err != nil {
		return err
	}
	script, err := concatenate(scripts)
	if err != nil {
		return err
	}
	v.Text, v.Style, v.Script = text, template.CSS(style), template.JS(script)
	v.Policy = "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
	return nil
}

func concatenate(names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile(name)
		if err != nil {
			return "", err
		}
		all.Write(text)
	}
	// Browsers hash after they have made line ends LF, which a checkout may have changed.
	return strings.ReplaceAll(all.String(), "\r\n", "\n"), nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
