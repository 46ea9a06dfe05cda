package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/retrospan/retrospan/internal/retry"
)

// A program is a part of the control plane. A node's logs are fetched in this order, the most telling first.
type program int

const (
	etcd program = iota
	kubeAPIServer
	openShiftAPIServer
	oauthAPIServer
	controllerManager
	scheduler
)

func (p program) String() string {
	return [...]string{
		"etcd", "kube-apiserver", "openshift-apiserver", "oauth-apiserver", "kube-controller-manager", "kube-scheduler",
	}[p]
}

// programs tells by a container's name what it runs. Sidecars, guards and installers have other names.
var programs = map[string]program{
	"etcd":                    etcd,
	"etcd-manager":            etcd, // kOps
	"kube-apiserver":          kubeAPIServer,
	"openshift-apiserver":     openShiftAPIServer,
	"oauth-apiserver":         oauthAPIServer,
	"kube-controller-manager": controllerManager,
	"kube-scheduler":          scheduler,
}

const (
	kubeSystem = "kube-system"
	// componentSelector spares a large cluster the listing of its thousands of DaemonSet pods.
	// kubeadm, kind, minikube, RKE2 and recent Talos set the label.
	componentSelector = "component in (etcd,kube-apiserver,kube-controller-manager,kube-scheduler)"
)

var openShiftNamespaces = []string{
	"openshift-etcd", "openshift-kube-apiserver", "openshift-apiserver", "openshift-oauth-apiserver",
	"openshift-kube-controller-manager", "openshift-kube-scheduler",
}

// find returns the control plane's containers, and reports those that should be there and are not.
func (c *collection) find(ctx context.Context) []container {
	retrier := c.newRetrier()
	found, err := c.search(ctx, retrier, kubeSystem, componentSelector)
	if err == nil && !runs(found, kubeAPIServer) {
		var all []container
		all, err = c.search(ctx, retrier, kubeSystem, "")
		if err == nil {
			found = all
		}
	}
	if err != nil {
		c.report.Missing = append(c.report.Missing, listGap(kubeSystem, err))
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return found
	}

	cluster := c.survey(ctx)
	if len(found) == 0 {
		found = c.findOpenShift(ctx, retrier, cluster.platform())
	}
	if len(c.report.Missing) == 0 {
		c.reportAbsent(cluster, found)
	}
	slices.SortStableFunc(found, func(a, b container) int { return cmp.Compare(a.program, b.program) })
	return found
}

func (c *collection) findOpenShift(ctx context.Context, retrier *retry.Retrier, known platform) []container {
	if known != unknownPlatform && known != openShift {
		return nil
	}
	var found []container
	var gaps []Gap
	for _, namespace := range openShiftNamespaces {
		containers, err := c.search(ctx, retrier, namespace, "")
		if err != nil {
			gaps = append(gaps, listGap(namespace, err))
		}
		found = append(found, containers...)
	}
	// RBAC also refuses a namespace that does not exist, so these failures count as missing only on OpenShift. There
	// they replace any failure to list kube-system, which holds none of its control plane.
	if len(found) > 0 || known == openShift {
		c.report.Missing = gaps
	} else if len(gaps) > 0 {
		c.note("if this is OpenShift: %s", gaps[0])
	}
	return found
}

func listGap(namespace string, err error) Gap {
	const hint = "with no apiserver, copy /var/log/pods from each control-plane node; retrospan reads that too"
	return explain("pods of "+namespace, err, permission{"list", "pods", namespace}, hint)
}

func runs(containers []container, wanted program) bool {
	return slices.ContainsFunc(containers, func(c container) bool { return c.program == wanted })
}

// search returns the control plane's containers in a namespace.
func (c *collection) search(
	ctx context.Context, retrier *retry.Retrier, namespace, selector string,
) ([]container, error) {
	var pods struct{ Items []pod }
	err := c.insist(ctx, retrier, "pods of "+namespace, func() error {
		return c.getJSON(ctx, "/api/v1/namespaces/"+namespace+"/pods", listQuery(selector), &pods)
	})
	if err != nil {
		return nil, err
	}
	var found []container
	c.pods[namespace] = nil
	for _, pod := range pods.Items {
		containers := pod.controlPlane(namespace)
		if len(containers) > 0 {
			c.pods[namespace] = append(c.pods[namespace], pod)
		}
		found = append(found, containers...)
	}
	// The names become paths, in requests and on disk.
	for _, container := range found {
		for _, name := range []string{container.pod, container.node} {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				return nil, fmt.Errorf("%q is not a name that Kubernetes allows", name)
			}
		}
	}
	return found, nil
}

func (p pod) controlPlane(namespace string) []container {
	// In kube-system only static pods, which their node owns, are the control plane. A Job's or a StatefulSet's etcd is
	// an application's.
	owners := p.Metadata.OwnerReferences
	foreign := namespace == kubeSystem && len(owners) > 0 && owners[0].Kind != "Node"
	if foreign || p.Spec.NodeName == "" {
		return nil
	}
	var found []container
	for _, spec := range p.Spec.Containers {
		program, ok := programs[spec.Name]
		if !ok {
			continue
		}
		c := container{
			node: p.Spec.NodeName, namespace: namespace, pod: p.Metadata.Name, name: spec.Name, program: program,
		}
		for _, status := range p.Status.ContainerStatuses {
			if status.Name == spec.Name {
				c.status = status
			}
		}
		found = append(found, c)
	}
	return found
}
