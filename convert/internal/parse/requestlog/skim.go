package requestlog

import (
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// Most bytes of a big log are lines for fast requests, so this file sets the speed. It takes a line only if it is
// whole, is laid out as klog writes it, and makes neither a record nor an event. It allocates nothing.

const (
	lineStart = `] ` + message + `verb="`
	// Each of these strings closes one field's value and opens the next field's.
	uriKey, latencyKey, agentKey = `" URI="`, `" latency="`, `" userAgent="`
	typeKey, idKey               = `" contentType="`, `" audit-ID="`
	// klogStamp is as long as "I0203 21:51:36.773066", and statusField as " resp=200".
	klogStamp, statusField = 21, 9
	// maxHeader is more than a header with a long process id.
	maxHeader = 64
	// maxLine keeps a log that has lost its newlines from being searched to its end for each record.
	maxLine = 8 << 10
)

// Skim takes the lines of fast requests that text starts with, and returns their length and their number.
func (p *Parser) Skim(text string) (n, lines int) {
	var source *record.Source
	var line fastLine
	var q parse.Request
	counter := p.out.Counter
	for {
		end := strings.IndexByte(text[n:min(len(text), n+maxLine)], '\n')
		if end < 0 || !line.read(text[n:n+end]) {
			return n, lines
		}
		counts := false
		if counter != nil || source == nil {
			q.End = p.endOf(&line)
			counts = counter != nil && counter.Wants(q.End)
		}
		// The first line must show that an apiserver wrote it, whether or not it is counted.
		if (counts || source == nil) && !line.fill(&q) {
			return n, lines
		}
		if source == nil {
			source = p.out.Source(parse.RequestLog, &unwrapped)
		}
		if counts {
			p.out.Count(source, &q)
		}
		n, lines = n+end+1, lines+1
	}
}

// unwrapped is an empty message, which stands for any line whose wrapper names no writer.
var unwrapped envelope.Message

// A fastLine is a line for a fast request or a watch, read as far as its latency.
type fastLine struct {
	stamp, header, verb, uri, latency string
	status                            int
	// rest starts with the quote that closes the latency.
	rest string
	// bracket is where the klog header ends. It is kept because it is usually the same in the next line.
	bracket int
}

// read parses text into l, and reports whether it is a whole line for a fast request or a watch.
func (l *fastLine) read(text string) bool {
	l.stamp = ""
	if text != "" && text[0] != 'I' {
		l.stamp, text = cutRuntimeHead(text)
	}
	if len(text) < maxHeader+statusField || text[0] != 'I' {
		return false
	}
	text, resp := text[:len(text)-statusField], text[len(text)-statusField:]
	l.status = logtime.Digits(resp[len(" resp="):])
	if text[l.bracket] != ']' {
		l.bracket = max(strings.IndexByte(text[:maxHeader], ']'), 0)
	}
	if resp[:len(" resp=")] != " resp=" || l.status < 0 || parse.MayBeEvent(l.status) || l.bracket < klogStamp {
		return false
	}
	l.header, text = text[:klogStamp], text[l.bracket:]
	// Comparisons with a slice of constant length need no call.
	if len(text) < len(lineStart) || text[:len(lineStart)] != lineStart {
		return false
	}
	l.verb, text = upToNearQuote(text[len(lineStart):])
	if len(text) < len(uriKey) || text[:len(uriKey)] != uriKey {
		return false
	}
	l.uri, text = upToQuote(text[len(uriKey):])
	if len(text) < len(latencyKey) || text[:len(latencyKey)] != latencyKey {
		return false
	}
	l.latency, l.rest = upToNearQuote(text[len(latencyKey):])
	return (isUnderHalfASecond(l.latency) || l.verb == "WATCH") && !holdsOtherRecord(l.rest)
}

// fill reads the rest of the line into a request that has its end. It reports whether the line has the fields of
// Kubernetes 1.22 and later.
func (l *fastLine) fill(q *parse.Request) bool {
	text := l.rest
	if len(text) < len(agentKey) || text[:len(agentKey)] != agentKey {
		return false
	}
	q.UserAgent, text = upToQuote(text[len(agentKey):])
	if len(text) > len(typeKey) && text[:len(typeKey)] == typeKey {
		_, text = upToQuote(text[len(typeKey):])
	}
	if len(text) < len(idKey) || text[:len(idKey)] != idKey {
		return false
	}
	q.AuditID, _ = upToQuote(text[len(idKey):])
	q.SetURI(l.uri)
	length, timed := lengthOf(l.latency)
	q.Verb, q.Status, q.Length = verbOf(l.verb, q), l.status, length
	return q.UserAgent != "" && q.AuditID != "" && timed && q.End.Quality != logtime.None
}

func upToQuote(text string) (value, rest string) {
	quote := max(strings.IndexByte(text, '"'), 0)
	return text[:quote], text[quote:]
}

// upToNearQuote is upToQuote for a value of a few bytes.
func upToNearQuote(text string) (value, rest string) {
	quote := substring.NearByte(text, '"')
	return text[:quote], text[quote:]
}

// isUnderHalfASecond reads only a latency's unit and first digits. Go prints at most three before the point.
func isUnderHalfASecond(latency string) bool {
	const shortest = len("1ms")
	if len(latency) < shortest || !logtime.IsDigit(latency[0]) {
		return false
	}
	if latency[len(latency)-len("ms"):] != "ms" {
		return strings.HasSuffix(latency, "µs") || strings.HasSuffix(latency, "ns")
	}
	if !logtime.IsDigit(latency[1]) || !logtime.IsDigit(latency[2]) {
		return true
	}
	return latency[0] < '5' && !logtime.IsDigit(latency[3])
}

// holdsOtherRecord reports whether the end of a line has run into another. A klog header ends with
// a bracket and a space, as nothing in the line's own fields does.
func holdsOtherRecord(rest string) bool {
	bracket := strings.IndexByte(rest, ']')
	return bracket >= 0 && strings.Contains(rest[bracket:], "] ")
}

// cutRuntimeHead takes off the stamp that a container runtime or kubectl logs --timestamps puts first, if any.
func cutRuntimeHead(line string) (stamp, rest string) {
	if line == "" || !logtime.IsDigit(line[0]) {
		return "", line
	}
	stamp, rest, _ = strings.Cut(line, " ")
	if len(stamp) < len("2006-01-02T15:04:05Z") || stamp[4] != '-' || stamp[10] != 'T' {
		return "", line
	}
	return stamp, strings.TrimPrefix(rest, "stderr F ")
}

// endOf reads the line's klog header, and takes its year and zone from any stamp before that.
func (p *Parser) endOf(l *fastLine) logtime.Stamp {
	second := l.header[:len("I0203 21:51:36.")]
	micros, hasMicros := logtime.Micros(l.header)
	// The lines of one second share all the work but their microseconds.
	if second != p.second.text {
		day, isDate := logtime.Date(logtime.PlaceholderYear, logtime.Digits(second[1:3]), logtime.Digits(second[3:5]))
		clock, n := logtime.Clock(second[6:])
		if !isDate || n == 0 {
			return logtime.Stamp{}
		}
		local := logtime.Stamp{Nanos: day + clock, Quality: logtime.Yearless}
		p.second.text, p.second.start = second, parse.WithZoneOf(local, logtime.Parse(l.stamp))
	}
	if !hasMicros {
		return logtime.Stamp{}
	}
	end := p.second.start
	end.Nanos += micros * int64(time.Microsecond)
	return end
}
