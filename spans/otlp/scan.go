package otlp

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/internal/jsonout"
	"github.com/retrospan/retrospan/spans"
)

// usualSpanBytes is a low estimate of a span as JSON.
const usualSpanBytes = 512

// A scanner reads a line that is laid out exactly as json.go writes it, and mirrors that file. It is
// several times as fast as a general JSON decoder, since it knows what comes next.
//
// After the first mismatch its methods return zero values, so only the caller of rows checks for failure.
type scanner struct {
	rest   string
	failed bool
	free   []byte // for the attributes of the spans to come
}

// rows returns the spans of the line. ok is false if the line has any other layout.
func (s *scanner) rows(process func(*attrlist.List) *spans.Process) (all rows, ok bool) {
	all = make(rows, 0, len(s.rest)/usualSpanBytes)
	s.free = make([]byte, len(s.rest)/2) // attributes as protobuf seldom take half of a JSON line's size
	s.expect(`{"resourceSpans":[`)
	for more := !s.skip("]"); more; more = s.nextElement() {
		s.expect(`{"resource":{"attributes":[`)
		var resource attrlist.List
		s.attributes(&resource, !s.skip("]"))
		s.expect(`},"scopeSpans":[{"scope":{"name":"` + scopeName + `"},"spans":[`)
		if s.failed {
			return nil, false
		}
		owner := process(&resource)
		for more := true; more; more = s.nextElement() {
			all = append(all, s.span(owner))
		}
		s.expect("}]}")
	}
	s.expect("}")
	return all, !s.failed && s.rest == ""
}

func (s *scanner) span(process *spans.Process) row {
	r := row{Span: &spans.Span{Process: process}}
	r.trace, r.ID = s.ids()
	if s.skip(`,"parentSpanId":`) {
		s.hexID(r.parent[:])
	}
	s.expect(`,"name":`)
	r.Name = s.text()
	s.expect(`,"kind":`)
	r.SpanKind = s.spanKind()
	s.expect(`,"startTimeUnixNano":`)
	r.Start = s.timestamp()
	s.expect(`,"endTimeUnixNano":`)
	r.End = s.timestamp()
	s.expect(`,"attributes":[{"key":"` + string(spans.KindKey) + `","value":{"stringValue":`)
	r.Kind = spans.Kind(s.text())
	s.expect("}}")
	r.attributes().StoreIn(s.free)
	s.attributes(r.attributes(), s.nextElement())
	s.free = s.free[min(r.attributes().Clip(0), len(s.free)):]
	if s.skip(`,"links":[`) {
		for more := true; more; more = s.nextElement() {
			traceID, spanID := s.ids()
			r.Links = append(r.Links, spans.Link{TraceID: traceID, SpanID: spanID})
			s.expect("}")
		}
	}
	if s.skip(`,"status":{"code":2,"message":`) {
		r.Error = s.text()
		s.check(r.Error != "")
		s.expect("}")
	}
	s.expect("}")
	return r
}

// ids reads the opening of a span or a link.
func (s *scanner) ids() (traceID trace.TraceID, spanID trace.SpanID) {
	s.expect(`{"traceId":`)
	s.hexID(traceID[:])
	s.expect(`,"spanId":`)
	s.hexID(spanID[:])
	return traceID, spanID
}

// attributes reads the rest of a list of attributes. Its second argument says whether the list has another element.
func (s *scanner) attributes(attrs *attrlist.List, more bool) {
	for ; more; more = s.nextElement() {
		s.expect(`{"key":`)
		key := attribute.Key(s.text())
		s.check(key != spans.KindKey)
		s.value(attrs, key)
		s.expect("}}")
	}
}

func (s *scanner) value(attrs *attrlist.List, name attribute.Key) {
	s.expect(`,"value":{"`)
	switch key := attrlist.NewKey(name); {
	case s.skip(`stringValue":`):
		attrs.AddString(key, s.text())
	case s.skip(`intValue":`):
		attrs.AddInt(key, s.integer())
	case s.skip(`boolValue":true`):
		attrs.AddBool(key, true)
	case s.skip(`boolValue":false`):
		attrs.AddBool(key, false)
	case s.skip(`doubleValue":`):
		attrs.AddFloat(key, s.double())
	default:
		attrs.Add(name.StringSlice(s.texts()))
	}
}

func (s *scanner) texts() (texts []string) {
	s.expect(`arrayValue":{"values":[`)
	for more := !s.skip("]"); more; more = s.nextElement() {
		s.expect(`{"stringValue":`)
		texts = append(texts, s.text())
		s.expect("}")
	}
	s.expect("}")
	return texts
}

func (s *scanner) spanKind() trace.SpanKind {
	if !s.check(s.rest != "" && '0' <= s.rest[0] && s.rest[0] <= '9') {
		return 0
	}
	kind := trace.SpanKind(s.rest[0] - '0')
	s.rest = s.rest[1:]
	return kind
}

func (s *scanner) hexID(id []byte) {
	digits := s.text()
	if s.check(len(digits) == hex.EncodedLen(len(id))) {
		_, err := hex.Decode(id, []byte(digits))
		s.check(err == nil)
	}
}

// integer reads a number in quotes, which is how OTLP JSON writes 64-bit integers.
func (s *scanner) integer() int64 {
	digits := s.text()
	n, err := strconv.ParseInt(digits, 10, 64)
	s.check(err == nil && digits[0] != '+')
	return n
}

func (s *scanner) timestamp() time.Time {
	nanoseconds, err := strconv.ParseUint(s.text(), 10, 63)
	s.check(err == nil)
	return time.Unix(0, int64(nanoseconds)).UTC()
}

// double reads a finite number, spelled as [jsonout.AppendFloat] spells it.
func (s *scanner) double() float64 {
	digits, _, _ := strings.Cut(s.rest, "}")
	x, err := strconv.ParseFloat(digits, 64)
	s.check(err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) && strconv.FormatFloat(x, 'g', -1, 64) == digits)
	s.expect(digits)
	return x
}

// text reads a string. One that is plain ASCII is returned as a part of the line.
func (s *scanner) text() string {
	s.expect(`"`)
	if end := jsonout.PlainPrefix(s.rest); strings.HasPrefix(s.rest[end:], `"`) {
		text := s.rest[:end]
		s.rest = s.rest[end+1:]
		return text
	}
	return s.escapedText()
}

// escapedText reads the rest of a string that holds the escapes of [jsonout.AppendText].
func (s *scanner) escapedText() string {
	var text strings.Builder
	for {
		end := jsonout.PlainPrefix(s.rest)
		if !s.check(end < len(s.rest)) {
			return ""
		}
		text.WriteString(s.rest[:end])
		s.rest = s.rest[end:]
		switch {
		case s.skip(`"`):
			return text.String()
		case s.skip(`\"`):
			text.WriteByte('"')
		case s.skip(`\\`):
			text.WriteByte('\\')
		case s.rest[0] >= utf8.RuneSelf:
			text.WriteByte(s.rest[0])
			s.rest = s.rest[1:]
		default:
			s.expect(`\u00`)
			digits := s.rest[:min(2, len(s.rest))]
			control, err := strconv.ParseUint(digits, 16, 5)
			s.check(err == nil)
			s.expect(digits)
			text.WriteByte(byte(control))
		}
	}
}

// nextElement consumes the comma before an array's next element and returns true, or else consumes the array's end.
func (s *scanner) nextElement() bool {
	if s.skip(",") {
		return true
	}
	s.expect("]")
	return false
}

// skip consumes prefix if it comes next, and reports whether it did.
func (s *scanner) skip(prefix string) bool {
	if len(s.rest) < len(prefix) || s.rest[:len(prefix)] != prefix {
		return false
	}
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) expect(prefix string) { s.check(s.skip(prefix)) }

// check fails the scan unless ok. It drops the rest of the line, which ends every loop.
func (s *scanner) check(ok bool) bool {
	if !ok {
		s.rest, s.failed = "", true
	}
	return ok
}
