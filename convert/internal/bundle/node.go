package bundle

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	// systemFolder matches the folders that lie between a node's folder and its logs.
	systemFolder = regexp.MustCompile(`^(?:var|logs?|pods|containers|containerlogs|podlogs` +
		`|journal[ds]?|systemlogs|server-logs|audit|kubernetes|kubeadm|rancher|k8s|system|services?` +
		`|scheduler|controller-manager|` +
		programs.String() + `)$`)
	// genericFolder matches folders that are named for anything but a machine.
	genericFolder = regexp.MustCompile(`(?i)^(?:` +
		`home|root|users|mnt|opt|srv|etc|lib|usr|run|dev|fd|work|src|data|files|out|output|desktop|documents` +
		`|downloads?|artifacts|nodes?|hosts?|masters|workers|default|kube-system|stdin` +
		`|host-collectors|cluster-info|cluster-resources|sos_\w+|.*\b20[1-9]\d-?[01]\d-?[0-3]\d\b.*` +
		`|old|new|before|after|good|bad|current|previous|rotated|latest` +
		`|prod|production|staging|testdata|samples?|examples?|[0-9a-f]{12,}|[0-9a-f-]{36}` +
		`|(?:tmp|temp|scratch).*|[-_.:tz\d]+|v\d[.\d]*|.*\s.*|[._].*` +
		`|(?:.*[-_.])?(?:logs?|bundles?|dumps?|incidents?|outage|cases?|tickets?|issues?|support` +
		`|gather|exports?|archives?|backups?|reports?|run|job|build)(?:[-_.]?\d.*|[-_.].*)?` +
		`)$`)
	// machineName matches the names that people and clouds give to nodes.
	machineName = regexp.MustCompile(`(?i)^(?:` +
		`ip(?:-\d+){4}(?:\..+)?|minikube(?:-m\d+)?` +
		`|(?:[a-z0-9.-]+-)?(?:control-?plane|master|worker)(?:-?\d+|-` + generated + `{4,5})?(?:\.[a-z][a-z0-9.-]+)?` +
		`|(?:[a-z0-9.-]+-)?(?:cp|node|host|server|controller|ctl|infra|vm)-?\d+(?:\.[a-z][a-z0-9.-]+)?` +
		`)$`)
	// roleFolder leaves out "master", "worker" and "controlplane", which small clusters have as host names.
	roleFolder    = regexp.MustCompile(`(?i)^control(?:[-_]plane(?:s|[-_]nodes)?|planes)$`)
	archiveSuffix = regexp.MustCompile(`\.(?:zip|tgz|txz|tbz2?|tzst|tar(?:\.\w+)?)$`)
	folderName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
)

// nodeLists are the folders whose subfolders are nodes, by convention.
var nodeLists = []string{"logs", "audit", "artifacts", "nodes", "hosts"}

func looksLikeNode(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || machineName.MatchString(name)
}

// nodeAbove returns the node whose folder holds element i, as in NODE/etcd.log or
// NODE/var/log/pods/…. A folder that is not named like a machine counts only if the
// file is named for its program, and the folder is inside the PATH or in a list of nodes.
func (r route) nodeAbove(i int, namedFile bool) string {
	i--
	for i >= 0 && (systemFolder.MatchString(r.elements[i]) || r.isRoleFolder(i)) {
		// A folder named for a role more often lies in a cluster's folder than in a node's.
		namedFile = namedFile && !r.isRoleFolder(i)
		i--
	}
	if i < 0 {
		return ""
	}
	name := archiveSuffix.ReplaceAllString(r.elements[i], "")
	if looksLikeNode(name) {
		return name
	}
	if !namedFile || name != r.elements[i] || genericFolder.MatchString(name) || !folderName.MatchString(name) {
		return ""
	}
	parent := r.at(i - 1)
	// In friday.tar.gz/friday/, the folder is what the user packed, and may have any name.
	topOfArchive := archiveSuffix.MatchString(parent) && strings.HasPrefix(parent, name+".")
	if i >= r.given && !topOfArchive || slices.Contains(nodeLists, parent) {
		return name
	}
	return ""
}

// isRoleFolder reports whether element i is named for a role that several nodes may have, and not for one of them.
func (r route) isRoleFolder(i int) bool {
	return roleFolder.MatchString(r.at(i)) && r.at(i-1) != "nodes" && r.at(i-1) != "hosts"
}
