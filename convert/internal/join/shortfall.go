package join

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A Shortfall says why few of the requests that waited for etcd were joined to a call. It is zero if enough were
// joined.
type Shortfall struct {
	Reason Reason
	// Waited counts the requests with a slow step that is a call to etcd, and Joined those that hold a call.
	Waited, Joined int
}

// A Reason is why a request has no call.
type Reason uint8

// These are the reasons why a request has no call. A request gets the first that applies.
const (
	NoReason   Reason = iota
	Rivals            // Calls fit the request, but several requests could own them.
	OtherTimes        // No member logged a call at about the request's time.
	NoCall            // The apiserver used a member, which logged no call on the request's key at that time.
	OtherKeys         // No member logged a call on the request's key.
	NoOffset          // A member logged the request's key, but the times of the two logs agree at no offset.
	wasJoined         // The request was joined to a call.
	reasons
)

const (
	// A shortfall is reported if less than one in fewJoined requests is joined, out of at least enoughRequests.
	fewJoined, enoughRequests = 4, 4
	// aboutThen is how long before a member's log begins, or after it ends, a request still counts as covered by that
	// log.
	aboutThen = 60 * record.Second
)

// Outcomes counts the requests that waited for etcd: those that were joined, and the others by reason.
type Outcomes [reasons]int

// Outcomes counts the requests among Roots that waited for etcd, by whether they were joined or why not.
func (f *Forest) Outcomes() (counts Outcomes) {
	if f.outcomes == nil {
		return counts
	}
	for _, root := range f.Roots {
		counts[f.outcomes[root.ID]]++
	}
	counts[NoReason] = 0
	return counts
}

// Add adds the counts of another window.
func (o *Outcomes) Add(other Outcomes) {
	for reason, count := range other {
		o[reason] += count
	}
}

// Shortfall gives the commonest reason, if few requests were joined.
func (o *Outcomes) Shortfall() Shortfall {
	found := Shortfall{Waited: o[wasJoined], Joined: o[wasJoined]}
	for reason := range wasJoined {
		found.Waited += o[reason]
		if o[reason] > o[found.Reason] {
			found.Reason = reason
		}
	}
	if found.Waited < enoughRequests || fewJoined*found.Joined >= found.Waited {
		return Shortfall{}
	}
	return found
}

// explainShortfall notes for each request that waited for etcd whether it was joined, or why not.
func (x *callIndex) explainShortfall() {
	x.outcomes = make([]Reason, len(x.Records))
	for i := range x.requests {
		q := &x.requests[i]
		switch {
		case x.holdsAnyCall(q):
			x.outcomes[q.root.ID] = wasJoined
		case x.waitedForEtcd(q):
			x.outcomes[q.root.ID] = x.whyAlone(q, x.plan.hasClock[x.Process(q.handler)])
		}
	}
}

func (x *callIndex) holdsAnyCall(q *request) (holds bool) {
	x.Walk(q.root, func(r *record.Record) { holds = holds || r.Kind.IsCall() })
	return holds
}

// waitedForEtcd reports whether a request's steps show a slow call to etcd, though none was joined to it.
func (x *callIndex) waitedForEtcd(q *request) bool {
	var buffer [4]slot
	for _, s := range x.appendSlots(buffer[:0], q, nil) {
		if s.kind != openSlot || q.op == record.OpRead {
			return true
		}
	}
	return false
}

func (x *callIndex) whyAlone(q *request, hasClock bool) Reason {
	hasCandidates := false
	x.Walk(q.root, func(r *record.Record) { hasCandidates = hasCandidates || len(x.Candidates(r)) > 0 })
	then := interval.Interval{Start: q.root.Start - aboutThen, End: q.root.End + aboutThen}
	switch {
	case hasCandidates:
		return Rivals
	case interval.Covered(x.plan.withCalls, then) == 0:
		return OtherTimes
	case hasClock:
		return NoCall
	case q.own[0].isEmpty() && q.own[1].isEmpty():
		return OtherKeys
	}
	return NoOffset
}
