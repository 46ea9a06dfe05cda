package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/bundle"
	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	apiserver = "kube-apiserver"
	etcd      = "etcd"
	kubelet   = "kubelet"
	// anyComponent is the service name for lines whose program is unknown.
	anyComponent = "kubernetes"
)

var components = []string{apiserver, "kube-scheduler", "kube-controller-manager", "kube-proxy", kubelet, "coredns"}

// openShiftAPIServers extend the API, and keep their objects in the control plane's etcd.
var openShiftAPIServers = []string{"openshift-apiserver", "oauth-apiserver"}

// componentIn returns the component that a name stands for, such as that of a file or of a Compose service.
func componentIn(name string) string {
	for _, component := range components {
		_, after, found := strings.Cut(name, component)
		if found && bundle.HelperSuffix(after) == "" {
			return component
		}
	}
	return ""
}

// component returns the component that the location is named for, or "". Kubernetes' containers have exact names,
// apart from the revision that early OpenShift 4 appends.
func (p location) component() string {
	if p.pod == "" || p.program != p.container {
		return componentIn(p.program)
	}
	name := strings.TrimRight(p.container, "-"+digits)
	for _, component := range components {
		if name == component || "kube-"+name == component && componentIn(p.pod) == component {
			return component
		}
	}
	return ""
}

// allInOne are the programs that run several components in one process.
var allInOne = []string{"k3s", "k0s", "rke2", "kubelite", "microk8s", "microshift", "hyperkube", "localkube"}

// openShift3 matches the one binary of OpenShift 3, and its units.
var openShift3 = regexp.MustCompile(`^(?:atomic-)?(?:openshift|origin)(?:-master(?:-api|-controllers)?)?$`)

func (p location) isAllInOne() bool {
	if p.pod != "" { // the pods of add-ons are named after their distribution too
		return slices.Contains(allInOne, p.program) || openShift3.MatchString(p.program)
	}
	inProgram := func(name string) bool { return strings.Contains(p.program, name) }
	return slices.ContainsFunc(allInOne, inProgram) || openShift3.MatchString(p.program)
}

// staticProgram returns the program of the control plane whose static pod the location is in, or "".
func (p location) staticProgram() string {
	origin := bundle.PodOrigin(p.namespace, p.pod, "")
	if origin.Node == "" {
		return ""
	}
	return origin.Program
}

// isWorkload reports whether the location is in a pod that a controller made, as no static pod is.
func (p location) isWorkload() bool {
	origin := bundle.PodOrigin(p.namespace, p.pod, "")
	return origin.Node == "" && origin.Program != ""
}

// looksAfterEtcd reports whether the location runs a program that logs as etcd does but is no etcd member, such as
// etcd's gRPC proxy or a health monitor.
func (p location) looksAfterEtcd() bool {
	after, namedSo := strings.CutPrefix(p.program, etcd)
	isSidecar := p.container != "" && strings.HasPrefix(p.staticProgram(), etcd) && p.program != p.staticProgram()
	return isSidecar || namedSo && bundle.HelperSuffix(after) != ""
}

// service names the writer's process, given what the other records of its location show.
func (w *Writer) service(others shownComponents) string {
	p, shown := w.at, others.main
	switch w.format {
	case parse.EtcdLog:
		if p.looksAfterEtcd() {
			return p.program
		}
		return etcd
	case parse.KineLog:
		return record.Kine.Service()
	case parse.NodeLog:
		return p.programOr("kernel")
	case parse.ExitLog:
		return p.programOr("container")
	case parse.RequestLog:
		return cmp.Or(p.component(), p.service(apiserver, "")) // not only the apiserver logs HTTP requests
	case parse.AuditLog:
		if strings.HasSuffix(p.program, "-apiserver") {
			return p.program
		}
		return apiserver
	default:
	}
	// Other programs have an API server library or an etcd client too, and log the same errors as an apiserver.
	soundsLikeAPIServer := w.component == record.APIServer && !w.hasWork
	switch {
	case soundsLikeAPIServer && (p.program == etcd || p.program == "etcd-events"):
		return etcd
	case soundsLikeAPIServer && p.component() != "" && (w.inJournal || p.pod != "" && p.container != ""):
		return p.component()
	case soundsLikeAPIServer && p.program == "rke2" && w.inJournal: // RKE2's apiserver is in a pod, not the journal
		return p.program
	// Several components share this location, and any of them may have logged the event.
	case others.areSeveral && !w.hasWork:
		shown = record.OtherComponent
	case shown == record.OtherComponent && w.log.looks&LooksAPIServer != 0:
		shown = record.APIServer
	}
	return p.service(w.component.Service(), shown.Service())
}

// service names the process that printed a Kubernetes log. byRecord is the component that the
// record itself shows, and byOthers the one that the other records of the location show.
func (p location) service(byRecord, byOthers string) string {
	switch component := p.component(); {
	case component != "":
		return cmp.Or(byRecord, component)
	case p.isAllInOne():
		return cmp.Or(byRecord, p.program)
	case p.looksAfterEtcd(), strings.HasPrefix(p.program, "etcd-") && p.program == p.container:
		return p.program
	case p.program == "", p.program == "audit", p.program == "apiserver" && !p.isWorkload(),
		strings.HasPrefix(p.program, etcd):
		return cmp.Or(byRecord, byOthers, anyComponent)
	}
	return p.program
}

// programOr names the service by the location's program alone, or returns unknown.
func (p location) programOr(unknown string) string {
	if p.program == "etcd-events" {
		return etcd
	}
	return cmp.Or(p.component(), p.program, unknown)
}

// nodeAgents are the programs that run a node. The rke2 binary is one: it only starts the control plane's pods.
var nodeAgents = []string{kubelet, "kube-proxy", "kernel", "systemd", "containerd", "crio", "dockerd", "rke2"}

// part classifies a process's place in the cluster: control plane, node agent, operator and so on.
func (p *process) part() record.Part {
	isAgent := strings.HasSuffix(p.Unit, "-agent") || p.Unit == "k0sworker"
	switch {
	case p.isApplicationStore:
		return record.ApplicationStore
	case slices.Contains(nodeAgents, p.Service), p.location.isAllInOne() && isAgent:
		return record.NodeAgent
	case record.ComponentOf(p.Service) != record.OtherComponent, p.Service == "cloud-controller-manager":
		return record.ControlPlane
	case slices.Contains(openShiftAPIServers, p.Service):
		return record.ControlPlane
	case p.serves && (p.Pod == "" || p.stores):
		return record.ControlPlane
	case p.serves:
		return record.Extension
	case p.Service == anyComponent, p.Service == "container":
		return record.UnknownPart
	case strings.Contains(p.Service, "operator"):
		return record.Operator
	case bundle.IsMonitor(p.Service):
		return record.Monitor
	case p.location.staticProgram() != "":
		return record.Sidecar
	case p.location.isAllInOne():
		return record.ControlPlane
	case p.onlyNodeLog:
		return record.NodeAgent
	}
	return record.OtherClient
}
