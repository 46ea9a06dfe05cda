package windows

import (
	"context"
	"iter"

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
	// positions gives each record, by its id in this window, the number that names it in the whole bundle.
	positions []ingest.Position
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

// Windows yields the windows in order of time, cleared of duplicates and joined, using every CPU. It ends early if
// ctx does.
func (p *Plan) Windows(ctx context.Context) iter.Seq[*Joined] {
	return func(yield func(*Joined) bool) {
		taken, next, done := takenRecords{}, evidence.Ref(0), int64(0)
		joinOne := func(stretch ingest.Stretch) unclaimed { return p.join(ctx, stretch) }
		for w := range ordered.MapLarge(p.logs.Stretches(p.options.Records), joinOne) {
			if w.forest == nil || p.logs.Err() != nil {
				return
			}
			taken.claim(w.Window, w.forest)
			header := Header{First: next, Starts: w.starts, Duplicates: w.Duplicates, Outcomes: w.forest.Outcomes()}
			next += evidence.Ref(len(w.forest.Roots))
			if !yield(&Joined{w.forest, header, w.Positions}) {
				return
			}
			done += w.read
			p.report(done)
		}
		p.report(p.logs.Count())
	}
}

// An unclaimed window is joined, but does not know yet which of its trees an earlier window has.
type unclaimed struct {
	*ingest.Window
	forest *join.Forest
	starts interval.Interval
	read   int64
}

func (p *Plan) join(ctx context.Context, stretch ingest.Stretch) unclaimed {
	core := stretch.Entries[stretch.CoreStart:stretch.CoreEnd]
	w := unclaimed{Window: p.logs.NewWindow(stretch), read: int64(len(core))}
	w.starts = interval.Interval{Start: core[0].At, End: core[len(core)-1].At}
	w.forest = p.Join(ctx, w.Table)
	if p.options.AlignClocks {
		w.ApplyMoves()
	}
	return w
}

func (p *Plan) report(done int64) {
	if p.options.Progress != nil {
		p.options.Progress(done, p.logs.Count())
	}
}

// takenRecords are the records of later windows that a trace of an earlier one already holds. They must not make a
// second trace.
type takenRecords map[ingest.Position]bool

// claim gives a window the traces that start in its own time, and not in its margins. The windows must come in order.
func (taken takenRecords) claim(window *ingest.Window, forest *join.Forest) {
	forest.Claim(window.Core, func(r *record.Record) bool {
		return window.IsBeforeCore(r) || len(taken) > 0 && taken[window.Positions[r.ID]]
	})
	for _, r := range forest.Records {
		switch {
		case !window.IsAfterCore(r):
			delete(taken, window.Positions[r.ID])
		case forest.IsClaimed(forest.Root(r)):
			taken[window.Positions[r.ID]] = true
		}
	}
}
