package envelope

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

const (
	chunkBytes = 512 << 10
	// longLine is the length from which a line is cut between records, where it can be.
	longLine = 8 << 20
	// MaxLine is the limit on a line that shows no place to cut it.
	MaxLine = 512 << 20
	// cutSearch is how many lines from a chunk's end are tried as the start of the next.
	cutSearch = 200
)

// A Chunk is a run of lines that can be scanned without its neighbours. Where
// chunks end depends on the content alone.
type Chunk struct {
	Line  int // the number of its first line, counted from the start of the log's oldest file
	Bytes int
	// FirstFile and Files say which of the log's files it has lines of, counted from the oldest.
	FirstFile, Files int
	data             []byte
	// fileStarts has the line at which each of those files starts.
	fileStarts []int
	// asWritten is set for text from a log that is being followed. It is never repaired as a paste, however short.
	asWritten bool
}

// Locate returns which of the chunk's files a line is in, and its number in that file.
func (c Chunk) Locate(line int) (file, lineInFile int) { return locate(c.fileStarts, line) }

func locate(fileStarts []int, line int) (file, lineInFile int) {
	if len(fileStarts) == 0 {
		return 0, line
	}
	for file = len(fileStarts) - 1; file > 0 && fileStarts[file] > line; {
		file--
	}
	return file, line - fileStarts[file] + 1
}

var buffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

func newBuffer() []byte { return buffers.Get().(*[chunkBytes]byte)[:0] }

// Text returns the chunk's text, which is valid until [Chunk.Release].
func (c Chunk) Text() string { return asString(c.data) }

// Release lets the chunk's memory be used again.
func (c Chunk) Release() {
	if wipeReleased {
		clear(c.data)
	}
	if cap(c.data) == chunkBytes {
		buffers.Put((*[chunkBytes]byte)(c.data[:chunkBytes]))
	}
}

// Chunks decodes a log of one file and cuts it into chunks, as a [Chunker] does.
func Chunks(r io.Reader) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		var c Chunker
		for chunk, err := range c.Read(r) {
			if !yield(chunk, err) {
				return
			}
		}
		if rest := c.Rest(); rest.Bytes > 0 {
			yield(rest, nil)
		}
	}
}

// A Chunker cuts a log into chunks. They run on from one rotation into the next, so that
// it makes no difference where the log was rotated. The zero value is ready for use.
type Chunker struct {
	// Bytes counts the text of the last file that was read.
	Bytes int64

	buf []byte
	// lines counts the lines before buf.
	lines      int
	fileStarts []int
}

// Read decodes the log's next file, and yields the chunks that are full. An error that ends the reading,
// or a line over [MaxLine], is yielded after the chunks before it.
func (c *Chunker) Read(r io.Reader) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		c.startFile()
		r := decode(r)
		skipping := false // set while the rest of a line over MaxLine is dropped
		for {
			if len(c.buf) == cap(c.buf) {
				c.buf = append(make([]byte, 0, min(4*cap(c.buf), MaxLine)), c.buf...)
			}
			before := len(c.buf)
			var err error
			c.buf, err = fill(r, c.buf)
			c.Bytes += int64(len(c.buf) - before)
			if skipping {
				end := bytes.IndexByte(c.buf, '\n')
				skipping = end < 0
				if skipping {
					end = len(c.buf)
				}
				c.buf = c.buf[:copy(c.buf, c.buf[end:])]
			}
			if err != nil {
				if err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut stream
					yield(Chunk{}, err)
				}
				return
			}
			switch cut := findCut(Chunk{data: c.buf}.Text()); {
			case cut > 0:
				if !yield(c.take(cut), nil) {
					return
				}
			case len(c.buf) >= MaxLine:
				c.buf, skipping = newBuffer(), true
				_, line := locate(c.fileStarts, c.lines+1)
				if !yield(Chunk{}, fmt.Errorf("line %d is over the limit of %d MiB and was passed over; "+
					"if it is JSON, put one entry on each line with jq -c '.[]'", line, MaxLine>>20)) {
					return
				}
			}
		}
	}
}

func (c *Chunker) startFile() {
	if c.buf == nil {
		c.buf = newBuffer()
	}
	if len(c.buf) > 0 && c.buf[len(c.buf)-1] != '\n' {
		c.buf = append(c.buf, '\n')
	}
	c.fileStarts = append(c.fileStarts, c.lines+bytes.Count(c.buf, []byte{'\n'})+1)
	c.Bytes = 0
}

// take returns the first n bytes of the buffer as a chunk.
func (c *Chunker) take(n int) Chunk {
	chunk := Chunk{Line: c.lines + 1, Bytes: n, data: c.buf[:n]}
	c.lines += bytes.Count(chunk.data, []byte{'\n'})
	chunk.FirstFile, _ = locate(c.fileStarts, chunk.Line)
	last, _ := locate(c.fileStarts, c.lines+1)
	chunk.fileStarts = c.fileStarts[chunk.FirstFile : last+1]
	chunk.Files = len(chunk.fileStarts)
	c.buf = append(newBuffer(), c.buf[n:]...)
	return chunk
}

// Rest ends the log, and returns its last chunk, which may be empty. The chunker is then ready for another log.
func (c *Chunker) Rest() (rest Chunk) {
	if len(c.buf) > 0 {
		rest = c.take(len(c.buf))
	}
	Chunk{data: c.buf}.Release()
	*c = Chunker{}
	return rest
}

func fill(r io.Reader, buf []byte) ([]byte, error) {
	for len(buf) < cap(buf) {
		n, err := r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		if err != nil {
			return buf, err
		}
	}
	return buf, nil
}

// decode turns UTF-16 into UTF-8 and drops a byte order mark. Other bytes pass as
// they are, since the parts of a record that matter are ASCII.
func decode(r io.Reader) io.Reader {
	head, err := fill(r, make([]byte, 0, 4))
	if err != nil {
		r = failing{err}
	}
	order := unicode.LittleEndian
	switch {
	case len(head) < 4:
		return io.MultiReader(bytes.NewReader(head), r)
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		order = unicode.BigEndian
	default:
		return io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, []byte("\uFEFF"))), r)
	}
	decoder := unicode.UTF16(order, unicode.UseBOM).NewDecoder()
	return transform.NewReader(io.MultiReader(bytes.NewReader(head), r), decoder)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// findCut returns where the next chunk should start, or 0 to read on.
func findCut(text string) int {
	if startsBatch(text) {
		return cutBatches(text)
	}
	lastEnd := strings.LastIndexByte(text, '\n')
	if lastEnd < 0 {
		return cutLongLine(text)
	}
	end := lastEnd
	for range cutSearch {
		start := strings.LastIndexByte(text[:end], '\n') + 1
		if start < len(text)/2 {
			break
		}
		previous := text[strings.LastIndexByte(text[:start-1], '\n')+1 : start]
		if startsRecord(text[start:end]) && !mayBeContinued(previous) {
			return start
		}
		end = start - 1
	}
	return lastEnd + 1
}

// startsRecord reports whether a line cannot be the rest of the line before it.
func startsRecord(line string) bool {
	head := line[:min(len(line), maxPrefix)]
	return strings.TrimSpace(head) == "{" || strings.Contains(head, `{"`) || logtime.NextKlogHeader(head) >= 0
}

// mayBeContinued reports whether a line may be continued by the next, even if that looks like a start.
func mayBeContinued(line string) bool {
	if strings.Contains(line, string(cueStderrPiece)) || strings.Contains(line, string(cueStdoutPiece)) {
		return true
	}
	if strings.HasPrefix(line, `{"log":"`) && !strings.Contains(line, `\n","stream"`) {
		return true
	}
	return (strings.Contains(line, "Trace") || strings.Contains(line, "s] [")) && !strings.Contains(line, " END")
}

// cutLongLine finds the last record's start in a log that has lost its newlines.
func cutLongLine(text string) int {
	if len(text) < longLine {
		return 0
	}
	tail := len(text) - chunkBytes/2
	at := strings.Index(text[tail:], `{"level":"`)
	if at < 0 {
		at = logtime.NextKlogHeader(text[tail:])
	}
	if at < 0 {
		return 0
	}
	return tail + at
}
