package envelope

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// The widths at which terminals wrap.
const minWrap, maxWrap = 40, 400

// unwrapHardWraps joins lines that a terminal broke at its edge, in mid-token. The
// newlines move to the end of the joined line, so that line numbers hold.
//
// A line is taken as broken when it has the commonest long width, and the next does
// not start as whole lines do.
func unwrapHardWraps(text string) string {
	width, starts := wrapWidth(text)
	if width == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	owed, previous := 0, 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		// A terminal drops the spaces at its edge, and a mangled µ is longer than it was.
		if short := width - previous; short >= -2 && short <= 2 && !starts.has(line) {
			out.WriteString("  "[:max(short, 0)])
		} else {
			out.WriteString(strings.Repeat("\n", owed))
			owed = 0
		}
		out.WriteString(line)
		owed, previous = owed+1, utf8.RuneCountInString(line)
		if out.Len() == len(line) && previous < width && !starts.has(line) && (previous >= width-2 || unfinished(line)) {
			previous = width // the first line has lost its start
		}
	}
	out.WriteString(strings.Repeat("\n", owed))
	return out.String()
}

// wrapWidth returns the width at which text is wrapped, or 0, and how its whole lines start.
func wrapWidth(text string) (int, lineStarts) {
	sample := 2000
	if len(text) > chunkBytes/4 {
		sample = 24 // pastes are small, and big logs must not pay for them
	}
	var lines []string
	var counts [maxWrap + 1]int
	width, longest := 0, 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if lines = append(lines, line); len(lines) > sample {
			break
		}
		if n := utf8.RuneCountInString(line[:min(len(line), 4*maxWrap)]); n >= minWrap && n <= maxWrap {
			if counts[n]++; counts[n]*n > counts[width]*width {
				width = n
			}
			longest = max(longest, n)
		}
	}
	// Few lines may be long enough to wrap, and then the longest shows the width.
	for _, width := range slices.Compact([]int{width, longest}) {
		if starts, wrapped := wrappedAt(lines, width, counts[width]); wrapped && width > 0 {
			return width, starts
		}
	}
	return 0, nil
}

// wrappedAt reports whether lines, of which count have this width, were broken there.
func wrappedAt(lines []string, width, count int) (lineStarts, bool) {
	var starts lineStarts
	var broken []string
	longer, previous, mended := 0, 0, false
	for i, line := range lines {
		if previous == width && i > 0 && !strings.HasPrefix(line, "  ") { // indented, it was folded on purpose
			broken = append(broken, line)
			mended = mended || !starts.has(line) && unfinished(lines[i-1]) && !unfinished(lines[i-1]+line)
		} else if i > 0 && previous < width-2 && line != "" && !starts.has(line) {
			starts = append(starts, startShape(line))
		}
		if previous = utf8.RuneCountInString(line[:min(len(line), 4*maxWrap)]); previous > width+2 {
			longer++
		}
	}
	broken = slices.DeleteFunc(broken, starts.has)
	// Few lines of one width may be chance, unless joining them makes a record whole.
	often := len(broken) >= 2 && 2*len(broken) > count
	return starts, (often || mended) && 4*longer <= len(broken)
}

// unfinished reports whether a line stops inside a record.
func unfinished(line string) bool {
	if at := strings.LastIndex(line, "Trace["); at >= 0 && !strings.Contains(line[at:], "s] [") {
		return !timedLine.MatchString(line[at:])
	}
	return strings.Count(line, `"`)%2 == 1 || strings.Count(line, "{") > strings.Count(line, "}") ||
		strings.Count(line, "(") > strings.Count(line, ")")
}

// timedLine matches the times with which a block's header or step ends.
var timedLine = regexp.MustCompile(`\(total time: [^)]+\)|ms \([\d:.]{12}\)`)

// lineStarts are the shapes with which lines that follow a short line start.
type lineStarts []string

func (s lineStarts) has(line string) bool {
	return line == "" || strings.HasPrefix(line, "Trace[") || strings.HasPrefix(line, `{"level"`) ||
		strings.Contains(line, " stderr F ") || strings.Contains(line, string(cueStderrPiece)) ||
		NextKlogHeader(line[:min(len(line), 32)]) == 0 || slices.Contains(s, startShape(line))
}

// startShape returns what lines of one kind have in common: a time and the sign after
// it, the first key of an object, or else their first few characters but for the digits.
func startShape(line string) string {
	if _, n := logtime.Prefix(line); n > 0 && n < len(line) {
		return string(timeMark) + line[n:n+1]
	}
	if key := strings.Index(line[:min(len(line), 24)], `":`); key >= 0 {
		line = line[:key]
	}
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return '0'
		}
		return r
	}, line[:min(len(line), 14)])
}
