package convert

import (
	"iter"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/internal/ordered"
)

// A reduction is what the diagnosis and the totals need of a window, so that its records can leave memory.
type reduction struct {
	archived *archivedWindow
	batch    evidence.Batch
	counts   recordCounts
	until    int64
}

// reduceWindows counts and filters each joined window, extracts its evidence and archives it, using every CPU. The
// evidence goes to the diagnoser in order. It returns the diagnosis of all windows.
func (r *Result) reduceWindows(
	windows iter.Seq[*joinedWindow], account *tally, diagnoser *diagnose.Diagnoser,
) *diagnose.Diagnosis {
	type numbered struct {
		*joinedWindow
		first Ref
	}
	inOrder := func(yield func(numbered) bool) {
		first := Ref(0)
		for w := range windows {
			next := first + Ref(len(w.Roots))
			if !yield(numbered{w, first}) {
				return
			}
			first = next
		}
	}
	reduce := func(w numbered) reduction { return r.reduce(w.joinedWindow, w.first, account) }
	awaited := awaitedFindings{archive: r.archive}
	for reduced := range ordered.MapLarge(inOrder, reduce) {
		if r.archive.file.Err() != nil {
			return nil
		}
		r.archive.add(reduced.archived)
		account.counts.add(&reduced.counts)
		awaited.expect(reduced.archived, len(reduced.batch.Waits))
		diagnoser.Add(reduced.batch)
		awaited.note(diagnoser.Advance(reduced.until))
	}
	findings, diagnosis := diagnoser.Finish()
	awaited.note(findings)
	awaited.putAway(func(*windowFindings) bool { return true })
	return diagnosis
}

// reduce filters, counts and archives one window, and extracts its evidence. It is safe for concurrent use.
func (r *Result) reduce(w *joinedWindow, first Ref, account *tally) reduction {
	forest := w.Forest
	archived := &archivedWindow{first: first, roots: len(w.Roots), from: w.starts.Start}
	archived.selection = r.filter.selectRoots(forest)
	reduced := reduction{
		archived: archived,
		batch:    extract(forest, evidence.Ref(first), &r.filter),
		counts:   account.count(w),
		until:    w.starts.End,
	}
	w.Events = nil
	archived.forest, archived.positions = w.Spill(r.archive.file), spill.Put(r.archive.file, w.positions)
	return reduced
}

// evidenceReach is how far outside the filter's time a request can still tell the cause of one inside it.
const evidenceReach = 3600 * record.Second

// extract reduces a window to evidence. Far outside the filter's time, it takes only events and
// background work, which may begin a condition that lasts into that time.
func extract(forest *join.Forest, first evidence.Ref, filter *Filter) evidence.Batch {
	counts := filter.countsForStalls(forest)
	wanted := filter.window()
	isFar := func(root *record.Record) bool {
		return root.Kind != record.Background && !root.Widened(evidenceReach).Touches(wanted)
	}
	var batch evidence.Batch
	for start := 0; start < len(forest.Roots); start++ {
		near := forest.Roots[start:]
		if far := slices.IndexFunc(near, isFar); far >= 0 {
			near = near[:far]
		}
		if len(near) > 0 {
			batch.Append(evidence.Extract(forest, near, nil, first+evidence.Ref(start), counts))
		}
		start += len(near)
	}
	batch.Append(evidence.Extract(forest, nil, forest.Events, 0, nil))
	return batch
}

// awaitedFindings holds each window's findings in memory until the diagnoser has given all its requests a cause.
type awaitedFindings struct {
	archive *archive
	windows []*windowFindings
}

type windowFindings struct {
	*archivedWindow
	found     []diagnose.Finding
	undecided int
}

func (a *awaitedFindings) expect(w *archivedWindow, waits int) {
	a.windows = append(a.windows, &windowFindings{w, make([]diagnose.Finding, w.roots), waits})
}

func (a *awaitedFindings) note(findings []diagnose.RootFinding) {
	var w *windowFindings
	for _, finding := range findings {
		ref := Ref(finding.Ref)
		if w == nil || !w.holds(ref) {
			w = a.windows[slices.IndexFunc(a.windows, func(w *windowFindings) bool { return w.holds(ref) })]
		}
		w.found[ref-w.first] = finding.Finding
		w.undecided--
	}
	a.putAway(func(w *windowFindings) bool { return w.undecided == 0 })
}

func (a *awaitedFindings) putAway(isComplete func(*windowFindings) bool) {
	a.windows = slices.DeleteFunc(a.windows, func(w *windowFindings) bool {
		if isComplete(w) {
			w.findings = spill.Put(a.archive.file, w.found)
		}
		return isComplete(w)
	})
}
