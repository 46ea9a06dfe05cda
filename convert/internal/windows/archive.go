package windows

import (
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/internal/ordered"
)

// An Archive keeps the joined windows of a bundle, and loads them on demand. Once all have been added, it is safe for
// concurrent use. If the file cannot be read back, its methods abort; see [abort.If].
type Archive struct {
	File *spill.File
	// Roots counts the roots of all windows.
	Roots int

	stored    []*Stored
	undecided []*undecided

	recentWindows  recent[*Window]
	recentStandIns recent[*tree.StandIns]
}

// A Window is a [Stored] whose records have been read back into memory.
type Window struct {
	*join.Forest
	Stored *Stored
	// Findings has one entry for each root.
	Findings []diagnose.Finding
	Builder  func() *tree.Builder
}

// RootAt returns the root that a Ref of this window names.
func (w *Window) RootAt(ref evidence.Ref) *record.Record { return w.Roots[ref-w.Stored.First] }

// KeptRoots yields the roots that the filter kept.
func (w *Window) KeptRoots(yield func(evidence.Ref, *record.Record) bool) {
	w.Stored.KeptOf(w.Forest)(yield)
}

// KeptOf yields the roots of the window's forest that the filter kept.
func (s *Stored) KeptOf(forest *join.Forest) iter.Seq2[evidence.Ref, *record.Record] {
	return func(yield func(evidence.Ref, *record.Record) bool) {
		for i, root := range forest.Roots {
			if s.Kept.Has(i) && !yield(s.First+evidence.Ref(i), root) {
				return
			}
		}
	}
}

// Add adds the next window. waits is the number of its roots for which the diagnosis will give a finding.
func (a *Archive) Add(w *Stored, waits int) {
	a.stored = append(a.stored, w)
	a.undecided = append(a.undecided, &undecided{w, make([]diagnose.Finding, w.roots), waits})
	a.Roots += w.roots
}

// All yields the windows in order of time.
func (a *Archive) All(yield func(*Stored) bool) { slices.Values(a.stored)(yield) }

// WithKeptRoots yields the windows of which the filter kept any root.
func (a *Archive) WithKeptRoots(yield func(*Stored) bool) {
	for _, stored := range a.stored {
		if stored.KeptCount > 0 && !yield(stored) {
			return
		}
	}
}

// storedAt returns the window that holds a root.
func (a *Archive) storedAt(ref evidence.Ref) *Stored {
	after := sort.Search(len(a.stored), func(i int) bool { return a.stored[i].First > ref })
	return a.stored[after-1]
}

// IsKeptWork reports whether a trace is background work, such as an fsync, that the filter kept.
func (a *Archive) IsKeptWork(ref evidence.Ref) bool {
	stored := a.storedAt(ref)
	return stored.KeptWork.Has(int(ref - stored.First))
}

// IsOfOthers reports whether the user's filter drops a trace because of its client, object or node.
func (a *Archive) IsOfOthers(ref evidence.Ref) bool {
	stored := a.storedAt(ref)
	return stored.OfOthers.Has(int(ref - stored.First))
}

// WindowAt returns the window that holds a root, loaded.
func (a *Archive) WindowAt(ref evidence.Ref) *Window { return a.Open(a.storedAt(ref)) }

// Open loads a window, unless it is one of the recent ones.
func (a *Archive) Open(stored *Stored) *Window { return a.recentWindows.get(stored, a.load) }

func (a *Archive) load(stored *Stored) *Window {
	w := &Window{Stored: stored, Findings: abort.Must(stored.findings.Get())}
	w.Forest = abort.Must(stored.forest.Load())
	w.Builder = sync.OnceValue(func() *tree.Builder {
		builder := tree.NewBuilder(w.Forest, w.Findings)
		builder.Elsewhere = func(root *record.Record) (*tree.Builder, *record.Record) {
			return a.find(root, w.Aligned(root).Start)
		}
		return builder
	})
	return w
}

// find returns the builder and the root of the tree that holds another window's copy of a record, or nil for both.
// It needs the record's start on the apiserver's clock, to know which windows to search.
func (a *Archive) find(wanted *record.Record, start int64) (*tree.Builder, *record.Record) {
	after := sort.Search(len(a.stored), func(i int) bool { return a.stored[i].Starts.Start > start })
	// A tree starts with the record or shortly before it, so the windows are searched backwards from there.
	for _, stored := range slices.Backward(a.stored[:max(after, 1)]) {
		w := a.Open(stored)
		if id := slices.IndexFunc(w.Records, wanted.IsCopy); id >= 0 {
			if root := w.Root(w.Records[id]); w.IsClaimed(root) {
				return w.Builder(), root
			}
		}
		if stored.Starts.Start < start-record.Reach {
			break
		}
	}
	return nil, nil
}

// Each loads windows in parallel, calls a function on each, and yields the results in order.
func Each[T any](a *Archive, windows iter.Seq[*Stored], work func(*Window) T) iter.Seq[T] {
	return ordered.MapLarge(windows, func(stored *Stored) T { return work(a.load(stored)) })
}
