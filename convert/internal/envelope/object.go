package envelope

import (
	"fmt"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// objectStart returns the first place in text[from:to] where a JSON object opens, or -1.
func objectStart(text string, from, to int) int {
	for from < to {
		brace := strings.IndexByte(text[from:to], '{')
		if brace < 0 {
			break
		}
		from += brace + 1
		if key := skipSpace(text, from); key+1 < len(text) && text[key] == '"' && strings.IndexByte(`",}]`, text[key+1]) < 0 {
			return from - 1
		}
	}
	return -1
}

// wholeObject is the short way for the most common line: one JSON object and nothing else.
func (s *Scanner) wholeObject(text string, w wrapping) bool {
	o := &s.objects[w.depth]
	if o.Parse(text) < len(text) || o.Cut {
		return false
	}
	if !s.offer(text, o, w) {
		s.lookInside(text, o, w)
	}
	return true
}

// object scans the object whose members start at text[at], and returns how much of text it used.
func (s *Scanner) object(text string, at int, w wrapping) int {
	o := &s.objects[w.depth]
	n := o.parseMembers(text, at)
	if !o.Cut {
		if !s.offer(text[:n], o, w) {
			s.lookInside(text[:n], o, w)
		}
		return n
	}
	// A record cut after a colon or a bracket seems to hold the next record. Objects
	// of one log open alike, which shows where the next one starts.
	end := n + len(o.Rest.Value)
	if len(o.Members) > 0 {
		opening := `{"` + o.Members[0].Key + `":`
		if next := strings.Index(text[1:min(len(text), end+len(opening))], opening); next >= 0 {
			end = next + 1
			n = o.parseMembers(text[:end], at)
			end = max(end, n)
		}
	}
	end = min(end, len(text))
	if s.offer(text[:end], o, w) {
		if o.Rest.Value.IsString() && !strings.Contains(string(o.Rest.Value), `\"`) {
			return max(n+1, 1) // the string may have run into a line of text
		}
		return max(end, 1)
	}
	if tooDeep(o.Rest.Value) {
		s.reader.Refused(w.line, fmt.Sprintf("JSON is nested more than %d deep", MaxJSONDepth))
		return len(text)
	}
	if o.Rest.Value.IsString() && end == len(text) {
		o.Members, n = append(o.Members, o.Rest), end
	}
	s.lookInside(text, o, w)
	return max(n, 1)
}

// tooDeep reports whether the well-formed start of a value ends at the depth limit.
func tooDeep(value Value) bool {
	depth := 0
	for at := 0; at < len(value); at++ {
		switch value[at] {
		case '"':
			end, _ := skipString(string(value), at)
			at = end - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth >= MaxJSONDepth
}

func (s *Scanner) offer(text string, o *Object, w wrapping) bool {
	m := s.newMessage(text, w)
	m.Object = *o
	return s.reader.Object(m)
}

// lookInside treats an object as a wrapper: some members may hold records, and
// the others may say who wrote them and when.
func (s *Scanner) lookInside(text string, o *Object, w wrapping) {
	described, counted := false, 0
	for _, member := range o.Members {
		stream, partial, isLine := s.pieceOf(o, member)
		wanted := isLine && (partial || len(s.pieces) > 0) || member.Key == s.last.member && s.reader.Wanting()
		if !wanted && s.cues.find(string(member.Value), 0).at < 0 {
			continue
		}
		if !described {
			w, described = describe(o, w), true
		}
		w.line += strings.Count(text[counted:member.at], "\n")
		counted, w.member = member.at, member.Key
		if isLine {
			s.rejoin(stream, member.Value.Text(), partial, w)
		} else {
			s.value(member.Value, w)
		}
	}
}

func (s *Scanner) value(value Value, w wrapping) {
	if value.IsString() {
		s.lines(value.Text(), w)
		return
	}
	if w.depth++; w.depth > MaxWrappers {
		s.reader.Refused(w.line, fmt.Sprintf("text is wrapped more than %d times", MaxWrappers))
		return
	}
	if value[0] == '{' {
		s.object(string(value), 1, w)
		return
	}
	counted := 0
	value.Elements(func(element Value, at int) {
		w.line += strings.Count(string(value[counted:at]), "\n")
		counted = at
		if len(element) < 40 {
			// Loki and others give a row as [time, line].
			if stamp := logtime.Parse(element.Text()); stamp.Quality == logtime.Instant {
				w.stamp, w.clock = stamp, stamp
				return
			}
		}
		if s.reader.Wanting() || len(s.pieces) > 0 || s.cues.find(string(element), 0).at >= 0 {
			s.value(element, w)
		}
	})
}
