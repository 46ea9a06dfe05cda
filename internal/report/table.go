package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
)

// A table is columns of equal length. Each cell is a sentence of one part.
type table struct {
	columns []*column
	// width is the most columns that the table may take as text. Zero means a screen's width.
	width int
}

type column struct {
	// isFigure marks a column that is set right, and never cut.
	isFigure bool
	// least is the column's minimum width, which lines it up with a column of another table.
	least int
	// cells start with the title. A nil one has nothing to say, and a column of those is left out.
	cells []Sentence
}

// names adds columns of names, which are set left and may be cut. figures adds columns that are set right.
func (t table) names(titles ...string) table   { return t.with(false, titles) }
func (t table) figures(titles ...string) table { return t.with(true, titles) }

func (t table) with(isFigure bool, titles []string) table {
	for _, title := range titles {
		t.columns = append(t.columns, &column{isFigure: isFigure, cells: []Sentence{faint(title)}})
	}
	return t
}

func (t table) add(row ...Sentence) {
	for i, cell := range row {
		t.columns[i].cells = append(t.columns[i].cells, cell)
	}
}

const noFigure = "-"

// filled returns the columns that have something to say.
func (t table) filled() []*column {
	return analysis.Where(t.columns, func(c *column) bool {
		return slices.ContainsFunc(c.cells[1:], func(cell Sentence) bool { return cell != nil })
	})
}

func (c *column) at(row int) Sentence {
	if c.cells[row] == nil {
		return words(noFigure)
	}
	return c.cells[row]
}

const gutter = "  "

// draw writes the table as text, and shortens its widest columns of names until it fits.
func (t table) draw(out *screen, indent string) {
	filled := t.filled()
	widths, nameWidths := make([]int, len(filled)), make([]int, len(filled))
	total := len(indent) + len(gutter)*(len(filled)-1)
	for i, c := range filled {
		widths[i] = max(c.least, slices.Max(analysis.Each(analysis.Each(c.cells, Sentence.String), width)))
		total += widths[i]
		if !c.isFigure {
			nameWidths[i] = widths[i]
		}
	}
	for ; total > cmp.Or(t.width, columns) && slices.Max(nameWidths) > 1; total-- {
		widest := slices.Index(nameWidths, slices.Max(nameWidths))
		nameWidths[widest]--
		widths[widest]--
	}
	lines := make([]Sentence, len(filled[0].cells))
	for i, c := range filled {
		align, head := left, bestHead(analysis.Each(c.cells, Sentence.String), widths[i])
		if c.isFigure {
			align = right
		}
		for row := range lines {
			cell := c.at(row)[0]
			cell.Text = align(elide(cell.Text, head, widths[i]), widths[i]) + gutter
			lines[row] = append(lines[row], cell)
		}
	}
	for _, line := range lines {
		out.line(words(indent), line)
	}
}

// bestHead says where to cut names that must fit n columns: in their middle, or elsewhere if more then stay distinct.
func bestHead(all []string, n int) (head int) {
	long := plain.Distinct(analysis.Where(all, func(name string) bool { return len(name) > n }))
	for i, mostDistinct := 0, 0; i < n && mostDistinct < len(long); i++ {
		candidate := (n/2 + i) % n
		short := plain.Distinct(analysis.Each(long, func(name string) string { return elide(name, candidate, n) }))
		if len(short) > mostDistinct {
			head, mostDistinct = candidate, len(short)
		}
	}
	return head
}

// A | ends a Markdown table cell even inside code, so it is escaped. Parsers disagree on a backslash before an escaped
// |, so such a backslash is written as \x5c.
var cellEscapes = strings.NewReplacer(`\|`, `\x5c\|`, `|`, `\|`)

func (t table) markdown() string {
	filled := t.filled()
	line := func(cell func(*column) string) string {
		return "| " + strings.Join(analysis.Each(filled, cell), " | ") + " |"
	}
	var lines []string
	for row := range filled[0].cells {
		lines = append(lines, line(func(c *column) string { return cellEscapes.Replace(inline(c.at(row), "**")) }))
	}
	rule := line(func(c *column) string {
		if c.isFigure {
			return "--:"
		}
		return "---"
	})
	return strings.Join(slices.Insert(lines, 1, rule), "\n")
}
