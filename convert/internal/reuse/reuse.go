// Package reuse lets one window of time after another use the same memory, which then stays in its core's cache and
// makes no garbage.
package reuse

import (
	"slices"
	"sync"
)

// Zeroed returns n zero values, in the memory of old if that has room.
func Zeroed[T any](old []T, n int) []T {
	values := slices.Grow(old[:0], n)[:n]
	clear(values)
	return values
}

// A Pool holds values that are no longer in use. The zero Pool is empty. It is safe for concurrent use.
type Pool[T any] struct{ idle sync.Pool }

// Take returns a value that was put in the pool, as it was left, or else a zero one.
func (p *Pool[T]) Take() *T {
	if value, isReused := p.idle.Get().(*T); isReused {
		return value
	}
	return new(T)
}

// Put adds a value that nothing refers to any more.
func (p *Pool[T]) Put(value *T) { p.idle.Put(value) }
