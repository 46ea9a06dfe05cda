package live

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/ingest"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/tree"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/spans"
)

// send outputs the windows whose requests all have a cause now, and then the stalls that link to no later request.
func (d *diagnosis) send(findings []diagnose.RootFinding, settled *diagnose.Diagnosis) {
	var decided []*closedWindow
	for _, found := range findings {
		w := d.windowOf(found.Ref)
		w.findings[found.Ref-w.first] = found.Finding
		if w.undecided--; w.undecided == 0 {
			decided = append(decided, w)
		}
	}
	for _, w := range decided {
		d.sendWindow(w)
	}
	d.waiting = append(d.waiting, unpackStalls(settled))
	for len(d.waiting) > 0 && !slices.ContainsFunc(d.waiting[0].stalls, d.awaitsRequests) {
		d.sendDiagnosis(d.waiting[0])
		d.waiting = slices.Delete(d.waiting, 0, 1)
	}
}

// A settledDiagnosis is a diagnosis with its stalls unpacked.
type settledDiagnosis struct {
	*diagnose.Diagnosis
	stalls []*diagnose.Stall
}

func unpackStalls(taken *diagnose.Diagnosis) settledDiagnosis {
	settled := settledDiagnosis{Diagnosis: taken}
	for _, packed := range taken.Stalls {
		settled.stalls = append(settled.stalls, abort.Must(taken.Packer.UnpackStall(packed)))
	}
	return settled
}

func (d *diagnosis) awaitsRequests(stall *diagnose.Stall) bool {
	return slices.ContainsFunc(stall.Slow, func(ref evidence.Ref) bool {
		w := d.windowOf(ref)
		return w != nil && w.undecided > 0
	})
}

func (d *diagnosis) sendWindow(w *closedWindow) {
	d.stream.emit(w.Traces(w.Roots))
}

func (d *diagnosis) sendDiagnosis(settled settledDiagnosis) {
	var traces []*spans.Trace
	for _, event := range settled.Events {
		if tree.HasTrace(&event.Event) {
			traces = append(traces, tree.Event(&event.Event))
		}
	}
	var conditions []spans.Link
	for _, packed := range settled.Conditions {
		condition := abort.Must(settled.Packer.UnpackCondition(packed))
		// A long condition is output in parts, and one part may already cover stalls that come out later. Those stalls
		// link to that part, so no empty part is output for them.
		isEmpty := condition.Start.Equal(condition.End) && condition.Failures == 0
		if !isEmpty || !condition.LatestPart.TraceID.IsValid() {
			own := tree.Condition(condition, tree.LoadedRoots(d.rootOf))
			traces = append(traces, own)
			*condition.LatestPart = spans.Link{TraceID: own.ID, SpanID: own.Root.ID}
		}
		conditions = append(conditions, *condition.LatestPart)
	}
	for _, stall := range settled.stalls {
		var condition spans.Link
		if stall.Condition != spans.NoCondition {
			condition = conditions[stall.Condition]
		}
		traces = append(traces, tree.Stall(stall, condition, tree.LoadedRoots(d.rootOf)))
	}
	d.stream.emit(traces)
}

// windowOf returns the window that closed a root, or nil if that window is no longer kept.
func (d *diagnosis) windowOf(ref evidence.Ref) *closedWindow {
	for _, w := range slices.Backward(d.windows) {
		if ref >= w.first && int(ref-w.first) < len(w.Roots) {
			return w
		}
	}
	return nil
}

// rootOf is the [tree.LoadedRoots] of a stream.
func (d *diagnosis) rootOf(ref evidence.Ref) (*tree.Builder, *record.Record) {
	if ref <= firstForeseen {
		return d.find(ingest.Position(firstForeseen - ref))
	}
	if w := d.windowOf(ref); w != nil {
		return w.linkable(w.Roots[ref-w.first])
	}
	return nil, nil
}

// find returns the root of the tree that holds a record, in the window that closed it.
func (d *diagnosis) find(position ingest.Position) (*tree.Builder, *record.Record) {
	for _, w := range slices.Backward(d.windows) {
		id := slices.Index(w.positions, position)
		if id >= 0 && w.IsClaimed(w.Root(w.Records[id])) {
			return w.linkable(w.Root(w.Records[id]))
		}
	}
	return nil, nil
}

// linkable returns a root with its builder, or nils while its trace id is unknown, since the id depends on the cause.
func (w *closedWindow) linkable(root *record.Record) (*tree.Builder, *record.Record) {
	if w.undecided > 0 && root.Kind != record.Background {
		return nil, nil
	}
	return w.Builder, root
}

// emit adds the traces that pass the filter to the next update. Their spans get copies of the processes, since the
// stream changes the originals as it reads on.
func (s *Stream) emit(traces []*spans.Trace) {
	copies := map[*spans.Process]*spans.Process{}
	for _, t := range traces {
		if !s.options.Keeps(t) {
			s.account.Filtered++
			continue
		}
		for span := range t.All() {
			if copies[span.Process] == nil {
				copies[span.Process] = new(*span.Process)
			}
			span.Process = copies[span.Process]
		}
		s.update.Traces = append(s.update.Traces, t)
	}
}
