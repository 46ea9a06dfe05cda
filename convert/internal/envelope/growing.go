package envelope

import (
	"bytes"
	"strings"
)

// A GrowingLog cuts a log into chunks while it is being written. The zero value is ready for use.
type GrowingLog struct {
	buf []byte
	// lines counts the lines before buf.
	lines int
}

// Append adds text, which may end anywhere.
func (g *GrowingLog) Append(text []byte) { g.buf = append(g.buf, text...) }

// Len is the number of bytes that are in no chunk yet.
func (g *GrowingLog) Len() int { return len(g.buf) }

// Records returns a chunk of the lines so far, without those of a record that may go on. It may be empty.
func (g *GrowingLog) Records() Chunk {
	if len(g.buf) >= longLine {
		return g.Lines()
	}
	text := Chunk{data: g.buf}.Text()
	cut := strings.LastIndexByte(text, '\n') + 1
	for range cutSearch {
		previous := strings.LastIndexByte(text[:max(cut-1, 0)], '\n') + 1
		if !mayBeContinued(text[previous:cut]) {
			break
		}
		cut = previous
	}
	return g.take(cut)
}

// Lines returns a chunk of all the whole lines so far. A line that grows too long is cut.
func (g *GrowingLog) Lines() Chunk {
	cut := bytes.LastIndexByte(g.buf, '\n') + 1
	if len(g.buf)-cut >= longLine {
		cut = len(g.buf)
	}
	return g.take(cut)
}

// Rest ends a file, and returns all that is left of it. Line numbers then start again for the next file.
func (g *GrowingLog) Rest() Chunk {
	rest := g.take(len(g.buf))
	g.lines = 0
	return rest
}

func (g *GrowingLog) take(n int) Chunk {
	if n == 0 {
		return Chunk{}
	}
	chunk := Chunk{Line: g.lines + 1, Bytes: n, Files: 1, data: g.buf[:n:n], asWritten: true}
	g.lines += bytes.Count(chunk.data, []byte{'\n'})
	// The rest is copied to a new buffer, so that a log that has gone quiet holds no large one.
	g.buf = append([]byte(nil), g.buf[n:]...)
	return chunk
}
