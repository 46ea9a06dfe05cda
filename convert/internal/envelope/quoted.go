package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// maxQuoteSearch is how far before a cue the quote that encloses it is looked for.
const maxQuoteSearch = 4096

var memberStart = regexp.MustCompile(`(?:^|[^\\"])("[\w@][\w .@/-]*"\s*:)`)

// wrapped scans a cue that lies in a quoted string, a CSV cell, or an object that
// has lost its start. It returns how much of text it used, or 0 if the cue is bare.
func (s *Scanner) wrapped(text string, cue int, w wrapping) int {
	cellEnd := s.bareCell(text, cue, w)
	if cellEnd > 0 {
		return cellEnd
	}
	from := max(0, cue-maxQuoteSearch)
	before := text[from:cue]
	after := quoteStyle(text[cue:min(len(text), cue+maxPrefix)])
	escaped := after == backslashed || after == doubled
	if after == opensName || !escaped && strings.IndexByte(before, '"') < 0 {
		return 0
	}
	if strings.HasSuffix(before, `] ["`) {
		return 0 // PD's text format quotes its message
	}
	member := firstMember(text, from, cue)
	if member >= 0 {
		return member + s.object(text[member:], 0, w)
	}

	open := openQuote(before)
	enclosed := open >= 0
	if !enclosed && !escaped {
		return 0
	}
	start := from + open + 1 // if there is no opening quote, decoding starts at the line's prefix
	if enclosed {
		w = s.prefix(text[:start-1], w)
	}
	inner, n := Unescape(text[start:])
	style := quoteStyle(text[start:min(len(text), cue+maxPrefix)])
	if style == doubled || !enclosed && after == doubled {
		inner, n = undouble(text[start:], enclosed)
	}
	end := start + n
	if end <= cue {
		return end
	}
	stream, isDocker := strings.CutPrefix(text[end:], `,"stream":`)
	if isDocker && s.dockerNewlines && len(stream) > len(`"stderr"`) {
		// The string is the text of a Docker line that has lost its start.
		s.rejoin(stream[:len(`"stderr"`)], inner, !strings.HasSuffix(inner, "\n"), w)
		return end
	}
	// k0s wraps each line of a component in a line of its own, and names the component after the quoted text.
	if rest, isNamed := strings.CutPrefix(text[end:], " component="); isNamed {
		if name, after, _ := strings.Cut(rest, " "); strings.HasPrefix(after, "stream=") {
			w.source = w.source.overlay(&Source{Instance: name})
		}
	}
	if w.stamp.Quality != logtime.Instant {
		// A table's time may be in a later column. In JSON, a later time is that of the next entry.
		rest := text[end:min(len(text), end+maxPrefix)]
		if !strings.ContainsAny(rest, "{}[]") && !strings.Contains(rest, `":`) {
			w.stamp = s.prefix(rest, w).stamp
		}
	}
	switch {
	case !enclosed || start >= maxQuoteSearch || text[end-1] != '"': // not a whole cell
	case start > 1:
		w.cell = cellAfter(text[:start-1], w.depth)
	case end < len(text) && (text[end] == ',' || text[end] == ';') && style == doubled:
		w.cell = cell{separator: text[end], depth: w.depth}
	}
	s.lines(inner, w)
	return end
}

// firstMember returns where the first key of a JSON object that has lost its start lies in text[from:cue], or -1.
func firstMember(text string, from, cue int) int {
	// The cue itself may be a key, so the search reaches a little past its start.
	near := text[from:min(len(text), cue+32)]
	if !strings.Contains(near, `":`) {
		return -1
	}
	match := memberStart.FindStringSubmatchIndex(near)
	if match == nil {
		return -1
	}
	key := from + match[2]
	if key > cue || logtime.NextKlogHeader(text[from:key]) >= 0 {
		return -1
	}
	return key
}

// bareCell scans a cue that starts a CSV cell with no quotes, which is how most writers
// print a cell that needs none. It returns where the cell ends, or 0.
func (s *Scanner) bareCell(text string, cue int, w wrapping) int {
	var separator byte
	last := s.last.cell
	if cue > 0 {
		separator = text[cue-1]
	} else if last.index == 0 && last.depth == w.depth {
		separator = last.separator
	}
	if separator != ',' && separator != ';' || cue > maxPrefix || openQuote(text[:cue]) >= 0 {
		return 0
	}
	end := cue + strings.IndexByte(text[cue:min(len(text), cue+maxPrefix)], separator)
	if end < cue || strings.Contains(text[cue:end], `"`) {
		return 0
	}
	w.cell = cell{separator: separator, depth: w.depth}
	if cue > 0 {
		w.cell = cellAfter(text[:cue], w.depth)
	}
	s.lines(text[cue:end], s.prefix(text[:cue], w))
	return end
}

// A cell is a column of a table or of logfmt. It says where the rest of a record is, in later rows that hold no cue.
type cell struct {
	separator    byte // separator is 0 if there is no cell.
	index, depth int
}

// cellAfter returns the cell that starts where before ends.
func cellAfter(before string, depth int) cell {
	c := cell{separator: before[len(before)-1], depth: depth}
	switch c.separator {
	case '=':
		c.separator = ' '
	case ',', ';', '\t':
	default:
		return cell{}
	}
	for end := c.end(before); end < len(before); end = c.end(before) {
		c.index, before = c.index+1, before[end+1:]
	}
	return c
}

// end returns the length of the first cell in row.
func (c cell) end(row string) int {
	quoted := false
	for at := 0; at < len(row); at++ {
		switch {
		case row[at] == '\\' && c.separator == ' ':
			at++
		case row[at] == '"':
			quoted = !quoted
		case row[at] == c.separator && !quoted:
			return at
		}
	}
	return len(row)
}

// of returns the cell's text in row.
func (c cell) of(row string) string {
	for range c.index {
		row = row[min(len(row), c.end(row)+1):]
	}
	row = row[:c.end(row)]
	if c.separator == ' ' {
		_, row, _ = strings.Cut(row, "=")
	}
	switch {
	case !strings.HasPrefix(row, `"`):
	case c.separator == ' ':
		row, _ = Unescape(row[1:])
	default:
		row, _ = undouble(row[1:], true)
	}
	return row + "\n" // The newline makes an empty cell count as a line too.
}

type style int

const (
	noQuote     style = iota
	closes            // the first quote is bare, and may close a string
	opensName         // the first quote is bare, and opens a name or a request
	backslashed       // the first quote is written as \"
	doubled           // the first quote is written as ""
)

// quoteStyle says how the first quote in text is written.
func quoteStyle(text string) style {
	at := strings.IndexByte(text, '"')
	if at < 0 {
		return noQuote
	}
	rest := text[at+1:]
	switch {
	case at > 0 && text[at-1] == '\\':
		return backslashed
	case len(rest) > 1 && rest[0] == '"' && (isWordByte(rest[1]) || rest[1] == '/'):
		return doubled
	case at > 0 && strings.IndexByte(" -[|", text[at-1]) >= 0 && rest != "" && isWordByte(rest[0]):
		return opensName
	}
	return closes
}

func isWordByte(c byte) bool { return jsonscan.IsLetterOrDigit(c) || c == '_' || c == '@' }

// openQuote returns where the string that is still open at the end of text starts, or -1.
func openQuote(text string) int {
	open := -1
	for at := 0; at < len(text); at++ {
		switch {
		case text[at] == '\\':
			at++
		case text[at] != '"':
		case open >= 0 && at+1 < len(text) && text[at+1] == '"':
			at++
		case open >= 0:
			open = -1
		case at == 0 || strings.IndexByte("=,;:\t [(", text[at-1]) >= 0:
			open = at
		}
	}
	return open
}

// undouble decodes a CSV cell from after its opening quote. enclosed says that the opening quote is on this line. If it
// is not, the cell is taken to run to the end of the line.
func undouble(s string, enclosed bool) (text string, n int) {
	n = len(s)
	for at := 0; enclosed; at += 2 {
		quote := strings.IndexByte(s[at:], '"')
		if quote < 0 {
			break
		}
		at += quote
		if !strings.HasPrefix(s[at:], `""`) {
			s, n = s[:at], at+1
			break
		}
	}
	return strings.ReplaceAll(s, `""`, `"`), n
}
