package kubetrace

import (
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// parseBody reads what follows "Trace[N]: ", and returns how much of it is the line's.
func parseBody(line *Line, body string) int {
	line.at, line.length = unknown, unknown
	switch {
	case strings.HasPrefix(body, `"`):
		return parseHeader(line, body)
	case strings.HasPrefix(body, `---"`), strings.HasPrefix(body, `|||"`):
		line.kind = stepLine
		return parseItem(line, body, len("---"))
	case strings.HasPrefix(body, `["`):
		line.kind = nestedLine
		return parseItem(line, body, len("["))
	}
	return parseBrackets(line, body)
}

// quotedName reads a name printed with %q.
func quotedName(text string) (name, rest string, ok bool) {
	end := strings.IndexByte(text[1:], '"') + 1
	if end > 0 && strings.IndexByte(text[:end], '\\') < 0 {
		return text[1:end], text[end+1:], true
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", false
	}
	name, err = strconv.Unquote(quoted)
	return name, text[len(quoted):], err == nil
}

// parseItem reads a step or a nested block of dialect C or D.
func parseItem(line *Line, body string, nameAt int) int {
	name, rest, ok := quotedName(body[nameAt:])
	if !ok {
		line.kind = cutLine
		return 0
	}
	line.name = name
	n := len(body) - len(rest)
	times, ok := findItemTimes(rest)
	if !ok {
		return n
	}
	line.at, line.length = times.clock, times.length
	line.fields = strings.TrimPrefix(strings.TrimSuffix(rest[:times.start], " "), " ")
	after := rest[times.end:]
	closes := len(after) - len(strings.TrimLeft(after, "]"))
	line.closes = int16(min(closes, maxDepth))
	return n + times.end + closes
}

// itemTimes is the "1238ms (21:52:11.100)" with which an item ends.
type itemTimes struct {
	length, clock int64
	start, end    int // start and end are the offsets of the times in the text.
}

// findItemTimes finds the last times in text. Values are not escaped, so only the right end of a line can be trusted.
func findItemTimes(text string) (itemTimes, bool) {
	const label, clockLen = "ms (", len("21:52:11.100")
	for at := substring.LastIndex(text, label); at >= 0; at = substring.LastIndex(text[:at], label) {
		after := text[at+len(label):]
		clock, n := logtime.Clock(after)
		if n != clockLen || !strings.HasPrefix(after[n:], ")") {
			continue
		}
		start := at
		for start > 0 && logtime.IsDigit(text[start-1]) {
			start--
		}
		millis := int64(logtime.Digits(text[start:at]))
		if millis < 0 || millis > logtime.MaxDuration.Milliseconds() {
			continue
		}
		if strings.HasSuffix(text[:start], "-") {
			start, millis = start-1, -millis
		}
		end := at + len(label) + clockLen + len(")")
		return itemTimes{length: millis * record.Millisecond, clock: clock, start: start, end: end}, true
	}
	return itemTimes{}, false
}
