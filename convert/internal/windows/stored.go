package windows

import (
	"sync/atomic"

	"github.com/retrospan/retrospan/convert/internal/bitset"
	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/spill"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Stored is a window whose records were put in a temporary file, with what stays in memory.
type Stored struct {
	Header
	Selection
	roots int

	forest   join.SpilledForest
	findings spill.Slice[diagnose.Finding]
	// standIns is set once the window's traces have been built.
	standIns atomic.Pointer[tree.SpilledStandIns]
}

// A Selection says which of one window's traces the filter keeps, each by the index of its root.
type Selection struct {
	Kept bitset.Set
	// OfOthers marks the traces that are dropped for their client, object or node. KeptWork marks the background work
	// that is kept.
	OfOthers, KeptWork bitset.Set
	// KeptCount counts the kept roots, and KeptTime is the time that they cover.
	KeptCount int
	KeptTime  interval.Interval
}

// Store copies a window into a file.
func (w *Joined) Store(file *spill.File) *Stored {
	return &Stored{Header: w.Header, roots: len(w.Roots), forest: w.Spill(file)}
}

func (s *Stored) holds(ref evidence.Ref) bool { return ref >= s.First && int(ref-s.First) < s.roots }

// takeOut reads a window back as it was before it was stored, and frees its space.
func (s *Stored) takeOut() *Joined {
	defer s.forest.Free()
	return &Joined{abort.Must(s.forest.Load()), s.Header}
}
