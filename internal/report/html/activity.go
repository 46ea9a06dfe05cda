package html

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// An activity is what each process did, and the traces in order of length.
type activity struct {
	Records    int
	Processes  []*laneProcess           // in order of first appearance
	Requests   []convert.Ref            // slowest first
	Background map[string][]convert.Ref // by name, longest first
	Others     []convert.Ref            // the rest, such as read loops, longest first
	// SlowOf counts the slow requests in each row of the table of clients.
	SlowOf map[clientKey]int
	// LeaseRequests are the slow requests for each lease in each stall.
	LeaseRequests map[leaseKey][]timedRef

	byKey map[processKey]*laneProcess
}

// A laneProcess is a service on one node, over all its restarts and versions.
type laneProcess struct {
	Service, Node string              // the node may be a pod, where the logs show no more
	Slow          []interval.Interval // when one of its slow requests was under way
	Stalls        []int               // those that it had a part in, as indexes of Report.Stalls
	AtFault       []int               // those of Stalls in which it was at fault; in the others it waited
}

type processKey struct{ service, node string }

type clientKey struct{ name, verb, resource string }

type leaseKey struct {
	stall int    // an index of Report.Stalls
	name  string // NAMESPACE/NAME
}

type timedRef struct {
	ref convert.Ref
	interval.Interval
}

// newActivity makes a pass over all records. Only the given stalls, which are the longest, are tied to processes.
func newActivity(traces analysis.Traces, stalls []*analysis.Stall) *activity {
	activity := &activity{Background: map[string][]convert.Ref{}, byKey: map[processKey]*laneProcess{}}
	activity.SlowOf, activity.LeaseRequests = map[clientKey]int{}, map[leaseKey][]timedRef{}
	var requests, others []timedRef
	background := map[string][]timedRef{}
	for info := range traces.TraceInfos() {
		process := activity.processOf(info.Process)
		activity.Records++
		timed := timedRef{info.Ref, analysis.Between(info.Start, info.End)}
		switch {
		case info.Request:
			process.Slow = interval.Extend(process.Slow, timed.Interval)
			requests = append(requests, timed)
			activity.SlowOf[clientKey{info.Client, info.Verb, info.Resource}]++
			if info.Stall != spans.NoStall && info.Stall < len(stalls) {
				activity.addStalledRequest(process, &info, timed)
			}
		case info.Kind == spans.KindBackground:
			background[info.Name] = append(background[info.Name], timed)
		default:
			others = append(others, timed)
		}
	}
	for _, process := range activity.Processes {
		process.Slow = interval.Union(process.Slow)
	}
	activity.Requests, activity.Others = longestFirst(requests), longestFirst(others)
	for name, work := range background {
		activity.Background[name] = longestFirst(work)
	}
	for i, stall := range stalls {
		activity.addStall(i, stall)
	}
	return activity
}

// processOf returns the entry for a span's process, and adds one if it is new.
func (a *activity) processOf(of *spans.Process) *laneProcess {
	key := processKey{of.Service, of.Location()}
	process := a.byKey[key]
	if process == nil {
		process = &laneProcess{Service: key.service, Node: key.node}
		a.byKey[key] = process
		a.Processes = append(a.Processes, process)
	}
	return process
}

func (a *activity) addStalledRequest(process *laneProcess, request *convert.TraceInfo, timed timedRef) {
	process.addStall(request.Stall)
	if request.Resource == "leases" && request.ObjectName != "" {
		key := leaseKey{request.Stall, request.Namespace + "/" + request.ObjectName}
		a.LeaseRequests[key] = append(a.LeaseRequests[key], timed)
	}
}

func (a *activity) addStall(index int, stall *analysis.Stall) {
	for _, evidence := range stall.Evidence {
		a.processOf(evidence.Process).addStall(index)
	}
	service := serviceBehind(stall.Cause)
	for _, node := range stall.Nodes {
		process, logged := a.byKey[processKey{service, node}]
		if stall.AtFault && service != "" {
			// A member can be at fault although its own log is missing, since the other members' logs may show it.
			process = a.processOf(&spans.Process{Service: service, Node: node})
			process.AtFault = append(process.AtFault, index)
		} else if !logged {
			continue
		}
		process.addStall(index)
	}
	// An etcd member whose spans were all joined under apiserver requests is the root of no trace, so the stall's list
	// of waiting nodes is needed to mark its lane.
	for _, node := range stall.Waited {
		if process, logged := a.byKey[processKey{service, node}]; logged {
			process.addStall(index)
		}
	}
}

// serviceBehind returns the service that a cause lies in, or nothing if that is outside the control plane.
func serviceBehind(cause spans.Cause) string {
	switch cause.Family() {
	case spans.CauseEtcd:
		return "etcd"
	case spans.CauseAPIServer, spans.CauseQueue, spans.CauseWatchCache:
		return "kube-apiserver"
	}
	return ""
}

// addStall notes that the process had a part in a stall.
func (p *laneProcess) addStall(index int) {
	if at, found := slices.BinarySearch(p.Stalls, index); !found {
		p.Stalls = slices.Insert(p.Stalls, at, index)
	}
}

func longestFirst(traces []timedRef) []convert.Ref {
	slices.SortFunc(traces, func(a, b timedRef) int {
		return cmp.Or(cmp.Compare(b.Length(), a.Length()), cmp.Compare(a.ref, b.ref))
	})
	refs := make([]convert.Ref, len(traces))
	for i, trace := range traces {
		refs[i] = trace.ref
	}
	return refs
}
