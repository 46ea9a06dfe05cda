package envelope

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// wholeObject is the fast path for the most common line: one JSON object and nothing else.
func (s *Scanner) wholeObject(text string, w wrapping) bool {
	o := &s.objects[w.depth]
	if o.Parse(text) < len(text) || o.Cut {
		return false
	}
	if !s.offer(text, o, &w) {
		s.lookInside(text, o, w)
	}
	return true
}

// object scans the object whose members start at text[at], and returns how much of text it used.
func (s *Scanner) object(text string, at int, w wrapping) int {
	o := &s.objects[w.depth]
	n := o.parseMembers(text, at)
	if !o.Cut {
		if !s.offer(text[:n], o, &w) {
			s.lookInside(text[:n], o, w)
		}
		return n
	}
	// A record cut after a colon or a bracket seems to hold the next record. Objects
	// of one log open alike, which shows where the next one starts.
	end := n + len(o.Rest.Value)
	if len(o.Members) > 0 {
		opening := `{"` + o.Members[0].Key + `":`
		next := strings.Index(text[1:min(len(text), end+len(opening))], opening)
		if next >= 0 {
			end = next + 1
			n = o.parseMembers(text[:end], at)
			o.RunsIntoNext = o.Cut && text[end-1] != '\n'
			end = max(end, n)
		}
	}
	end = min(end, len(text))
	if s.offer(text[:end], o, &w) {
		if !o.RunsIntoNext && o.Rest.Value.IsString() && !strings.Contains(string(o.Rest.Value), `\"`) {
			return max(n+1, 1) // the string may have run into a line of text
		}
		return max(end, 1)
	}
	if tooDeep(o.Rest.Value) {
		s.reader.Refused(w.line, fmt.Sprintf("JSON is nested more than %d deep", jsonscan.MaxDepth))
		return len(text)
	}
	if o.Rest.Value != "" && len(text)-end < maxPrefix && strings.Trim(text[end:], ",: \t\r\n") == "" {
		o.addAt(o.Rest.Key, o.Rest.Value, o.Rest.at)
		n = len(text)
	}
	w.cut = true
	s.lookInside(text, o, w)
	return max(n, 1)
}

// tooDeep reports whether the well-formed start of a value ends at the depth limit.
func tooDeep(value Value) bool {
	depth := 0
	for at := 0; at < len(value); at++ {
		switch value[at] {
		case '"':
			end, _ := jsonscan.SkipString(string(value), at)
			at = end - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth >= jsonscan.MaxDepth
}

// offer passes an object to the reader, and reports whether it was a record.
func (s *Scanner) offer(text string, o *Object, w *wrapping) bool {
	m := s.newMessage(text, w)
	m.Object = *o
	taken := s.reader.Object(m)
	if taken {
		s.taken++
	}
	return taken
}

// lookInside treats an object as a wrapper: some members may hold records, and
// the others may say who wrote them and when.
func (s *Scanner) lookInside(text string, o *Object, w wrapping) {
	described, counted := false, 0
	if len(o.Members) == 0 {
		return
	}
	// Any amount of other text may follow an object that is cut, so the search stops at its last member.
	if last := o.Members[len(o.Members)-1]; o.Cut {
		text = text[:last.at+len(last.Value)]
	}
	found := s.firstCue(text)
	for _, member := range o.Members {
		if found.at >= 0 && found.at < member.at {
			found = s.cues.find(text, member.at)
		}
		end := member.at + len(member.Value)
		cued := found.at >= 0 && found.at < end
		// A cue that runs on into the next member does not count, so this member is searched alone.
		if cued && found.at+len(found.cue) > end {
			cued = s.cues.find(string(member.Value), 0).at >= 0
		}
		if member.Key == "MESSAGE" && member.Value[0] == '[' {
			member.Value = fromByteArray(member.Value)
			cued = s.cues.find(string(member.Value), 0).at >= 0
		}
		stream, partial, isLine := s.pieceOf(o, member)
		wanted := isLine && (partial || len(s.pieces) > 0) || s.wantsAny() && s.mayContinue(member)
		// Elasticsearch repeats the line under "highlight", with marks around the search's words.
		if member.Key == "highlight" || !wanted && !cued {
			continue
		}
		if !described {
			w, described = s.describe(o, w), true
		}
		w.line += strings.Count(text[counted:member.at], "\n")
		counted, w.member = member.at, member.Key
		if s.repeats(member.Value, w) {
			continue
		}
		if isLine {
			s.rejoin(stream, member.Value.Text(), partial, w)
		} else {
			s.value(member.Value, w)
		}
	}
}

// fromByteArray rewrites an array of bytes as a string, and leaves any other array as it is.
// The journal prints a message so when it holds a colour code or a broken character.
func fromByteArray(value Value) Value {
	text, isBytes := []byte{'"'}, true
	value.Elements(func(element Value, _ int) {
		c := logtime.Digits(string(element))
		switch {
		case c < 0 || c > math.MaxUint8:
			isBytes = false
		case c == '"' || c == '\\': // cues expect these to be escaped
			text = append(text, '\\', byte(c))
		case c < ' ':
			text = fmt.Appendf(text, `\u%04x`, c)
		default:
			text = append(text, byte(c))
		}
	})
	if !isBytes {
		return value
	}
	return Value(append(text, '"'))
}

// mayContinue reports whether a member with no cue may hold the rest of a line or of a record.
func (s *Scanner) mayContinue(member Member) bool {
	return member.Key == s.last.member || member.Value[0] == '{' || member.Value[0] == '[' ||
		strings.HasPrefix(string(member.Value), `"{`) ||
		slices.ContainsFunc(s.pieces, func(p piece) bool { return p.first.member == member.Key })
}

// repeats reports whether value is the string that was scanned last, met again elsewhere in
// its row: stores keep a line as "message" and as "log", or in "_source" and in "fields".
func (s *Scanner) repeats(value Value, w wrapping) bool {
	if !value.IsString() {
		return false
	}
	text, last := strings.TrimSuffix(string(value[:len(value)-1]), `\n`), &s.lastString
	if text == last.text && (w.member != last.member || w.depth != last.depth) {
		return true
	}
	last.text, last.member, last.depth = text, w.member, w.depth
	return false
}

// value scans a string, an object or an array for records.
func (s *Scanner) value(value Value, w wrapping) {
	if value.IsString() {
		s.lines(value.Text(), w)
		return
	}
	if !s.descend(&w) {
		return
	}
	if value[0] == '{' {
		s.object(string(value), 1, w)
		return
	}
	s.array(value, w)
}

// array scans the elements of an array, which may be cut.
func (s *Scanner) array(value Value, w wrapping) {
	// Newlines have been counted up to the offset counted, and elements have been read up to the offset read.
	counted, read := 0, 1
	row := false // row is set if the array holds a time, which makes it a row of a table.
	w.column = 0
	visit := func(element Value, at int) {
		w.column++
		read = at + len(element)
		w.line += strings.Count(string(value[counted:at]), "\n")
		counted = at
		if len(element) < 40 {
			// Loki and others give a row as [time, line].
			stamp := logtime.Parse(element.Text())
			if stamp.Quality == logtime.Instant {
				w.stamp, w.clock, row = stamp, stamp, true
				return
			}
		}
		cued := s.cues.find(string(element), 0).at >= 0
		// Only the member and column that held a record's start can hold its rest.
		elsewhere := w.member != s.last.member || row && w.column != s.last.column
		if !cued && elsewhere && element.IsString() && len(s.pieces) == 0 && !s.everyLine {
			return
		}
		if (cued || s.wantsAny()) && !s.repeats(element, w) {
			s.value(element, w)
		}
	}
	value.Elements(visit)
	if value[0] == '[' {
		// If the array is cut inside an element, what is left of that element is scanned too.
		rest := strings.TrimLeft(string(value[read:]), ", \t\r\n")
		if rest != "" && rest[0] != ']' {
			visit(Value(rest), len(value)-len(rest))
		}
	}
}
