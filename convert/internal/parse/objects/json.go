package objects

import "strings"

// A jsonSyntax follows one JSON value. Its items are the objects in an array that is the value itself or one of
// its members. A value with no such array is an item itself, as none of the kinds that are read has one.
type jsonSyntax struct {
	depth int
	// itemDepth is the depth at which an item starts.
	itemDepth          int
	inString, isEscape bool
}

func (j *jsonSyntax) scan(c *cutter, from int) (end int, isOver bool) {
	text := c.text
	for i := from; i < len(text); i++ {
		b := text[i]
		switch {
		case b == '\n' && j.depth > 0 && (j.inString || !goesOnAsJSON(text[i+1:])):
			return i + 1, true // The JSON value was cut here, and a log may follow it.
		case j.isEscape:
			j.isEscape = false
		case j.inString:
			j.inString, j.isEscape = b != '"', b == '\\'
		case b == '"':
			j.inString = true
		case b == '[':
			if j.depth <= 1 && j.itemDepth == 0 {
				j.itemDepth, c.isOpen = j.depth+1, false
			}
			j.depth++
		case b == '{':
			if j.depth == j.itemDepth {
				c.begin(i, true)
			}
			j.depth++
		case b == '}', b == ']':
			j.depth--
			if j.depth == j.itemDepth {
				c.close(i + 1)
			}
			if j.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}

// goesOnAsJSON reports whether a line may lie inside a JSON value, and does not start a line of a JSON log.
func goesOnAsJSON(line string) bool {
	return line == "" || strings.IndexByte(" \t\r\n{}[],\"", line[0]) >= 0 && !strings.HasPrefix(line, `{"level"`)
}
