package envelope

import (
	"html"
	"regexp"
	"strings"
)

// plainPunctuation undoes what word processors and chat programs do to pasted text.
var plainPunctuation = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "—“", `---"`, "—”", `---"`, "–“", `---"`, "–”", `---"`)

// retype restores a line that a browser, an editor or Python has spelled in its own way.
// A line that still has a plain quote was not retyped, and its text is left as it is.
func retype(text string) string {
	if strings.Contains(text, "\u00a0") {
		text = strings.ReplaceAll(text, "\u00a0", " ") // a web page's indentation
	}
	for _, edge := range [...]string{"|", "│"} { // of a table's row or a terminal's pane
		if strings.HasPrefix(text, edge) && strings.HasSuffix(text, " "+edge) {
			text = strings.TrimRight(strings.TrimSuffix(text, edge), " ")
		}
	}
	if strings.IndexByte(text, '\xe2') >= 0 {
		if text = strings.Replace(text, `—"`, `---"`, 1); strings.IndexByte(text, '"') < 0 {
			text = plainPunctuation.Replace(text)
		}
	}
	if strings.IndexByte(text, '&') >= 0 && strings.IndexByte(text, '"') < 0 &&
		(strings.Contains(text, "&quot;") || strings.Contains(text, "&#34;")) {
		text = html.UnescapeString(text)
	}
	if quote := strings.IndexByte(text, '\''); quote > 0 {
		before := text[:quote+1]
		if strings.IndexByte(before, '"') < 0 && pythonStart.MatchString(before[max(0, quote-3):]) {
			return fromPython(text)
		}
	}
	return text
}

// fromCutPython respells a Python value whose start is cut off, most likely inside a string.
func fromCutPython(text string) string {
	if !pythonEnd.MatchString(text[max(0, len(text)-8):]) {
		return text
	}
	if !opensString.MatchString(text[:min(len(text), maxPrefix)]) {
		text = "'" + text
	}
	return fromPython(text)
}

var (
	pythonEnd   = regexp.MustCompile(`'[\]}][\]})]*$`)
	opensString = regexp.MustCompile(`^(?:[^'"]*[{\[]|[\d:, ]*)'[^:,\]]`)
)

// unquote takes "> " off the lines of a reply that quotes indented JSON. Before a
// record of one line it is a prefix like any other.
func unquote(text string) string {
	head := text[:min(len(text), 4<<10)]
	if !strings.HasPrefix(head, "> {") && !strings.Contains(head, "\n> {") || !strings.Contains(head, "\n>  ") {
		return text
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "> "), "\n> ", "\n")
}

// pythonStart matches the opening of a dict, a list or a bytes value as repr prints it.
var pythonStart = regexp.MustCompile(`(?:[{\[][ub]?|(?:^|[ =])b)'$`)

// fromPython respells the strings of a Python value, which Ansible prints, as JSON's.
func fromPython(text string) string {
	out := make([]byte, 0, len(text)+len(text)/8)
	var open byte // the quote of the string that text[at] is in
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case open == 0 && (c == 'u' || c == 'b') && at+1 < len(text) && (text[at+1] == '\'' || text[at+1] == '"'):
		case open == 0 && (c == '\'' || c == '"'):
			open, out = c, append(out, '"')
		case open != 0 && c == '\\' && at+1 < len(text):
			at++
			out = append(out, c, text[at])
		case open != 0 && c == open:
			open, out = 0, append(out, '"')
		case c == '"':
			out = append(out, `\"`...)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// maxScalar is the limit on a YAML scalar that is folded over several lines.
const maxScalar = 1 << 20

// yamlScalar reads a line such as "textPayload: 'text'" or "- 'text'", with the lines that
// the text is folded over, as gcloud and Ansible print them. n is 0 for any other line.
func yamlScalar(text string) (scalar string, n int) {
	indent := len(text) - len(strings.TrimLeft(text, " "))
	open := indent
	for open < len(text) && open < indent+32 && isWordByte(text[open]) {
		open++
	}
	if rest := text[open:]; !strings.HasPrefix(rest, ": '") && (open > indent || !strings.HasPrefix(rest, "- '")) {
		return "", 0
	}
	var out strings.Builder
	n = open + len(": '")
	for blank := 0; n < min(len(text), maxScalar); {
		end := lineEnd(text, n)
		line := strings.TrimSpace(text[n:end])
		switch first := out.Len() == 0; {
		case line == "":
			blank++
		case !first && !strings.HasPrefix(text[n:], text[:indent]+" ") && line != "'":
			return "", 0
		case blank > 0:
			out.WriteString(strings.Repeat("\n", blank))
			blank = 0
		case !first:
			out.WriteByte(' ')
		}
		// A quote inside is doubled, so the last line ends in an odd number of them.
		if quotes := len(line) - len(strings.TrimRight(line, "'")); quotes%2 == 1 {
			out.WriteString(line[:len(line)-1])
			return strings.ReplaceAll(out.String(), "''", "'"), end
		}
		out.WriteString(line)
		n = end + 1
	}
	return "", 0
}
