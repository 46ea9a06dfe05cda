package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// examineTiming judges each second in which a process had slow work. Members come first, since an
// apiserver's waits mean something else if its members saw them too.
func (s *Timeframe) examineTiming() {
	for _, a := range s.active {
		if a.Component == record.Etcd {
			s.examineProcess(a, s.judgeMember)
		}
	}
	for _, a := range s.active {
		if a.Component != record.Etcd {
			s.examineProcess(a, s.judgeAPIServer)
		}
	}
}

func (s *Timeframe) examineProcess(a *activity, judge func(*sample)) {
	x := &s.sample
	x.of = a
	for during, period := range busyPeriods(a.work) {
		x.allAnswers = x.allAnswers[:0]
		for _, work := range period {
			if !work.Failed {
				x.allAnswers = append(x.allAnswers, work.End)
			}
		}
		slices.Sort(x.allAnswers)
		for b := range buckets(period) {
			x.take(b)
			judge(x)
		}
		s.judgeCompaction(during, period)
	}
}

// A sample is one process's slow work in and around one second, from whose timing that second's cause is judged.
type sample struct {
	rhythm
	of *activity
	// allAnswers are the sorted ends of the busy period's successful work.
	allAnswers []int64
	bucket     interval.Interval
	// work began in or near the bucket. waits are the times of its successful requests, and writes of its transactions.
	work          []*Work
	waits, writes []interval.Interval
	// in is the delay of the messages from the apiserver to etcd, and out that of etcd's answers.
	in, out lateness
}

// take fills the sample from a bucket.
func (s *sample) take(b bucket[*Work]) {
	s.bucket, s.work, s.in, s.out = b.during(), b.sample(), lateness{}, lateness{}
	arrivals, waits, writes := s.arrivals[:0], s.waits[:0], s.writes[:0]
	for _, w := range s.work {
		if w.Paired {
			s.in.add(w.LateIn, w.LateOut)
			s.out.add(w.LateOut, w.LateIn)
		}
		if !w.Arrived {
			continue
		}
		arrivals = append(arrivals, w.Start)
		if !w.Failed {
			waits = append(waits, w.Interval)
		}
		if w.Write.Length() > 0 {
			writes = append(writes, w.Write)
		}
	}
	s.waits, s.writes = waits, writes
	s.measure(arrivals, s.allAnswers)
}

// around returns the process's work in the widest margin around the bucket. Showing that something never happened takes
// more work than the sample holds.
func (s *sample) around() []*Work { return startingIn(s.of.work, s.bucket.Widened(widestMargin)) }

// A lateness counts the transactions that one side saw late, and those that it saw at once. A message to a
// process that is not running lies in its socket, so the delay shows on the side that is starved.
type lateness struct{ late, prompt int }

func (l *lateness) add(own, other int64) {
	switch {
	case own < slowStep:
		l.prompt++
	case own >= other:
		l.late++
	}
}

func (l lateness) isUsual() bool { return l.late > 1 && l.late >= l.prompt }

// most returns the first work with the highest value of a measure, and that value.
func most(work []*Work, measure func(*Work) int64) (found *Work, highest int64) {
	for _, w := range work {
		if value := measure(w); found == nil || value > highest {
			found, highest = w, value
		}
	}
	return found, highest
}

func count[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}

// fact returns an inferred fact about the sample's second. As its example it cites the work that scores highest by a
// measure.
func (s *sample) fact(kind record.EventKind, measure func(*Work) int64) *Fact {
	example, value := most(s.work, measure)
	return inferred(kind, example.Citation, s.bucket).with(value)
}

func length(w *Work) int64    { return w.Length() }
func lateIn(w *Work) int64    { return w.LateIn }
func lateOut(w *Work) int64   { return w.LateOut }
func raftWait(w *Work) int64  { return w.Raft }
func storeWait(w *Work) int64 { return max(w.Lock, w.Applies) }
func computing(w *Work) int64 { return w.Compute }

func computedSlowly(w *Work) bool { return w.Compute >= slowStep }

// judgeMember adds what one bucket shows of a member.
func (s *Timeframe) judgeMember(x *sample) {
	isPrompt := x.in.prompt > 1 && x.in.prompt > 2*x.in.late
	switch {
	case x.onQuotaGrid():
		s.add(x.fact(OnQuotaGrid, length))
	case x.in.isUsual():
		s.add(x.fact(LateMessages, lateIn))
	// Clients that wait for one sync after another fall into step with them.
	case x.inBursts() && !isPrompt && syncLength(s.gapsAround(x.of.Process, x.bucket)) == 0:
		s.add(x.fact(RanInBursts, length))
	case isPrompt || x.keptRunning():
		x.of.running = interval.Extend(x.of.running, x.bucket)
		s.judgeRunningMember(x)
	}
}

// judgeRunningMember decides whether a member that had CPU waited for its own disk or for its peers.
func (s *Timeframe) judgeRunningMember(x *sample) {
	if len(x.waits) < Repeated {
		return
	}
	switch onStore := x.waitedForStore(); {
	case onStore && x.inBatches():
		s.add(x.fact(StoreWaits, storeWait))
	case !onStore && s.IsSingle() && x.inBatches():
		s.add(x.fact(LoneBatches, length))
	// To the others, a member with a slow disk or too little CPU looks like a slow link.
	case s.HasPeers() && s.MissingMembers(x.bucket) == 0:
		s.judgeLinks(x)
	}
}

// inBatches reports whether many of the waits ended together.
func (s *sample) inBatches() bool {
	_, batched := batches(s.waits)
	return 3*batched >= len(s.waits)
}

// waitedForStore reports whether a member's calls waited long for its own store.
func (s *sample) waitedForStore() bool {
	if _, longest := most(s.work, storeWait); longest < slowCommit {
		return false
	}
	usual := medianLength(s.waits)
	// One late apply is not enough, since a lost packet causes that too: a member learns of a commit in a later packet.
	return slices.ContainsFunc(s.work, func(w *Work) bool { return isSlowCommit(w.Lock, usual) }) ||
		count(s.work, func(w *Work) bool { return isSlowCommit(w.Applies, usual) }) > 1
}

// isSlowCommit reports whether a wait for the member's own store is long, also beside the usual length of its calls.
func isSlowCommit(wait, usual int64) bool { return wait >= max(slowCommit, usual/10) }

// judgeLinks looks for a slow network behind the waits of a running member.
func (s *Timeframe) judgeLinks(x *sample) {
	usual := medianLength(x.waits)
	_, longest := most(x.work, raftWait)
	switch delay, steady := steadyDelay(x.writes); {
	case steady:
		s.add(x.fact(SteadyWrites, length).with(delay).about(s.slowPeer(x)))
	case slices.ContainsFunc(x.around(), func(w *Work) bool { return isSlowCommit(w.Lock, usual) }):
	// A leader that sent its heartbeats late was held up itself, so the network is not to blame.
	case len(s.gapsAround(s.slowPeer(x), x.bucket)) > 0:
	// etcd would have logged a sync this long, so the wait was for the peers. The wait may also be two short syncs,
	// unless it is much longer or happens again and again.
	case longest > unloggedSync:
		if moments, _ := batches(x.waits); longest > 2*unloggedSync || moments >= leastMoments && usual >= silentSyncs {
			s.add(x.fact(PeerWaits, raftWait).about(s.slowPeer(x)))
		}
	}
}

// slowPeer returns the member whose links were slow: the only one that waited, or else the leader, which all need.
func (s *Timeframe) slowPeer(x *sample) *record.Process {
	member := x.of.Process
	for _, other := range s.Members() {
		if other != member && s.wasBusy(other, x.bucket.Widened(bucketMargin)) {
			return s.LeaderAt(x.bucket.Start)
		}
	}
	return member
}

func (s *Timeframe) judgeAPIServer(x *sample) {
	apiserver := x.of.Process
	onDatastore := count(x.work, func(w *Work) bool { return w.OnDatastore })
	unseen := 2*onDatastore > len(x.work) && s.SawNoWait(apiserver, x.bucket)
	computed := count(x.work, computedSlowly)
	slowest, longest := most(x.around(), computing)
	switch {
	case x.onQuotaGrid():
		s.add(x.fact(OnQuotaGrid, length))
	case x.out.isUsual() && longest >= slowStep:
		s.add(x.fact(LateMessages, lateOut))
	// Clients that act in step make bursts too, but they do not slow down a step that only computes.
	case x.inBursts() && (computed > 0 || unseen):
		s.add(x.fact(RanInBursts, length))
	// One pause of the garbage collector can slow one step a little.
	case computed > 0 && 8*computed >= len(x.work) && (computed > 1 || 4*longest >= slowest.Length()):
		s.add(x.fact(SlowComputing, computing).about(s.starvedWith(apiserver, x.bucket)))
	// A smaller delay in computing is enough if etcd is known not to be the reason.
	case unseen && longest >= slowStep && 10*longest >= slowest.Length():
		s.add(inferred(SlowComputing, slowest.Citation, x.bucket).with(longest))
	case unseen && x.lone >= 2 && float64(x.lone) >= runningFraction*x.byChance:
		s.judgeUnseenWaits(x)
	}
}

// starvedWith returns the member on an apiserver's node if that was slow too, and is not known to have run.
// The whole node is then short of CPU. Otherwise it returns the apiserver.
func (s *Timeframe) starvedWith(apiserver *record.Process, bucket interval.Interval) *record.Process {
	member := s.MemberOn(apiserver.Node)
	if s.wasBusy(member, bucket) && Coverage(s.activityOf(member).running, bucket.Widened(bucketMargin)) == 0 {
		return member
	}
	return apiserver
}

// alwaysTracesWrites reports whether an etcd is 3.5 or later, which logs a trace for every slow write.
func alwaysTracesWrites(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major > 3 || major == 3 && minor >= 5)
}

// SawNoWait reports whether the logs of the members that an apiserver uses would show a slow call, and have none.
func (s *Timeframe) SawNoWait(apiserver *record.Process, during interval.Interval) bool {
	members := s.CalledBy(apiserver)
	if len(members) == 0 || s.MissingMembers(during) > 0 && !s.usesOwnMember(apiserver) {
		return false
	}
	for _, member := range members {
		tracesWrites := s.activityOf(member).tracesWrites || alwaysTracesWrites(member.Version)
		if !tracesWrites || !s.covers(member, during) || s.wasBusy(member, during) {
			return false
		}
	}
	return true
}

// judgeUnseenWaits judges a running apiserver's requests that waited for etcd, while etcd logged no wait. Writes of a
// steady length show a slow link. Requests that began at scattered instants and were all answered together show a
// member that was paused.
func (s *Timeframe) judgeUnseenWaits(x *sample) {
	if delay, steady := steadyDelay(x.writes); steady {
		s.add(x.fact(SteadyToEtcd, length).with(delay))
		return
	}
	if len(x.waits) == 0 {
		return
	}
	release := slices.MaxFunc(x.waits, func(a, b interval.Interval) int { return cmp.Compare(a.Length(), b.Length()) })
	var starts []int64
	sooner := 0
	for _, wait := range x.waits {
		if max(wait.End-release.End, release.End-wait.End) <= backlog {
			starts = append(starts, wait.Start)
		} else if wait.End < release.End && wait.Length() < shortestTimeout {
			sooner++
		}
	}
	if countMoments(starts) < Repeated || 5*sooner > len(starts) {
		return
	}
	fact := x.fact(UnseenWaits, length).with(int64(len(starts))).about(nil)
	// The paused member can be named only if the apiserver uses no other.
	if members := s.CalledBy(fact.Process()); len(members) == 1 {
		fact.About = members[0]
	}
	s.add(fact)
}
