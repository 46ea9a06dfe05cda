package windows

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/spill"
)

// An undecided window has requests to which the diagnosis has given no cause yet. Its findings stay in memory.
type undecided struct {
	*Stored
	found []diagnose.Finding
	waits int
}

// AddFindings notes the causes of some requests, and puts away the findings of each window that has them all.
func (a *Archive) AddFindings(findings []diagnose.RootFinding) {
	var w *undecided
	for _, finding := range findings {
		if w == nil || !w.holds(finding.Ref) {
			w = a.undecided[slices.IndexFunc(a.undecided, func(w *undecided) bool { return w.holds(finding.Ref) })]
		}
		w.found[finding.Ref-w.First] = finding.Finding
		w.waits--
	}
	a.undecided = slices.DeleteFunc(a.undecided, func(w *undecided) bool {
		if w.waits == 0 {
			w.findings = spill.Put(a.File, w.found)
		}
		return w.waits == 0
	})
}

// Finish puts away the findings that are left. Nothing may be added afterwards.
func (a *Archive) Finish() {
	for _, w := range a.undecided {
		w.findings = spill.Put(a.File, w.found)
	}
	a.undecided = nil
}
