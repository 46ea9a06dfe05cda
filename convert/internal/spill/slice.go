package spill

import (
	"math"
	"slices"
	"unsafe"
)

// A Slice is a slice that was put in a [File]. The zero Slice is empty.
type Slice[T any] struct {
	file   *File
	offset int64
	length int
}

// Put copies values, whose type must hold no pointers, into a file. If they cannot be written, [File.Err] says why.
// With a nil file, the copy stays in memory for as long as the Slice does.
func Put[T any](f *File, values []T) Slice[T] {
	return put[T](f, len(values), func(f *File) { f.append(bytesOf(values)) })
}

// PutEach is [Put] for the values that pointers lead to.
func PutEach[T any](f *File, pointers []*T) Slice[T] {
	return put[T](f, len(pointers), func(f *File) {
		var values [64]T
		for some := range slices.Chunk(pointers, len(values)) {
			for i, value := range some {
				values[i] = *value
			}
			f.append(bytesOf(values[:len(some)]))
		}
	})
}

func put[T any](f *File, length int, write func(*File)) Slice[T] {
	if length == 0 {
		return Slice[T]{}
	}
	if f == nil {
		f = New(math.MaxInt64)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	offset := f.size
	write(f)
	return Slice[T]{file: f, offset: offset, length: length}
}

// Len is the number of values.
func (s Slice[T]) Len() int { return s.length }

// Free lets the file use the slice's space again. It must be called at most once, and nothing of the slice may be read
// afterwards.
func (s Slice[T]) Free() {
	if s.length > 0 {
		s.file.free(s.offset, sizeOf[T](s.length))
	}
}

func sizeOf[T any](count int) int64 {
	var value T
	return int64(count) * int64(unsafe.Sizeof(value))
}

// Get returns a copy of the values. If they cannot be read, [File.Err] says why too.
func (s Slice[T]) Get() ([]T, error) { return s.GetInto(nil) }

// GetInto is [Slice.Get] into the memory of old, if that has room.
func (s Slice[T]) GetInto(old []T) ([]T, error) {
	if s.length == 0 {
		return old[:0], nil
	}
	values := old[:min(s.length, cap(old))]
	if len(values) < s.length {
		values = make([]T, s.length, s.length+cap(old)/4)
	}
	if err := s.file.readAt(bytesOf(values), s.offset); err != nil {
		return nil, err
	}
	return values, nil
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), sizeOf[T](len(values)))
}
