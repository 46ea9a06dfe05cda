package bundle

import (
	"context"
	"errors"
	"io"
	"os"
)

// A diskFile is one file on disk, or one pipe, while it is read. It reports progress
// and keeps the totals that the limits apply to.
type diskFile struct {
	*walker
	source  io.Reader
	file    *os.File // file is set only if the source can be read at any offset.
	size    int64    // size is the file's size when the input was listed.
	release func()

	consumed int64
	expanded [maxDepth + 1]int64 // bytes produced at each depth of unpacking
	members  int
	heldZip  int64
	refused  error // the error of a limit that the whole file has exceeded
	reported bool  // the caller has been given the error in refused
}

func (d *diskFile) fromFile(file *os.File, err error) error {
	if err != nil {
		return err
	}
	d.source, d.file = file, file
	d.release = func() { closeReader(file) }
	return nil
}

func (d *diskFile) fromStdin(stdin io.Reader) {
	if file, _, ok := redirected(stdin); ok {
		d.source, d.file = file, file
		return
	}
	d.fromPipe(func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
}

func (d *diskFile) fromReader(reader io.Reader) {
	d.source = reader
	if file, _, ok := redirected(reader); ok {
		d.file = file
	}
}

// redirected reports whether stdin is a whole file, as after "< bundle.zip".
func redirected(stdin io.Reader) (file *os.File, size int64, ok bool) {
	file, ok = stdin.(*os.File)
	if !ok {
		return nil, 0, false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, false
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	return file, info.Size(), err == nil && offset == 0
}

// fromPipe reads in a goroutine, because opening or reading a pipe can block for
// ever and a cancelled walk must not wait for it.
func (d *diskFile) fromPipe(open func() (io.ReadCloser, error)) {
	r, w := io.Pipe()
	go func() {
		pipe, err := open()
		if err == nil {
			_, err = io.Copy(w, pipe)
			closeReader(pipe)
		}
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(d.ctx, func() { w.CloseWithError(d.ctx.Err()) })
	d.source = r
	d.release = func() {
		stop()
		closeReader(r)
	}
}

func (d *diskFile) Read(p []byte) (int, error) { return d.count(d.source.Read(p)) }

func (d *diskFile) ReadAt(p []byte, offset int64) (int, error) {
	return d.count(d.file.ReadAt(p, offset))
}

// count adds a read to the progress, but never beyond the file's listed size. A growing log and a zip's overlapping
// reads would both exceed that.
func (d *diskFile) count(n int, err error) (int, error) {
	step := int64(n)
	if d.size >= 0 {
		step = min(step, max(0, d.size-d.consumed))
	}
	d.consumed += step
	if step > 0 {
		d.advance(step)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = explainOpen(err)
	}
	return n, err
}

// finish closes the file, and counts what was passed over as read.
func (d *diskFile) finish() {
	if d.release != nil {
		d.release()
	}
	rest := d.size - d.consumed
	if rest > 0 && !d.stopped() {
		d.advance(rest)
	}
}
