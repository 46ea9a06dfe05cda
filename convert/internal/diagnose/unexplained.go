package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// unexplained is what is known of waits that no condition explains.
type unexplained struct {
	// longest are the few longest waits, longest first, which the stall cites as evidence.
	longest []*evidence.Wait
	// memberWasStuck is set if a leader's heartbeat was late, which a slow network cannot cause.
	memberWasStuck bool
	// etcdSawNoWait is set if the logs of the members cover the longest wait, and show none.
	etcdSawNoWait bool
}

func (s *openStall) noteUnexplained(frame *evidence.Timeframe, w *evidence.Wait) {
	u := &s.unexplained
	u.memberWasStuck = u.memberWasStuck || w.Fact != nil && w.Fact.Kind == record.LateHeartbeat
	isShorter := func(other *evidence.Wait) bool { return other.During.Length() < w.During.Length() }
	at := slices.IndexFunc(u.longest, isShorter)
	if at < 0 {
		at = len(u.longest)
	}
	if at == 0 {
		u.etcdSawNoWait = w.Request && w.Member == nil && w.Family == spans.CauseEtcd &&
			frame.SawNoWait(w.Waiter, w.During)
	}
	u.longest = slices.Insert(u.longest, at, w)
	u.longest = u.longest[:min(len(u.longest), maxEvidence)]
}

// leaveOpen returns what is known of a stall that no condition explains. Its candidates are the causes that are not
// ruled out.
func (p *controlPlane) leaveOpen(s *openStall) (*details, spans.Cause, spans.Confidence) {
	u, d := &s.unexplained, p.newDetails(s.cause)
	for _, w := range u.longest {
		d.lines = append(d.lines, *cmp.Or(w.Fact, &evidence.Fact{Citation: w.Citation}))
	}
	d.says, d.lines[0].Value = u.says(s.cause), u.longest[0].During.Length()
	cause, confidence := s.cause, spans.Likely
	// The disk is the commonest cause, so it is first.
	open := []spans.Cause{spans.CauseEtcdDisk, spans.CauseEtcdStarved}
	if u.etcdSawNoWait {
		open = []spans.Cause{spans.CauseEtcdStarved}
	}
	if !u.memberWasStuck && (!p.state.IsSingle() || u.longest[0].Member == nil) {
		open = append(open, spans.CauseEtcdNetwork)
	}
	if p.state.DatastoreFamily() == spans.CauseDatastore {
		open = []spans.Cause{spans.CauseDatastore}
	}
	if u.longest[0].Member == nil {
		open = append(open, spans.CauseAPIServerStarved)
	}
	// The calls never showed up in etcd, so the time may not have been etcd's at all.
	if u.etcdSawNoWait {
		cause = spans.CauseUnknown
	}
	switch cause {
	case spans.CauseUnknown:
		confidence = spans.Unknown
		// Trace blocks do not include the wait in the apiserver's queue, so bare timeouts may come from there.
		if !s.timed {
			open = append(open, spans.CauseQueue)
		}
	case spans.CauseEtcd:
		if line := u.longest[0].Fact; line != nil && hintedBy[line.Reason] != "" {
			open = slices.Insert(open, 0, hintedBy[line.Reason])
		}
	default:
		open = nil
	}
	d.known.Candidates = addNew(nil, open...)
	if !s.timed && s.timeouts == 0 && len(u.longest) == 1 && u.longest[0].Fact.Kind == evidence.LeaseLost {
		d.known.Detail = advice.LoneLeader
	}
	return d, cause, confidence
}

// hintedBy maps an error's reason to the cause that it makes likeliest, without proving it.
var hintedBy = map[record.Reason]spans.Cause{
	record.Backlog: spans.CauseEtcdOverload, record.LeaderMissing: spans.CauseEtcdElection,
	record.ConnectionLost: spans.CauseEtcdNetwork, record.SilentPeer: spans.CauseEtcdNetwork,
	record.NoContact: spans.CauseEtcdNetwork,
}

// says returns a sentence, like that of a clue, on what the logs show of the longest wait.
func (u *unexplained) says(family spans.Cause) string {
	w := u.longest[0]
	var kind record.EventKind
	if w.Fact != nil {
		kind = w.Fact.Kind
	}
	switch {
	case kind == record.LateHeartbeat:
		return "the leader sent no heartbeat for {time}; the logs do not show why"
	case kind == evidence.LeaseLost && family == spans.CauseUnknown:
		return "a lease could not be renewed, and no slow request was logged"
	case w.IsFailure() && family == spans.CauseUnknown:
		return "requests timed out, and no slow request was logged"
	case w.IsFailure() && w.IsTimeout():
		return "calls to the datastore got no answer"
	case w.IsFailure():
		return "requests failed with: {error}"
	case family == spans.CauseUnknown:
		return "a request took {time}, and its steps do not show what it waited for"
	case w.Member != nil:
		return "etcd took {time} over a call; the logs do not show why"
	case u.etcdSawNoWait:
		return "the apiserver waited {time} for etcd, which logged no slow call"
	case family == spans.CauseEtcd:
		return "the apiserver waited {time} for etcd; the logs do not show why"
	default:
		return "the apiserver waited {time} for its datastore; the logs do not show why"
	}
}
