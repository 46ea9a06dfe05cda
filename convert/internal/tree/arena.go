package tree

import (
	"sync"
	"sync/atomic"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// An arena hands out spans and their lists from blocks. Allocating each by itself was most of the cost of a span.
type arena struct {
	attributes supply[byte]
	spans      supply[spans.Span]
	children   supply[*spans.Span]
	links      supply[spans.Link]
	// lent counts the traces that still use the arena. When none does, its blocks can be used again.
	lent atomic.Int32
}

// A supply hands out values of one type, cut from the front of a larger block.
type supply[T any] struct {
	free []T
	// borrowed are the blocks that go back to their pool.
	borrowed []*[]T
}

// A blockPool has blocks of one small size, so that an arena holds little more than its traces need.
type blockPool[T any] struct {
	size int
	// isPlain is set if the values hold no pointers and are written before they are read, so need no clearing.
	isPlain bool
	idle    sync.Pool
}

var (
	attributeBlocks = &blockPool[byte]{size: 16 << 10, isPlain: true}
	spanBlocks      = &blockPool[spans.Span]{size: 48}
	childBlocks     = &blockPool[*spans.Span]{size: 256}
	linkBlocks      = &blockPool[spans.Link]{size: 64}
)

// attributeSpace is the least capacity of a new list of attributes, in bytes.
const attributeSpace = 2 << 10

// keptArenas serve the traces that are never released. The unused end of each arena's last block serves the next trace.
var keptArenas = sync.Pool{New: func() any { return new(arena) }}

// reserve makes sure that n values are free. If borrow is set, a new block is taken from the pool, to be returned
// later.
func (s *supply[T]) reserve(n int, pool *blockPool[T], borrow bool) {
	if len(s.free) >= n {
		return
	}
	if !borrow || n > pool.size {
		s.free = make([]T, max(n, pool.size))
		return
	}
	block, _ := pool.idle.Get().(*[]T)
	if block == nil {
		block = new(make([]T, pool.size))
	}
	s.free, s.borrowed = *block, append(s.borrowed, block)
}

// take returns n empty values.
func (s *supply[T]) take(n int, pool *blockPool[T], borrow bool) []T {
	s.reserve(n, pool, borrow)
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// giveBack clears the borrowed blocks and returns them to the pool. Clearing them makes a use after release fail early.
func (s *supply[T]) giveBack(pool *blockPool[T]) {
	for _, block := range s.borrowed {
		if !pool.isPlain {
			clear(*block)
		}
		pool.idle.Put(block)
	}
}

func (a *arena) isLent() bool { return a.lent.Load() > 0 }

// newSpans returns n empty spans.
func (a *arena) newSpans(n int) []spans.Span { return a.spans.take(n, spanBlocks, a.isLent()) }

// newTrace returns a sealed trace.
func (a *arena) newTrace(root *spans.Span) *spans.Trace {
	t := &spans.Trace{Root: root}
	t.Seal()
	if a.isLent() {
		t.Memory = a
	}
	return t
}

// addChild appends to a span's children. Most spans have one or two.
func (a *arena) addChild(parent, child *spans.Span) {
	if n := len(parent.Children); n == cap(parent.Children) {
		larger := a.children.take(max(2*n, 2), childBlocks, a.isLent())
		parent.Children = larger[:copy(larger, parent.Children)]
	}
	parent.Children = append(parent.Children, child)
}

// addLink appends to a span's links. Most spans have at most one.
func (a *arena) addLink(span *spans.Span, link spans.Link) {
	if span.Links == nil {
		span.Links = a.links.take(1, linkBlocks, a.isLent())[:0]
	}
	span.Links = append(span.Links, link)
}

// open gives a span an empty list of attributes, and returns it. It must be closed before the next is opened.
func (a *arena) open(span *spans.Span) *attrlist.List {
	a.attributes.reserve(attributeSpace, attributeBlocks, a.isLent())
	attrs := attributesOf(span)
	attrs.StoreIn(a.attributes.free)
	return attrs
}

// close ends the open list of attributes, and leaves it spare bytes for attributes that are added later.
func (a *arena) close(attrs *attrlist.List, spare int) {
	// The list may have outgrown the block, and moved to memory of its own.
	taken := min(attrs.Clip(spare), len(a.attributes.free))
	a.attributes.free = a.attributes.free[taken:]
}

// borrowArena returns an arena whose blocks go back to their pools once the given number of traces have released it.
func borrowArena(traces int) *arena {
	a := new(arena)
	a.lent.Store(int32(traces))
	return a
}

// Release implements [spans.Memory]. The last trace to release the arena returns its blocks to their pools.
func (a *arena) Release() {
	if a.lent.Add(-1) == 0 {
		a.attributes.giveBack(attributeBlocks)
		a.spans.giveBack(spanBlocks)
		a.children.giveBack(childBlocks)
		a.links.giveBack(linkBlocks)
	}
}
