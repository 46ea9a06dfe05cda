package report

import (
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/rivo/uniseg"

	"github.com/retrospan/retrospan/internal/plain"
)

const (
	columns      = 80
	labelColumns = 9 // the width of a fact's label, such as "Could be"
)

// A screen collects lines for a terminal of 80 columns.
type screen struct {
	strings.Builder
	colour  bool
	shorten abbreviations
}

var styles = map[role][]color.Attribute{
	roleStrong: {color.Bold}, roleAlarm: {color.Bold, color.FgRed}, roleFaint: {color.Faint},
	roleCitation: {color.FgCyan}, roleVerbatim: {color.FgCyan}, roleLink: {color.FgCyan},
	roleBar: {color.FgBlue}, roleEtcdBar: {color.FgYellow}, roleFailedBar: {color.FgRed},
}

// line writes sentences as they are, less the spaces at the end.
func (s *screen) line(sentences ...Sentence) {
	var line strings.Builder
	for _, p := range slices.Concat(sentences...) {
		if text := strings.TrimRight(p.Text, " "); s.colour && styles[p.Role] != nil && text != "" {
			style := color.New(styles[p.Role]...)
			style.EnableColor() // the caller has decided
			p.Text = style.Sprint(text) + p.Text[len(text):]
		}
		line.WriteString(p.Text)
	}
	s.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

// wrap writes a prefix and then text, breaks the text at spaces, and indents later lines by the prefix's width.
func (s *screen) wrap(lead, text Sentence) {
	indent := width(lead.String())
	line, used := lead, indent
	for _, word := range split(s.shorten.apply(text)) {
		visible := strings.TrimRight(word.String(), " ")
		if used > indent && used+width(visible) > columns {
			s.line(line)
			line, used = words(strings.Repeat(" ", indent)), indent
		}
		used += width(word.String())
		if indent+width(visible) > columns && !word[0].isWhole() {
			// The end of a path or a generated name says more than its middle.
			head := (columns - indent) / 3
			if i := slices.IndexFunc(word, func(p part) bool { return p.Role == roleCitation }); i >= 0 {
				head = len(word[:i].String())
			}
			word = Sentence{{elide(visible, head, columns-indent), word[0].Role}}
		}
		line = append(line, word...)
	}
	s.line(line)
}

func (p part) isWhole() bool { return p.Role == roleVerbatim || p.Role == roleLink }

// split divides a sentence into words, each with the space that follows it.
func split(text Sentence) []Sentence {
	all := []Sentence{nil}
	for _, p := range text {
		pieces := []string{p.Text}
		if !p.isWhole() {
			pieces = strings.SplitAfter(p.Text, " ")
		}
		for _, piece := range slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }) {
			all[len(all)-1] = append(all[len(all)-1], part{piece, p.Role})
			if strings.HasSuffix(piece, " ") && !p.isWhole() {
				all = append(all, nil)
			}
		}
	}
	return slices.DeleteFunc(all, func(word Sentence) bool { return word == nil })
}

func width(text string) int {
	if plain.IsASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// Clip cuts the end off text that is wider than n columns.
func Clip(text string, n int) string { return elide(text, n-1, n) }

// elide fits text into n columns by replacing its middle with an ellipsis. At most head columns of its start are kept.
func elide(text string, head, n int) string {
	if len(text) <= n || width(text) <= n { // no character is wider than its bytes
		return text
	}
	whole, headEnd, passed := width(text), 0, 0
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		_, end := characters.Positions()
		passed += characters.Width()
		if passed <= head {
			headEnd = end
		} else if whole-passed < n-head {
			return text[:headEnd] + "…" + text[end:]
		}
	}
	return text[:headEnd] + "…"
}

// left and right fit text to a cell of n columns.
func left(text string, n int) string  { return Clip(text, n) + padding(text, n) }
func right(text string, n int) string { return padding(text, n) + Clip(text, n) }

func padding(text string, n int) string { return strings.Repeat(" ", max(0, n-width(Clip(text, n)))) }
