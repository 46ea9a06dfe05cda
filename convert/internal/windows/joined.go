package windows

import (
	"context"
	"iter"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/ordered"
)

// A Joined is the trees of joined records in one window of time. No other window has any of its Roots.
type Joined struct {
	*join.Forest
	Header
}

// A Header is what is known of a window besides its records.
type Header struct {
	// First is the Ref of its first root. The others follow in order.
	First evidence.Ref
	// Starts spans the start times of the window's own records, without its margins, on the apiserver's clock.
	Starts interval.Interval
	// Duplicates counts the window's own records that were dropped as copies.
	Duplicates int
	Outcomes   join.Outcomes
}

// Map clears each window of duplicates, joins it and calls work on it, using every CPU. It yields the results in order
// of time, and can be iterated only once. It ends early if ctx does, or the logs' file fails.
//
// The window's memory is used again once work returns, so work must copy any string or record that it keeps.
func Map[T any](ctx context.Context, p *Plan, work func(*Joined) T) iter.Seq[T] {
	if p.redacted != nil {
		return ordered.MapLarge(slices.Values(p.redacted), func(stored *Stored) T { return work(stored.takeOut()) })
	}
	type result struct {
		value T
		// read is the number of entries that were read, or 0 if the window was given up.
		read int
	}
	claims := claimer{taken: map[ingest.Position]bool{}}
	// One goroutine does all the work on a window, while that is in its core's cache.
	workOn := func(job ordered.Turn[ingest.Stretch]) result {
		defer job.Pass()
		stretch := job.Item
		window := p.logs.NewWindow(stretch)
		defer window.Release()
		forest := p.Join(ctx, window.Table)
		if forest == nil || p.logs.Err() != nil {
			return result{}
		}
		defer forest.Release()
		if p.options.AlignClocks {
			window.ApplyMoves()
		}
		job.Wait()
		// After the wait all earlier windows have been made too, so the stretch's memory can be reused.
		stretch.Release()
		first := claims.claim(window, forest)
		job.Pass()
		header := Header{
			First: first, Starts: stretch.Starts(), Duplicates: window.Duplicates, Outcomes: forest.Outcomes(),
		}
		return result{work(&Joined{forest, header}), stretch.CoreEnd - stretch.CoreStart}
	}
	return func(yield func(T) bool) {
		done := int64(0)
		for next := range ordered.MapLarge(ordered.InTurns(p.logs.Stretches(p.options.Records)), workOn) {
			if next.read == 0 || !yield(next.value) {
				return
			}
			done += int64(next.read)
			p.report(done)
		}
		p.report(p.logs.Count())
	}
}

func (p *Plan) report(done int64) {
	if p.options.Progress != nil {
		p.options.Progress(done, p.logs.Count())
	}
}

// A claimer gives each window the traces that start in its own time, and not in its margins.
type claimer struct {
	// taken are the records of later windows that a trace of an earlier one already holds. They must not make a second
	// trace.
	taken map[ingest.Position]bool
	next  evidence.Ref
}

// claim returns the Ref of the window's first root. The windows must come in order.
func (c *claimer) claim(window *ingest.Window, forest *join.Forest) (first evidence.Ref) {
	forest.Claim(window.Core, func(r *record.Record) bool {
		return window.IsBeforeCore(r) || len(c.taken) > 0 && c.taken[window.Positions[r.ID]]
	})
	for _, r := range forest.Records {
		switch {
		case window.IsAfterCore(r):
			if forest.IsClaimed(forest.Root(r)) {
				c.taken[window.Positions[r.ID]] = true
			}
		case len(c.taken) > 0:
			delete(c.taken, window.Positions[r.ID])
		}
	}
	first, c.next = c.next, c.next+evidence.Ref(len(forest.Roots))
	return first
}
