package evidence

import (
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// examineElections says why members were without a leader. An election is a cause only if the leader went away.
// More often it is the effect of a stuck disk, a pause or a partition.
func (s *Timeframe) examineElections() {
	elections := slices.Concat(s.Of(record.NoLeader), s.Of(record.LeaderChanged))
	elections = slices.DeleteFunc(elections, func(f *Fact) bool {
		// A member's first election after it starts is left out, since the member lost no leader.
		return f.Op != record.OpOther
	})
	for _, election := range elections {
		// A member notices only after its timeout that the leader is gone.
		during := interval.Interval{Start: election.Start - s.ElectionTime()/2, End: election.End}
		if len(s.During(during.Widened(s.ElectionTime()/2), record.LeaderTransfer)) > 0 {
			continue
		}
		s.addLeaderless(election, during, election.Length() > s.ElectionTime() || election.Unfinished)
		if departure := s.departureBefore(election); departure != nil && !election.Unfinished {
			left := inferred(LeaderLeft, departure.Citation, interval.Interval{Start: departure.End, End: election.End})
			s.add(left.about(s.Member(election.LostLeader)))
		} else if s.wasCutOff(election, elections) {
			s.add(inferred(CutOff, election.Citation, during))
		}
	}
	// A leader steps down only after a whole timeout without a majority, and probes fail seconds later still.
	for _, loss := range s.Of(record.QuorumLost) {
		s.noQuorum = append(s.noQuorum, loss.During.Widened(s.ElectionTime()))
	}
	s.examineCampaigns()
	s.noQuorum = interval.Union(s.noQuorum)
}

func (s *Timeframe) addLeaderless(shown *Fact, during interval.Interval, isLong bool) {
	s.add(inferred(Leaderless, shown.Citation, during))
	if isLong {
		s.noQuorum = append(s.noQuorum, during)
	}
}

// examineCampaigns finds members that start election after election, as after a start with too few peers.
// They have lost no leader, so no other line says that they have none.
func (s *Timeframe) examineCampaigns() {
	lost := s.periodsOf(Leaderless)
	isKnown := func(f *Fact) bool { return Coverage(lost, f.During.Widened(nextRequest)) > 0 }
	for _, member := range s.Members() {
		campaigns := slices.DeleteFunc(loggedBy(member, slices.Clone(s.Of(record.Campaign))), isKnown)
		for len(campaigns) > 0 {
			during, n := campaigns[0].During, 1
			for ; n < len(campaigns) && campaigns[n].Start-during.End <= RetryGap+s.ElectionTime(); n++ {
				during.End = campaigns[n].End
			}
			// The first members of a new cluster campaign until the next one is up.
			elected := s.During(interval.Interval{Start: during.End, End: during.End + RetryGap}, record.NoLeader)
			if n >= Repeated && (len(elected) == 0 || during.Length() >= minute) {
				s.addLeaderless(campaigns[0], during, true)
			}
			campaigns = campaigns[n:]
		}
	}
}

// departureBefore returns the line that shows the lost leader's process to have ended, in time to bring on an election.
// A peer that was paused or cut off closes its streams too, but only once it is back.
func (s *Timeframe) departureBefore(election *Fact) *Fact {
	before := interval.Interval{Start: election.Start - RetryGap, End: election.Start + nextRequest}
	leader := s.Member(election.LostLeader)
	for _, f := range s.During(before, record.PeerLost, record.PeerUnreachable, Stopped, Killed) {
		isGone := showsPeerGone(f) && f.Peer == election.LostLeader
		if isGone || leader != nil && f.About == leader && f.During.Start >= before.Start {
			return f
		}
	}
	return nil
}

func showsPeerGone(f *Fact) bool { return f.Reason == record.Refused || f.Reason == record.Closed }

// wasCutOff reports whether a member ran and had no leader, while the others elected one or kept theirs.
func (s *Timeframe) wasCutOff(election *Fact, all []*Fact) bool {
	member := election.Process()
	logged := func(kind record.EventKind) int {
		return len(loggedBy(member, s.During(election.During.Widened(nextRequest), kind)))
	}
	ranAlone := logged(record.QuorumLost) > 0 || logged(record.Campaign) > 1
	if !ranAlone || election.Length() < s.ElectionTime()/2 || s.leaderWasSyncing(election) {
		return false
	}
	end := func(f *Fact) int64 {
		if f.Unfinished {
			return math.MaxInt64
		}
		return f.End
	}
	elected := false
	for _, other := range all {
		if other.Process() == member || !other.Touches(election.During.Widened(s.ElectionTime())) {
			continue
		}
		// The others kept their leader for a while. The member unseats it only as it returns with a higher term.
		if other.Start > election.Start+2*s.ElectionTime() && other.LostLeader != member.MemberID {
			return true
		}
		// If the others got a leader only as this member did, or slowly, they may have had no quorum either.
		if end(other) > min(end(election)-Pause, election.Start+2*s.ElectionTime()) {
			return false
		}
		elected = true
	}
	return elected || len(s.Members()) > 1 && s.othersKeptRunning(election)
}

// leaderWasSyncing reports whether the lost leader spent most of an election in slow syncs. It sends no
// heartbeat meanwhile, so its followers miss it although their links are whole.
func (s *Timeframe) leaderWasSyncing(election *Fact) bool {
	var syncs []interval.Interval
	for _, sync := range loggedBy(s.Member(election.LostLeader), s.During(election.During, record.Fsync)) {
		syncs = append(syncs, sync.During)
	}
	return Coverage(interval.Union(syncs), election.During) > 1-LeastCover
}

// othersKeptRunning reports whether another member showed that it was running while one had no leader, and no member
// restarted. Silence is no proof: a member whose machine lost power logs no election either.
func (s *Timeframe) othersKeptRunning(election *Fact) bool {
	running := election.Leader == election.LostLeader && election.Leader != election.Process().MemberID
	for _, line := range startingIn(s.Facts, election.During) {
		if line.Process().Component != record.Etcd || line.Process() == election.Process() {
			continue
		}
		if line.Kind == record.Started {
			return false
		}
		running = running || line.End < election.End-Pause
	}
	return running
}

// examineMembership finds the changes of voters that cost the quorum. A new voter counts at once, so with one member
// before, there is no majority until it has started.
func (s *Timeframe) examineMembership() {
	for _, change := range slices.Concat(s.Of(record.VoterAdded), s.Of(record.MemberRemoved)) {
		// A member that starts logs its old membership changes again, so changes near a start are skipped.
		if len(loggedBy(change.Process(), s.During(change.During.Widened(LastingFailures), record.Started))) > 0 {
			continue
		}
		soon := interval.Interval{Start: change.End, End: change.End + 2*s.ElectionTime()}
		for _, loss := range loggedBy(change.Process(), s.During(soon, Leaderless)) {
			if loss.Start < change.End || change.Peer == change.Process().MemberID {
				continue
			}
			kind, during := QuorumRaised, interval.Interval{Start: change.End, End: loss.During.End}
			if change.Kind == record.MemberRemoved {
				kind = VoterRemoved
			}
			s.add(inferred(kind, change.Citation, during).with(during.Length()))
			s.noQuorum = interval.Union(append(s.noQuorum, during))
		}
	}
}
