package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A survey is what a cluster says of itself apart from its pods. Any part may be empty.
type survey struct {
	server, version string
	nodes           []node // the control plane's nodes
}

func (n node) has(label string) bool {
	_, ok := n.Metadata.Labels[label]
	return ok
}

// survey fetches the cluster's version and control-plane nodes. It does not retry, since the logs do not depend on
// them.
func (c *collection) survey(ctx context.Context) survey {
	var version struct{ GitVersion string }
	_ = c.getJSON(ctx, "/version", nil, &version) // without it, the advice is general

	var nodes struct{ Items []node }
	err := c.getJSON(ctx, "/api/v1/nodes", listQuery("node-role.kubernetes.io/control-plane"), &nodes)
	if apierrors.IsForbidden(err) {
		err = errors.New("needs permission to list nodes")
	}
	if err != nil && ctx.Err() == nil {
		c.note("cannot check that every control-plane node has its pods: %v", err)
	}
	c.nodes = nodes.Items
	return survey{server: c.cluster.Server, version: version.GitVersion, nodes: nodes.Items}
}

func (c *collection) note(format string, args ...any) {
	c.report.Notes = append(c.report.Notes, fmt.Sprintf(format, args...))
}

type platform int

const (
	unknownPlatform platform = iota
	eks
	gke
	aks
	k3s
	k0s
	rke2
	talos
	openShift
)

func (s survey) platform() platform {
	var first node
	if len(s.nodes) > 0 {
		first = s.nodes[0]
	}
	switch {
	case strings.Contains(s.version, "-eks-"):
		return eks
	case strings.Contains(s.version, "-gke."):
		return gke
	case strings.Contains(s.server, ".azmk8s.io"):
		return aks
	case strings.Contains(s.version, "+k3s"):
		return k3s
	case strings.Contains(s.version, "+k0s"):
		return k0s
	case strings.Contains(s.version, "+rke2"):
		return rke2
	case strings.HasPrefix(first.Status.NodeInfo.OSImage, "Talos"):
		return talos
	case first.has("node.openshift.io/os_id"):
		return openShift
	}
	return unknownPlatform
}

// whereLogsAre tells the user where to find the logs of a control plane that does not run in pods.
func (p platform) whereLogsAre() string {
	switch p {
	case eks:
		return `EKS sends them to CloudWatch, group /aws/eks/CLUSTER/cluster, ` +
			`once the "api" and "audit" logs are on; it gives out none of etcd's`
	case gke:
		return "GKE sends them to Cloud Logging, resource type k8s_control_plane_component, " +
			"once API_SERVER logging is on"
	case aks:
		return "AKS sends them to Azure Monitor, once a diagnostic setting has the kube-apiserver and kube-audit " +
			"categories; it gives out none of etcd's"
	case k3s:
		return "k3s is one process; on each server, run: journalctl -u k3s -o short-iso-precise > k3s.log"
	case k0s:
		return "k0s runs them itself; on each controller, run: " +
			"journalctl -u k0scontroller -o short-iso-precise > k0s.log"
	default:
		return "a managed cluster has them in its provider's logging service, a hosted control plane in the pods of " +
			"its management cluster, and others in the journal of each control-plane machine"
	}
}

// whereEtcdIs tells the user how to get etcd's log when the rest of the control plane runs in pods and etcd does not.
func (s survey) whereEtcdIs(nodes []string) string {
	if s.platform() == talos {
		return fmt.Sprintf("Talos runs it as a service; for each of %s, run: "+
			"talosctl -n NODE logs etcd > etcd-NODE.log", strings.Join(nodes, ", "))
	}
	return `on each of its machines, run "journalctl -u etcd -o short-iso-precise", or on Talos "talosctl logs etcd"`
}

// reportAbsent reports the control-plane programs that have no pod, either on some nodes or at all.
func (c *collection) reportAbsent(cluster survey, found []container) {
	if len(found) == 0 {
		c.report.Missing = append(c.report.Missing, Gap{
			What: "the control plane's logs",
			Err:  errors.New("it does not run in this cluster's pods"),
			Hint: cluster.platform().whereLogsAre(),
		})
		return
	}
	for _, program := range []program{etcd, kubeAPIServer, controllerManager, scheduler} {
		switch {
		case runs(found, program):
			c.reportNodesWithout(program, cluster, found)
		case program == etcd:
			c.note("etcd does not run in a pod: %s", cluster.whereEtcdIs(nodesOf(found)))
		default:
			c.note("%s does not run in a pod: look in the journal of the control-plane nodes", program)
		}
	}
}

// reportNodesWithout reports each control-plane node that has no pod of a program. Its kubelet may be too sick to
// publish its static pods, so its logs may matter most.
func (c *collection) reportNodesWithout(program program, cluster survey, found []container) {
	for _, node := range cluster.nodes {
		name := node.Metadata.Name
		// RKE2 can keep etcd on nodes of its own.
		exempt := program == etcd && cluster.platform() == rke2 && !node.has("node-role.kubernetes.io/etcd")
		isThere := func(c container) bool { return c.node == name && c.program == program }
		if exempt || slices.ContainsFunc(found, isThere) {
			continue
		}
		c.report.Missing = append(c.report.Missing, Gap{
			What: fmt.Sprintf("log of %s on %s", program, name),
			Err:  errors.New("the apiserver knows no such pod"),
			Hint: onNodeHint(name),
		})
	}
}

func onNodeHint(node string) string {
	return fmt.Sprintf("copy /var/log/pods from %s itself; retrospan reads that too", node)
}
