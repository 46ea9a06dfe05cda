package evidence

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Batch is the input of the diagnosis that [Extract] makes from one window of records. Each list is in
// order of start.
type Batch struct {
	Waits []*Wait
	Work  []*Work
	Facts []*Fact
}

// Append takes over the contents of another batch.
func (b *Batch) Append(more Batch) {
	if len(b.Waits)+len(b.Work)+len(b.Facts) == 0 {
		*b = more
		return
	}
	b.Waits, b.Work, b.Facts = Merge(b.Waits, more.Waits), Merge(b.Work, more.Work), Merge(b.Facts, more.Facts)
}

// A Wait is the time that one request lost in one layer. A line that tells of a failure is a wait too.
type Wait struct {
	// Citation is the record that shows the wait best.
	Citation
	// During runs from the first to the last moment in that layer, and Whole is all of the request.
	During, Whole interval.Interval
	// Family is the cause as far as the request's own steps show it.
	Family     spans.Cause
	Confidence spans.Confidence
	// Waiter is the process that logged the request, and Member the etcd member that logged its call, or nil.
	Waiter, Member *record.Process
	// Fact is the log line that the wait was made from. It is nil for the wait of a trace's root.
	Fact *Fact

	Client, Resource string
	// Subject is the webhook that the request called, or else the resource or the key prefix that it used.
	Subject string
	// Lease is set, as NAMESPACE/NAME, if the request was for one lease.
	Lease string
	Size
	// Step is the apiserver's longest step in the wait's layer, if it took at least [LeastCover] of the wait.
	Step       string
	StepLength int64
	Role       record.Role

	Op record.Op
	// Request is set if a client waited. Otherwise the wait is etcd's own work, such as a sync, or a logged failure.
	Request bool
	Failed  bool
	// Hidden is set if the user's filter leaves the wait out. It still counts as evidence.
	Hidden bool
	// Unstated is set for an audit event that succeeded, and whose time no annotation or handler accounts for.
	Unstated bool
	// Small is set for a list that is known to have read few objects, and OfCollection for a delete that names none.
	Small, OfCollection bool
}

// Answered reports whether the datastore is known to have served the request.
func (w *Wait) Answered() bool { return !w.Failed && (w.Member != nil || w.Request && w.writes()) }

// IsReadLoop reports whether this is the wait of a member's read loop, behind which the member's reads queue.
func (w *Wait) IsReadLoop() bool { return w.Op == record.OpReadLoop }

// IsFailure reports whether the wait comes from a logged failure, which does not say for how long anyone waited.
func (w *Wait) IsFailure() bool { return w.Fact != nil && w.Failed }

// IsTimeout reports whether a failure is of the sort that a healthy control plane logs a few of, as a client leaves.
func (w *Wait) IsTimeout() bool {
	return w.Fact.Kind != LeaseLost && failureFamilies[w.Fact.Reason] == ""
}

// MakesNoStall reports whether the wait, if nothing explains it, is no sign of trouble in the control plane.
func (w *Wait) MakesNoStall() bool {
	switch {
	case w.Family == spans.CauseUnreachable:
		return true // the call never reached a server, so it waited for none
	case w.Family == spans.CauseUnknown && !ServesCluster(w.Waiter):
		return true // an extension may wait for anything, and an operator may have been starved itself
	default:
		// A collection is deleted one object at a time.
		return (w.OfCollection || w.Op == record.OpDeleteCollection) && w.Member == nil && !w.Failed
	}
}

func (w *Wait) writes() bool { return w.Op.Writes() || w.Op == record.OpPatch }
