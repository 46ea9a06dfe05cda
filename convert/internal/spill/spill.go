// Package spill keeps slices in memory while they are few, and in a temporary file once they pass a budget.
//
// The file has no name, so only this process can read it, and it is gone after any exit, even a kill.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"unsafe"
)

// A File holds slices. It is safe for concurrent use. The disk space is freed by [File.Close],
// or once the File is garbage.
type File struct {
	budget int64

	mu sync.Mutex
	// held are the blobs that are in memory. There are none once disk is open.
	held []*blob
	size int64
	disk *os.File
	err  error
}

// A blob is the bytes of one slice, and where they lie in the file.
type blob struct {
	bytes  []byte // nil once they are on disk
	offset int64
}

// New returns a file that stays in memory for as long as it holds no more than budget bytes.
func New(budget int64) *File { return &File{budget: budget} }

// A Slice is a slice that was put in a [File]. The zero Slice is empty.
type Slice[T any] struct {
	file   *File
	blob   *blob
	// start is the index in the blob of the slice's first value.
	start, length int
}

// Put takes over values, whose type must hold no pointers. If they cannot be written, [File.Err] says why.
// With a nil file, they stay in memory.
func Put[T any](f *File, values []T) Slice[T] {
	if len(values) == 0 {
		return Slice[T]{}
	}
	b := &blob{bytes: bytesOf(values)}
	if f != nil {
		for _, unwritten := range f.add(b) {
			f.write(unwritten)
		}
	}
	return Slice[T]{file: f, blob: b, length: len(values)}
}

// Len is the number of values.
func (s Slice[T]) Len() int { return s.length }

// Part returns the values from one index up to another. Its Get reads only those from the disk.
func (s Slice[T]) Part(from, to int) Slice[T] {
	s.start, s.length = s.start+from, to-from
	return s
}

// Get returns the values, which must not be changed. If they cannot be read, [File.Err] says why too.
func (s Slice[T]) Get() ([]T, error) {
	if s.length == 0 {
		return nil, nil
	}
	held, disk := s.file.locate(s.blob)
	skipped := s.start * int(unsafe.Sizeof(*new(T)))
	if held != nil {
		return unsafe.Slice((*T)(unsafe.Pointer(&held[skipped])), s.length), nil
	}
	values := make([]T, s.length)
	_, err := disk.ReadAt(bytesOf(values), s.blob.offset+int64(skipped))
	if err != nil {
		return nil, s.file.fail(newReadError(err))
	}
	return values, nil
}

// locate returns a blob's bytes if they are in memory, and else the file that has them.
func (f *File) locate(b *blob) (held []byte, disk *os.File) {
	if f == nil {
		return b.bytes, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return b.bytes, f.disk
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

// add gives a blob its offset, and returns the blobs that must now be written.
func (f *File) add(b *blob) (unwritten []*blob) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b.offset = f.size
	f.size += int64(len(b.bytes))
	f.held = append(f.held, b)
	if f.size <= f.budget || f.err != nil {
		return nil
	}
	if f.disk == nil {
		disk, err := createUnnamed()
		if err != nil {
			f.err = newError(err)
			return nil
		}
		f.disk = disk
	}
	unwritten, f.held = f.held, nil
	return unwritten
}

func (f *File) write(b *blob) {
	_, err := f.disk.WriteAt(b.bytes, b.offset)
	if err != nil {
		_ = f.fail(newError(err))
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	b.bytes = nil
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
	f.held = nil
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
