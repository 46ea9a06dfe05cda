package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A logNeed lists the services whose logs can show a figure. A limit on the figure can be judged only if one of those
// logs was read.
type logNeed struct {
	services []string
	// lack is the message for when none of the logs was read.
	lack string
}

var (
	// allInOne are the programs that hold every component.
	allInOne = []string{"k3s", "k0s", "kubelite", "microk8s", "microshift"}
	servers  = []string{"etcd", "kine", "dqlite", "kube-apiserver", "audit"}
	leaders  = []string{"kube-scheduler", "kube-controller-manager"}
	nodeLogs = []string{"kernel", "dmesg", "systemd", "kubelet", "objects"}

	needsServer         = logNeed{servers, "there is no log of etcd or an apiserver"}
	needsEtcd           = logNeed{[]string{"etcd"}, "there is no log of etcd"}
	needsAPIServer      = logNeed{[]string{"kube-apiserver", "audit"}, "there is no log of an apiserver"}
	needsLeader         = logNeed{leaders, "there is no log of the scheduler or the controller manager"}
	needsNode           = logNeed{nodeLogs, "there is no journal, no log of a kernel or a kubelet, and no pod object"}
	needsKubelet        = logNeed{[]string{"kubelet"}, "there is no log of a kubelet"}
	needsManager        = logNeed{[]string{"kube-controller-manager"}, "there is no log of the controller manager"}
	needsServerOrLeader = logNeed{slices.Concat(servers, leaders), needsServer.lack}
	needsAny            = logNeed{slices.Concat(servers, leaders, nodeLogs), needsServer.lack}
	needsClient         = logNeed{
		slices.Concat(needsAPIServer.services, leaders, []string{"kubelet"}),
		"there is no log of an apiserver, the scheduler, the controller manager or a kubelet",
	}
)

// IsControlPlane reports whether a service is part of the control plane, and so is listed with its node in [Cluster].
func IsControlPlane(service string) bool {
	return slices.Contains(slices.Concat(allInOne, servers, leaders), service)
}

// needs lists the kinds of event and the causes that only particular logs can show. [logsFor] has the defaults.
var needs = []struct {
	logNeed
	events []spans.EventKind
	causes []spans.Cause
}{
	{needsLeader, []spans.EventKind{spans.EventLeaderLost}, nil},
	{needsNode, []spans.EventKind{spans.EventOOMKill}, []spans.Cause{spans.CauseOOM}},
	{needsEtcd, []spans.EventKind{spans.EventElection, spans.EventPeerLost}, nil},
	{needsKubelet, []spans.EventKind{spans.EventHeartbeatFailed}, nil},
	{needsManager, []spans.EventKind{spans.EventNodeNotReady}, nil},
	{needsServerOrLeader, []spans.EventKind{spans.EventTimeout}, nil},
	// An apiserver's errors name these faults of etcd.
	{needsServer, []spans.EventKind{spans.EventQuota},
		[]spans.Cause{spans.CauseEtcd, spans.CauseEtcdQuota, spans.CauseEtcdDown}},
	{needsClient, []spans.EventKind{spans.EventUnreachable},
		[]spans.Cause{spans.CauseAPIServerDown, spans.CauseClientThrottling}},
	{needsAPIServer, []spans.EventKind{spans.EventThrottled, spans.EventWebhookFailed, spans.EventCacheReset},
		[]spans.Cause{spans.CauseWebhook, spans.CauseWatchCache, spans.CauseClient, spans.CauseEncryption,
			spans.CauseQueue, spans.CauseAuth, spans.CauseAPIServer, spans.CauseAPIServerStarved,
			spans.CauseAggregatedAPI}},
}

func logsFor(by Subject, name string) logNeed {
	for _, need := range needs {
		if slices.Contains(need.events, spans.EventKind(name)) || slices.Contains(need.causes, spans.Cause(name)) {
			return need.logNeed
		}
	}
	switch {
	case by == ByEvent:
		return needsAny
	case spans.Cause(name).Family() == spans.CauseEtcd:
		return needsEtcd
	}
	return needsServer
}

// cannotJudge says why the logs behind a report could not show that a limit was exceeded, or returns "" if they could.
func (r *Report) cannotJudge(limit Limit) string {
	figure, _ := findFigure(limit.figure)
	need := logsFor(figure.by, limit.figure)
	meetsNeed := func(service string) bool {
		return slices.Contains(need.services, service) || slices.Contains(allInOne, service)
	}
	switch {
	case !r.Input.Recognised():
		return "no etcd or Kubernetes log was found"
	case r.Input.Unmatched != "":
		return r.Input.Unmatched
	case r.Input.LeftOut > 0:
		return "records with no year were left out; give --year"
	case figure.by == ByEvent && r.lacks["events"]:
		return "the summary has no events; save it again"
	case figure.unit == InConditions && r.lacks["conditions"]:
		return "the summary has no conditions; save it again"
	case !slices.ContainsFunc(r.Input.Services, meetsNeed):
		return need.lack
	case r.Input.Filtered > 0 && r.Input.MinDuration > r.shortestThatExceeds(limit, figure.unit):
		return "--min-duration " + plain.Duration(r.Input.MinDuration) + " hides what could exceed it"
	}
	return ""
}

// shortestThatExceeds is how long a request must be to exceed a limit alone. No length is needed for a count, since
// --min-duration leaves events and conditions as they are.
func (r *Report) shortestThatExceeds(limit Limit, unit Unit) time.Duration {
	switch {
	case limit.figure == anyReason || limit.relative && unit == InSeconds:
		return timeoutSeconds * time.Second
	case unit == InSeconds:
		return FromSeconds(limit.bound)
	case unit == InShare:
		return time.Duration(limit.bound * float64(r.RenewDeadline))
	}
	return math.MaxInt64
}
