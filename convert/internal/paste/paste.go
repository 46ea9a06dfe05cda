// Package paste undoes what terminals, editors, mail programs and Python do to a log on its way into a
// bug report: wraps, frames, colours, escapes and changed punctuation. It leaves a clean log as it is.
package paste

import (
	"html"
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/substring"
)

const (
	// MaxBytes is the size up to which a text may have been pasted, and is worth slower checks.
	MaxBytes = 128 << 10
	// maxPrefix is how far into its line a record may start.
	maxPrefix = 400
)

// RestoreLayout undoes the wraps, frames and escapes that keep a text from being read line by line. Each line keeps its
// number.
func RestoreLayout(text string) string {
	text = unquote(text)
	if len(text) > MaxBytes {
		return unwrapHardWraps(text)
	}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // as old Macs and some spreadsheets end lines
	}
	if substring.IndexBy(text, " "+frameEdge, 1) >= 0 {
		text = rewriteLines(text, withoutFrame)
	}
	if isMarkdown(text) {
		text = rewriteLines(text, unescapeMarkdown)
	}
	if strings.Contains(text, fullWidthLead) {
		text = rewriteLines(text, narrowPunctuation)
	}
	if strings.Contains(text, noBreakSpace) {
		// Most cues have a space in them, and would not match a no-break space.
		text = rewriteLines(text, WithPlainSpaces)
	}
	// Colours would hide the shape of indented JSON, as jq prints it.
	return WithoutColours(unwrap(withWidthsRestored(text)))
}

// unwrap joins the rows of a paste that was wrapped, between words or at a column.
func unwrap(text string) string {
	byWords, ragged := unwrapWords(text)
	if ragged {
		return byWords
	}
	// Rows that are nearly all full may have been broken either way.
	byColumn := unwrapHardWraps(text)
	if byWords != text && countWholeRecords(byWords) > countWholeRecords(byColumn) {
		return byWords
	}
	return byColumn
}

// countWholeRecords scores a way of unwrapping a text. It counts the whole records, and a block's header once more if
// its times are spaced as Kubernetes prints them.
func countWholeRecords(text string) int {
	count := countHeaders(text)
	for line := range strings.SplitSeq(text, "\n") {
		if isWholeRecord(line) {
			count++
		}
	}
	return count
}

// plainMicro undoes the code pages that show µ as two characters.
var plainMicro = strings.NewReplacer("Âµs", "µs", "┬╡s", "µs")

// withWidthsRestored mends each µ that was mangled after the text was wrapped, and so made its row too long.
func withWidthsRestored(text string) string {
	if !strings.Contains(text, "Âµs") && !strings.Contains(text, "┬╡s") {
		return text
	}
	mended := plainMicro.Replace(text)
	if countFullRows(mended) > countFullRows(text) {
		return mended
	}
	return text
}

// countFullRows counts the rows that are as wide as the widest.
func countFullRows(text string) (count int) {
	widest := 0
	for row := range strings.Lines(text) {
		width := lineWidth(strings.TrimRight(row, "\r\n"))
		if width > widest {
			widest, count = width, 0
		}
		if width == widest {
			count++
		}
	}
	return count
}

// rewriteLines passes each line of text, without its line ending, through rewrite.
func rewriteLines(text string, rewrite func(line string) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\r\n")
		out.WriteString(rewrite(content))
		out.WriteString(line[len(content):])
	}
	return out.String()
}

// frameEdge is the side of a pane in a terminal program such as k9s.
const frameEdge = "│"

// withoutFrame takes a pane's edges and padding off a row. A selection's first and last rows may lack an edge.
func withoutFrame(row string) string {
	inner, ok := strings.CutSuffix(strings.TrimRight(row, " "), frameEdge)
	if ok {
		row = strings.TrimRight(inner, " ")
	}
	inner, ok = strings.CutPrefix(row, frameEdge)
	if ok {
		row = strings.TrimPrefix(inner, " ")
	}
	return row
}

var (
	escapedTrace = regexp.MustCompile(`race\\\[\d+\\?\]`)
	// markdownOnly matches escapes that neither JSON nor Go has.
	markdownOnly   = regexp.MustCompile(`(?:^|[^\\])\\[\[\]_*]`)
	markdownEscape = regexp.MustCompile(`\\([\\\[\]_*(){}<>#+.!|~=&$` + "`" + `-])`)
)

// isMarkdown reports whether an editor has escaped text: a trace's number, or else every opening bracket.
func isMarkdown(text string) bool {
	if !strings.Contains(text, `\[`) && !strings.Contains(text, `\]`) && !strings.Contains(text, `\_`) {
		return false
	}
	return strings.Count(text, "[") == strings.Count(text, `\[`) || escapedTrace.MatchString(text)
}

// unescapeMarkdown drops the backslashes that an editor put before Markdown's signs, if line has any.
func unescapeMarkdown(line string) string {
	if !markdownOnly.MatchString(line) {
		return line
	}
	return markdownEscape.ReplaceAllString(line, "$1")
}

// fullWidthLead is how the full-width signs start in UTF-8.
const fullWidthLead = "\xef\xbc"

// fullWidthSigns are the full-width forms of the comma and the colon, which nearly every record contains.
var fullWidthSigns = []struct{ wide, plain string }{{"，", ","}, {"：", ":"}}

// narrowPunctuation undoes an editor's change to Chinese or Japanese punctuation. An editor changes every
// such sign, so where the line still has a plain one, the wide one is the log's own, as in a key.
func narrowPunctuation(text string) string {
	for _, sign := range fullWidthSigns {
		if !strings.Contains(text, sign.plain) {
			text = strings.ReplaceAll(text, sign.wide, sign.plain)
		}
	}
	return text
}

// plainPunctuation undoes what word processors and chat programs do to pasted text.
var plainPunctuation = strings.NewReplacer(
	"“", `"`, "”", `"`, "‘", "'", "’", "'", "—“", `---"`, "—”", `---"`, "–“", `---"`, "–”", `---"`)

// RestoreCharacters undoes what a browser, an editor or Python has done to a line's characters.
// Quotes and entities are left alone in a line that still has a plain quote.
func RestoreCharacters(text string) string {
	if substring.IndexBy(text, noBreakSpace, 1) >= 0 {
		text = strings.ReplaceAll(text, noBreakSpace, " ") // a web page's indentation
	}
	text = withoutLastEdge(withoutLastEdge(text, "|"), frameEdge)
	if strings.IndexByte(text, '\xe2') >= 0 { // the first byte of curly quotes and dashes
		text = strings.Replace(text, `—"`, `---"`, 1)
		if strings.IndexByte(text, '"') < 0 {
			text = plainPunctuation.Replace(text)
		}
	}
	if strings.IndexByte(text, '&') >= 0 && strings.IndexByte(text, '"') < 0 &&
		(strings.Contains(text, "&quot;") || strings.Contains(text, "&#34;")) {
		text = html.UnescapeString(text)
	}
	if isPython(text) {
		return fromPython(text)
	}
	return text
}

// withoutLastEdge takes the right edge off a row of a table, or of a terminal's pane.
func withoutLastEdge(row, edge string) string {
	if row == "" || row[0] != edge[0] || !strings.HasPrefix(row, edge) || !strings.HasSuffix(row, " "+edge) {
		return row
	}
	return strings.TrimRight(strings.TrimSuffix(row, edge), " ")
}

// unquote takes "> " off the lines of a reply that quotes indented JSON. One-line records need no such help, since the
// mark is read as part of their prefix.
func unquote(text string) string {
	head := text[:min(len(text), 4<<10)]
	if !strings.HasPrefix(head, "> {") && !strings.Contains(head, "\n> {") || !strings.Contains(head, "\n>  ") {
		return text
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "> "), "\n> ", "\n")
}

const noBreakSpace = "\u00a0"

// WithPlainSpaces restores a line that was copied from a web page that has no plain spaces.
func WithPlainSpaces(line string) string {
	if strings.IndexByte(line, ' ') >= 0 {
		return line
	}
	return strings.ReplaceAll(line, noBreakSpace, " ")
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// WithoutColours takes out a terminal's colour codes.
func WithoutColours(text string) string {
	if strings.IndexByte(text, '\x1b') < 0 {
		return text
	}
	return colourCode.ReplaceAllString(text, "")
}
