package paste

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/substring"
)

// raggedBy is how much shorter than a full row a broken row must be to show that rows break between words. Rows that
// break at a fixed column differ a little too: see widthSlack.
const raggedBy = 2*widthSlack + 1

// A wordWrap is a text that a mail program or a viewer may have broken between words.
type wordWrap struct {
	rows  []string
	width int // width is the width of the longest row that has several words.
	// longest is the width of the longest row of all. A word too long for a row either sticks out or is split.
	longest int
	splits  bool // splits is set if long words are split across rows.
	starts  lineStarts
}

// unwrapWords joins rows as if they were broken between words. ragged is set if their widths prove that they were.
// As in unwrapHardWraps, the newlines move to the end of the joined line.
//
// A row is taken as broken when the first word of the next would not have fitted on it, and the next
// does not start as whole lines do. The joins stand only if they make some record whole.
func unwrapWords(text string) (joined string, ragged bool) {
	if !mayHoldRecord(text) {
		return text, false
	}
	w, ok := measureRows(text)
	if !ok {
		return text, false
	}
	var out strings.Builder
	var brokenWidths []int // brokenWidths are the widths of the broken rows in the records that joining made whole.
	for first := 0; first < len(w.rows); {
		line, count := w.join(first)
		rows := w.rows[first : first+count]
		// The first row may have lost its start, and then its width shows nothing.
		hasStart := first > 0 || w.starts.has(withoutQuote(rows[0])) || startsWithTime(rows[0])
		if count > 1 && hasStart && isWholeRecord(line) {
			brokenWidths = append(brokenWidths, w.brokenWidths(rows)...)
		}
		out.WriteString(line)
		out.WriteString(strings.Repeat("\n", count))
		first += count
	}
	if len(brokenWidths) == 0 {
		return text, false
	}
	ragged = w.isRagged(brokenWidths)
	if !ragged && slices.Min(brokenWidths) == slices.Max(brokenWidths) {
		return text, false // Every break is at one column, so the text was not wrapped between words.
	}
	return out.String(), ragged
}

// recordWords has a word of each kind of record that [isWholeRecord] knows, and where its rarest byte is.
var recordWords = []struct {
	word string
	rare int
}{{"{", 0}, {"Trace[", 5}, {"(total", 0}, {"execute", 1}, {"resp=", 3}, {`msg="Slow`, 5}}

// mayHoldRecord is false for most of a bundle's small files, in which no join could make a record whole.
func mayHoldRecord(text string) bool {
	for _, w := range recordWords {
		if substring.IndexBy(text, w.word, w.rare) >= 0 {
			return true
		}
	}
	return false
}

// measureRows splits text into rows. It reports false if they are too long or too short to have been wrapped.
func measureRows(text string) (*wordWrap, bool) {
	w := new(wordWrap)
	for row := range strings.Lines(text) {
		row = strings.TrimRight(row, "\r\n")
		width := lineWidth(row)
		w.longest = max(w.longest, width)
		if !isOneWord(row) {
			w.width = max(w.width, width)
		}
		if w.width > maxWrap {
			return nil, false
		}
		w.rows = append(w.rows, row)
	}
	for i := 1; i < len(w.rows) && len(w.starts) < maxLineStarts; i++ {
		previous, row := w.rows[i-1], withoutQuote(w.rows[i])
		startsLine := w.wouldFit(previous, row) || strings.HasSuffix(previous, " END")
		if startsLine && !w.starts.has(row) {
			w.starts = append(w.starts, startShape(row))
		}
	}
	w.splits = w.splitsLongWords()
	return w, w.longest >= minWrap
}

// maxWrappedLine bounds the work on a line, which is checked again at every row.
const maxWrappedLine = 16 << 10

// maxLineStarts bounds the shapes that each row is compared with. A log has a few.
const maxLineStarts = 64

// wouldFit reports whether the first word of next would have fitted at the end of row.
func (w *wordWrap) wouldFit(row, next string) bool {
	word, _, _ := strings.Cut(strings.TrimPrefix(next, " "), " ")
	// A break may have swallowed two spaces, and some programs keep a column for the one after the word.
	const spaces = 3
	return lineWidth(strings.TrimRight(row, " "))+lineWidth(word)+spaces <= w.width
}

// join returns the line that starts at a row, and how many rows it has.
func (w *wordWrap) join(first int) (string, int) {
	var line strings.Builder
	line.WriteString(w.rows[first])
	end := first + 1
	for ; end < len(w.rows); end++ {
		row, next := w.rows[end-1], withoutQuote(w.rows[end])
		if !w.continues(line.String(), row, next) {
			break
		}
		inWord := w.splits && w.isFullWord(row) && !strings.HasPrefix(next, "(")
		if !inWord && !strings.HasSuffix(row, " ") {
			line.WriteByte(' ')
		}
		line.WriteString(next)
	}
	return line.String(), end - first
}

// continues reports whether the next row belongs to the line joined so far, which ends with the given row.
func (w *wordWrap) continues(line, row, next string) bool {
	if next == "" || len(line) > maxWrappedLine || strings.HasPrefix(next, "  ") || w.wouldFit(row, next) {
		return false
	}
	if logtime.OwnKlogHeader(line) >= 0 && strings.HasPrefix(next, "Trace[") {
		return true
	}
	return !w.starts.beginsAfter(row, next) && !endsRecordLine(line)
}

// isFullWord reports whether row is one word, and as long as any row.
func (w *wordWrap) isFullWord(row string) bool { return lineWidth(row) == w.longest && isOneWord(row) }

// splitsLongWords reports whether the longest rows are parts of words, and not words that stick out.
// Parts all have the true width, and end where a record has no space.
func (w *wordWrap) splitsLongWords() bool {
	parts := 0
	for i, row := range w.rows[:max(0, len(w.rows)-1)] {
		next := withoutQuote(w.rows[i+1])
		atSpace := strings.HasSuffix(row, "]") || strings.HasSuffix(row, ";") || strings.HasPrefix(next, "(")
		if w.isFullWord(row) && !atSpace && !w.starts.has(next) {
			parts++
		}
	}
	// Rows of several words come within about a word of the true width.
	const wordLength = 8
	return parts > 1 || parts == 1 && w.longest <= w.width+wordLength
}

// brokenWidths returns the widths at which a line's rows were broken, other than inside a long word.
func (w *wordWrap) brokenWidths(rows []string) (widths []int) {
	for _, row := range rows[:len(rows)-1] {
		if !w.splits || !w.isFullWord(row) {
			widths = append(widths, lineWidth(row))
		}
	}
	return widths
}

// isRagged reports whether the broken rows differ too much in width to have been broken at one column.
func (w *wordWrap) isRagged(widths []int) bool {
	full := slices.Max(widths)
	switch {
	case w.splits:
		full = w.longest
	case len(widths) == 1:
		full = w.width
	}
	short := 0
	for _, width := range widths {
		if width <= full-raggedBy {
			short++
		}
	}
	return 4*short >= len(widths)
}

// isWholeRecord reports whether a line is all of a kind of record that never holds a newline itself.
func isWholeRecord(line string) bool {
	line = strings.TrimRight(line, " ")
	if recordObject(line) >= 0 {
		return endsRecordLine(line)
	}
	isHeader := strings.Contains(line, "Trace[") && strings.Contains(line, "(total time: ")
	return (isHeader || isPlainRecord(line)) && !unfinished(line)
}

// isPlainRecord reports whether a line is a record that is not JSON, from its first words to its last: one of
// etcd's slow applies, a line of the request log, or one of kine's statements in either form.
// Every row of every small file comes here, so a pattern runs only on a line that has its words.
func isPlainRecord(line string) bool {
	const status = " resp=200"
	return strings.HasSuffix(line, " to execute") ||
		strings.HasPrefix(line[max(0, len(line)-len(status)):], " resp=") && requestLine.MatchString(line) ||
		strings.Contains(line, `msg="Slow SQL`) && slowStatement.MatchString(line)
}

var (
	requestLine   = regexp.MustCompile(`verb=".* resp=\d{3}$`)
	slowStatement = regexp.MustCompile(`msg="Slow SQL(?: \(started: .*|: .* started="[^"]*)"$`)
)

// endsRecordLine reports whether a line ends as a block's line or a JSON record does.
func endsRecordLine(line string) bool {
	line = strings.TrimRight(line, " ,")
	open := recordObject(line)
	if open < 0 {
		tail := line[max(0, len(line)-48):]
		// In kine's "Slow SQL" line a statement follows the times, so they do not end the line.
		isTimed := hasTimes(tail) && !strings.Contains(line, "Slow SQL")
		return strings.HasSuffix(tail, " END") || isTimed || isPlainRecord(line)
	}
	if !strings.HasSuffix(line, "}") {
		return false
	}
	_, whole := jsonscan.SkipValue(line, open, 1)
	return whole
}

// recordObject returns where a JSON object opens after a line's prefix, or -1. One in a block's fields does not count.
func recordObject(line string) int {
	open := jsonscan.ObjectStart(line, 0, min(len(line), maxPrefix))
	if open < 0 || strings.Contains(line[:open], "Trace[") {
		return -1
	}
	return open
}

func startsWithTime(row string) bool {
	_, n := logtime.Prefix(strings.TrimPrefix(row, `time="`))
	return n > 0
}

func isOneWord(row string) bool { return !strings.Contains(strings.TrimSpace(withoutQuote(row)), " ") }

// withoutQuote takes off the marks with which a reply starts every row.
func withoutQuote(row string) string {
	for strings.HasPrefix(row, "> ") || strings.HasPrefix(row, ">>") {
		row = strings.TrimPrefix(row[1:], " ")
	}
	return row
}
