package convert

import (
	"iter"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/spans"
)

// Trace builds one trace, sealed. The caller owns it. Of a large bundle, it is quickest to ask in order of Ref.
func (r *Result) Trace(ref Ref) *spans.Trace {
	switch {
	case ref >= r.firstCondition():
		return tree.Condition(r.unpackCondition(r.tracedConditions[ref-r.firstCondition()]), r.rootOf)
	case ref >= r.firstOutage():
		return tree.Event(r.outages[ref-r.firstOutage()])
	case ref >= r.firstStall():
		return tree.Stall(r.stallOf(ref))
	default:
		builder, root := r.rootOf(evidence.Ref(ref))
		return builder.Trace(root)
	}
}

func (r *Result) rootOf(ref evidence.Ref) (*tree.Builder, *record.Record) {
	w := r.archive.WindowAt(ref)
	return w.Builder(), w.RootAt(ref)
}

// stallOf returns all that a stall's trace is built from.
func (r *Result) stallOf(ref Ref) (*diagnose.Stall, spans.Link, tree.Roots) {
	stall := r.unpackStall(ref)
	if stall.Condition == spans.NoCondition {
		return stall, spans.Link{}, r.rootOf
	}
	// The link is cached, since a condition may have thousands of stalls, and building its trace loads other windows.
	known := &r.conditionLinks[stall.Condition]
	if known.Load() == nil {
		own := tree.Condition(r.unpackCondition(r.conditions[stall.Condition]), r.rootOf)
		known.Store(&spans.Link{TraceID: own.ID, SpanID: own.Root.ID})
	}
	return stall, *known.Load(), r.rootOf
}

// One core builds this many traces at a time. A stall's has many more spans than a request's.
const batchTraces, batchStalls = 64, 2

// Traces yields every trace that the filter kept, sealed: the records, then the stalls, then lost leaders and restarts,
// then conditions. Each group is in order of start.
func (r *Result) Traces() iter.Seq[*spans.Trace] {
	return r.traces((*tree.Builder).Traces, r.Trace)
}

// LendTraces is [Result.Traces] for a caller that is soon done with each trace, and then releases its [spans.Memory],
// as otlp's Write and Send do. That saves most of the garbage collector's work. A lent trace may be written or sent
// only once: its spans are then emptied.
func (r *Result) LendTraces() iter.Seq[*spans.Trace] {
	return r.traces((*tree.Builder).Lend, r.lendStall)
}

func (r *Result) lendStall(ref Ref) *spans.Trace {
	if ref >= r.firstOutage() {
		return r.Trace(ref)
	}
	return tree.LendStall(r.stallOf(ref))
}

func buildEach[T any](of []T, build func(T) *spans.Trace) []*spans.Trace {
	traces := make([]*spans.Trace, len(of))
	for i, each := range of {
		traces[i] = build(each)
	}
	return traces
}

// A batch is some roots of one window, and the traces that were built of them.
type batch struct {
	window *windows.Window
	roots  []*record.Record
	traces []*spans.Trace
	isLast bool // of its window
}

func (r *Result) batches(yield func(batch) bool) {
	for stored := range r.archive.WithKeptRoots {
		w := r.archive.Open(stored)
		roots := make([]*record.Record, 0, stored.KeptCount)
		for _, root := range w.KeptRoots {
			roots = append(roots, root)
		}
		for len(roots) > 0 {
			n := min(len(roots), batchTraces)
			if !yield(batch{window: w, roots: roots[:n], isLast: n == len(roots)}) {
				return
			}
			roots = roots[n:]
		}
	}
}

// traces builds batches on every core: first those of the records, and then those of the diagnosis.
func (r *Result) traces(
	ofRoots func(*tree.Builder, []*record.Record) []*spans.Trace, ofDiagnosis func(Ref) *spans.Trace,
) iter.Seq[*spans.Trace] {
	buildRoots := func(b batch) batch {
		b.traces = ofRoots(b.window.Builder(), b.roots)
		return b
	}
	buildDiagnosis := func(refs []Ref) []*spans.Trace { return buildEach(refs, ofDiagnosis) }
	return func(yield func(*spans.Trace) bool) {
		yieldAll := func(traces []*spans.Trace) bool {
			return !slices.ContainsFunc(traces, func(t *spans.Trace) bool { return !yield(t) })
		}
		for b := range ordered.Map(r.batches, buildRoots) {
			if b.isLast {
				r.archive.RememberLinks(b.window)
			}
			if !yieldAll(b.traces) {
				return
			}
		}
		refs := slices.Collect(r.diagnosisRefs)
		for traces := range ordered.Map(slices.Chunk(refs, batchStalls), buildDiagnosis) {
			if !yieldAll(traces) {
				return
			}
		}
	}
}
