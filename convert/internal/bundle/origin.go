package bundle

import (
	"cmp"
	"regexp"
	"strings"
)

// Origin is what a path says of who wrote the file. Unknown fields are empty.
type Origin struct {
	Node, Namespace, Pod, Container string
	// ContainerID is the runtime's id, or its start, for a file that is named by that alone.
	ContainerID string
	// NodeIsCertain is set if the tool that made the bundle filed the log under its Node's name.
	NodeIsCertain bool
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
	given    int // given is how many of the elements the user typed. Those may have any name, and seldom name a node.
}

func originOf(r route) Origin {
	name := logOf(strings.Join(r.elements, "/"))
	last := len(r.elements) - 1
	certain, _, _ := nodeLayouts.match(name)

	if o, before, ok := podLayouts.match(name); ok {
		o = PodOrigin(o.Namespace, o.Pod, o.Container)
		// Only the kubelet's own folders, and copies under its own names, hold the pods of just one node.
		parent := r.at(before - 1)
		isKubeletFolder := (parent == "pods" || parent == "containers") && r.at(before-2) != "artifacts" ||
			parent == "podlogs" && strings.Contains(r.at(before), "_")
		if o.Node == "" && isKubeletFolder {
			o.Node = cmp.Or(certain.Node, r.nodeAbove(before, false))
		}
		return o
	}

	if o, _, ok := sonobuoyJournal.match(name); ok {
		return Origin{Node: o.Node, NodeIsCertain: true}
	}

	o := Origin{Namespace: certain.Namespace, Node: certain.Node}
	program, node := programOfFile(name[strings.LastIndexByte(name, '/')+1:])
	o.Program = cmp.Or(certain.Container, program)
	folder := r.at(last - 1)
	if o.Program == "" && programs.FindString(folder) == folder {
		o.Program = folder
	}
	if program == "audit" && (folder == "openshift-apiserver" || folder == "oauth-apiserver") {
		o.Program = folder
	}
	if id := containerFile.FindStringSubmatch(r.at(last)); id != nil {
		o.ContainerID = id[1] + id[2]
	}
	if o.Node == "" {
		o.Node = node
	}
	if o.Node == "" && r.at(last) == "logs.txt" {
		if inPod := PodOrigin("", folder, ""); inPod.Node != "" {
			return inPod
		}
	}
	if o.Node == "" {
		o.Node = r.nodeAbove(last, program != "")
		if isPodName(o.Node) {
			inPod := PodOrigin("", o.Node, "")
			inPod.Program = cmp.Or(o.Program, inPod.Program)
			return inPod
		}
	}
	return o
}

// OriginOf returns what a path says of its file's writer. It is for paths inside a log, such as grep's prefix.
func OriginOf(path string) Origin {
	elements := splitPath(path)
	if len(elements) == 0 {
		return Origin{}
	}
	return originOf(route{elements: elements, given: len(elements)})
}

func (r route) at(i int) string {
	if i < 0 {
		return ""
	}
	return r.elements[i]
}

// programs matches the programs that files are named for, longest first.
var programs = regexp.MustCompile(`etcd-events|etcd|(?:kube|openshift|oauth)-apiserver|apiserver` +
	`|(?:kube|cloud)-controller-manager|kube-scheduler|kube-proxy|kubelet|kubelite|k3s|k0s|rke2|microshift|coredns`)

var (
	auditFile = regexp.MustCompile(`(?:^|[-_.])audit(?:$|[-_.])`)
	// containerFile matches Docker's own file, and what sos names the output of crictl logs and docker logs.
	containerFile = regexp.MustCompile(
		`^(?:([0-9a-f]{64})-json\.log|(?:crictl|docker|podman)_logs_(?:-t_)?([0-9a-f]{12,64})$)`)
	fileTail = regexp.MustCompile(`(?:[-_.](?:previous|exited|json|logs?|txt|out|jsonl|service))+$`)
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
	if !startsWord || !endsWord {
		return "", ""
	}
	program = strings.ToLower(stem[at[0]:at[1]])
	if helper := HelperSuffix("-" + rest); helper != "" {
		return program + helper, ""
	}
	// In calico-apiserver.log, only the content tells whose apiserver it is.
	if program == "apiserver" && (before == "" || looksLikeNode(strings.Trim(before, separators))) {
		program = "kube-apiserver"
	}
	// In k3s-server-1-etcd.log the first program is part of the node's name.
	inner, _ := programOfFile(rest)
	if inner != "" && strings.HasSuffix(stem, inner) {
		program, before, rest = inner, strings.TrimSuffix(stem, inner), ""
	}
	other := strings.Trim(before, separators) + rest
	if (before == "" || rest == "") && looksLikeNode(other) {
		node = other
	}
	return program, node
}
