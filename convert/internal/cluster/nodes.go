package cluster

import (
	"cmp"
	"net/netip"
	"strings"
)

// nodeNames gives one name to each node, however a log or a path spells it. A journal has the host's name,
// which may be in capitals and may lack the domain, and Talos' folders are named for addresses.
type nodeNames struct {
	// byAlias has each node's name by its lower-case aliases. The spelling of the Node object wins over a log's.
	byAlias map[string]string
	// byHost has the full name for the first label of a name, or "" if nodes in several domains share that.
	byHost map[string]string
}

func newNodeNames(nodes []Node, locations []location) nodeNames {
	n := nodeNames{byAlias: map[string]string{}, byHost: map[string]string{}}
	for _, node := range nodes {
		n.add(node.Name, node.Name)
	}
	// An address that several nodes give, as behind NAT, names none of them.
	owners := map[string]string{}
	for _, node := range nodes {
		for _, address := range node.Addresses {
			if owner, taken := owners[address]; taken && owner != node.Name {
				owners[address] = address
			} else {
				owners[address] = node.Name
			}
		}
	}
	for _, node := range nodes {
		for _, address := range node.Addresses {
			if owners[address] == node.Name {
				n.add(address, node.Name)
			}
		}
	}
	for _, inPod := range [...]bool{true, false} {
		for _, p := range locations {
			if (p.pod != "") == inPod && p.node != "" && n.known(p.node, inPod) == "" {
				n.add(p.node, p.node)
			}
		}
	}
	return n
}

func (n nodeNames) add(alias, name string) {
	alias = strings.ToLower(alias)
	if n.byAlias[alias] != "" {
		return
	}
	n.byAlias[alias] = name
	host := withoutDomain(alias)
	if host == alias {
		return
	}
	if other, taken := n.byHost[host]; taken && other != name {
		name = ""
	}
	n.byHost[host] = name
}

// known returns the node name that a spelling stands for, or "". Unless exact is set, a host name with a domain and the
// same name without one are the same node.
func (n nodeNames) known(spelling string, exact bool) string {
	spelling = strings.ToLower(spelling)
	if name := n.byAlias[spelling]; name != "" || exact {
		return name
	}
	if host := withoutDomain(spelling); host != spelling {
		return n.byAlias[host]
	}
	return n.byHost[spelling]
}

// of returns the one name of the node that a location is on, or "".
func (n nodeNames) of(p location) string {
	if p.node == "" {
		return n.atEndOf(p.pod)
	}
	// A folder named etcd-NODE is that node's pod.
	if rest, found := strings.CutPrefix(p.node, "etcd-"); found && p.pod == "" && strings.HasPrefix(p.program, etcd) {
		if name := n.byAlias[strings.ToLower(rest)]; strings.Trim(name, digits) != "" {
			return name
		}
	}
	return cmp.Or(n.known(p.node, false), p.node)
}

const digits = "0123456789"

// atEndOf returns the known node whose name ends a pod's name, as it does for every static pod, or "".
func (n nodeNames) atEndOf(pod string) string {
	for rest := pod; strings.Contains(rest, "-"); {
		_, rest, _ = strings.Cut(rest, "-")
		if name := n.byAlias[rest]; strings.Trim(name, digits) != "" {
			return name
		}
	}
	return ""
}

// withoutDomain returns a host name without its domain. It returns an IP address unchanged.
func withoutDomain(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	host, _, _ := strings.Cut(name, ".")
	return host
}
