package ordered

import (
	"iter"
	"sync"

	"github.com/retrospan/retrospan/internal/abort"
)

// Ahead yields the items of in, which it pulls on a goroutine of its own, at most n ahead. It has stopped doing so when
// the loop ends.
func Ahead[T any](in iter.Seq[T], n int) iter.Seq[T] {
	return func(yield func(T) bool) {
		items, stop := make(chan T, n), make(chan struct{})
		var pullErr error
		var pulling sync.WaitGroup
		defer pulling.Wait()
		defer close(stop)
		pulling.Go(func() {
			defer close(items)
			pullErr = abort.Catch(func() error {
				for item := range in {
					select {
					case items <- item:
					case <-stop:
						return nil
					}
				}
				return nil
			})
		})
		for item := range items {
			if !yield(item) {
				return
			}
		}
		abort.If(pullErr)
	}
}
