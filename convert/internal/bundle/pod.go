package bundle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// staticPods are the names to which the kubelet appends "-NODE", longest first
// where one begins another.
var staticPods = []struct{ name, program string }{
	{"etcd-manager-events", "etcd-events"}, // kOps
	{"etcd-manager-main", "etcd"},
	{"etcd-server-events", "etcd-events"}, // kube-up on GCE
	{"etcd-server", "etcd"},
	{"etcd-member", "etcd"}, // OpenShift before 4.4
	{"etcd-events", "etcd-events"},
	{"master-etcd", "etcd"}, // OpenShift 3
	{"etcd", "etcd"},
	{"kube-apiserver", "kube-apiserver"},
	{"kube-controller-manager", "kube-controller-manager"},
	{"kube-scheduler", "kube-scheduler"},
	{"cloud-controller-manager", "cloud-controller-manager"}, // RKE2
	{"openshift-kube-scheduler", "kube-scheduler"},
}

// generated matches a character of the suffixes that controllers give their pods.
const generated = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	// notNode matches what follows a program's name in pods that are not its static pod.
	notNode = regexp.MustCompile(`^(?:` +
		`(?:guard|quorum-guard|operator|backup|restore|defrag|snapshot|druid` +
		`|exporter|metrics|proxy|client|certs|empty-dir|startup-monitor|healthcheck)(?:-.*)?` +
		`|(?:(?:main|cluster)-)?\d+` + // a StatefulSet's
		`|` + generated + `{5}` + // a DaemonSet's or a Job's
		`)$`)
	deploymentPod = regexp.MustCompile(`^(.+)-` + generated + `{8,10}-` + generated + `{5}$`)
	hostName      = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$`)
)

// NodeOfPod splits a control plane's static pod name: "etcd-cp-1" is "etcd" on
// "cp-1". For any other pod, such as etcd-guard-cp-1 or etcd-0, both are empty.
func NodeOfPod(pod string) (program, node string) {
	for _, static := range staticPods {
		rest, ok := strings.CutPrefix(pod, static.name+"-")
		if !ok {
			continue
		}
		if static.name == "etcd-server" && isNumber(rest) {
			// "server-1" is a common name for a node, so the pod etcd-server-1 is etcd on that node.
			return static.program, "server-" + rest
		}
		if notNode.MatchString(rest) || deploymentPod.MatchString(pod) || !hostName.MatchString(rest) {
			break
		}
		return static.program, rest
	}
	return "", ""
}

// isPodName reports whether a name can only be a pod's. A machine that runs nothing but etcd may be named etcd-a.
func isPodName(name string) bool {
	program, _ := NodeOfPod(name)
	return program != "" && !strings.HasPrefix(program, "etcd") || deploymentPod.MatchString(name)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

var etcdContainers = []string{"etcd", "etcd-container", "etcd-manager", "etcd-member"}

// stockContainers are the names that many programs give their container, so the workload's name says more.
var stockContainers = []string{"manager", "controller", "operator", "apiserver", "server"}

// PodOrigin is the origin of a container's log. container may be empty.
func PodOrigin(namespace, pod, container string) Origin {
	o := Origin{Namespace: namespace, Pod: pod, Container: container}
	o.Program, o.Node = NodeOfPod(pod)
	if !holdsStaticPods(namespace) {
		// Outside the namespaces of static pods, a pod named etcd-NAME is an application's, and NAME is no node.
		o.Node = ""
	}
	switch {
	case container == "" && o.Program == "":
		o.Program = programOfPod(pod)
	case container == "":
	case o.Program != "" && slices.Contains(etcdContainers, container):
		// Only the pod tells the events cluster from the main one.
	case slices.Contains(stockContainers, container):
		o.Program = cmp.Or(programOfPod(pod), container)
	default:
		o.Program = container
	}
	return o
}

func holdsStaticPods(namespace string) bool {
	return namespace == "" || namespace == "kube-system" || strings.HasPrefix(namespace, "openshift-")
}

var numberedPod = regexp.MustCompile(`^(.+)-(?:\d+|` + generated + `{5})$`)

// programOfPod returns the name of the workload that made a pod, if it shows.
func programOfPod(pod string) string {
	for _, shape := range []*regexp.Regexp{deploymentPod, numberedPod} {
		m := shape.FindStringSubmatch(pod)
		if m != nil {
			return m[1]
		}
	}
	return ""
}
