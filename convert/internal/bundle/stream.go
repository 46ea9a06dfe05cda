package bundle

import (
	"bufio"
	"errors"
	"io"
)

// bufferSize is how much the decompressors are given at a time. Larger reads bypass the buffer.
const bufferSize = 64 << 10

// A stream is one layer of a file: its bytes on disk, what they decompress to, or
// an archive's member. It checks the limits, and repeats its first error, which
// would otherwise be lost to a Peek.
type stream struct {
	disk   *diskFile
	source io.Reader
	depth  int

	// format is the compression or archive that the stream was taken out of. It is unset at depth 0.
	format format
	outer  *stream // outer is the layer that the stream was taken out of, if any.
	// packed returns how many compressed bytes were read for the stream. It is nil if the stream is not compressed.
	packed func() int64

	given    int64
	err      error
	reported bool // the caller has been given err
}

func (d *diskFile) newStream(source io.Reader, depth int) *stream {
	return &stream{disk: d, source: source, depth: depth}
}

// layer returns the stream that source decodes from s.
func (s *stream) layer(f format, source io.Reader) *stream {
	inner := s.disk.newStream(source, s.depth+1)
	inner.format, inner.outer = f, s
	return inner
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.check()
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.source.Read(p)
	s.given += int64(n)
	s.disk.expanded[s.depth] += int64(n)
	if err != nil && !errors.Is(err, io.EOF) && s.outer != nil {
		err = s.outer.explain(s.format, err)
	}
	s.err = err
	return n, err
}

func (s *stream) check() error {
	d := s.disk
	err := d.ctx.Err()
	if err != nil || s.depth == 0 {
		return err
	}
	if d.refused == nil {
		d.refused = d.limits.checkExpansion(d.consumed, d.expanded[s.depth], d.limits.diskGrace)
	}
	if d.refused != nil || s.packed == nil {
		return d.refused
	}
	return d.limits.checkExpansion(s.packed(), s.given, d.limits.streamGrace)
}

// explain turns an error from decoding the stream into one for the user. If reading the stream itself failed, it
// returns that error, since the decoder's is only a symptom.
func (s *stream) explain(f format, err error) error {
	if s.failed() {
		return s.err
	}
	if _, ok := errors.AsType[advisedError](err); ok {
		return err
	}
	if s.disk.ctx.Err() != nil {
		return s.disk.ctx.Err()
	}
	return explainDecode(f, err)
}

func (s *stream) failed() bool { return s.err != nil && !errors.Is(s.err, io.EOF) }

// markReported notes that the caller has err, so that the layers which it came through
// do not report it again.
func (s *stream) markReported(err error) {
	if errors.Is(err, s.disk.refused) {
		s.disk.reported = true
	}
	for ; s != nil; s = s.outer {
		if errors.Is(err, s.err) {
			s.reported = true
		}
	}
}

// fail yields err as the error of the file at p, unless the caller has been given that error already.
func (s *stream) fail(p location, err error) {
	if s.reported && errors.Is(err, s.err) || s.disk.reported && errors.Is(err, s.disk.refused) {
		return
	}
	s.markReported(err)
	s.disk.emit(p, File{Err: err})
}

// content is a stream as the caller reads it.
type content struct {
	stream   *stream
	buffered *bufio.Reader
}

func (c content) Read(p []byte) (int, error) {
	if err := c.stream.disk.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.buffered.Read(p)
	if err != nil && err != io.EOF {
		c.stream.markReported(err)
	}
	return n, err
}
