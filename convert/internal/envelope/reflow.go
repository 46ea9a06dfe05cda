package envelope

import "strings"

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
	for at, eol := open, 0; at < last; at++ {
		if text[at] == '"' {
			if eol <= at { // once a line, which may be megabytes long
				eol = lineEnd(text, at)
			}
			closed, _ := skipString(text[:eol], at)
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
