package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// These weights say how surely an episode can have delayed a wait, which is called lying on the wait's path.
const (
	offPath = 0.0
	// The weight is perhaps if the logs do not show whether the wait depended on the faulty process. It is oneOfSeveral
	// if that process is one of several that the wait may have used.
	perhaps, oneOfSeveral = 0.6, 0.8
	onPath                = 1.0
	// ownLayer is for when the wait's own steps or error name the episode's cause.
	ownLayer = 2.0
)

// A path function says how surely an episode of a fault can have delayed a wait. Each cause's rule has one.
type path func(*evidence.Timeframe, *episode, *evidence.Wait) float64

// A verdict says which episode explains a wait, and how surely.
type verdict struct {
	*evidence.Wait
	// best is the episode that fits the wait best, or nil. sure is set if no other cause fits nearly as well.
	best *episode
	sure bool
	// rivals are the other causes that fit the wait.
	rivals []spans.Cause
	// part is the time that is charged to best: all of the wait, unless another episode on its path covers some of it.
	part interval.Interval
}

// weigh compares the episodes on a wait's path. Of two that fit equally, the earlier rule's is best.
func weigh(frame *evidence.Timeframe, episodes []*episode, w *evidence.Wait) verdict {
	type fitting struct {
		*episode
		fit float64
	}
	onItsPath := make([]fitting, 0, maxEvidence)
	var best fitting
	for _, e := range episodes {
		if !e.isNear(w.During) {
			continue
		}
		if path := e.rule.holds(frame, e, w); path > offPath {
			onItsPath = append(onItsPath, fitting{e, path * e.fit(w)})
			if last := onItsPath[len(onItsPath)-1]; last.fit > best.fit {
				best = last
			}
		}
	}
	v := verdict{Wait: w, best: best.episode, sure: true, part: w.During}
	// A failure such as a lost lease covers a whole deadline, which may be much longer than the fault. So only the time
	// within the episode is charged.
	if v.best != nil && w.IsFailure() && w.During.Touches(best.Interval) && best.Length() > 0 {
		v.part = w.During.Within(best.Interval)
	}
	for _, other := range onItsPath {
		if v.best == nil || other.rule.cause == best.rule.cause {
			continue
		}
		before := interval.Interval{Start: w.During.Start, End: best.Start}
		after := interval.Interval{Start: best.End, End: w.During.End}
		if before.Length() > 0 && best.Start < v.part.End && before.MostlyIn(other.Widened(evidence.Drain)) {
			v.part.Start = best.Start
		}
		if after.Length() > 0 && best.End > v.part.Start && after.MostlyIn(other.Widened(evidence.Drain)) {
			v.part.End = best.End
		}
		if other.fit > 0 {
			v.rivals, v.sure = append(v.rivals, other.rule.cause), v.sure && best.fit >= evidence.Margin*other.fit
		}
	}
	return v
}

// fit grows with the part of a wait that the episode covers, and with the strength of its facts.
func (e *episode) fit(w *evidence.Wait) float64 {
	near, exact := evidence.Coverage(e.near, w.During), evidence.Coverage(e.cover[hints], w.During)
	// A wait that began well before the episode was waiting for something else. A line with no length shows no start.
	cameLate := w.During.Start < e.near[0].Start && !w.IsFailure() && e.Length() > 0
	// A request that no member saw, and that timed out long after the episode, was also waiting for something else.
	outlived := w.Request && w.Failed && w.Member == nil && e.lasts == 0 && exact < 2*evidence.LeastCover
	if near < evidence.LeastCover || cameLate && exact < evidence.LeastCover || outlived {
		return 0
	}
	// Time that a fact itself tells of counts three times as much as the time around it.
	cover := (2*exact + near) / 3
	return cover * float64(e.strengthIn(w.During)+1)
}

// needsDatastore reports whether a wait may have been for the datastore.
func needsDatastore(w *evidence.Wait) bool {
	return isDatastore(w.Family) || evidence.FollowsDatastore(w.Family)
}

func isDatastore(cause spans.Cause) bool {
	return evidence.IsEtcd(cause) || cause == spans.CauseDatastore
}

// itsClients says that a faulty member delays only the calls that it serves.
func itsClients(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	at := e.scope.process
	switch {
	case !needsDatastore(w):
		return offPath
	case at == nil:
		return oneOfSeveral
	case at == w.Member || at == w.Waiter:
		return onPath
	case w.Member != nil || at.Component == record.APIServer && w.Waiter.Component == record.APIServer:
		return offPath
	case w.Waiter.Component == record.APIServer && at.Component == record.Etcd:
		return viaAPIServer(frame.CalledBy(w.Waiter), at, w)
	case sameNode(at, w.Waiter):
		return onPath
	default:
		return perhaps
	}
}

func viaAPIServer(called []*record.Process, member *record.Process, w *evidence.Wait) float64 {
	switch {
	case len(called) > 0 && !slices.Contains(called, member):
		return offPath
	case len(called) == 1 || sameNode(member, w.Waiter):
		return onPath
	default:
		return oneOfSeveral
	}
}

// itsClientsOrAll says that a faulty member delays its own calls, and all calls if it leads or the quorum went with it.
func itsClientsOrAll(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	own, member := itsClients(frame, e, w), e.scope.process
	if own > offPath || !needsDatastore(w) || member.Component == record.APIServer {
		return own
	}
	switch leader := frame.LeaderAt(w.During.Start); {
	case leader == member || frame.LeaderAt(e.Start) == member && e.Touches(w.During):
		return oneOfSeveral
	case leader == nil || frame.LackedQuorum(w.During) && e.rule.cause != spans.CauseEtcdNetwork:
		return perhaps
	default:
		return offPath
	}
}

// untilBack says that a member that is down delays calls until it is back. A call that was answered meanwhile did not
// need it.
func untilBack(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	isNamedOnly := e.scope.process == nil && e.scope.name != ""
	switch {
	case w.Family == e.rule.cause:
		return ownLayer
	case !needsDatastore(w):
		return offPath
	case frame.LackedQuorum(w.During) && costQuorum(frame, e):
		return onPath
	// The cluster kept its quorum when this member went down, so whatever stopped another member later explains the
	// wait better.
	case frame.LackedQuorum(w.During):
		return perhaps
	case w.Answered() && (!e.closed || w.Whole.End < e.End-evidence.Drain):
		return offPath
	case isNamedOnly || w.Member != nil && w.Member != e.scope.process && e.scope.process != nil:
		return offPath
	// Other members take over, except for the controllers on this member's node, which use the local apiserver.
	case e.scope.process != nil && frame.HasPeers() &&
		(!evidence.ServesCluster(w.Waiter) || !w.Request && !sameNode(e.scope.process, w.Waiter)):
		return offPath
	default:
		return itsClients(frame, e, w)
	}
}

// costQuorum reports whether the cluster lost its quorum as an episode began.
func costQuorum(frame *evidence.Timeframe, e *episode) bool {
	return frame.LackedQuorum(interval.Interval{Start: e.Start, End: e.Start + 2*frame.ElectionTime()})
}

// itsLinks says which calls a network fault delays. A link that is down delays them only as a member that is down does.
func itsLinks(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	if e.lasts > 0 {
		return untilBack(frame, e, w)
	}
	return itsClientsOrAll(frame, e, w)
}

// itsProcess says which calls are delayed by a process that has ended or takes no connections, be it a member or
// another.
func itsProcess(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	switch at := e.scope.process; {
	case at != nil && at.Component == record.Etcd:
		return untilBack(frame, e, w)
	case at != nil && at.Component != record.APIServer || evidence.IsEtcd(w.Family):
		return offPath
	default:
		return itsRequests(frame, e, w)
	}
}

// itsConnections is the path of what keeps connections from being made. It holds up the calls that fail with its
// error, and all calls if it keeps the members from electing a leader.
func itsConnections(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	switch {
	case w.Family == e.rule.cause:
		return ownLayer
	case needsDatastore(w) && frame.LackedQuorum(w.During) && slices.ContainsFunc(e.matches, match.isAmongMembers):
		return onPath
	// An apiserver that can connect to no member times out on each call.
	case w.Family == spans.CauseEtcd && !w.Answered() && slices.ContainsFunc(e.matches, func(m match) bool {
		return callsDatastore(m.Fact) && m.Process() == w.Waiter
	}):
		return oneOfSeveral
	// A leader whose certificate is refused is told no more than that it is unauthorized.
	case w.Fact != nil && w.Fact.Kind == evidence.LeaseLost && w.Fact.Reason == record.NoReason:
		return perhaps
	default:
		return offPath
	}
}

func (m match) isAmongMembers() bool { return isEtcds(m.Fact) }

// nobody is for a cause that delays no request to the control plane.
func nobody(*evidence.Timeframe, *episode, *evidence.Wait) float64 { return offPath }

// everyCall is for a cause that delays every call to the datastore.
func everyCall(_ *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	if needsDatastore(w) || slices.Contains(e.rule.bringsOn, w.Family) {
		return onPath
	}
	return offPath
}

// itsLists says that large reads delay themselves. They take the CPU from others too, but any other fault explains
// those better.
func itsLists(frame *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	if w.Family == e.rule.cause {
		return 2 * ownLayer
	}
	if w.Failed {
		return offPath
	}
	return everyCall(frame, e, w) * perhaps / 2
}

// itsRequests says which requests a faulty apiserver delays. If it gets no CPU, any step of theirs may look slow.
func itsRequests(_ *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	at := e.scope.process
	switch {
	case at == w.Waiter:
		return onPath
	case w.Request || w.Waiter.Component == record.Etcd || w.Waiter.Component == record.APIServer && at != nil:
		return offPath
	case at == nil || sameNode(at, w.Waiter):
		return onPath
	default:
		return perhaps
	}
}

// itsLayer says that a cause delays the requests whose own steps or error name it. A request that timed out names none.
func itsLayer(_ *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	isElsewhere := e.scope.process != nil && e.scope.process != w.Waiter && w.Request
	isOthers := e.scope.name != "" && w.Subject != "" && w.Subject != e.scope.name
	switch {
	case isElsewhere:
		return offPath
	case w.Family == e.rule.cause && !isOthers:
		return ownLayer
	case slices.Contains(e.rule.bringsOn, w.Family) && (w.Member == nil || w.Failed):
		return perhaps
	default:
		return offPath
	}
}

// itsOwnCalls says that a client which throttles itself delays only its own calls.
func itsOwnCalls(_ *evidence.Timeframe, e *episode, w *evidence.Wait) float64 {
	if e.scope.process == w.Waiter && w.Family == e.rule.cause {
		return ownLayer
	}
	return offPath
}
