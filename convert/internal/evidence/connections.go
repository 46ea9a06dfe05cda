package evidence

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// examinePeers infers from a member's failed calls to its peers which peer was gone, or which link was down.
func (s *Timeframe) examinePeers() {
	failures := slices.Concat(s.Of(record.PeerLost), s.Of(record.PeerUnreachable))
	// silentTo has, for each member, when each peer did not answer it.
	silentTo := map[*record.Process]map[string][]interval.Interval{}
	for _, f := range failures {
		// A probe fails seconds after its peer went away, so it stands for the whole loss of quorum around it.
		for _, outage := range s.noQuorum {
			if f.Kind == record.PeerUnreachable && outage.Touches(f.Interval) {
				f.During = outage
			}
		}
		if !showsSilentPeer(f) {
			continue
		}
		if silentTo[f.Process()] == nil {
			silentTo[f.Process()] = map[string][]interval.Interval{}
		}
		silent := silentTo[f.Process()]
		silent[f.Peer] = interval.Union(append(silent[f.Peer], f.Widened(RetryGap)))
	}
	for _, f := range failures {
		link := *f
		link.About = s.Member(f.Peer)
		switch {
		case showsPeerGone(f):
			link.Kind, link.Planned = PeerGone, s.handedOver(f)
		case showsSilentPeer(f):
			link.Kind = LinkDown
		default:
			continue
		}
		// If a member hears from none of its peers, it may itself be cut off, so no peer is blamed.
		for peer, silent := range silentTo[f.Process()] {
			if link.Kind == LinkDown && peer != f.Peer && Coverage(silent, f.Interval) > 0 {
				link.About, link.Peer = nil, ""
			}
		}
		s.add(&link)
	}
}

// handedOver reports whether a peer that is gone had just given up the lead, which it does only when told to stop.
func (s *Timeframe) handedOver(failure *Fact) bool {
	before := interval.Interval{Start: failure.Start - RetryGap, End: failure.End}
	lostIt := func(f *Fact) bool { return f.LostLeader == failure.Peer }
	return len(s.During(before, record.LeaderTransfer)) > 0 &&
		slices.ContainsFunc(s.During(before, record.NoLeader, record.LeaderChanged), lostIt)
}

func showsSilentPeer(f *Fact) bool {
	return f.Reason == record.NoContact || f.Reason == record.SilentPeer
}

// examineRefusals finds where the datastore refused an apiserver. A refused dial counts only if the apiserver has one
// member to use. With several, it logs such dials all through a rolling restart, while no call fails.
func (s *Timeframe) examineRefusals() {
	for _, line := range s.FailingWith(record.Refused) {
		hasOneMember := !s.HasPeers() || s.usesOwnMember(line.Process())
		if ServesCluster(line.Process()) &&
			(line.Kind == record.DatastoreCallFailed || line.Kind == record.DatastoreDialFailed && hasOneMember) {
			refusal := inferred(StoreRefused, line.Citation, line.During)
			refusal.Reason = line.Reason
			s.add(refusal)
		}
	}
}
