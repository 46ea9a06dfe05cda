package windows

import (
	"slices"
	"sync"
)

// recentWindows is enough for the windows whose traces are being built, and the neighbours that those link to.
const recentWindows = 5

// A recent keeps what was loaded of the windows that were asked for last. It is safe for concurrent use.
type recent[T any] struct {
	mu sync.Mutex
	// entries has the most recently used window first.
	entries []recentEntry[T]
}

type recentEntry[T any] struct {
	stored *Stored
	load   func() T
}

// get returns what load returns for a window. It calls load only if the window is not among the recent ones.
func (r *recent[T]) get(stored *Stored, load func(*Stored) T) T {
	r.mu.Lock()
	at := slices.IndexFunc(r.entries, func(entry recentEntry[T]) bool { return entry.stored == stored })
	if at < 0 {
		r.entries = r.entries[:min(len(r.entries), recentWindows-1)]
		r.entries = append(r.entries, recentEntry[T]{stored, sync.OnceValue(func() T { return load(stored) })})
		at = len(r.entries) - 1
	}
	wanted := r.entries[at]
	copy(r.entries[1:], r.entries[:at])
	r.entries[0] = wanted
	r.mu.Unlock()
	return wanted.load()
}
