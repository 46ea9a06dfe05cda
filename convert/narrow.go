package convert

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/spans"
)

// narrowToSubjects applies the filter's clients, objects and nodes, once stalls and events have been found.
func (r *Result) narrowToSubjects() {
	if !r.filter.picksSubjects() {
		return
	}
	touched := make([]bool, len(r.listed))
	for i := range r.listed {
		stall := r.StallAt(i)
		r.listed[i].filtered = stall.Filtered || !r.filter.KeepStallTraces
		touched[i] = len(stall.Slow) > 0 || r.filter.keepsStall(&stall.Stall)
	}
	befellClient := func(event spans.Event) bool { return r.filter.keepsEvent(&event) }
	for _, event := range r.Events {
		if event.Stall != spans.NoStall && befellClient(event) {
			touched[event.Stall] = true
		}
	}
	r.keepStalls(touched)
	if !r.filter.KeepStallTraces {
		r.tracedConditions = nil
	}
	r.Events = slices.DeleteFunc(r.Events, func(event spans.Event) bool {
		return event.Stall == spans.NoStall && !befellClient(event)
	})
}

// keepStalls drops the stalls that are not marked to keep, and updates the stall indexes of requests and events.
func (r *Result) keepStalls(keep []bool) {
	var kept []listedStall
	newIndex := map[int]int{spans.NoStall: spans.NoStall}
	for i, stall := range r.listed {
		newIndex[i] = spans.NoStall
		if keep[i] {
			newIndex[i] = len(kept)
			kept = append(kept, stall)
		}
	}
	r.listed = kept
	for i := range r.Events {
		r.Events[i].Stall = newIndex[r.Events[i].Stall]
	}
	before := r.stallIndex
	r.stallIndex = func(id diagnose.StallID) int { return newIndex[before(id)] }
}
