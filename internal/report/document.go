package report

import (
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
)

// A Document is a command's human-readable output, which can be written as text or as Markdown.
type Document struct {
	title Sentence
	// oneLine keeps the title from being wrapped, where "head -1" must not miss its end.
	oneLine  bool
	findings []Sentence
	sections []section
	shorten  abbreviations
}

// A section is left out if it has no chart, item or table, unless it is always shown.
type section struct {
	title  string
	remark Sentence
	always bool

	items []item
	table table
	chart []Sentence // lines that are never wrapped
}

func (s *section) isShown() bool {
	return s.always || len(s.items) > 0 || s.chart != nil || len(s.table.filled()) > 0
}

// An item is an entry of a list.
type item struct {
	// lead is a number or a time that stands in the place of a bullet.
	lead  string
	text  Sentence
	facts []Fact
}

func items(texts []Sentence) []item {
	return analysis.Each(texts, func(text Sentence) item { return item{text: text} })
}

// A Fact is a line under an item. One with no label is a command or a line of a log.
type Fact struct {
	Label string   `json:"label"`
	Text  Sentence `json:"text"`
}

// Text returns lines of 80 columns. Only what must be copied whole, such as a command, runs over.
func (d *Document) Text(colour bool) string {
	out := &screen{colour: colour, shorten: d.shorten}
	if d.oneLine {
		out.line(strong(d.title.String()))
	} else if d.title != nil {
		out.wrap(nil, strong(d.shorten.apply(d.title).String()))
	}
	for _, finding := range d.findings {
		out.wrap(nil, finding)
	}
	for _, s := range d.sections {
		if s.isShown() {
			s.writeText(out)
		}
	}
	return out.String()
}

func (s *section) writeText(out *screen) {
	if out.Len() > 0 {
		out.line()
	}
	indent := ""
	if s.title != "" {
		out.wrap(strong(s.title+"  "), s.remark)
		indent = "  "
	}
	for _, entry := range s.items {
		lead := words("  - ")
		if entry.lead != "" {
			lead = strong("  " + entry.lead + "  ")
		}
		out.wrap(lead, entry.text)
		for _, fact := range entry.facts {
			label := "      "
			if fact.Label != "" {
				label = "     " + left(fact.Label, labelColumns)
			}
			out.wrap(faint(label), fact.Text)
		}
	}
	if len(s.table.filled()) > 0 {
		s.table.draw(out, indent)
	}
	for _, line := range s.chart {
		out.line(line)
	}
}

// Markdown returns the document in GitHub's dialect. Text from a log, except plain words, is set as code, the only
// place where GitHub makes no link, mention or emoji of it.
func (d *Document) Markdown() string {
	// The title gets no emphasis, since a Markdown heading is bold already.
	blocks := []string{"## " + inline(d.title, ""), bullets(items(d.findings))}
	for _, s := range d.sections {
		if !s.isShown() {
			continue
		}
		if s.title != "" {
			blocks = append(blocks, "### "+s.title)
		}
		blocks = append(blocks, inline(s.remark, "**"), bullets(s.items))
		if len(s.table.filled()) > 0 {
			blocks = append(blocks, s.table.markdown())
		}
		if s.chart != nil {
			chart := (&Document{sections: []section{{chart: s.chart}}}).Text(false)
			blocks = append(blocks, fence(chart, "```")+"text\n"+chart+fence(chart, "```"))
		}
	}
	return strings.Join(analysis.Where(blocks, func(block string) bool { return block != "" }), "\n\n") + "\n"
}
