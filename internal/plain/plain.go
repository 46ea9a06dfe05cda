// Package plain formats numbers and log text for people, the same way everywhere.
package plain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Text escapes control characters, direction overrides and bytes that are not
// UTF-8, so that text from a log stays text in a terminal.
func Text(text string) string {
	if IsASCII(text) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, n := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && n == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		text = text[n:]
	}
	return out.String()
}

// IsASCII reports whether text is all printable ASCII, and so one column wide for each byte.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i]-' ' > '~'-' ' {
			return false
		}
	}
	return true
}

// Number writes n with commas between thousands.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes "1 trace" or "1,200 traces".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Times writes "once", "twice" or "3 times".
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return Count(n, "time")
}

// Duration rounds d to about three digits: 412µs, 87.1ms, 1.36s, 2m14s.
func Duration(d time.Duration) string {
	unit := time.Nanosecond
	for d.Abs() >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	if d.Abs() >= time.Minute {
		unit = time.Second
	}
	return d.Round(unit).String()
}

// Head returns a copy of text, cut between characters to at most limit bytes and an ellipsis.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Size writes a number of bytes, such as "1.2 MB".
func Size(bytes int64) string {
	if bytes < 1000 {
		return Count(int(bytes), "byte")
	}
	value, unit := float64(bytes)/1000, 0
	for ; value >= 999.95 && unit < 3; unit++ {
		value /= 1000
	}
	return fmt.Sprintf("%.1f %cB", value, "kMGT"[unit])
}

// Distinct sorts names in place, and returns each once.
func Distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
