package analysis

import (
	"cmp"

	"github.com/retrospan/retrospan/spans"
)

// timeoutShare is the fraction of the renew deadline from which a failed renewal counts as timed out. The scheduler and
// the controller manager give each try half of the deadline, and the server logs a little less.
const timeoutShare = 0.45

func (r *Report) newLease(l spans.Lease) Lease {
	lease := Lease{Lease: l}
	if l.Deadline == r.RenewDeadline {
		lease.Deadline = 0
	}
	if l.Election {
		lease.Share = new(Share(float64(l.Worst) / float64(cmp.Or(l.Deadline, r.RenewDeadline))))
		lease.TimedOut = l.Failed && *lease.Share >= timeoutShare
	}
	return lease
}

// Core reports whether the lease is the scheduler's or the controller manager's, without which no pod is scheduled or
// replaced.
func (l *Lease) Core() bool {
	return l.Name == "kube-system/kube-scheduler" || l.Name == "kube-system/kube-controller-manager"
}

// Used is how much of the deadline the renewal may have taken. After a timeout that can be all of it.
func (l *Lease) Used() Share {
	switch {
	case l == nil || l.Share == nil:
		return 0
	case l.TimedOut:
		return max(*l.Share, 1)
	}
	return *l.Share
}

// AtRisk reports whether the renewal came close enough to the deadline to call for alarm.
func (l *Lease) AtRisk() bool { return l.Used() >= 0.5 }

// NotableLease returns the worst renewal by the scheduler or the controller manager. It returns an add-on's instead if
// they had no slow one, or if only the add-on's was at risk. It may return nil.
func (r *Report) NotableLease() *Lease {
	if r.worstCoreLease == nil || r.WorstLease.AtRisk() && !r.worstCoreLease.AtRisk() {
		return r.WorstLease
	}
	return r.worstCoreLease
}

// noteLeases keeps the worst renewals so far.
func (r *Report) noteLeases(leases []spans.Lease) {
	for _, lease := range Each(leases, r.newLease) {
		if lease.Election && lease.isWorseThan(r.WorstLease) {
			r.WorstLease = new(lease)
		}
		if lease.Core() && lease.isWorseThan(r.worstCoreLease) {
			r.worstCoreLease = new(lease)
		}
	}
}

func (l *Lease) isWorseThan(other *Lease) bool {
	return other == nil || cmp.Or(cmp.Compare(l.Used(), other.Used()), cmp.Compare(l.Worst, other.Worst)) > 0
}
