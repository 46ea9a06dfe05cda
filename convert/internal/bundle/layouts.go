package bundle

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Pieces of the patterns below. Kubernetes names hold no underscore.
const (
	namespacePart = `(?P<namespace>[a-z0-9-]+)`
	systemPart    = `(?P<namespace>kube-system|openshift-[a-z0-9-]+)`
	podPart       = `(?P<pod>[a-z0-9.-]+)`
	containerPart = `(?P<container>[a-z0-9-]+?)`
	// rancherPart has the namespaces whose logs Rancher's collector fetches.
	rancherPart = `(?P<namespace>[a-z-]+?-system|cattle-[a-z]+|fleet-default|ingress-nginx|tigera-operator)`
)

// podLayouts match the end of a path without its rotation. The first match wins.
var podLayouts = layouts{
	// The kubelet's /var/log/pods, and the tail that sos keeps of a large file there.
	newLayout(".log", namespacePart+`_`+podPart+`_[0-9a-f-]+/`+containerPart+`/\d+\.log`, "_"),
	newLayout(".tailed",
		`[^/]*pods\.`+namespacePart+`_`+podPart+`_[0-9a-f-]+\.`+containerPart+`\.\d+\.log\.tailed`),
	// The kubelet's /var/log/containers.
	newLayout(".log",
		`(?:var\.log\.containers\.)?`+podPart+`_`+namespacePart+`_`+containerPart+`-[0-9a-f]{64}\.log(?:\.tailed)?`,
		"_"),
	// must-gather and oc adm inspect.
	newLayout("/logs/", `namespaces/`+namespacePart+`/pods/`+podPart+`/`+containerPart+`/[^/]+/logs/[^/]+`, "/pods/"),
	newLayout("/logs/", podPart+`/`+containerPart+`/[^/]+/logs/(?:current|previous)(?:\.insecure)?\.log`,
		"/logs/current", "/logs/previous"),
	// OpenShift CI.
	newLayout(".log", `pods/`+namespacePart+`_`+podPart+`_`+containerPart+`(?:_previous)?\.log`, "pods/"),
	newLayout(".log",
		`(?P<namespace>(?:openshift|kube)-[a-z0-9-]+)_`+podPart+`_`+containerPart+`(?:_previous)?\.log`, "_"),
	// Zuul, and troubleshoot.sh.
	newLayout("logs/",
		`(?:pod-logs(?:/failed-pods)?|pods/logs)/`+namespacePart+`/`+podPart+`/`+containerPart+
			`(?:-previous)?\.(?:txt|log)`,
		"pod-logs/", "pods/logs/"),
	// Sonobuoy keeps a file for each container, and one for its previous start.
	newLayout("podlogs/", `podlogs/`+namespacePart+`/`+podPart+`/logs/`+containerPart+`(?:-previous)?\.txt`),
	// sos, which names each file for the command that wrote it.
	newLayout("podlogs/", namespacePart+`/podlogs/`+podPart+`/[^/]*_-c_`+containerPart),
	newLayout("podlogs/", `cluster-info/`+namespacePart+`/podlogs/`+podPart+`/[^/]+`),
	newLayout("podlogs/", `namespaces/`+namespacePart+`/pods/podlogs/[^/]*_logs_`+podPart+`(?:_-c_`+containerPart+`)?`),
	// Rancher's collector joins namespace and pod with a hyphen.
	newLayout("podlogs/", `podlogs/`+rancherPart+`-(?P<pod>[a-z0-9.-]+?)(?:-previous)?`),
	// On RKE1, Rancher's collector keeps the name that the kubelet gives a container in Docker.
	newLayout("k8s_", `k8s_`+containerPart+`_`+podPart+`_`+namespacePart+`_[0-9a-f-]+_\d+(?:\.log|\.txt)?`),
	// kubectl cluster-info dump, and any folders of the same shape.
	newLayout("logs.txt", systemPart+`/`+podPart+`/logs\.txt`),
	newLayout(".txt", systemPart+`/`+podPart+`/`+containerPart+`\.txt`, "kube-system/", "openshift-"),
	newLayout(".log", systemPart+`/`+podPart+`/`+containerPart+`(?:-previous)?\.log`, "kube-system/", "openshift-"),
	newLayout("logs.txt", namespacePart+`/(?P<pod>[a-z0-9.-]+-`+generated+`{5})/logs\.txt`),
	newLayout("-system/",
		`(?P<namespace>[a-z0-9-]+-system)/(?P<pod>[a-z0-9.-]+-`+generated+`{5})/`+containerPart+`\.log`),
	// Cluster API's tests save a controller's log as POD/manager.log.
	newLayout("/manager.log",
		`(?P<pod>[a-z0-9.-]+-`+generated+`{8,10}-`+generated+`{5})/(?P<container>manager)\.log`),
}

// nodeLayouts match paths that are sure to name a node.
var nodeLayouts = layouts{
	// talosctl support.
	newLayout("service-logs/", `(?P<node>[^/]+)/service-logs/[^/]+`),
	newLayout("kubernetes-logs/", `(?P<node>[^/]+)/kubernetes-logs/`+namespacePart+`/`+containerPart+
		`(?:-exited)?\.log`),
	// must-gather and OpenShift CI.
	newLayout("audit_logs/", `audit_logs/[^/]+/(?P<node>[^/]+?)-(?:audit|termination)[^/]*`),
	newLayout("static-pods/", `static-pods/[^/]+/(?P<node>[^/]+)-(?:termination|startup)\.log`),
	// sos, and Rancher's collector.
	newLayout("sosreport-", `sosreport-(?P<node>[^/]+?)(?:-\d{6,})?-20\d\d-\d\d-\d\d-[a-z]+(?:\.tar[.a-z2]*)?/.+`),
	newLayout("-20", `(?P<node>[^/]+)-20\d\d-\d\d-\d\d_\d\d_\d\d_\d\d(?:\.tar[.a-z2]*)?/.+`),
}

// sonobuoyJournal matches the journal that Sonobuoy's plugin fetches from each node.
var sonobuoyJournal = layouts{
	newLayout("plugins/systemd", `plugins/systemd[-_]logs/results/(?P<node>[^/]+?)(?:/[^/]+|\.json)?`),
}

// A layout is a way in which some tool arranges logs.
type layout struct {
	// pattern is compiled at its first use, since a bundle has few layouts and a paste none.
	pattern func() *regexp.Regexp
	// A path can match only if it contains mark, and one of oneOf if that is set. Checking these first spares most
	// files the slow pattern.
	mark  string
	oneOf []string
}

func newLayout(mark, pattern string, oneOf ...string) layout {
	compile := func() *regexp.Regexp { return regexp.MustCompile(`(?:^|/)` + pattern + `$`) }
	return layout{pattern: sync.OnceValue(compile), mark: mark, oneOf: oneOf}
}

func (l layout) mayMatch(name string) bool {
	inName := func(part string) bool { return strings.Contains(name, part) }
	return inName(l.mark) && (len(l.oneOf) == 0 || slices.ContainsFunc(l.oneOf, inName))
}

type layouts []layout

// match returns the named parts of the first layout that fits, and how many
// elements of name come before it.
func (l layouts) match(name string) (o Origin, before int, ok bool) {
	for _, layout := range l {
		if !layout.mayMatch(name) {
			continue
		}
		m := layout.pattern().FindStringSubmatch(name)
		if m == nil {
			continue
		}
		part := func(group string) string {
			i := layout.pattern().SubexpIndex(group)
			if i < 0 {
				return ""
			}
			return m[i]
		}
		o = Origin{Node: part("node"), Namespace: part("namespace"), Pod: part("pod"), Container: part("container")}
		return o, strings.Count(name, "/") - strings.Count(strings.TrimPrefix(m[0], "/"), "/"), true
	}
	return Origin{}, 0, false
}
