package ordered

import (
	"iter"
	"sync"
)

// A Turn is an item of parallel work, of which one step must be done in the order of the items.
type Turn[T any] struct {
	Item T
	// Pass lets the next item do its step. It must be called whatever happens, and may be called again.
	Pass func()

	previous <-chan struct{}
}

// InTurns gives each item its turn, for [Map] or [MapLarge], which start their work in order.
func InTurns[T any](items iter.Seq[T]) iter.Seq[Turn[T]] {
	return func(yield func(Turn[T]) bool) {
		previous := make(chan struct{})
		close(previous)
		for item := range items {
			turn, passed := Turn[T]{Item: item, previous: previous}, make(chan struct{})
			turn.Pass = sync.OnceFunc(func() {
				turn.Wait() // an item that skips its step must not let a later one overtake an earlier
				close(passed)
			})
			if !yield(turn) {
				return
			}
			previous = passed
		}
	}
}

// Wait returns once every earlier item has passed its turn on.
func (t Turn[T]) Wait() { <-t.previous }
