package evidence

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// Work is one slow call of an etcd member, or one slow request of an apiserver, reduced to its timing.
type Work struct {
	Citation
	// Write is the time that the work waited for one successful transaction, or zero.
	Write interval.Interval
	// Revision is etcd's revision when it answered that transaction, if its log has it.
	Revision int64
	// Caller is the apiserver whose request made this call, or nil.
	Caller *record.Process
	// Where both logs time one transaction, LateIn is how long after the apiserver's step etcd began it,
	// and LateOut how long after etcd's end the step ended.
	LateIn, LateOut int64
	// These are a call's longest waits: for raft in all, for the leader's answer to a read, for its member's applies
	// and for the store's lock.
	Raft, Leader, Applies, Lock int64
	// Compute is a request's longest step that needs nothing but a CPU.
	Compute int64
	// Large is nil unless the call is a large read.
	Large *LargeCall

	// Arrived is set if the work started when a client's request came in. etcd's read loops and applies start by
	// themselves.
	Arrived bool
	// Paired is set if LateIn and LateOut are known, and OnDatastore if a request waited for the datastore.
	Paired, OnDatastore            bool
	Failed, OverLoopback, HasSteps bool
}

// A LargeCall is what a large read was of, and how much it read.
type LargeCall struct {
	Subject string
	Size
}

// A Size is how much a request read or wrote, as far as that is logged.
type Size struct{ Keys, Bytes int }

func (s Size) isLarge() bool { return s.Keys >= largeCount || s.Bytes >= largeSize }

func (s Size) max(other Size) Size { return Size{max(s.Keys, other.Keys), max(s.Bytes, other.Bytes)} }

func (x *extractor) sizeOf(r *record.Record) Size {
	notes := x.Fields(r.Notes)
	size := Size{notes.Int(record.NoteKeys), notes.Int(record.NoteBytes)}
	if r.Kind == record.RPC && r.Op.Writes() {
		size.Bytes = max(size.Bytes, x.Fields(r.Fields).Int(record.FieldRequestSize))
	}
	return size
}

// addWork adds the timing of r and of the records below it, and returns the greatest size among them.
func (x *extractor) addWork(r *record.Record) (size Size) {
	switch {
	case r.Kind == record.Block:
		x.addBlock(r)
	case r.Kind.IsCall() && r.Kind != record.SQL:
		return x.addCall(r)
	}
	for child := range x.Children(r) {
		size = size.max(x.addWork(child))
	}
	return size
}

func (x *extractor) newWork(r *record.Record) *Work {
	work := x.work.next()
	if work.Failed = x.Failure(r) != ""; r == x.shown {
		work.Citation = x.Waits[len(x.Waits)-1].Citation
	} else {
		work.Citation = x.cite(r)
	}
	x.Work = append(x.Work, work)
	return work
}

func (x *extractor) addBlock(block *record.Record) {
	if x.request == nil {
		x.request = x.newWork(block)
		x.request.Arrived = true
	}
	for _, step := range x.Items(block) {
		switch {
		case step.Role == record.Compute:
			x.request.Compute = max(x.request.Compute, step.Length())
		case step.Role == record.EtcdTxn && step.Outcome != record.Failed && step.Length() >= record.SlowCall:
			x.request.Write = x.AlignedItem(block, &step)
		}
	}
}

func (x *extractor) addCall(call *record.Record) (size Size) {
	work := x.newWork(call)
	// A write's slow-apply warning starts with the apply, and not as the call arrives.
	isApply := call.Kind == record.Apply && call.Op != record.OpRead
	work.Arrived = call.Op != record.OpReadLoop && !isApply && !x.IsReplicated(call)
	if work.Arrived && call.Op.Writes() && !work.Failed {
		work.Write = work.Interval
	}
	x.Walk(call, func(r *record.Record) {
		size = size.max(x.sizeOf(r))
		if work.Write.Length() > 0 {
			work.Revision = max(work.Revision, int64(x.Fields(r.Fields).Int(record.FieldRevision)))
		}
		for _, step := range x.Items(r) {
			work.addStep(step.Role, step.Length())
		}
	})
	if call.Op == record.OpRead && size.isLarge() && x.resourceOf(call) != "" {
		work.Large = &LargeCall{x.resourceOf(call), size}
	}
	if parent := x.Parent(call); parent != nil {
		work.Caller, work.OverLoopback = x.Process(parent), x.IsOverLoopback(call)
		x.pair(work, parent, x.Under(call))
	}
	return size
}

func (w *Work) addStep(role record.Role, length int64) {
	w.HasSteps = true
	switch role {
	case record.RaftWait, record.ReadWait:
		w.Raft = max(w.Raft, length)
	case record.ReadIndex:
		w.Raft, w.Leader = max(w.Raft, length), max(w.Leader, length)
	case record.AppliedIndex:
		w.Applies = max(w.Applies, length)
	case record.StoreLock, record.IndexRead:
		w.Lock = max(w.Lock, length)
	}
}

// pair compares etcd's times of a transaction with the apiserver's, and notes the difference on both sides.
func (x *extractor) pair(call *Work, parent *record.Record, under int) {
	if under == record.Top || call.Write == (interval.Interval{}) || x.Items(parent)[under].Role != record.EtcdTxn {
		return
	}
	step := x.AlignedItem(parent, &x.Items(parent)[under])
	// The difference of the two lengths does not depend on the clocks' offset, so it caps LateIn and LateOut.
	outside := max(step.Length()-call.Length(), 0)
	lateIn := min(max(call.Start-step.Start, 0), outside)
	for _, side := range [...]*Work{call, cmp.Or(x.request, call)} {
		side.Paired, side.LateIn, side.LateOut = true, lateIn, outside-lateIn
	}
}
