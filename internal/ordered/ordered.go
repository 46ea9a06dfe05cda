// Package ordered spreads work over every core and keeps the results in order,
// so that output does not depend on the number of cores. Work that aborts does so in the caller; see [abort.If].
package ordered

import (
	"cmp"
	"iter"
	"runtime"
	"sync"

	"github.com/retrospan/retrospan/internal/abort"
)

// Map yields work(x) for each x of in, in order. It pulls from in on a goroutine
// of its own, a few items ahead, and has stopped doing so when the loop ends.
func Map[In, Out any](in iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	return mapAhead(in, work, runtime.GOMAXPROCS(0)+3)
}

// MapLarge is [Map] for items that take megabytes each. It keeps fewer of them in memory, on any number of cores.
func MapLarge[In, Out any](in iter.Seq[In], work func(In) Out) iter.Seq[Out] {
	const mostAhead = 6
	return mapAhead(in, work, min(runtime.GOMAXPROCS(0)+1, mostAhead))
}

// mapAhead is [Map] with a limit on how far the work may get ahead of the result that is yielded next.
func mapAhead[In, Out any](in iter.Seq[In], work func(In) Out, ahead int) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		// The workers are long-lived, since a new goroutine for each item would have to grow its stack again.
		jobs := make(chan func(), ahead+1)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer close(jobs)
		for range min(ahead+1, runtime.GOMAXPROCS(0)) {
			workers.Go(func() {
				for job := range jobs {
					job()
				}
			})
		}
		results := func(yield func(chan outcome[Out]) bool) {
			for item := range in {
				result := make(chan outcome[Out], 1)
				if !yield(result) {
					return
				}
				jobs <- func() { result <- try(work, item) }
			}
		}
		for result := range Ahead(results, ahead) {
			done := <-result
			abort.If(done.err)
			if !yield(done.value) {
				return
			}
		}
	}
}

// An outcome is the result of some work, or the error with which that aborted.
type outcome[T any] struct {
	value T
	err   error
}

func try[In, Out any](work func(In) Out, item In) (done outcome[Out]) {
	done.err = abort.Catch(func() error {
		done.value = work(item)
		return nil
	})
	return done
}

// All does some tasks at once, and waits for them.
func All(tasks ...func()) {
	errs := make([]error, len(tasks))
	var running sync.WaitGroup
	for i, task := range tasks {
		running.Go(func() {
			errs[i] = abort.Catch(func() error {
				task()
				return nil
			})
		})
	}
	running.Wait()
	abort.If(cmp.Or(errs...))
}

// Each divides the indexes from 0 to n into a range for each core, calls work with each range, and waits for all.
func Each(n int, work func(first, end int)) {
	parts := make([]func(), min(n, runtime.GOMAXPROCS(0)))
	for i := range parts {
		parts[i] = func() { work(n*i/len(parts), n*(i+1)/len(parts)) }
	}
	All(parts...)
}
