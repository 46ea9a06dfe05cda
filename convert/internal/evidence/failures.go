package evidence

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// failureFamilies maps the reason of an error to what the caller was waiting for.
var failureFamilies = map[record.Reason]spans.Cause{
	record.DatastoreTimeout: spans.CauseEtcd, record.LeaderMissing: spans.CauseEtcd, record.Backlog: spans.CauseEtcd,
	record.ConnectionLost: spans.CauseEtcd, record.NoSpace: spans.CauseEtcdQuota,
}

// callFamilies is like failureFamilies, for errors that are common. They make a stall only if the apiserver's calls to
// its datastore fail with them, or if they cost a leader its lease.
var callFamilies = map[record.Reason]spans.Cause{
	record.WebhookFailure: spans.CauseWebhook, record.DatastoreUnreachable: spans.CauseEtcd,
	record.DatastoreFailure: spans.CauseDatastore, record.KMSFailure: spans.CauseEncryption,
	record.BadCertificate: spans.CauseCertificate, record.NoSuchHost: spans.CauseDNS,
	record.TooManyRequests: spans.CauseQueue, record.RateLimited: spans.CauseClientThrottling,
}

// WaitsShownBy returns a wait for each line that shows someone to have waited or failed.
func (s *Timeframe) WaitsShownBy(lines []*Fact) []*Wait {
	var waits []*Wait
	for _, line := range lines {
		family, failed := s.familyOf(line)
		if family == spans.CauseEtcd {
			family = s.DatastoreFamily()
		}
		if family == "" || line.End <= 0 {
			continue
		}
		w := &Wait{
			Citation: line.Citation, During: line.During, Whole: line.During, Fact: line, Failed: failed,
			Family: family, Confidence: spans.Likely, Waiter: cmp.Or(line.About, line.Process()),
		}
		if line.Kind == record.LateHeartbeat {
			w.During.Start = min(line.Start+int64(s.raft.Heartbeat), line.End)
		}
		if w.Waiter.Component == record.Etcd {
			w.Member = w.Waiter
		}
		if family == spans.CauseWebhook && line.Kind == record.WebhookFailed {
			w.Subject = line.Subject
		}
		waits = append(waits, w)
	}
	return waits
}

// ServesCluster reports whether a process may be one that the cluster's clients wait for.
func ServesCluster(process *record.Process) bool {
	return process.Part == record.ControlPlane || process.Part == record.UnknownPart
}

// familyOf returns what a line shows someone to have waited for, or "". failed is set if the line reports a
// failure, and not a measured wait.
func (s *Timeframe) familyOf(line *Fact) (family spans.Cause, failed bool) {
	// A sidecar that probes a member is refused whenever the member restarts, and no client depends on the sidecar.
	if line.Kind == record.DatastoreCallFailed && !ServesCluster(line.Process()) {
		return "", false
	}
	gotNoAnswer := line.Reason.NeverServed() || line.Reason == record.SilentPeer || line.Reason == record.GaveUp
	switch kind := line.Kind; {
	// A slow sync holds up some client's write, and a leader that sends no heartbeat replicates no entry either.
	case kind == record.Fsync, kind == record.LateHeartbeat, kind == record.ReadIndexTimeout:
		return spans.CauseEtcd, false
	case kind == record.WebhookFailed && line.Length() > 0:
		return spans.CauseWebhook, false
	case kind == record.ProposalDropped:
		return spans.CauseEtcd, true
	case failureFamilies[line.Reason] != "":
		return failureFamilies[line.Reason], true
	case kind == record.DatastoreCallFailed && gotNoAnswer, line.Reason == record.DatastoreUnreachable:
		return cmp.Or(callFamilies[line.Reason], spans.CauseEtcd), true
	case kind == LeaseLost && line.Reason.NeverServed():
		return cmp.Or(callFamilies[line.Reason], spans.CauseUnreachable), true
	case kind == LeaseLost:
		return cmp.Or(callFamilies[line.Reason], spans.CauseUnknown), true
	case kind == record.RequestTimeout && !line.Relayed:
		return spans.CauseUnknown, true
	default:
		return "", false
	}
}
