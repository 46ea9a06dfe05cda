package tree

import (
	"sync"

	"go.opentelemetry.io/otel/attribute"
)

// An arena hands out lists of attributes from blocks, since their lengths are not
// known beforehand, and growing each list was most of the cost of a span.
type arena struct{ free []attribute.KeyValue }

const arenaBlock, arenaRoom = 500, 40

var arenas = sync.Pool{New: func() any { return new(arena) }}

// open returns an empty list to append to. It must be closed before the next is opened.
func (a *arena) open() []attribute.KeyValue {
	if len(a.free) < arenaRoom {
		a.free = make([]attribute.KeyValue, arenaBlock)
	}
	return a.free[:0]
}

// close ends the list, leaving room for spare more attributes.
func (a *arena) close(list []attribute.KeyValue, spare int) []attribute.KeyValue {
	n := len(list) + spare
	if n > len(a.free) { // it outgrew the block
		a.free = nil
		return list
	}
	a.free = a.free[n:]
	return list[:len(list):n]
}
