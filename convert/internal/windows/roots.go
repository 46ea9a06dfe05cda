package windows

import (
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/spans"
)

// RootAt returns a root and the builder of its trace.
func (a *Archive) RootAt(ref evidence.Ref) (*tree.Builder, *record.Record) {
	w := a.WindowAt(ref)
	return w.Builder(), w.RootAt(ref)
}

// SaveStandIns saves what stalls show of a window's roots. Call it once the window's traces have been built.
func (a *Archive) SaveStandIns(w *Window) {
	if w.Stored.standIns.Load() == nil {
		w.Stored.standIns.Store(w.Builder().SpillStandIns(a.File))
	}
}

// NewRoots returns the roots of all windows, for use by one goroutine.
func (a *Archive) NewRoots() tree.Roots { return &roots{archive: a, loaded: a.RootAt} }

// roots looks among the saved stand-ins of a window, and loads the window itself only where there are none.
type roots struct {
	archive *Archive
	loaded  tree.LoadedRoots
	// last is the window that was asked for last. saved has its stand-ins, or is nil if none were saved.
	last  *Stored
	saved *tree.StandIns
}

// seek moves to the window of a root, and returns the root's index in it.
func (r *roots) seek(ref evidence.Ref) int {
	if r.last == nil || !r.last.holds(ref) {
		r.last, r.saved = r.archive.storedAt(ref), nil
		if r.last.standIns.Load() != nil {
			r.saved = r.archive.recentStandIns.get(r.last, loadStandIns)
		}
	}
	return int(ref - r.last.First)
}

func loadStandIns(stored *Stored) *tree.StandIns { return abort.Must(stored.standIns.Load().Load()) }

func (r *roots) StandIn(ref evidence.Ref, into *tree.StandIn) bool {
	index := r.seek(ref)
	if r.saved == nil {
		return r.loaded.StandIn(ref, into)
	}
	r.saved.Get(index, into)
	return true
}

func (r *roots) Link(ref evidence.Ref) spans.Link {
	index := r.seek(ref)
	if r.saved == nil || r.saved.Link(index) == (spans.Link{}) {
		return r.loaded.Link(ref)
	}
	return r.saved.Link(index)
}
