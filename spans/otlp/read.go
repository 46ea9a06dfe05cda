package otlp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/spans"
)

// maxLineBytes is room for the largest trace, with every byte of it escaped.
const maxLineBytes = 64 << 20

var (
	byteOrderMark = []byte("\uFEFF")
	fileStart     = regexp.MustCompile(`^\x{FEFF}?\s*\{\s*"resourceSpans"`)
)

// Recognise reports whether head, the first 64 bytes or more of a file, begins OTLP JSON traces.
func Recognise(head []byte) bool { return fileStart.Match(head) }

// A LineError is a line of a file that could not be read.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// Read yields the traces of a file that [Write] wrote, with their ids. For a line
// that is damaged it yields a [*LineError] and no trace, and goes on to the next.
func Read(r io.Reader) iter.Seq2[*spans.Trace, error] {
	type line struct {
		number int
		text   []byte
		traces []*spans.Trace
		err    error
	}
	lines := func(yield func(line) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, maxLineBytes)
		number := 1
		for ; scanner.Scan(); number++ {
			text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), byteOrderMark))
			if len(text) > 0 && !yield(line{number: number, text: bytes.Clone(text)}) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(line{number: number, err: errors.New("the line is too long to be from retrospan convert; the rest is not read")})
		} else if err != nil {
			yield(line{number: number, err: err})
		}
	}
	return func(yield func(*spans.Trace, error) bool) {
		var d decoder
		for l := range ordered.Map(lines, func(l line) line {
			if l.err == nil {
				l.traces, l.err = d.line(l.text)
			}
			return l
		}) {
			if l.err != nil && !yield(nil, &LineError{Line: l.number, Err: l.err}) {
				return
			}
			for _, t := range l.traces {
				if !yield(t, nil) {
					return
				}
			}
		}
	}
}
