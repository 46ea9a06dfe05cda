// Package spill keeps slices in memory while they are few, and in a temporary file once they pass a budget.
//
// The file has no name, so only this process can read it, and it is gone after any exit, even a kill.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"
)

// pageSize is how much is written at once. Whole pages cost the kernel least, and larger ones no less.
const pageSize = 64 << 10

// A File holds slices, one after the other. It is safe for concurrent use. The disk space is freed by [File.Close],
// or once the File is garbage.
type File struct {
	mu     sync.Mutex
	budget int64
	size   int64
	// pages hold the bytes in order. Only the last is not full. Those from firstHeld on are still in memory.
	pages     []page
	firstHeld int

	disk     *os.File
	diskSize int64
	// spare are the offsets of the disk's pages that were freed. Writing there again takes no more space, and a third
	// of the time.
	spare []int64
	err   error
}

type page struct {
	bytes  []byte // bytes is nil once the page is on disk or freed.
	offset int64  // offset is where the page lies in the file on disk.
	freed  int    // how many bytes have been freed
}

// New returns a file that stays in memory for as long as it holds no more than budget bytes.
func New(budget int64) *File { return &File{budget: budget, pages: make([]page, 1)} }

// StayInMemory lifts the budget of a file that has not passed it yet.
func (f *File) StayInMemory() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.budget = math.MaxInt64
}

// append adds bytes to the end of the file. The caller holds the lock.
func (f *File) append(bytes []byte) {
	for len(bytes) > 0 && f.pages != nil {
		last := &f.pages[len(f.pages)-1]
		n := min(len(bytes), pageSize-len(last.bytes))
		last.bytes, bytes = append(last.bytes, bytes[:n]...), bytes[n:]
		f.size += int64(n)
		if f.size > f.budget && f.disk == nil && f.err == nil {
			f.create()
		}
		if len(last.bytes) == pageSize {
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
	var reused []byte
	for ; f.disk != nil && f.err == nil && f.firstHeld < len(f.pages); f.firstHeld++ {
		if full := &f.pages[f.firstHeld]; full.bytes != nil {
			reused = f.write(full)
		}
	}
	f.pages = append(f.pages, page{bytes: slices.Grow(reused[:0], pageSize)})
}

// write moves a page to the disk, and returns its memory.
func (f *File) write(full *page) (unused []byte) {
	if len(f.spare) == 0 {
		f.spare = append(f.spare, f.diskSize)
		f.diskSize += pageSize
	}
	full.offset, f.spare = f.spare[len(f.spare)-1], f.spare[:len(f.spare)-1]
	if _, err := f.disk.WriteAt(full.bytes, full.offset); err != nil {
		f.err = newError(err)
		return nil
	}
	unused, full.bytes = full.bytes, nil
	return unused
}

// readAt fills bytes from an offset.
func (f *File) readAt(bytes []byte, offset int64) error {
	for len(bytes) > 0 {
		n := min(len(bytes), int(pageSize-offset%pageSize))
		if err := f.readInPage(bytes[:n], offset); err != nil {
			return f.fail(newReadError(err))
		}
		bytes, offset = bytes[n:], offset+int64(n)
	}
	return nil
}

func (f *File) readInPage(bytes []byte, offset int64) error {
	f.mu.Lock()
	if f.pages == nil {
		f.mu.Unlock()
		return os.ErrClosed
	}
	holder := f.pages[offset/pageSize]
	if holder.bytes != nil {
		copy(bytes, holder.bytes[offset%pageSize:])
		f.mu.Unlock()
		return nil
	}
	f.mu.Unlock() // others need not wait for the disk
	_, err := f.disk.ReadAt(bytes, holder.offset+offset%pageSize)
	return err
}

// free gives up some bytes. A page is used again once all its bytes have been given up.
func (f *File) free(offset, length int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for length > 0 && f.pages != nil {
		n := min(length, pageSize-offset%pageSize)
		holder := &f.pages[offset/pageSize]
		holder.freed += int(n)
		if holder.freed == pageSize {
			if holder.bytes == nil {
				f.spare = append(f.spare, holder.offset)
			}
			holder.bytes = nil
		}
		offset, length = offset+n, length-n
	}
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
		_ = f.disk.Close() // The error is ignored, since nothing in the file is wanted any more.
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
