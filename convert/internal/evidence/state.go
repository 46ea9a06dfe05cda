package evidence

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/stats"
	"github.com/retrospan/retrospan/spans"
)

// A State is what one sweep through time has learned of a control plane: who leads, which apiserver
// calls which member, and how much is usually written. Its size does not grow with the time swept.
type State struct {
	Model *cluster.Model
	// Anchor is any process of the control plane. It tells the model which cluster a query is about.
	Anchor *record.Process

	// members, raft and datastore are cached from the model at each batch, since each query scans all processes.
	members   []*record.Process
	raft      cluster.Raft
	datastore cluster.Datastore

	terms      []term
	pace       campaignPace
	activities map[*record.Process]*activity
	// peers has the ids by which members name others.
	peers map[string]bool
	// removed has when each member's removal was first logged. A member that starts logs the earlier ones again.
	removed map[string]int64
	// sawStart is set once a member's start or election was logged. Any peers would have been named around that time.
	sawStart  bool
	revisions []revision
}

// An activity is what is known of one process's slow work.
type activity struct {
	*record.Process
	// ownCalls counts an apiserver's calls to the member on its own node. It is negative once it has called another.
	ownCalls int
	// tracesWrites is set once a member has logged a slow transaction. Before 3.5, etcd logs no wait for raft.
	tracesWrites bool

	// The remaining fields are about the present [Timeframe]. busy is when a member had slow calls of its own clients,
	// and running is when it is known to have run.
	work          []*Work
	busy, running []interval.Interval
}

func (s *State) activityOf(process *record.Process) *activity {
	a := s.activities[process]
	if a == nil {
		a = &activity{Process: process}
		s.activities[process] = a
	}
	return a
}

// A term starts as a member is seen to lead. Its leader is nil if that member's log was not given.
type term struct {
	start  int64
	leader *record.Process
}

type revision struct{ at, number int64 }

// NewState returns the state of the control plane that a process belongs to.
func NewState(model *cluster.Model, anchor *record.Process) *State {
	return &State{
		Model: model, Anchor: anchor,
		activities: map[*record.Process]*activity{}, peers: map[string]bool{}, removed: map[string]int64{},
	}
}

// Learn takes in a batch that follows the last one.
func (s *State) Learn(batch Batch) {
	s.members, s.raft, s.datastore = s.Model.Members(s.Anchor), s.Model.Raft(s.Anchor), s.Model.Datastore(s.Anchor)
	for _, fact := range batch.Facts {
		if fact.Process().Component == record.Etcd {
			s.learnRaft(fact)
			s.pace.see(fact)
		}
	}
	s.raft = s.pace.correct(s.raft)
	slices.SortStableFunc(s.terms, func(a, b term) int { return cmp.Compare(a.start, b.start) })
	s.terms = slices.CompactFunc(s.terms, func(a, b term) bool { return a.leader == b.leader })
	hasAllLogs := s.AbsentMembers() == 0
	for _, work := range batch.Work {
		if work.Caller != nil {
			s.activityOf(work.Caller).learnCall(work, hasAllLogs)
		}
		if work.Revision > 0 {
			s.activityOf(work.Process()).tracesWrites = true
			s.learnRevision(revision{work.Start, work.Revision})
		}
	}
}

func (a *activity) learnCall(call *Work, hasAllLogs bool) {
	switch {
	case a.ownCalls < 0:
	case a.Node != call.Process().Node:
		a.ownCalls = -1
	case call.OverLoopback:
		a.ownCalls = Crowd
	// Calls count only if no member's log is missing, since calls to such a member would not show.
	case hasAllLogs:
		a.ownCalls = min(a.ownCalls+1, Crowd)
	}
}

func (s *State) learnRaft(fact *Fact) {
	member := fact.Process()
	switch {
	case fact.Kind == record.BecameLeader:
		s.terms = append(s.terms, term{fact.End, member})
	case fact.Kind == record.LateHeartbeat && s.LeaderAt(fact.Start) == nil:
		s.terms = append(s.terms, term{fact.Start, member})
	case fact.Leader != "":
		s.terms = append(s.terms, term{fact.End, s.Member(fact.Leader)})
	}
	for _, id := range [...]string{fact.Peer, fact.Leader, fact.LostLeader} {
		if id != "" && id != member.MemberID {
			s.peers[id] = true
		}
	}
	if fact.Kind == record.MemberRemoved {
		s.removed[fact.Peer] = cmp.Or(s.removed[fact.Peer], fact.End)
	}
	s.sawStart = s.sawStart || fact.Kind == record.Started || fact.Kind == record.BecameLeader
}

func (s *State) learnRevision(next revision) {
	if len(s.revisions) == 0 || next.at-s.revisions[len(s.revisions)-1].at >= rateStretch {
		s.revisions = append(s.revisions, next)
	}
}

// Forget drops what is known of the time before an instant, which will not be asked about again.
func (s *State) Forget(before int64) {
	s.terms = s.terms[max(s.termAt(before), 0):]
	s.revisions = s.revisions[max(s.revisionsBefore(before)-rateStretches, 0):]
}

func (s *State) termAt(instant int64) int {
	return sort.Search(len(s.terms), func(i int) bool { return s.terms[i].start > instant }) - 1
}

func (s *State) revisionsBefore(instant int64) int {
	return sort.Search(len(s.revisions), func(i int) bool { return s.revisions[i].at >= instant })
}

// LeaderAt returns the member that led at an instant, or nil if that or its log is not known.
func (s *State) LeaderAt(instant int64) *record.Process {
	if at := s.termAt(instant); at >= 0 {
		return s.terms[at].leader
	}
	return nil
}

// usualRate returns the writes a second before an instant, or 0. Each write raises the revision, also a quick one.
func (s *State) usualRate(before int64) float64 {
	known := s.revisions[:s.revisionsBefore(before)]
	rates := make([]float64, 0, rateStretches)
	for i := max(len(known)-rateStretches, 1); i < len(known); i++ {
		if written := known[i].number - known[i-1].number; written > 0 {
			rates = append(rates, perSecond(written, known[i].at-known[i-1].at))
		}
	}
	// One or two measured rates may come from the flood itself, so more are needed to tell the usual rate.
	if len(rates) < Repeated {
		return 0
	}
	return stats.Median(rates)
}

func perSecond(count, length int64) float64 {
	return float64(count) * float64(second) / float64(max(length, second))
}

// Members returns the etcd members whose logs were given.
func (s *State) Members() []*record.Process { return s.members }

// Member returns the member with an id, or nil if no log shows which that is.
func (s *State) Member(id string) *record.Process {
	for _, member := range s.members {
		if id != "" && member.MemberID == id {
			return member
		}
	}
	return nil
}

// MemberOn returns the member that runs on a node, or nil.
func (s *State) MemberOn(node string) *record.Process {
	for _, member := range s.Members() {
		if member.Node == node {
			return member
		}
	}
	return nil
}

// MayHostMember reports whether an etcd member may run on a node. With no member's log, etcd is assumed to
// run beside the apiservers.
func (s *State) MayHostMember(node string) bool {
	if len(s.members) > 0 {
		return s.MemberOn(node) != nil
	}
	apiservers := s.Model.APIServers(s.Anchor)
	isThere := func(p *record.Process) bool { return p.Node == node || p.Node == "" || node == "" }
	return len(apiservers) == 0 || slices.ContainsFunc(apiservers, isThere)
}

// CalledBy returns the members that an apiserver may use. kubeadm gives it only the one on its node, and others all.
func (s *State) CalledBy(apiserver *record.Process) []*record.Process {
	if s.usesOwnMember(apiserver) {
		at := slices.Index(s.members, s.MemberOn(apiserver.Node))
		return s.members[at : at+1]
	}
	return s.members
}

func (s *State) usesOwnMember(apiserver *record.Process) bool {
	return s.activityOf(apiserver).ownCalls >= Crowd && s.MemberOn(apiserver.Node) != nil
}

// IsSingle reports whether etcd is known to have one member.
func (s *State) IsSingle() bool { return len(s.Members()) == 1 && s.sawStart && len(s.peers) == 0 }

// HasPeers reports whether etcd is known to have several members.
func (s *State) HasPeers() bool { return len(s.Members()) > 1 || len(s.peers) > 0 }

// covers reports whether a member's log includes the end of an interval, which is when a slow call would be logged.
func (s *State) covers(member *record.Process, during interval.Interval) bool {
	return s.Model.Covers(member, interval.Interval{Start: during.End, End: during.End})
}

// AbsentMembers counts the members that the logs name, that are still members, and whose own log was not given.
func (s *State) AbsentMembers() int { return s.absentAt(math.MaxInt64) }

func (s *State) absentAt(instant int64) int {
	absent := 0
	for id := range s.peers {
		left, hasLeft := s.removed[id]
		if s.Member(id) == nil && (!hasLeft || instant < left) {
			absent++
		}
	}
	// A member whose id is not known may be one of those that are named.
	absent -= count(s.members, func(member *record.Process) bool { return member.MemberID == "" })
	return max(absent, 0)
}

// MissingMembers counts the members of a stretch of time that have no log of it.
func (s *State) MissingMembers(during interval.Interval) int {
	lacksLog := func(member *record.Process) bool { return !s.covers(member, during) }
	return s.absentAt(during.Start) + count(s.members, lacksLog)
}

// ElectionTime is how long a member goes without its leader before it says so: up to twice the election timeout.
func (s *State) ElectionTime() int64 { return 2 * int64(s.raft.Election) }

// DatastoreFamily is the family of a wait for the datastore.
func (s *State) DatastoreFamily() spans.Cause {
	if s.datastore == cluster.Kine || s.datastore == cluster.Dqlite {
		return spans.CauseDatastore
	}
	return spans.CauseEtcd
}
