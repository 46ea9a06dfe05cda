package evidence

import (
	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Batch is the input of the diagnosis that [Extract] makes from one window of records.
type Batch struct {
	Waits []*Wait
	Work  []*Work
	Facts []*Fact
}

// Append adds the evidence of another batch.
func (b *Batch) Append(more Batch) {
	b.Waits = append(b.Waits, more.Waits...)
	b.Work = append(b.Work, more.Work...)
	b.Facts = append(b.Facts, more.Facts...)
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
	Op             record.Op
	// Fact is the log line that the wait was made from. It is nil for the wait of a trace's root.
	Fact *Fact
	// Request is set if a client waited. Otherwise the wait is etcd's own work, such as a sync, or a logged failure.
	Request bool
	Failed  bool
	// Hidden is set if the user's filter leaves the wait out. It still counts as evidence.
	Hidden bool
	// Unstated is set for an audit event that succeeded, and whose time no annotation or handler accounts for.
	Unstated bool
	// Small is set for a list that is known to have read few objects.
	Small  bool
	Client string
	Target apipath.Target
	// Subject is the webhook that the request called, or else the resource or the key prefix that it used.
	Subject string
	// Step is the longest step in the wait's layer, if it took at least [LeastCover] of the wait.
	Step       string
	Role       record.Role
	StepLength int64
	// Keys and Bytes are how much the request read or wrote, as far as that is logged.
	Keys, Bytes int
}

// Answered reports whether the datastore is known to have served the request.
func (w *Wait) Answered() bool { return !w.Failed && (w.Member != nil || w.Request && w.writes()) }

// IsReadLoop reports whether it is the wait of a member's read loop, behind which its reads queue.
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
		return true // it reached nothing that it could wait for
	case w.Family == spans.CauseUnknown && !ServesCluster(w.Waiter):
		return true // an extension may wait for anything, and an operator may have been starved itself
	default:
		// A collection is deleted one object at a time.
		isCollection := w.Op == record.OpDelete && w.Target.Resource != "" && w.Target.Name == ""
		return (isCollection || w.Op == record.OpDeleteCollection) && w.Member == nil && !w.Failed
	}
}

func (w *Wait) writes() bool { return w.Op.Writes() || w.Op == record.OpPatch }

// Work is one slow call of an etcd member, or one slow request of an apiserver, reduced to its timing.
type Work struct {
	Citation
	// Arrived is set if the work starts as a client's request came in, which read loops and applies do not.
	Arrived, Failed bool
	// Write is the time that the work waited for one successful transaction, or zero.
	Write interval.Interval
	// Caller is the apiserver whose request made this call, or nil.
	Caller       *record.Process
	OverLoopback bool
	// Where both logs time one transaction, LateIn is how long after the apiserver's step etcd began it,
	// and LateOut how long after etcd's end the step ended.
	Paired          bool
	LateIn, LateOut int64
	// These are a call's longest waits: for raft in all, for the leader's answer to a read, for its member's applies
	// and for the store's lock.
	Raft, Leader, Applies, Lock int64
	HasSteps                    bool
	// Compute is a request's longest step that needs nothing but a CPU. OnStore is set if it waited for the datastore.
	Compute int64
	OnStore bool
	// Revision is etcd's revision when it answered the call. Subject, Keys and Bytes are set for a large read.
	Revision    int64
	Subject     string
	Keys, Bytes int
}
