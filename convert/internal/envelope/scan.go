package envelope

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// MaxWrappers is the limit on strings and objects nested around a record.
const MaxWrappers = 24

// A Scanner passes the records of chunks to a [Reader]. It is not safe for concurrent use.
type Scanner struct {
	cues   *Cues
	reader Reader

	message  Message
	objects  [MaxWrappers + 1]Object // one for each depth
	prefixes map[string]Source
	scratch  []byte
	pieces   []piece
	taken    int // counts the objects that were records
	// dockerNewlines is set when the chunk's Docker lines end in \n, so that one without is a piece.
	dockerNewlines bool
	// everyLine is set when pieces may be spelled in a way that no cue finds.
	everyLine bool
	// lastString is the JSON string that was scanned last, to know a store's copy of it by.
	lastString struct {
		text, member string
		depth        int
	}
	// last is how the last text message was wrapped, for the lines that continue it.
	last lastText
}

type lastText struct {
	member  string
	column  int
	cell    cell
	runtime bool
	before  string
}

// wrapping is what the layers around a text have said so far.
type wrapping struct {
	line    int
	depth   int
	source  Source
	stamp   logtime.Stamp
	clock   logtime.Stamp
	klog    bool
	cut     bool   // a wrapper is cut, and may not name its source
	runtime bool   // it came in a CRI line
	member  string // the key of the innermost JSON string
	column  int    // its place in the innermost array
	cell    cell   // the innermost quoted cell
}

// NewScanner returns a scanner that looks for cues.
func NewScanner(cues *Cues, reader Reader) *Scanner {
	return &Scanner{cues: cues, reader: reader, prefixes: map[string]Source{}}
}

// Scan reads one chunk. Nothing of an earlier chunk bears on it.
func (s *Scanner) Scan(chunk Chunk) {
	s.last = lastText{}
	s.Rescan(chunk)
}

// Rescan reads the last chunk again. It now knows how the text is wrapped, and so can
// pass on the lines with no cue that come before the first record.
func (s *Scanner) Rescan(chunk Chunk) {
	text := chunk.Text()
	// Most chunks of a big log hold no record. Only a short paste can have all its cues broken.
	if len(text) > chunkBytes/4 && s.cues.findLine(text, 0).at < 0 {
		return
	}
	s.message = Message{}
	text = unwrapHardWraps(unquote(text))
	s.dockerNewlines, s.everyLine = dockerStyle(text)
	line, counted := chunk.Line, 0
	done, dense := 0, false
	if chunk.Line == 1 {
		done = s.headlessPiece(text)
	}
	for done < len(text) {
		start := done
		// Where records are dense, parsing an object is quicker than searching it first.
		if dense = dense && strings.HasPrefix(text[done:], `{"level":`); !dense && !s.wantsAny() {
			found := s.cues.findLine(text, done)
			if found.at < 0 {
				break
			}
			start += strings.LastIndexByte(text[done:found.at], '\n') + 1
		}
		ownStart, ownEnd := start, lineEnd(text, start)
		start, end := reflowedJSON(text, done, ownStart, ownEnd)
		line += strings.Count(text[counted:start], "\n")
		taken := s.taken
		if scalar, n := yamlScalar(text[start:]); n > 0 {
			end = lineEnd(text, start+n)
			s.lines(scalar, wrapping{line: line})
		} else {
			s.line(text[start:end], wrapping{line: line})
		}
		counted, done, dense = start, end+1, s.taken > taken
		if start == ownStart && end == ownEnd {
			counted, line = done, line+1
		}
	}
	s.flushPieces()
	clear(s.prefixes)
	s.lastString.text = ""
}

// wantsAny reports whether text with no cue matters now, as the rest of a line or of a record.
func (s *Scanner) wantsAny() bool { return len(s.pieces) > 0 || s.everyLine || s.reader.Wanting() }

func lineEnd(text string, from int) int {
	if end := strings.IndexByte(text[from:], '\n'); end >= 0 {
		return from + end
	}
	return len(text)
}

// descend counts one more wrapper around w. Past MaxWrappers it refuses the line and reports false.
func (s *Scanner) descend(w *wrapping) bool {
	if w.depth++; w.depth > MaxWrappers {
		s.reader.Refused(w.line, fmt.Sprintf("text is wrapped more than %d times", MaxWrappers))
		return false
	}
	return true
}

// lines scans text that was taken out of a wrapper.
func (s *Scanner) lines(text string, w wrapping) {
	if !s.descend(&w) {
		return
	}
	for line := range strings.Lines(text) {
		s.line(strings.TrimSuffix(line, "\n"), w)
	}
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// line takes the whole-line wrappers off one line.
func (s *Scanner) line(text string, w wrapping) {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "\uFFFD"), "\r")                                           // U+FFFD: cut inside a character
	if !strings.HasPrefix(text, "{") && strings.IndexByte(text, '\r') >= 0 && strings.IndexByte(text, '\n') < 0 { // a newline, as old Macs and some spreadsheets write it
		s.lines(strings.ReplaceAll(strings.TrimRight(text, "\r"), "\r", "\n"), w)
		return
	}
	if strings.IndexByte(text, ' ') < 0 { // copied from a web page that has no plain spaces
		text = strings.ReplaceAll(text, "\u00a0", " ")
	}
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = colourCode.ReplaceAllString(text, "")
	}
	if text != "" && !strings.HasPrefix(text, `{"`) {
		text = strings.TrimLeft(text, "\x00")
		if w.line == 1 && w.depth == 0 {
			text = fromCutPython(text)
		}
		if s.runtimeLine(text, w) {
			return
		}
		text = retype(text)
		if source, ok := sectionMarker(text); ok {
			s.reader.Section(source)
			return
		}
		if strings.Contains(text, "#012") && objectStart(text, 0, s.cues.next(text, 0).at) < 0 {
			// rsyslog's newline. The prefix stands before the first line only.
			first, rest, _ := strings.Cut(text, "#012")
			s.records(first, w)
			w.source, s.last.before = s.message.Source, ""
			s.lines(strings.ReplaceAll(rest, "#012", "\n"), w)
			return
		}
	}
	s.records(text, w)
}

// records finds each record in a line, which has several if newlines were lost.
func (s *Scanner) records(text string, w wrapping) {
	if strings.HasPrefix(text, `{"`) && text[len(text)-1] == '}' && s.wholeObject(text, w) {
		return
	}
	if strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `[{`) {
		if end, whole := skipValue(text, 0, 1); whole && end == len(text) {
			s.value(Value(text), w)
			return
		}
	}
	found := s.cues.next(text, 0)
	if found.at < 0 {
		s.withoutCue(text, w)
		return
	}
	multiline := strings.IndexByte(text, '\n') >= 0
	// Text before from belongs to earlier records. Up to searched it holds no object.
	from, searched := 0, 0
	for found.at >= 0 {
		next := from
		if open := objectStart(text, searched, found.at); open >= 0 {
			next = open + s.object(text[open:], 1, s.prefix(text[from:open], w))
		} else if n := s.wrapped(text[from:], found.at-from, w); n > 0 {
			next += n
		} else if n := s.text(text[from:found.at], text[found.at:], found.cue, w); n > 0 {
			next = found.at + n
		}
		if multiline {
			w.line += strings.Count(text[from:next], "\n")
		}
		if next == from {
			searched = found.at
			found = s.cues.next(text, found.at+1)
			continue
		}
		if from, searched = next, next; found.at < next {
			found = s.cues.next(text, next)
		}
	}
	// Wrappers after the last cue may hold the rest of a line or of a record.
	for s.wantsAny() && from > 0 {
		open := objectStart(text, from, min(len(text), from+maxPrefix))
		if open < 0 {
			break
		}
		from = open + s.object(text[open:], 1, s.prefix(text[from:open], w))
	}
}

// withoutCue handles a line that matters only as a piece, or as the rest of a record.
func (s *Scanner) withoutCue(text string, w wrapping) {
	wanted := s.reader.Wanting()
	if open := objectStart(text, 0, min(len(text), maxPrefix)); open >= 0 && (!wanted || len(s.pieces) > 0 || s.everyLine || s.last.member != w.member) {
		s.object(text[open:], 1, s.prefix(text[:open], w))
		return
	}
	if !wanted {
		return
	}
	if cell := s.last.cell; cell.separator != 0 && cell.depth == w.depth {
		s.lines(cell.of(text), w)
		return
	}
	if w.runtime && !s.last.runtime {
		return // the last line had lost its head, and may have been a piece
	}
	// The line has the same prefix as the record's first, less any klog header.
	lead := s.last.before
	if at := NextKlogHeader(lead); at >= 0 {
		lead = lead[:at]
	}
	rest := text
	for range strings.FieldsSeq(lead) {
		rest = strings.TrimLeft(rest, " \t")
		if end := strings.IndexAny(rest, " \t"); end >= 0 {
			rest = rest[end+1:]
		} else {
			rest = ""
		}
	}
	if own := s.prefix(text[:len(text)-len(rest)], w); own.source == s.prefix(lead, w).source {
		text, w = rest, own
	}
	s.reader.More(s.newMessage(text, w))
}

func (s *Scanner) text(before, text string, cue Cue, w wrapping) int {
	w = s.prefix(before, w)
	if tab := strings.IndexByte(text[:min(len(text), maxQuoteSearch)], '\t'); tab >= 0 && w.stamp.Quality != logtime.Instant {
		// A table's time may be in a later column.
		w.stamp = s.prefix(text[tab:min(len(text), tab+maxPrefix)], w).stamp
	}
	m := s.newMessage(text, w)
	m.Cue, m.Before = cue, before
	n := s.reader.Text(m)
	if n > 0 {
		s.last.member, s.last.column, s.last.cell = w.member, w.column, w.cell
		s.last.runtime, s.last.before = w.runtime, before[max(0, len(before)-maxPrefix):]
	}
	return n
}

func (s *Scanner) newMessage(text string, w wrapping) *Message {
	s.message = Message{Line: w.line, Source: w.source, Stamp: w.stamp, Clock: w.clock, Klog: w.klog, Text: text}
	return &s.message
}
