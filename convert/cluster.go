package convert

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A Cluster is what a bundle shows of the cluster that it came from.
type Cluster struct {
	// Distribution is a name such as "kubeadm" or "OpenShift". It is empty if the bundle does not show it.
	Distribution string
	// Processes are those of the control plane, in order of service and node.
	Processes []ClusterProcess
}

// A ClusterProcess is one program on one node, over all its restarts.
type ClusterProcess struct {
	*spans.Process
	// First and Last are the times of its first and last log line. They are zero if the bundle has no dated line of it.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Restarts is nil if neither its logs nor its pod show how often it restarted.
	Restarts *int `json:"restarts" jsonschema:"nullable"`
}

func (o *Options) forCluster() cluster.Options {
	return cluster.Options{
		Timezone: o.Timezone, Year: o.Year, RenewDeadline: o.RenewDeadline,
		Asked: cmp.Or(o.Filter.Since, o.Filter.Until), Now: time.Now(),
	}
}

func newCluster(model *cluster.Model) Cluster {
	described := Cluster{Distribution: string(model.Distribution)}
	for _, p := range model.Processes() {
		if p.Part != record.ControlPlane {
			continue
		}
		process := ClusterProcess{Process: &p.Process}
		if lines, known := model.Lines(p); known {
			process.First, process.Last = time.Unix(0, lines.Start).UTC(), time.Unix(0, lines.End).UTC()
		}
		if restarts, known := model.Restarts(p); known {
			process.Restarts = &restarts
		}
		described.Processes = append(described.Processes, process)
	}
	described.Processes = withoutReplaced(described.Processes)
	slices.SortFunc(described.Processes, func(a, b ClusterProcess) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Node, b.Node),
			cmp.Compare(a.Instance, b.Instance))
	})
	return described
}

// withoutReplaced drops the processes known only from Kubernetes Events, if the bundle has the pods that replaced them:
// on the same node, or on other nodes after an installer's bootstrap machine has gone.
func withoutReplaced(processes []ClusterProcess) []ClusterProcess {
	isPresent := func(p ClusterProcess) bool { return !p.First.IsZero() || p.Restarts != nil }
	present := map[[2]string]bool{}
	nodes, services := map[string]bool{}, map[string]bool{}
	for _, p := range processes {
		if isPresent(p) && p.Node != "" {
			present[[2]string{p.Service, p.Node}] = true
			nodes[p.Node], services[p.Service] = true, services[p.Service] || p.Restarts != nil
		}
	}
	return slices.DeleteFunc(processes, func(p ClusterProcess) bool {
		isGone := services[p.Service] && !nodes[p.Node] && p.Pod == ""
		return !isPresent(p) && (present[[2]string{p.Service, p.Node}] || isGone)
	})
}
