package convert

import (
	"iter"
	"slices"
	"sync/atomic"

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
	if ref >= r.firstStall() {
		return r.diagnosisTrace(ref, r.archive.NewRoots())
	}
	builder, root := r.archive.RootAt(evidence.Ref(ref))
	return builder.Trace(root)
}

func (r *Result) diagnosisTrace(ref Ref, roots tree.Roots) *spans.Trace {
	switch {
	case ref >= r.firstCondition():
		return tree.Condition(r.unpackCondition(r.tracedConditions[ref-r.firstCondition()]), roots)
	case ref >= r.firstOutage():
		return tree.Event(r.outages[ref-r.firstOutage()])
	default:
		stall, condition := r.stallOf(ref, roots)
		return tree.Stall(stall, condition, roots)
	}
}

// stallOf returns a stall, and the link to its condition's trace.
func (r *Result) stallOf(ref Ref, roots tree.Roots) (*diagnose.Stall, spans.Link) {
	stall := r.unpackStall(ref)
	if stall.Condition == spans.NoCondition {
		return stall, spans.Link{}
	}
	// The link is cached, since a condition may have thousands of stalls, and building its trace loads other windows.
	known := &r.conditionLinks[stall.Condition]
	if known.Load() == nil {
		own := tree.Condition(r.unpackCondition(r.conditions[stall.Condition]), roots)
		known.Store(&spans.Link{TraceID: own.ID, SpanID: own.Root.ID})
	}
	return stall, *known.Load()
}

// One core builds this many traces at a time. A stall's trace has many more spans than a request's, so its batches are
// smaller.
const batchTraces, batchStalls = 128, 8

// Traces yields every trace that the filter kept, sealed: the records, then the stalls, then lost leaders and restarts,
// then conditions. Each group is in order of start.
func (r *Result) Traces() iter.Seq[*spans.Trace] {
	return r.traces((*tree.Builder).Traces, r.diagnosisTraces)
}

// LendTraces is [Result.Traces] for a caller that is soon done with each trace, and then releases its [spans.Memory],
// as otlp's Write and Send do. That saves most of the garbage collector's work. A lent trace may be written or sent
// only once: its spans are then emptied.
func (r *Result) LendTraces() iter.Seq[*spans.Trace] {
	return r.traces((*tree.Builder).Lend, r.lendStalls)
}

func (r *Result) diagnosisTraces(refs []Ref) []*spans.Trace {
	roots, traces := r.archive.NewRoots(), make([]*spans.Trace, len(refs))
	for i, ref := range refs {
		traces[i] = r.diagnosisTrace(ref, roots)
	}
	return traces
}

// lendStalls is [Result.diagnosisTraces] in borrowed memory, if all the traces are those of stalls. They come first.
func (r *Result) lendStalls(refs []Ref) []*spans.Trace {
	if refs[len(refs)-1] >= r.firstOutage() {
		return r.diagnosisTraces(refs)
	}
	roots := r.archive.NewRoots()
	stallAt := func(i int) (*diagnose.Stall, spans.Link) { return r.stallOf(refs[i], roots) }
	return tree.LendStalls(len(refs), stallAt, roots)
}

// A batch is some traces of one window of records, which one core builds.
type batch struct {
	window *windows.Window
	roots  []*record.Record
	// unbuilt counts the roots of the window whose traces are still to be built.
	unbuilt *atomic.Int64
}

func (r *Result) batches(yield func(batch) bool) {
	for stored := range r.archive.WithKeptRoots {
		w := r.archive.Open(stored)
		roots := make([]*record.Record, 0, stored.KeptCount)
		for _, root := range w.KeptRoots {
			roots = append(roots, root)
		}
		unbuilt := new(atomic.Int64)
		unbuilt.Store(int64(len(roots)))
		for some := range slices.Chunk(roots, batchTraces) {
			if !yield(batch{window: w, roots: some, unbuilt: unbuilt}) {
				return
			}
		}
	}
}

// traces builds batches on every core: first those of the records, and then those of the diagnosis.
func (r *Result) traces(
	ofRoots func(*tree.Builder, []*record.Record) []*spans.Trace, ofDiagnosis func([]Ref) []*spans.Trace,
) iter.Seq[*spans.Trace] {
	buildRoots := func(b batch) []*spans.Trace {
		traces := ofRoots(b.window.Builder(), b.roots)
		if b.unbuilt.Add(-int64(len(b.roots))) == 0 {
			r.archive.SaveStandIns(b.window)
		}
		return traces
	}
	return func(yield func(*spans.Trace) bool) {
		yieldAll := func(traces []*spans.Trace) bool {
			return !slices.ContainsFunc(traces, func(t *spans.Trace) bool { return !yield(t) })
		}
		for traces := range ordered.Map(r.batches, buildRoots) {
			if !yieldAll(traces) {
				return
			}
		}
		refs := slices.Collect(r.diagnosisRefs)
		for traces := range ordered.Map(slices.Chunk(refs, batchStalls), ofDiagnosis) {
			if !yieldAll(traces) {
				return
			}
		}
	}
}
