package envelope

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/paste"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// line takes the whole-line wrappers off one line.
func (s *Scanner) line(text string, w wrapping) {
	// A line that was cut inside a character ends in the replacement character.
	text = strings.TrimSuffix(text, "\uFFFD")
	text = strings.TrimSuffix(text, "\r")
	if usesCRAsNewline(text) {
		s.lines(strings.ReplaceAll(strings.TrimRight(text, "\r"), "\r", "\n"), w)
		return
	}
	text = paste.WithoutColours(paste.WithPlainSpaces(text))
	if text == "" || strings.HasPrefix(text, `{"`) {
		s.records(text, w)
		return
	}
	text = strings.TrimLeft(text, "\x00")
	if w.line == 1 && w.depth == 0 {
		text = paste.FromCutPython(text)
	}
	if s.runtimeLine(text, w) {
		return
	}
	text = paste.RestoreCharacters(text)
	source, ok := sectionMarker(text)
	if ok {
		s.reader.Section(source)
		return
	}
	if s.relayed(text, w) {
		return
	}
	if substring.Index(text, syslogNewline) >= 0 && jsonscan.ObjectStart(text, 0, s.cues.next(text, 0).at) < 0 {
		s.syslogLines(text, w)
		return
	}
	s.records(text, w)
}

// usesCRAsNewline reports whether text is several lines, as old Macs and some spreadsheets write them.
func usesCRAsNewline(text string) bool {
	return !strings.HasPrefix(text, "{") && strings.IndexByte(text, '\r') >= 0 && strings.IndexByte(text, '\n') < 0
}

// syslogNewline is how rsyslog escapes a newline.
const syslogNewline = "#012"

// syslogLines scans a message of several lines. The prefix stands before the first line only.
func (s *Scanner) syslogLines(text string, w wrapping) {
	first, rest, _ := strings.Cut(text, syslogNewline)
	s.records(first, w)
	w.source, s.last.before = new(s.message.Source), ""
	s.lines(strings.ReplaceAll(rest, syslogNewline, "\n"), w)
}

// records finds each record in a line, which has several if newlines were lost.
func (s *Scanner) records(text string, w wrapping) {
	if strings.HasPrefix(text, `{"`) && text[len(text)-1] == '}' && s.wholeObject(text, w) {
		return
	}
	if strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `[{`) {
		end, whole := jsonscan.SkipValue(text, 0, 1)
		if whole && end == len(text) {
			s.value(Value(text), w)
			return
		}
	}
	found := s.cues.skipOwn(text, s.firstCue(text))
	if found.at < 0 {
		s.withoutCue(text, w)
		return
	}
	multiline := strings.IndexByte(text, '\n') >= 0
	// text[:from] belongs to earlier records, and text[from:searched] is known to hold no JSON object.
	from, searched := 0, 0
	for found.at >= 0 {
		next := s.record(text, from, searched, found, w)
		if multiline {
			w.line += strings.Count(text[from:next], "\n")
		}
		if next == from {
			searched = found.at
			found = s.cues.next(text, found.at+1)
			continue
		}
		from, searched = next, next
		if found.at < next {
			found = s.cues.next(text, next)
		}
	}
	// Wrappers after the last cue may hold the rest of a line or of a record.
	for s.wantsAny() && from > 0 {
		open := jsonscan.ObjectStart(text, from, min(len(text), from+maxPrefix))
		if open < 0 {
			break
		}
		from = open + s.object(text[open:], 1, s.prefix(text[from:open], w))
	}
}

// record scans the record at a cue, which may be in a JSON object, in a quoted string, or bare. It returns where the
// record ends. If there is no record, it returns the index from unchanged.
func (s *Scanner) record(text string, from, searched int, found hit, w wrapping) int {
	cue, isInside := s.cues.inside[found.cue]
	if isInside {
		found.at, found.cue = messageStart(text, from, found.at, w.clock), cue
	}
	open := jsonscan.ObjectStart(text, searched, found.at)
	if open >= 0 {
		return open + s.object(text[open:], 1, s.prefix(text[from:open], w))
	}
	n := s.wrapped(text[from:], found.at-from, w)
	if n > 0 {
		return from + n
	}
	n = s.text(text[from:found.at], text[found.at:], found.cue, w)
	if n > 0 {
		return found.at + n
	}
	return from
}

// withoutCue handles a line with no cue, which matters only if it continues a split line or a record.
func (s *Scanner) withoutCue(text string, w wrapping) {
	wanted := s.reader.Wanting()
	// If the record began in this same JSON member, an object here is part of its text and not a wrapper.
	continuesRecord := wanted && len(s.pieces) == 0 && !s.everyLine && s.last.member == w.member
	open := jsonscan.ObjectStart(text, 0, min(len(text), maxPrefix))
	if open >= 0 && !continuesRecord {
		s.object(text[open:], 1, s.prefix(text[:open], w))
		return
	}
	if !wanted {
		return
	}
	if s.last.cell.separator != 0 && s.last.cell.depth == w.depth {
		s.lines(s.last.cell.of(text), w)
		return
	}
	if w.runtime && !s.last.runtime {
		return // the last line had lost its CRI prefix, so this one may be the rest of it
	}
	// The line has the same prefix as the record's first, less any klog header.
	firstPrefix := s.last.before
	header := logtime.NextKlogHeader(firstPrefix)
	if header >= 0 {
		firstPrefix = firstPrefix[:header]
	}
	rest := text
	for range strings.FieldsSeq(firstPrefix) {
		rest = dropFirstField(rest)
	}
	own := s.prefix(text[:len(text)-len(rest)], w)
	if *own.source == *s.prefix(firstPrefix, w).source {
		text, w = rest, own
	}
	s.reader.More(s.newMessage(text, &w))
}

// dropFirstField returns what follows the first word of text and the blank after it.
func dropFirstField(text string) string {
	text = strings.TrimLeft(text, " \t")
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return ""
	}
	return text[end+1:]
}

// text offers the reader a bare record, and returns its length, or 0.
func (s *Scanner) text(before, text string, cue Cue, w wrapping) int {
	if before != "" {
		w = s.prefix(before, w)
	}
	tab := strings.IndexByte(text[:min(len(text), maxQuoteSearch)], '\t')
	if tab >= 0 && w.stamp.Quality != logtime.Instant {
		// A table's time may be in a later column.
		w.stamp = s.prefix(text[tab:min(len(text), tab+maxPrefix)], w).stamp
	}
	m := s.newMessage(text, &w)
	m.Cue, m.Before = cue, before
	n := s.reader.Text(m)
	if n > 0 {
		s.last.member, s.last.column, s.last.cell = w.member, w.column, w.cell
		s.last.runtime, s.last.before = w.runtime, before[max(0, len(before)-maxPrefix):]
	}
	return n
}

func (s *Scanner) newMessage(text string, w *wrapping) *Message {
	m := &s.message
	m.Source, m.Stamp, m.Clock, m.Klog = *w.source, w.stamp, w.clock, w.klog
	m.Cue, m.Before, m.Text, m.Object = "", "", text, Object{}
	m.File, m.Line = locate(s.fileStarts, w.line)
	return m
}
