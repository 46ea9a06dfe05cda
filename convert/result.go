package convert

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/traffic"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/convert/internal/windows"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Result builds a bundle's span trees on demand. It is safe for concurrent use.
//
// The records of a large bundle are in a temporary file that has no name. Its space is freed once the Result is
// garbage. If the disk cannot give back what was written to it, the Result's methods and iterators panic
// with that error, on the caller's goroutine.
type Result struct {
	Account Account
	// Stalls are the stalls among the traces that the filter kept, longest first. See [Options.OnDemand].
	Stalls []Stall
	// Events are what happened to the processes that the filter names, in its window, in order of time.
	// Like stalls, they are on the apiserver's clock.
	Events []spans.Event
	// Conditions are the faults and the planned work in the filter's window, in order of time.
	// See [Options.OnDemand].
	Conditions []spans.Condition
	// Errors are the control plane's fatal and repeated errors, worst first.
	Errors  []spans.ErrorGroup
	Cluster Cluster
	// Advice is about the whole bundle, such as a database near its quota. Each stall has its own too.
	Advice []spans.Advice

	archive    *windows.Archive
	stalls     []*diagnose.PackedStall
	packer     *diagnose.Packer
	listed     []listedStall
	stallIndex func(diagnose.StallID) int
	conditions []*diagnose.PackedCondition
	// conditionLinks has the link to the trace of each condition, once a stall has needed it.
	conditionLinks []atomic.Pointer[spans.Link]
	// listedConditions are the packed form of Conditions.
	listedConditions []*diagnose.PackedCondition
	// tracedConditions are those whose trace the filter kept.
	tracedConditions []*diagnose.PackedCondition
	outages          []*spans.Event // the events that are traces, and that the filter kept
	counted          *traffic.Totals
	totals           func() finishedTotals
	filter           Filter
	// processes has the clock offset of each process with records.
	processes map[*spans.Process]time.Duration
}

// A Ref names one trace of a [Result].
type Ref int

// publish fills the result's lists, as far as the filter keeps them.
func (r *Result) publish(logs *ingest.Logs, diagnosis *diagnose.Diagnosis) {
	r.stalls, r.stallIndex, r.Advice = diagnosis.Stalls, diagnosis.StallIndex(), diagnosis.Advice
	r.packer, r.conditions = diagnosis.Packer, diagnosis.Conditions
	r.listConditions()
	r.Events = slices.Grow(r.Events, len(diagnosis.Events))
	for _, event := range diagnosis.Events {
		r.Events = append(r.Events, event.Event)
		if tree.HasTrace(&event.Event) && r.filter.Keeps(tree.Event(&event.Event)) {
			r.outages = append(r.outages, &event.Event)
		}
	}
	r.listStalls()
	r.narrowToSubjects()
	r.adviseOnTimetable(logs.Cluster)
	r.Cluster, r.Errors = newCluster(logs.Cluster), worstErrors(logs, r.filter)
	r.narrowToNodes()

	for stored := range r.archive.All {
		r.Account.Kept += stored.KeptCount
	}
	r.Account.Filtered = r.archive.Roots - r.Account.Kept
	r.Account.Covered = time.Duration(interval.Covered(logs.Cluster.Periods(), r.filter.window()))
}

func listOf[T any](count int, at func(int) T) []T {
	list := slices.Grow([]T(nil), count)
	for i := range count {
		list = append(list, at(i))
	}
	return list
}

func instant(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// diagnosisRefs yields the traces of [Result.Traces] that come after those of the records.
func (r *Result) diagnosisRefs(yield func(Ref) bool) {
	var stalls []Ref
	for _, stall := range r.listed {
		if !stall.filtered {
			stalls = append(stalls, stall.trace)
		}
	}
	// The stalls come in order of time, so that each window of records is loaded once, and not once for each stall.
	start := func(ref Ref) time.Time { return r.packedStall(ref).Start() }
	slices.SortStableFunc(stalls, func(a, b Ref) int { return start(a).Compare(start(b)) })
	for _, ref := range stalls {
		if !yield(ref) {
			return
		}
	}
	for i := range len(r.outages) + len(r.tracedConditions) {
		if !yield(r.firstOutage() + Ref(i)) {
			return
		}
	}
}

// Refs number the traces of records first, then those of stalls, then of restarts and lost leaders, then of conditions.
func (r *Result) firstStall() Ref { return Ref(r.archive.Roots) }

func (r *Result) firstOutage() Ref { return r.firstStall() + Ref(len(r.stalls)) }

func (r *Result) firstCondition() Ref { return r.firstOutage() + Ref(len(r.outages)) }
