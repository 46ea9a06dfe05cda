package kubetrace

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

const totalLabel = "(total time: "

// parseHeader reads `"name" fields (start) (total time: 1s):`, and returns its length.
func parseHeader(line *Line, body string) int {
	line.kind = headerLine
	name, rest, ok := quotedName(body)
	if !ok {
		return 0
	}
	if strings.HasPrefix(name, ",") { // the quote closes a wrapper that has lost its start
		line.kind = cutLine
		return 0
	}
	line.name = name
	nameEnd := len(body) - len(rest)

	totalEnd := 0
	totalAt := substring.LastIndex(rest, totalLabel)
	if totalAt >= 0 {
		totalEnd = parseTotal(line, rest, totalAt+len(totalLabel))
		rest = rest[:totalAt]
	}
	startAt, startEnd := findStart(line, rest)
	if startAt < 0 {
		return nameEnd
	}
	line.fields = strings.TrimSpace(rest[:startAt])
	end := nameEnd + max(totalEnd, startEnd)
	if strings.HasPrefix(body[end:], ":") {
		end++
	}
	return end
}

// parseTotal reads "1.2s)" at text[at], and returns where it ends, or 0.
func parseTotal(line *Line, text string, at int) int {
	printed, _, closed := substring.CutByte(text[at:], ')')
	total, ok := logtime.Duration(printed)
	if !ok || !closed || total < 0 {
		return 0
	}
	line.length = int64(total)
	return at + len(printed) + len(")")
}

// findStart reads the last parentheses in text that hold a start, and returns where they lie. at is -1 for none.
func findStart(line *Line, text string) (at, end int) {
	const maxStart = 100
	for at = strings.LastIndexByte(text, '('); at >= 0; at = strings.LastIndexByte(text[:at], '(') {
		inner, _, closed := strings.Cut(text[at+1:min(len(text), at+maxStart)], ")")
		if closed && parseStart(line, inner) {
			return at, at + len(inner) + len("()")
		}
	}
	return -1, 0
}

// parseStart reads "03-Feb-2026 21:52:09.862", or "started: " and a time with its zone.
func parseStart(line *Line, text string) bool {
	started, relative := strings.CutPrefix(text, "started")
	if relative {
		stamp, _ := logtime.Prefix(strings.TrimLeft(started, ": "))
		if stamp.Quality != logtime.Instant {
			return false
		}
		line.at, line.relative = stamp.Nanos, true
		return true
	}
	const date, timeOfDay = "03-Feb-2026 ", "21:52:09.862"
	if len(text) != len(date+timeOfDay) {
		return false
	}
	day, month, year := logtime.Digits(text[:2]), logtime.Month(text[3:6]), logtime.Digits(text[7:11])
	midnight, ok := logtime.Date(year, month, day)
	clock, n := logtime.Clock(text[len(date):])
	if !ok || n != len(timeOfDay) {
		return false
	}
	line.at = midnight + clock
	return true
}
