package bundle

import (
	"bufio"
	"sync"
)

// buffers are shared because a must-gather holds thousands of small files.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// unpack yields the files in s: itself if it is text, else those of the layer below.
func (d *disk) unpack(at place, s *stream) {
	r := buffers.Get().(*bufio.Reader)
	r.Reset(s)
	defer func() {
		r.Reset(nil)
		buffers.Put(r)
	}()

	var err error
	switch f := sniff(r); {
	case s.failed() && (f == formatBinary || r.Buffered() == 0):
		err = s.err
	case f == formatText:
		d.emit(at, File{Content: content{s, r}})
	case f == formatBinary:
		d.emit(at, File{Skipped: Binary})
	case s.depth == maxDepth:
		err = errTooDeep
	case f == formatTar:
		err = d.untar(at, s, r)
	case f == formatZip:
		err = d.unzip(at, s, r)
	default:
		decoder := decompress(f, r)
		defer closeReader(decoder)
		inner := s.layer(f, decoder)
		inner.packed = func() int64 { return s.given - int64(r.Buffered()) }
		d.unpack(at, inner)
	}
	if err != nil {
		s.fail(at, err)
	}
}

// admit counts one more member, and reports a limit that the file has passed.
func (d *disk) admit() error {
	if d.members++; d.members > d.limits.members && d.refused == nil {
		d.refused = d.limits.errTooManyMembers()
	}
	return d.refused
}
