package bundle

import (
	"regexp"
	"slices"
	"strings"
)

// Origin is what a path says of who wrote the file. Unknown fields are empty.
type Origin struct {
	Node, Namespace, Pod, Container string
	// Program is what the container, pod or file name suggests, such as "etcd",
	// "etcd-events", "kube-apiserver", "k3s" or "audit". It is empty for a name that
	// says nothing, such as journal.log.
	Program string
	// Log is the Path without rotation and compression suffixes, and so the same
	// for all the rotations of one log.
	Log string
}

// A route is the path to a file, through any archives.
type route struct {
	elements []string
	given    int // how many of them the user typed, and so may be any folder at all
}

// Pieces of the patterns below. Kubernetes names hold no underscore.
const (
	namespacePart = `(?P<namespace>[a-z0-9-]+)`
	systemPart    = `(?P<namespace>kube-system|openshift-[a-z0-9-]+)`
	podPart       = `(?P<pod>[a-z0-9.-]+)`
	containerPart = `(?P<container>[a-z0-9-]+?)`
)

// podLayouts match the end of a path without its rotation. The first match wins.
var podLayouts = layouts{
	// The kubelet's /var/log/pods, and the tail that sos keeps of a large file there.
	newLayout(".log", namespacePart+`_`+podPart+`_[0-9a-f-]+/`+containerPart+`/\d+\.log`),
	newLayout(".tailed", `[^/]*pods\.`+namespacePart+`_`+podPart+`_[0-9a-f-]+\.`+containerPart+`\.\d+\.log\.tailed`),
	// The kubelet's /var/log/containers.
	newLayout(".log", `(?:var\.log\.containers\.)?`+podPart+`_`+namespacePart+`_`+containerPart+`-[0-9a-f]{64}\.log(?:\.tailed)?`),
	// must-gather and oc adm inspect.
	newLayout("/logs/", `namespaces/`+namespacePart+`/pods/`+podPart+`/`+containerPart+`/[^/]+/logs/[^/]+`),
	newLayout("/logs/", podPart+`/`+containerPart+`/[^/]+/logs/(?:current|previous)(?:\.insecure)?\.log`),
	// OpenShift CI.
	newLayout(".log", `pods/`+namespacePart+`_`+podPart+`_`+containerPart+`(?:_previous)?\.log`),
	newLayout(".log", `(?P<namespace>(?:openshift|kube)-[a-z0-9-]+)_`+podPart+`_`+containerPart+`(?:_previous)?\.log`),
	// Zuul, and troubleshoot.sh.
	newLayout("logs/", `(?:pod-logs(?:/failed-pods)?|pods/logs)/`+namespacePart+`/`+podPart+`/`+containerPart+`(?:-previous)?\.(?:txt|log)`),
	// sos, which names each file for the command that wrote it.
	newLayout("podlogs/", namespacePart+`/podlogs/`+podPart+`/[^/]*_-c_`+containerPart),
	newLayout("podlogs/", `cluster-info/`+namespacePart+`/podlogs/`+podPart+`/[^/]+`),
	newLayout("podlogs/", `namespaces/`+namespacePart+`/pods/podlogs/[^/]*_logs_`+podPart+`(?:_-c_`+containerPart+`)?`),
	// Rancher's collector joins namespace and pod with a hyphen.
	newLayout("podlogs/", `podlogs/(?P<namespace>[a-z]+-system)-(?P<pod>[a-z0-9.-]+?)(?:-previous)?`),
	// kubectl cluster-info dump, and any folders of the same shape.
	newLayout("logs.txt", systemPart+`/`+podPart+`/logs\.txt`),
	newLayout(".txt", systemPart+`/`+podPart+`/`+containerPart+`\.txt`),
	newLayout(".log", systemPart+`/`+podPart+`/`+containerPart+`(?:-previous)?\.log`),
	newLayout("logs.txt", namespacePart+`/(?P<pod>[a-z0-9.-]+-`+generated+`{5})/logs\.txt`),
}

// nodeLayouts match paths that are sure to name a node.
var nodeLayouts = layouts{
	// talosctl support.
	newLayout("service-logs/", `(?P<node>[^/]+)/service-logs/[^/]+`),
	newLayout("kubernetes-logs/", `(?P<node>[^/]+)/kubernetes-logs/`+namespacePart+`/[^/]+`),
	// must-gather and OpenShift CI.
	newLayout("audit_logs/", `audit_logs/[^/]+/(?P<node>[^/]+?)-(?:audit|termination)[^/]*`),
	newLayout("static-pods/", `static-pods/[^/]+/(?P<node>[^/]+)-(?:termination|startup)\.log`),
	// sos, and Rancher's collector.
	newLayout("sosreport-", `sosreport-(?P<node>[^/]+?)(?:-\d{6,})?-20\d\d-\d\d-\d\d-[a-z]+(?:\.tar[.a-z2]*)?/.+`),
	newLayout("-20", `(?P<node>[^/]+)-20\d\d-\d\d-\d\d_\d\d_\d\d_\d\d(?:\.tar[.a-z2]*)?/.+`),
}

// A layout is a way in which some tool arranges logs.
type layout struct {
	mark string // in every match; it spares most of a bundle's files the pattern
	*regexp.Regexp
}

func newLayout(mark, pattern string) layout {
	return layout{mark, regexp.MustCompile(`(?:^|/)` + pattern + `$`)}
}

type layouts []layout

// match returns the named parts of the first layout that fits, and how many
// elements of name come before it.
func (l layouts) match(name string) (o Origin, before int, ok bool) {
	for _, layout := range l {
		if !strings.Contains(name, layout.mark) {
			continue
		}
		m := layout.FindStringSubmatch(name)
		if m == nil {
			continue
		}
		part := func(group string) string {
			if i := layout.SubexpIndex(group); i >= 0 {
				return m[i]
			}
			return ""
		}
		o = Origin{Node: part("node"), Namespace: part("namespace"), Pod: part("pod"), Container: part("container")}
		return o, strings.Count(name, "/") - strings.Count(strings.TrimPrefix(m[0], "/"), "/"), true
	}
	return Origin{}, 0, false
}

func originOf(r route) Origin {
	name := logOf(strings.Join(r.elements, "/"))
	last := len(r.elements) - 1
	sure, _, _ := nodeLayouts.match(name)

	if o, before, ok := podLayouts.match(name); ok {
		o = podOrigin(o.Namespace, o.Pod, o.Container)
		// Only the kubelet's own folders hold the pods of just one node.
		if kubelets := slices.Contains([]string{"pods", "containers"}, r.at(before-1)); o.Node == "" && kubelets && r.at(before-2) != "artifacts" {
			if o.Node = sure.Node; o.Node == "" {
				o.Node = r.nodeAbove(before, false)
			}
		}
		return o
	}

	o := Origin{Namespace: sure.Namespace, Node: sure.Node}
	program, node := programOfFile(name[strings.LastIndexByte(name, '/')+1:])
	o.Program = program
	if folder := r.at(last - 1); program == "" && programs.FindString(folder) == folder {
		o.Program = folder
	}
	if o.Node == "" {
		o.Node = node
	}
	if o.Node == "" && r.at(last) == "logs.txt" {
		o.Program, o.Node = NodeOfPod(r.at(last - 1))
		if o.Node != "" {
			o.Pod = r.at(last - 1)
		}
	}
	if o.Node == "" {
		o.Node = r.nodeAbove(last, program != "")
	}
	return o
}

func (r route) at(i int) string {
	if i < 0 {
		return ""
	}
	return r.elements[i]
}

// programs matches the programs that files are named for, longest first.
var programs = regexp.MustCompile(`etcd-events|etcd|(?:kube|openshift|oauth)-apiserver|apiserver|(?:kube|cloud)-controller-manager|kube-scheduler|kube-proxy|kubelet|kubelite|k3s|k0s|rke2|microshift|coredns`)

var (
	auditFile = regexp.MustCompile(`(?:^|[-_.])audit(?:$|[-_.])`)
	fileTail  = regexp.MustCompile(`(?:[-_.](?:previous|exited|json|logs?|txt|out|jsonl|service))+$`)
	// sidecar matches the rest of the name of a program that only starts like etcd's.
	sidecar = regexp.MustCompile(`^(?:guard|quorum-guard|operator|backup|exporter|metrics|readyz|proxy)\b`)
)

// programOfFile reads a name such as etcd.log, etcd-cp1.log or cp1_etcd.txt.
func programOfFile(base string) (program, node string) {
	const separators = "-_."
	stem := fileTail.ReplaceAllString(base, "")
	if auditFile.MatchString(stem) {
		return "audit", ""
	}
	at := programs.FindStringIndex(strings.ToLower(stem))
	if at == nil || len(strings.ToLower(stem)) != len(stem) {
		return "", ""
	}
	before, after := stem[:at[0]], stem[at[1]:]
	rest := strings.Trim(after, separators)
	startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], separators)
	endsWord := after == "" || strings.ContainsAny(after[:1], separators+"0123456789")
	if !startsWord || !endsWord || sidecar.MatchString(rest) {
		return "", ""
	}
	if program = strings.ToLower(stem[at[0]:at[1]]); program == "apiserver" {
		program = "kube-apiserver"
	}
	// In k3s-server-1-etcd.log the first program is part of the node's name.
	if inner, _ := programOfFile(rest); inner != "" && strings.HasSuffix(stem, inner) {
		program, before, rest = inner, strings.TrimSuffix(stem, inner), ""
	}
	if other := strings.Trim(before, separators) + rest; (before == "" || rest == "") && looksLikeNode(other) {
		node = other
	}
	return program, node
}
