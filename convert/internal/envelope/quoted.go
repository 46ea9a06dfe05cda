package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// maxQuoteSearch is how far before a cue the quote that encloses it is looked for.
const maxQuoteSearch = 4096

var memberStart = regexp.MustCompile(`(?:^|[^\\"])("[\w@][\w .@/-]*"\s*:)`)

// wrapped scans a cue that lies in a quoted string, a CSV cell, or an object that
// has lost its start. It returns how much of text it used, or 0 if the cue is bare.
func (s *Scanner) wrapped(text string, cue int, w wrapping) int {
	if n := s.bareCell(text, cue, w); n > 0 {
		return n
	}
	from := max(0, cue-maxQuoteSearch)
	before := text[from:cue]
	after := quoteStyle(text[cue:min(len(text), cue+maxPrefix)])
	if after == opensName || after != backslashed && after != doubled && strings.IndexByte(before, '"') < 0 {
		return 0
	}
	if strings.HasSuffix(before, `] ["`) {
		return 0 // PD's text format quotes its message
	}
	// The cue itself may be a key, so the search reaches a little past its start.
	if near := text[from:min(len(text), cue+32)]; strings.Contains(near, `":`) {
		if at := memberStart.FindStringSubmatchIndex(near); at != nil && at[2] <= len(before) && NextKlogHeader(before[:at[2]]) < 0 {
			start := from + at[2]
			return start + s.object(text[start:], 0, w)
		}
	}

	open := openQuote(before)
	if open < 0 && after != backslashed && after != doubled {
		return 0
	}
	start := from + open + 1 // with no opening quote, the prefix is decoded too
	if open >= 0 {
		w = s.prefix(text[:start-1], w)
	}
	inner, n := Unescape(text[start:])
	style := quoteStyle(text[start:min(len(text), cue+maxPrefix)])
	if style == doubled || open < 0 && after == doubled {
		inner, n = undouble(text[start:], open >= 0)
	}
	if start+n <= cue {
		return start + n
	}
	if stream, ok := strings.CutPrefix(text[start+n:], `,"stream":`); ok && s.dockerNewlines && len(stream) > len(`"stderr"`) {
		// A Docker line that has lost its start.
		s.rejoin(stream[:len(`"stderr"`)], inner, !strings.HasSuffix(inner, "\n"), w)
		return start + n
	}
	if w.stamp.Quality != logtime.Instant {
		// A table's time may be in a later column. What is left of JSON has the next entry's.
		if rest := text[start+n : min(len(text), start+n+maxPrefix)]; !strings.ContainsAny(rest, "{}[]") && !strings.Contains(rest, `":`) {
			w.stamp = s.prefix(rest, w).stamp
		}
	}
	switch end := start + n; {
	case open < 0 || start >= maxQuoteSearch || text[end-1] != '"':
	case start > 1:
		w.cell = cellAfter(text[:start-1], w.depth)
	case end < len(text) && (text[end] == ',' || text[end] == ';') && style == doubled:
		w.cell = cell{separator: text[end], depth: w.depth}
	}
	s.lines(inner, w)
	return start + n
}

// bareCell scans a cue that starts a CSV cell with no quotes, which is how most writers
// print a cell that needs none. It returns where the cell ends, or 0.
func (s *Scanner) bareCell(text string, cue int, w wrapping) int {
	var separator byte
	if last := s.last.cell; cue > 0 {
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

// A cell is a place in the rows of a table or of logfmt. It finds the rest of a record
// in rows that hold no cue.
type cell struct {
	separator    byte // 0 for no cell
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
	if row = row[:c.end(row)]; c.separator == ' ' {
		_, row, _ = strings.Cut(row, "=")
	}
	switch {
	case !strings.HasPrefix(row, `"`):
	case c.separator == ' ':
		row, _ = Unescape(row[1:])
	default:
		row, _ = undouble(row[1:], true)
	}
	return row + "\n" // an empty cell is a line too
}

type style int

const (
	noQuote     style = iota
	closes            // the first quote is bare, and may close a string
	opensName         // the first quote is bare, and opens a name or a request
	backslashed       // \"
	doubled           // ""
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
	case len(rest) > 1 && rest[0] == '"' && isWordByte(rest[1]):
		return doubled
	case at > 0 && strings.IndexByte(" -[|", text[at-1]) >= 0 && rest != "" && isWordByte(rest[0]):
		return opensName
	}
	return closes
}

func isWordByte(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '@' }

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

// undouble decodes a CSV cell from after its opening quote. A cell that has no
// opening quote on this line has no closing one either, as far as can be told.
func undouble(s string, enclosed bool) (text string, n int) {
	n = len(s)
	for at := 0; enclosed; at += 2 {
		quote := strings.IndexByte(s[at:], '"')
		if quote < 0 {
			break
		}
		if at += quote; !strings.HasPrefix(s[at:], `""`) {
			s, n = s[:at], at+1
			break
		}
	}
	return strings.ReplaceAll(s, `""`, `"`), n
}
