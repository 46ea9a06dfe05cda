package lifecycle

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A loss is a lost lease whose next holder has not been looked for yet.
type loss struct {
	*Stop
	exited bool
}

// losesLease reports whether a fact of the outage tells of a lease that was lost, and not given up.
// A leader that is told to stop logs the same lines.
func (o *outage) losesLease(f *evidence.Fact) bool {
	asked := o.end(record.Shutdown, record.StopAsked, record.NewManifest)
	logged := o.end(record.RenewalFailed, record.LeaderExited)
	if f.Kind == record.StoppedLeading {
		// The "stopped leading" Event is written whether the lease was lost or given up, so it counts only if the log
		// says nothing. A leader that lost its lease exits with an error.
		exit := o.end(record.Exited)
		isClean := exit != nil && (exit.Value == 0 || exit.Value == sigterm)
		return asked == nil && logged == nil && !isClean
	}
	return asked == nil || slices.Index(o.ends, logged) < slices.Index(o.ends, asked)
}

// losses returns one loss for each lease that the program lost in each outage.
func (t *timeline) losses() []*loss {
	var all []*loss
	for _, o := range t.outages {
		var lost []*loss
		for _, f := range o.ends {
			if !isLeaseEnd(f.Kind) || !o.losesLease(f) {
				continue
			}
			isSame := func(l *loss) bool {
				return l.Process == f.Process() && (f.Kind != record.RenewalFailed || l.Lease == f.Subject)
			}
			isNew := !slices.ContainsFunc(lost, isSame) && (f.Subject != "" || len(lost) == 0)
			if isNew && t.wasLeading(f) {
				lost = append(lost, t.newLoss(f, o))
			}
		}
		all = append(all, lost...)
	}
	return all
}

// wasLeading reports whether a process really held the lease, since some operators log "leader election lost" whenever
// they stop, even as a standby. Before a real loss, a pod's log shows that client-go failed to renew.
func (t *timeline) wasLeading(f *evidence.Fact) bool {
	p := f.Process()
	return f.Kind != record.LeaderExited || p.Pod == "" || p.Part == record.ControlPlane || t.lastAttempt(f) != nil
}

func (t *timeline) newLoss(f *evidence.Fact, o *outage) *loss {
	s := newStop(spans.EventLeaderLost, f.Process(), f)
	s.Ending, s.Lease, s.Fatal = LostLease, f.Subject, t.lastAttempt(f)
	s.Event.Subject = f.Subject
	return &loss{Stop: s, exited: o.end(record.LeaderExited, record.Exited, record.Fatal) != nil}
}

// lastAttempt returns a leader's last failed attempt to renew the lease that it lost, or nil. The final attempt often
// only hits the deadline, so one just before it with a more specific error is preferred.
func (t *timeline) lastAttempt(lost *evidence.Fact) *evidence.Fact {
	deadline, _ := t.model.RenewDeadline(lost.Process(), lost.Subject)
	var last *evidence.Fact
	for _, f := range slices.Backward(t.attempts[:countUntil(t.attempts, lost.End)]) {
		age := lost.End - f.End
		if age > int64(deadline) {
			break
		}
		if f.Process() != lost.Process() {
			continue
		}
		if f.Reason != record.GaveUp && f.Reason != record.RateLimited && age < twoRetries {
			return f
		}
		last = cmp.Or(last, f)
	}
	return last
}

// A post is the leadership that the replicas of a program compete for. For the scheduler and the controller manager it
// is named after the component, because the line with which they exit names no lease.
type post struct {
	cluster int
	name    string
}

func postOf(f *evidence.Fact) post {
	p := f.Process()
	if leadsControlPlane(p) {
		return post{p.Cluster, p.Service}
	}
	return post{p.Cluster, f.Subject}
}

func leadsControlPlane(p *record.Process) bool {
	return p.Component == record.Scheduler || p.Component == record.ControllerManager
}

// lostLeases returns the losses as described stops, each of which lasts until any replica acquired the lease again.
func lostLeases(losses []*loss, facts []*evidence.Fact) []*Stop {
	acquired := map[post][]int64{}
	for _, f := range facts {
		if f.Kind == record.LeaseAcquired {
			acquired[postOf(f)] = append(acquired[postOf(f)], f.End)
		}
	}
	stops := make([]*Stop, len(losses))
	for i, l := range losses {
		times := acquired[postOf(l.First)]
		if next, _ := slices.BinarySearch(times, l.First.End); next < len(times) {
			l.comeBack(times[next])
		}
		l.Event.Detail, stops[i] = l.describe(), l.Stop
	}
	return stops
}

func (l *loss) describe() string {
	text := "lost its lease"
	if l.Lease != "" && !leadsControlPlane(l.Process) {
		text = "lost the lease " + l.Lease
	}
	if l.exited {
		text += " and exited"
	}
	if l.Fatal != nil && l.Fatal.Reason.NeverServed() && l.Fatal.Reason != record.RateLimited {
		text += ", as it could not reach the apiserver"
	}
	if l.Back {
		text += "; leaderless for " + plain.Duration(l.Event.End.Sub(l.Event.Time))
	}
	return text
}
