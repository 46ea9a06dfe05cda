package lifecycle

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// An outage is the facts about one stop of a process, and about its next start.
type outage struct {
	ends, starts []*evidence.Fact
	// unseen is the ending to report if no fact shows how the run ended.
	unseen Ending
	// uncited is the number of restarts that only a pod's restart count shows. If it is set, ends is empty.
	uncited int
	// isBeforeKubeadm is set for a kubelet's exit in the series that ends when kubeadm configures it.
	isBeforeKubeadm bool
}

// findOutages splits a program's facts into outages, one for each time that it stopped.
func (t *timeline) findOutages() []*outage {
	var all []*outage
	// starts are the facts that show the process's latest start.
	var starts []*evidence.Fact
	// current is the outage that is going on, or that the latest start ended.
	var current *outage
	begin := func(o *outage) { all, current = append(all, o), o }
	for _, f := range t.facts {
		isOpen := current != nil && len(current.starts) == 0
		switch {
		case isEnd(f.Kind) && isOpen && current.goesOnWith(f):
			current.ends = append(current.ends[:min(len(current.ends), maxEnds)], f)
		case f.Kind == record.Stopped, f.Kind == record.StoppedServing:
			// systemd says "Stopped" also between a crash and the next try.
		case current != nil && !isOpen && current.isAskedAgain(f):
		case f.Kind == record.NewManifest && len(starts) == 0:
			// A static pod's first manifest replaces no pod, so it proves no stop. If the pod was running, other facts
			// show its stop.
			begin(&outage{ends: []*evidence.Fact{f}, unseen: Uncited})
		case isEnd(f.Kind):
			begin(&outage{ends: []*evidence.Fact{f}, unseen: Unknown})
		case isOpen && current.isEndedBy(f):
			starts = []*evidence.Fact{f}
			current.starts = starts
		case f.Kind == record.LeaseAcquired:
			// A component exits when it loses its lease, so acquiring one shows a start only if an end came before.
		case t.provesRestart(f, starts):
			begin(&outage{starts: []*evidence.Fact{f}, unseen: t.unseenEnding(f, starts)})
			starts = current.starts
		default:
			if current != nil && !isOpen && f.End-current.starts[0].End < longestBackOff {
				current.starts = append(current.starts, f)
			}
			starts = append(starts, f)
		}
	}
	markBeforeKubeadm(all)
	return t.withUncited(slices.DeleteFunc(all, (*outage).isFirstStart))
}

// markBeforeKubeadm marks the exits of a kubelet that waits for kubeadm to configure it. That includes the crashes just
// before those exits, since a kubelet that was just installed may first fail for another reason.
func markBeforeKubeadm(outages []*outage) {
	var next *outage
	for _, o := range slices.Backward(outages) {
		leadsThere := next != nil && next.isBeforeKubeadm && next.first().End-o.first().End < shortOrderlyRun
		o.isBeforeKubeadm = o.end(record.Unconfigured) != nil || leadsThere && o.ending().isCrash()
		next = o
	}
}

func (o *outage) isFirstStart() bool {
	return o.unseen == Uncited && !slices.ContainsFunc(o.ends, func(f *evidence.Fact) bool {
		return f.Kind != record.NewManifest
	})
}

// goesOnWith reports whether a fact is about the same stop as the outage. If not, the process started in between,
// though no line shows that.
func (o *outage) goesOnWith(f *evidence.Fact) bool {
	gap := f.End - o.ends[len(o.ends)-1].End
	isGone := o.end(record.Exited, record.Stopped) != nil
	switch {
	case f.Kind == record.Exited && isGone:
		return false
	case f.Kind == record.Stopped, f.Kind == record.StopAsked, f.Kind == record.NewManifest:
		return gap < longestGrace
	case f.Kind == record.Fatal && isCoarse(f) && !isCoarse(o.ends[0]):
		// A pod's status repeats the process's fatal line, dated at the exit that follows it.
		return gap < exitDelay
	case isGone, f.Kind != record.Shutdown && o.end(f.Kind) != nil:
		return gap < sameMoment
	case o.end(record.Shutdown, record.StopAsked, record.NewManifest, record.ProbeKill, record.StartTimedOut) != nil:
		return gap < longestGrace
	}
	return gap < exitDelay
}

// isAskedAgain reports whether a request to stop is about the container before the one that has just started.
// An Event may repeat one, and the kubelet may start a static pod's successor first.
func (o *outage) isAskedAgain(f *evidence.Fact) bool {
	if f.Kind != record.StopAsked || f.End-o.starts[0].End >= startUp {
		return false
	}
	if o.end(record.StopAsked) == nil {
		return o.end(record.NewManifest) != nil
	}
	return f.Subject == ""
}

// isEndedBy reports whether a start follows from this outage's stop. A process may outlive the loss of its lease, so a
// start long after that is unrelated.
func (o *outage) isEndedBy(start *evidence.Fact) bool {
	if start.Kind == record.Ready && o.end(record.Exited, record.Stopped, record.OOMKill, record.Fatal) == nil {
		// A process that is told to stop while it starts may still get ready.
		return start.End-o.ends[0].End > sameMoment && o.isCertain()
	}
	return o.isCertain() || start.End-o.ends[len(o.ends)-1].End < longestBackOff
}

// isCertain reports whether the facts show that the process ended, even if no start follows.
func (o *outage) isCertain() bool {
	return slices.ContainsFunc(o.ends, func(f *evidence.Fact) bool {
		return f.Kind != record.NewManifest && !isLeaseEnd(f.Kind)
	})
}

// end returns the first of the facts about the end that is of one of the kinds, or nil.
func (o *outage) end(kinds ...record.EventKind) *evidence.Fact { return firstOf(o.ends, kinds...) }

func firstOf(facts []*evidence.Fact, kinds ...record.EventKind) *evidence.Fact {
	for _, f := range facts {
		if slices.Contains(kinds, f.Kind) {
			return f
		}
	}
	return nil
}

func (o *outage) first() *evidence.Fact {
	if len(o.ends) > 0 {
		return o.ends[0]
	}
	return o.starts[0]
}
