package bundle

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	// plumbing matches the folders that lie between a node's folder and its logs.
	plumbing = regexp.MustCompile(`^(?:var|logs?|pods|containers|containerlogs|podlogs|journal|journald|systemlogs|server-logs|audit|kubernetes|kubeadm|rancher|` + programs.String() + `)$`)
	// generic matches folders that are named for anything but a machine.
	generic = regexp.MustCompile(`(?i)^(?:` +
		`home|root|users|mnt|opt|srv|etc|lib|usr|run|dev|fd|work|src|data|files|out|output|desktop|documents|downloads?|artifacts|nodes?|hosts?|masters|workers|default|kube-system|stdin` +
		`|old|new|before|after|good|bad|current|previous|rotated|latest|prod|production|staging|testdata|samples?|examples?` +
		`|(?:tmp|temp|scratch).*|[-_.:tz\d]+|v\d[.\d]*|.*\s.*|[._].*` +
		`|(?:.*[-_.])?(?:logs?|bundles?|dumps?|incidents?|outage|cases?|tickets?|issues?|support|gather|exports?|archives?|backups?|reports?|run|job|build)(?:[-_.]?\d.*|[-_.].*)?` +
		`)$`)
	// machine matches the names that people and clouds give to nodes.
	machine = regexp.MustCompile(`(?i)^(?:` +
		`ip(?:-\d+){4}(?:\..+)?|minikube(?:-m\d+)?` +
		`|(?:[a-z0-9.-]+-)?(?:control-?plane|master|worker)(?:-?\d+|-` + generated + `{4,5})?(?:\.[a-z][a-z0-9.-]+)?` +
		`|(?:[a-z0-9.-]+-)?(?:cp|node|host|server|controller|ctl|infra|vm)-?\d+(?:\.[a-z][a-z0-9.-]+)?` +
		`)$`)
	archiveSuffix = regexp.MustCompile(`\.(?:zip|tgz|txz|tbz2?|tzst|tar(?:\.\w+)?)$`)
	folderName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
)

// nodeLists are the folders whose subfolders are nodes, by convention.
var nodeLists = []string{"logs", "audit", "artifacts", "nodes", "hosts"}

func looksLikeNode(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || machine.MatchString(name)
}

// nodeAbove returns the node whose folder holds element i, as in NODE/etcd.log or
// NODE/var/log/pods/…. A folder with an ordinary name counts only for a file that
// is named for its program, and only if the bundle chose that name, not the user.
func (r route) nodeAbove(i int, namedFile bool) string {
	for i--; i >= 0 && plumbing.MatchString(r.elements[i]); {
		i--
	}
	if i < 0 {
		return ""
	}
	name := archiveSuffix.ReplaceAllString(r.elements[i], "")
	if looksLikeNode(name) {
		return name
	}
	if !namedFile || name != r.elements[i] || generic.MatchString(name) || !folderName.MatchString(name) {
		return ""
	}
	parent := r.at(i - 1)
	// tar puts the folder that it was given at the top, and that is the user's too.
	topOfArchive := archiveSuffix.MatchString(parent) && strings.HasPrefix(parent, name+".")
	if i >= r.given && !topOfArchive || slices.Contains(nodeLists, parent) {
		return name
	}
	return ""
}
