package lifecycle

import (
	"cmp"
	"slices"
	"sort"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// findLoops groups the outages that matter to the cluster. Each group is a crash loop, or else has one outage.
func (t *timeline) findLoops() (groups [][]*outage) {
	outages := slices.DeleteFunc(slices.Clone(t.outages), func(o *outage) bool { return !t.matters(o) })
	for len(outages) > 0 {
		n := 1
		for n < len(outages) && outages[n].repeats(outages[n-1]) {
			n++
		}
		if n < loopLength {
			n = 1
		}
		groups, outages = append(groups, outages[:n]), outages[n:]
	}
	return groups
}

// resumeIndex returns the index of the first fact that bears on the stops that reach past an instant. That is a few
// outages before the last stop that began earlier, since they may yet turn out to be one loop with it.
func (t *timeline) resumeIndex(at int64) int {
	last := t.countBefore(at) - 1
	for _, turns := range slices.Backward(t.loops) {
		if turns[0].first().End < at {
			last = slices.Index(t.outages, turns[0])
			break
		}
	}
	if last < loopLength {
		return 0
	}
	return slices.Index(t.facts, t.outages[last-loopLength].first())
}

// countBefore returns how many outages come before the first that begins at or after an instant.
func (t *timeline) countBefore(at int64) int {
	if next := slices.IndexFunc(t.outages, func(o *outage) bool { return o.first().End >= at }); next >= 0 {
		return next
	}
	return len(t.outages)
}

// matters reports whether an outage is worth an event. Those of operators and other clients are not, unless they are
// OOM kills, since such processes come and go.
func (t *timeline) matters(o *outage) bool {
	// The event of a lost lease says already that its holder exited.
	isOnlyLease := o.ending() == LostLease && o.end(record.Exited, record.Stopped) == nil
	if len(o.starts) == 0 && (!o.isCertain() || isOnlyLease) {
		return false
	}
	switch p := t.processOf(o); {
	case o.ending() == OOMKilled, p.Part == record.ControlPlane, p.Component == record.Kubelet:
		return true
	case p.Part == record.UnknownPart:
		return o.end(record.Exited) != nil || o.ending() == Crashed
	case p.Part == record.NodeAgent:
		return record.PartOfProgram(p.Service) != record.OtherClient && o.intent() == Unplanned
	}
	return false
}

// processOf returns the process that stopped. It prefers the one that systemd or the kernel names, which in k3s is the
// whole program and not one component.
func (t *timeline) processOf(o *outage) *record.Process {
	for _, f := range slices.Concat(o.ends, o.starts) {
		if f.Subject != "" && namesProcess(f.Kind) {
			return t.ProcessOf(f)
		}
	}
	return o.first().Process()
}

func (o *outage) ending() Ending {
	if len(o.ends) == 0 {
		return o.unseen
	}
	ending := Unknown
	for _, f := range o.ends {
		ending = max(ending, o.endingBy(f))
	}
	return ending
}

// endingBy returns the ending that one of the outage's facts shows.
func (o *outage) endingBy(f *evidence.Fact) Ending {
	switch f.Kind {
	case record.OOMKill:
		return OOMKilled
	case record.ProbeKill:
		return ProbeKilled
	case record.StartTimedOut:
		return StartTimeout
	case record.RenewalFailed, record.LeaderExited, record.StoppedLeading:
		if o.losesLease(f) {
			return LostLease
		}
		return Unknown
	case record.Fatal, record.Unconfigured:
		return Crashed
	case record.Exited:
		if f.Value == sigterm || f.Value == sigint {
			return Orderly
		}
		return Exited
	default:
		// The kubelet also stops a container that has crashed already, which is no orderly stop.
		if crash := o.end(record.Fatal, record.Unconfigured, record.Exited); crash != nil && crash.End < f.End {
			return Unknown
		}
		return Orderly
	}
}

func (o *outage) intent() Intent {
	switch {
	case o.isBeforeKubeadm:
		return BeforeKubeadm
	case o.ending() != Orderly:
		return Unplanned
	case o.end(record.NewManifest) != nil:
		return ByManifest
	}
	asked := o.end(record.StopAsked)
	switch {
	case asked == nil:
		return BySignal
	case asked.Process().Service == "systemd":
		return BySystemd
	}
	return ByKubelet
}

// repeats reports whether the outage continues a crash loop from the previous one. Lost leases never do, since each
// belongs to a stall of its own. Nor do stops by systemd or for a new manifest, which someone asked for.
func (o *outage) repeats(previous *outage) bool {
	ending, intent := o.ending(), o.intent()
	isAlike := ending == previous.ending() || ending.isCrash() && previous.ending().isCrash()
	isAsked := func(i Intent) bool { return i == BySystemd || i == ByManifest }
	switch {
	case !isAlike, ending == Uncited, ending == LostLease, isAsked(intent), isAsked(previous.intent()):
		return false
	case (intent == BeforeKubeadm) != (previous.intent() == BeforeKubeadm):
		return false
	}
	longest := shortRun
	if ending == Orderly {
		longest = shortOrderlyRun
	}
	if len(previous.starts) == 0 {
		return o.first().End-previous.first().End < longest+longestBackOff
	}
	return o.first().End-previous.starts[0].End < longest
}

// stop makes one Stop from a single outage, or from all the outages of a crash loop.
func (t *timeline) stop(turns []*outage) *Stop {
	first, last := turns[0], turns[len(turns)-1]
	s := newStop(spans.EventRestart, t.processOf(first), first.first())
	s.Affected, s.Event.Count = t.affectedBy(s.Process), max(len(turns), first.uncited)
	for _, o := range turns {
		s.Ending = max(s.Ending, o.ending())
		s.Fatal = cmp.Or(o.end(record.OOMKill), o.end(record.Fatal, record.Unconfigured), s.Fatal)
	}
	if s.Ending == OOMKilled {
		s.Event.Kind = spans.EventOOMKill
	}
	// A loop of orderly stops is not planned, since nobody means to stop a process just after each start.
	if len(turns) == 1 || s.Ending != Orderly {
		s.Intent = last.intent()
	}
	s.Event.Planned = s.Intent != Unplanned
	if drained := first.end(record.StoppedServing); drained != nil {
		s.Away.Start = drained.End
	}
	if len(last.starts) > 0 {
		// A container may wait for long before it starts its program, as OpenShift's do for their port.
		s.comeBack(cmp.Or(firstOf(last.starts, record.Ready), firstOf(last.starts, record.Started), last.starts[0]).End)
	} else {
		s.Away.End = max(s.Away.Start, last.ends[len(last.ends)-1].End)
		s.Event.End = evidence.Instant(last.first().End)
		ceased := last.end(record.StoppedServing, record.Exited, record.OOMKill, record.Fatal)
		s.Draining = ceased == nil && t.drains(s.Process)
	}
	s.Event.Detail = describe(s, turns)
	if len(turns) > 1 {
		s.turns, s.timeline = turns, t
	}
	return s
}

// part returns the portion of the stop that began in the interval [from, to), or nil, so that a crash loop can be
// reported while it goes on. Its count covers only that portion, while its text describes the whole loop so far.
func (s *Stop) part(from, to int64) *Stop {
	if s.turns == nil {
		if s.First.End < from || s.First.End >= to {
			return nil
		}
		return s
	}
	turnAt := func(at int64) int {
		return sort.Search(len(s.turns), func(i int) bool { return s.turns[i].first().End >= at })
	}
	first, end := turnAt(from), turnAt(to)
	if first >= end {
		return nil
	}
	part, soFar := s.timeline.stop(s.turns[first:end]), s.timeline.stop(s.turns[:end])
	part.Event.Detail, part.Event.Planned = soFar.Event.Detail, soFar.Event.Planned
	return part
}

// drains reports whether a process waits for its load balancer to take it out before it stops.
func (t *timeline) drains(p *record.Process) bool {
	return t.model.Distribution == cluster.OpenShift && p.Service == record.APIServer.Service()
}
