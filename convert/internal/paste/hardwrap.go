package paste

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// The widths at which terminals wrap.
const minWrap, maxWrap = 40, 400

// widthSlack is how far a full line may be from the width. A terminal drops the spaces at its
// edge, and a mangled µ is longer than it was.
const widthSlack = 2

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
	if len(text) <= MaxBytes {
		joined, ok := joinWithoutRepeats(text, width, starts)
		if ok {
			return joined
		}
	}
	return joinRows(text, width, starts)
}

// joinRows joins each row of this width to the next, unless that starts a line.
func joinRows(text string, width int, starts lineStarts) string {
	var out strings.Builder
	out.Grow(len(text))
	newlines := 0 // newlines counts the line breaks to write after the line that is being joined.
	previous, previousWidth := "", 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		missing := width - previousWidth
		if missing >= -widthSlack && missing <= widthSlack && !starts.beginsAfter(previous, line) {
			out.WriteString(strings.Repeat(" ", max(missing, 0)))
		} else {
			out.WriteString(strings.Repeat("\n", newlines))
			newlines = 0
		}
		out.WriteString(line)
		newlines++
		previous, previousWidth = line, utf8.RuneCountInString(line)
		isFirst := out.Len() == len(line)
		if isFirst && previousWidth < width && !starts.has(line) &&
			(previousWidth >= width-widthSlack || unfinished(line)) {
			previousWidth = width // the first line has lost its start
		}
	}
	out.WriteString(strings.Repeat("\n", newlines))
	return out.String()
}

// wrapWidth returns the width at which text is wrapped, or 0, and how its whole lines start.
func wrapWidth(text string) (int, lineStarts) {
	sample := 2000
	if len(text) > MaxBytes {
		sample = 24 // The sample is small, since this check runs for every chunk of a big log.
	}
	var lines []string
	var counts [maxWrap + 1]int
	width, longest := 0, 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, line)
		if len(lines) > sample {
			break
		}
		n := lineWidth(line)
		if n < minWrap || n > maxWrap {
			continue
		}
		counts[n]++
		if counts[n]*n > counts[width]*width {
			width = n
		}
		longest = max(longest, n)
	}
	if width == 0 {
		return 0, nil
	}
	// Few lines may be long enough to wrap, and then the longest shows the width.
	for _, width := range slices.Compact([]int{width, longest}) {
		starts, ok := wrappedAt(lines, width, counts[width])
		if ok {
			return width, starts
		}
	}
	return 0, nil
}

// lineWidth counts a line's characters. It is exact only up to maxWrap.
func lineWidth(line string) int {
	const highBits = 0x8080808080808080
	line = line[:min(len(line), utf8.UTFMax*maxWrap)]
	ascii := 0
	for ascii+substring.WordLen <= len(line) && substring.Word(line, ascii)&highBits == 0 {
		ascii += substring.WordLen
	}
	return ascii + utf8.RuneCountInString(line[ascii:])
}

// wrappedAt reports whether lines, of which count have this width, were broken there.
func wrappedAt(lines []string, width, count int) (lineStarts, bool) {
	var starts lineStarts
	var broken []string
	longer, previous, mended := 0, 0, false
	inError := false // inError is set if the previous line ends inside a step's error.
	for i, line := range lines {
		switch {
		// An indented line was folded on purpose, and not by a terminal.
		case previous == width && strings.HasPrefix(line, "  "):
		case previous == width && inError && !splitsTimes(lines[i-1], line): // The newline is part of the error's text.
		case previous == width:
			broken = append(broken, line)
			mended = mended || !starts.has(line) && unfinished(lines[i-1]) && !unfinished(lines[i-1]+line)
		case previous < width-widthSlack && !starts.has(line):
			starts = append(starts, startShape(line))
		}
		inError = endsInError(line, inError)
		previous = lineWidth(line)
		if previous > width+widthSlack {
			longer++
		}
	}
	broken = slices.DeleteFunc(broken, starts.has)
	// Few lines of one width may be chance, unless joining them makes a record whole.
	often := len(broken) >= 2 && 2*len(broken) > count
	return starts, (often || mended) && 4*longer <= len(broken)
}

// errorField matches the start of a step's error, up to its first character.
var errorField = regexp.MustCompile(`Trace\[\d+\]: +---".*[ ,]err(?:or)?:.`)

// endsInError reports whether a line ends inside a step's error, which may hold newlines of its own.
func endsInError(line string, startsInError bool) bool {
	if strings.Contains(line, "Trace[") {
		return strings.Contains(line, "err") && errorField.MatchString(line) && unfinished(line)
	}
	return startsInError && !hasTimes(line)
}

// splitsTimes reports whether a break falls in the times that end a step, where no error has one.
func splitsTimes(row, next string) bool {
	times := stepTimes.FindStringIndex(row + next)
	return times != nil && times[0] < len(row)
}

var stepTimes = regexp.MustCompile(` \d+ms \([\d:.]{12}\)`)

// unfinished reports whether a line stops inside a record.
func unfinished(line string) bool {
	at := strings.LastIndex(line, "Trace[")
	if at >= 0 && !strings.Contains(line[at:], "s] [") {
		return !hasTimes(line[at:])
	}
	return strings.Count(line, `"`)%2 == 1 || strings.Count(line, "{") > strings.Count(line, "}") ||
		strings.Count(line, "(") > strings.Count(line, ")")
}

// hasTimes reports whether a line has the times with which a block's header or step ends.
func hasTimes(line string) bool {
	return (strings.Contains(line, "ms (") || strings.Contains(line, "(total time: ")) && timedLine.MatchString(line)
}

var timedLine = regexp.MustCompile(`\(total time: [^)]+\)|ms \([\d:.]{12}\)`)

// lineStarts are the shapes of rows that surely start a line: the first row, and each row after a short one.
type lineStarts []string

func (s lineStarts) has(line string) bool {
	if line == "" || strings.HasPrefix(line, "Trace[") || strings.HasPrefix(line, `{"level"`) {
		return true
	}
	_, isKlog := logtime.KlogClock(line)
	return isKlog || len(s) > 0 && slices.Contains(s, startShape(line)) ||
		substring.IndexBy(line, " stderr F ", len(" stderr ")) >= 0 ||
		substring.IndexBy(line, " stderr P ", len(" stderr ")) >= 0
}

// StartsLine reports whether a row starts as the whole lines of any log do.
func StartsLine(row string) bool { return lineStarts(nil).has(row) }

// beginsAfter reports whether row starts a new line, given the full-width row before it. In a JSON
// string, "Trace[" after an escaped newline is still part of the same line.
func (s lineStarts) beginsAfter(full, row string) bool {
	// The terminal may have repeated the last character.
	afterEscape := strings.Contains(full[max(0, len(full)-len(`\nn`)):], `\n`)
	if afterEscape && strings.HasPrefix(row, "Trace[") {
		return false
	}
	return s.has(row)
}

// startShape returns what lines of one kind have in common: a time and the sign after
// it, the first key of an object, or else their first few characters but for the digits.
func startShape(line string) string {
	_, n := logtime.Prefix(line)
	if n > 0 && n < len(line) {
		return "\x00" + line[n:n+1]
	}
	key := strings.Index(line[:min(len(line), 24)], `":`)
	if key >= 0 {
		line = line[:key]
	}
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return '0'
		}
		return r
	}, line[:min(len(line), 14)])
}
