// Package spill keeps slices in memory while they are few, and in a temporary file once they pass a budget.
//
// The file has no name, so only this process can read it, and it is gone after any exit, even a kill.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// pageSize is how much is written at once. Whole pages cost the kernel least, and larger ones no less.
const pageSize = 64 << 10

// A File holds slices, one after the other. It is safe for concurrent use. The disk space is freed by [File.Close],
// or once the File is garbage.
type File struct {
	budget int64

	mu sync.Mutex
	// The first written bytes are on disk, and the pages hold the others. Only the last page is not full.
	written, size int64
	pages         [][]byte
	disk          *os.File
	err           error
}

// New returns a file that stays in memory for as long as it holds no more than budget bytes.
func New(budget int64) *File { return &File{budget: budget, pages: [][]byte{nil}} }

// append adds bytes to the end of the file. The caller holds the lock.
func (f *File) append(bytes []byte) {
	for len(bytes) > 0 && f.pages != nil {
		last := &f.pages[len(f.pages)-1]
		n := min(len(bytes), pageSize-len(*last))
		*last, bytes = append(*last, bytes[:n]...), bytes[n:]
		f.size += int64(n)
		if f.size > f.budget && f.disk == nil && f.err == nil {
			f.create()
		}
		if len(*last) == pageSize {
			f.turnPage()
		}
	}
}

func (f *File) create() {
	disk, err := createUnnamed()
	if err != nil {
		f.err = newError(err)
		return
	}
	f.disk = disk
}

// turnPage follows a full page with an empty one. Past the budget, it first moves the full ones to the disk.
func (f *File) turnPage() {
	var spare []byte
	for f.disk != nil && f.err == nil && len(f.pages) > 0 {
		if _, err := f.disk.WriteAt(f.pages[0], f.written); err != nil {
			f.err = newError(err)
			break
		}
		f.written += pageSize
		spare, f.pages = f.pages[0], slices.Delete(f.pages, 0, 1)
	}
	f.pages = append(f.pages, slices.Grow(spare[:0], pageSize))
}

// readAt fills bytes from an offset.
func (f *File) readAt(bytes []byte, offset int64) error {
	onDisk, err := f.readPages(bytes, offset)
	if err == nil && len(onDisk) > 0 {
		_, err = f.disk.ReadAt(onDisk, offset)
	}
	if err != nil {
		return f.fail(newReadError(err))
	}
	return nil
}

// readPages fills the end of bytes, as far as that is in memory. It returns the start, which is on disk.
func (f *File) readPages(bytes []byte, offset int64) (onDisk []byte, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pages == nil {
		return nil, os.ErrClosed
	}
	split := min(max(f.written-offset, 0), int64(len(bytes)))
	for filled := split; filled < int64(len(bytes)); {
		at := offset + filled - f.written
		filled += int64(copy(bytes[filled:], f.pages[at/pageSize][at%pageSize:]))
	}
	return bytes[:split], nil
}

// fail keeps the first error, and returns it.
func (f *File) fail(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err = err
	}
	return f.err
}

// IsOnDisk reports whether the file has passed its budget.
func (f *File) IsOnDisk() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.disk != nil
}

// Err returns the first failure to write or read the file.
func (f *File) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Close frees the disk space. No slice of the file may be read afterwards.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pages = nil
	if f.disk != nil {
		_ = f.disk.Close() // nothing in it is wanted any more
	}
}

// withoutPath drops the name of the file, which the user cannot find.
func withoutPath(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err
	}
	return err
}

func newReadError(cause error) error {
	return fmt.Errorf("the temporary file in %s cannot be read back: %w; set %s to a folder on another disk",
		os.TempDir(), withoutPath(cause), folderVariable)
}

func newError(cause error) error {
	return fmt.Errorf("a bundle of this size needs a temporary file, and %s cannot hold it: %w; "+
		"set %s to a folder that you can write to, with as much free space as the logs take",
		os.TempDir(), withoutPath(cause), folderVariable)
}
