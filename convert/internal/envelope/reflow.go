package envelope

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxReflow is how far above a cue the start of its JSON object is looked for.
const maxReflow = 64 << 10

// reflowedJSON widens the line text[start:end] to the JSON object that it is a
// part of, if a formatter spread one over several lines. Text before done is taken.
func reflowedJSON(text string, done, start, end int) (int, int) {
	line := strings.TrimSpace(text[start:end])
	if line == "" || line[0] == '{' && line[len(line)-1] == '}' || strings.IndexByte(`{[",:`, line[0]) < 0 {
		return start, end
	}
	open := start + strings.IndexByte(text[start:end], line[0])
	if line[0] != '{' {
		if line[0] == '[' && !strings.HasPrefix(line, `["`) {
			return start, end
		}
		open = -1
		floor := max(done, start-maxReflow)
		// An object that is a member of another is described by the outer one.
		for at := enclosingObject(text, floor, start); at >= 0; at = enclosingObject(text, floor, at) {
			if open = at; !strings.HasSuffix(strings.TrimRight(text[floor:at], " "), ":") {
				break
			}
		}
		if open < 0 {
			return start, end
		}
	}
	// No string holds a raw newline, so one that seems to was cut at the end of its line.
	last, _ := skipValue(text, open, 1)
	for at := open; at < last; at++ {
		if text[at] == '"' {
			closed, _ := skipString(text[:lineEnd(text, at)], at)
			if at = closed - 1; text[at] != '"' {
				last = closed
			}
		}
	}
	if last <= start {
		return start, end
	}
	return max(done, strings.LastIndexByte(text[:open], '\n')+1), max(end, lineEnd(text, last-1))
}

// enclosingObject returns the brace in text[floor:before] that is still open at before, or -1.
func enclosingObject(text string, floor, before int) int {
	closed := 0
	var opens []int
	for end := before; end > floor; {
		start := floor + strings.LastIndexByte(text[floor:end-1], '\n') + 1
		closes := 0
		opens = opens[:0]
		for at := start; at < end; at++ {
			switch {
			case text[at] == '"':
				at, _ = skipString(text[:end], at)
				at--
			case text[at] == '{':
				opens = append(opens, at)
			case text[at] == '}' && len(opens) > 0:
				opens = opens[:len(opens)-1]
			case text[at] == '}':
				closes++
			}
		}
		if len(opens) > closed {
			return opens[len(opens)-1-closed]
		}
		closed, end = closed+closes-len(opens), start
	}
	return -1
}

// The widths at which terminals wrap.
const minWrap, maxWrap = 40, 400

// unwrapHardWraps joins lines that a terminal broke at its edge, in mid-token. The
// newlines move to the end of the joined line, so that line numbers hold.
//
// A line is taken as broken when it has the commonest long width, and the next does
// not start as whole lines do. A wrong join only loses a newline, which does no harm.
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
		// A terminal drops the spaces at its edge.
		if short := width - previous; short >= 0 && short <= 2 && !starts.has(line) {
			out.WriteString("  "[:short])
		} else {
			out.WriteString(strings.Repeat("\n", owed))
			owed = 0
		}
		out.WriteString(line)
		owed, previous = owed+1, utf8.RuneCountInString(line)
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
	width := 0
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if lines = append(lines, line); len(lines) > sample {
			break
		}
		if n := utf8.RuneCountInString(line[:min(len(line), 4*maxWrap)]); n >= minWrap && n <= maxWrap {
			if counts[n]++; counts[n]*n > counts[width]*width {
				width = n
			}
		}
	}
	var starts lineStarts
	var broken []string
	longer, previous := 0, 0
	for _, line := range lines {
		if previous == width {
			broken = append(broken, line)
		} else if previous < width-2 && line != "" && !starts.has(line) {
			starts = append(starts, startShape(line))
		}
		if previous = utf8.RuneCountInString(line[:min(len(line), 4*maxWrap)]); previous > width {
			longer++
		}
	}
	broken = slices.DeleteFunc(broken, starts.has)
	if len(broken) < 2 || 2*len(broken) <= counts[width] || 4*longer > len(broken) {
		return 0, nil
	}
	return width, starts
}

// lineStarts are the shapes with which lines that follow a short line start.
type lineStarts []string

func (s lineStarts) has(line string) bool {
	return line == "" || strings.HasPrefix(line, "Trace[") || strings.HasPrefix(line, `{"level"`) ||
		NextKlogHeader(line[:min(len(line), 32)]) == 0 || slices.Contains(s, startShape(line))
}

func startShape(line string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return '0'
		}
		return r
	}, line[:min(len(line), 14)])
}
