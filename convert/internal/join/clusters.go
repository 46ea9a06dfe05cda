package join

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A cluster is a set of processes that were found to belong together.
type cluster struct {
	// first is the index of any one process of the cluster, by which its set is found.
	first  int32
	number int
	// joined is set if an apiserver's calls were found on one of its members.
	joined     bool
	hasMembers bool
	// id is etcd's cluster id, and folder holds its members' node folders. Either may be unknown.
	id, folder string
	revisions  revisionRange
}

// A namedPeer is the id of a member that another one's log names.
type namedPeer struct {
	by *record.Process
	id string
}

// A clustering sorts the processes of a bundle into clusters.
type clustering struct {
	tables iter.Seq[*record.Table]
	// processes are sorted by the path of their first file.
	processes []*record.Process
	indexOf   map[*record.Process]int32
	sets      disjointSets
	// clusters is indexed by the number of a set in sets.
	clusters []*cluster
}

// findClusters numbers the cluster of every process. The surest evidence goes first:
//
//  1. An apiserver is with the members that it used.
//  2. Members are together if they have one cluster id, name each other, or are at one revision at one time.
//  3. The processes of one node are together, unless something tells them apart.
//  4. So are those of one folder, from the innermost folder outwards.
func findClusters(sample Sample, clocks []ClockOffset, peers []namedPeer) {
	c := newClustering(sample)
	for _, clock := range clocks {
		c.of(clock.Member).joined = true
		c.merge(c.of(clock.APIServer), c.of(clock.Member))
	}
	if c.countWithMembers() > 1 {
		c.mergeByIDs(peers)
	}
	if c.countWithMembers() > 1 {
		c.mergeByRevisions()
	}
	c.mergeNeighbours(func(p *record.Process) (string, bool) { return p.Node, p.Node != "" })
	c.mergeByFolders()

	count := 0
	for _, process := range c.processes {
		cluster := c.of(process)
		if cluster.number == 0 {
			count++
			cluster.number = count
		}
		process.Cluster, process.Joined = cluster.number, cluster.joined
	}
}

func newClustering(sample Sample) *clustering {
	c := &clustering{tables: sample.Near, indexOf: map[*record.Process]int32{}}
	for _, source := range sample.Sources {
		_, listed := c.indexOf[source.Process]
		if source.Process != nil && !listed {
			c.indexOf[source.Process] = 0
			c.processes = append(c.processes, source.Process)
		}
	}
	slices.SortFunc(c.processes, func(a, b *record.Process) int {
		return cmp.Or(cmp.Compare(a.Route, b.Route), cmp.Compare(a.Service, b.Service),
			cmp.Compare(a.Instance, b.Instance))
	})
	c.sets = newDisjointSets(len(c.processes))
	for i, process := range c.processes {
		own := &cluster{first: int32(i), id: process.ClusterID}
		if process.Component == record.Etcd || process.Component == record.Kine {
			own.hasMembers, own.folder = true, process.NodesFolder
		}
		c.indexOf[process] = int32(i)
		c.clusters = append(c.clusters, own)
	}
	return c
}

// of returns the cluster that a process is in so far.
func (c *clustering) of(process *record.Process) *cluster {
	return c.clusters[c.sets.find(c.indexOf[process])]
}

// merge moves the processes of other into a cluster.
func (c *clustering) merge(into, other *cluster) {
	if into == other {
		return
	}
	c.sets.union(into.first, other.first)
	c.clusters[c.sets.find(into.first)] = into
	into.joined, into.hasMembers = into.joined || other.joined, into.hasMembers || other.hasMembers
	into.id, into.folder = cmp.Or(into.id, other.id), cmp.Or(into.folder, other.folder)
	into.revisions.include(other.revisions.first)
	into.revisions.include(other.revisions.last)
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// differsFrom reports whether anything tells two clusters apart.
func (c *cluster) differsFrom(other *cluster) bool {
	return differ(c.id, other.id) || differ(c.folder, other.folder) || c.revisions.contradicts(other.revisions)
}

func (c *clustering) countWithMembers() int {
	found := map[*cluster]bool{}
	for _, process := range c.processes {
		if c.of(process).hasMembers {
			found[c.of(process)] = true
		}
	}
	return len(found)
}

// mergeByIDs groups members that share a cluster id or name each other as peers. etcd derives its ids from its URLs, so
// clusters that were set up alike share them. An id that two nodes claim is therefore ignored.
func (c *clustering) mergeByIDs(peers []namedPeer) {
	members, claimedTwice := map[string]*record.Process{}, map[string]bool{}
	for _, process := range c.processes {
		if process.MemberID == "" {
			continue
		}
		other := members[process.MemberID]
		if other != nil && differ(other.Node, process.Node) {
			claimedTwice[process.MemberID], claimedTwice[process.ClusterID] = true, true
		}
		members[process.MemberID] = process
	}
	byClusterID := map[string]*record.Process{}
	tie := func(process, other *record.Process, id string) {
		if other != nil && id != "" && !claimedTwice[id] {
			c.merge(c.of(other), c.of(process))
		}
	}
	for _, process := range c.processes {
		tie(process, byClusterID[process.ClusterID], process.ClusterID)
		tie(process, members[process.MemberID], process.MemberID)
		byClusterID[process.ClusterID] = process
	}
	for _, peer := range peers {
		tie(peer.by, members[peer.id], peer.id)
	}
}

func (c *clustering) mergeByFolders() {
	deepest := 0
	for _, process := range c.processes {
		deepest = max(deepest, strings.Count(process.Route, "/"))
	}
	for depth := deepest; depth >= 0; depth-- {
		c.mergeNeighbours(func(p *record.Process) (string, bool) {
			elements := strings.Split(p.Route, "/")
			return path.Join(elements[:min(depth, len(elements))]...), depth < len(elements)
		})
	}
}

// mergeNeighbours takes processes that share a node or a folder for one cluster, unless something tells them apart.
func (c *clustering) mergeNeighbours(locationOf func(*record.Process) (location string, known bool)) {
	var locations []string
	processesAt := map[string][]*record.Process{}
	for _, process := range c.processes {
		location, known := locationOf(process)
		if !known {
			continue
		}
		if processesAt[location] == nil {
			locations = append(locations, location)
		}
		processesAt[location] = append(processesAt[location], process)
	}
	for _, location := range locations {
		c.mergeClients(processesAt[location], c.mergeMembers(processesAt[location]))
	}
}

// mergeMembers takes the etcd members among some neighbouring processes for one cluster, unless something tells them
// apart. It returns the clusters that are left.
func (c *clustering) mergeMembers(processes []*record.Process) (remaining []*cluster) {
	listed := map[*cluster]bool{}
	for _, process := range processes {
		own := c.of(process)
		if !own.hasMembers || listed[own] {
			continue
		}
		recent := remaining[max(0, len(remaining)-maxTried):]
		alike := slices.IndexFunc(recent, func(other *cluster) bool { return !other.differsFrom(own) })
		if alike >= 0 {
			c.merge(recent[alike], own)
			continue
		}
		remaining, listed[own] = append(remaining, own), true
	}
	return remaining
}

// mergeClients puts the processes whose cluster has no etcd member yet into one cluster, with the neighbouring members.
// If those members form several clusters, exactly one must be known to serve an apiserver.
func (c *clustering) mergeClients(processes []*record.Process, withMembers []*cluster) {
	if len(withMembers) > 1 {
		withMembers = slices.DeleteFunc(withMembers, func(other *cluster) bool { return !other.joined })
	}
	var home *cluster
	if len(withMembers) == 1 {
		home = withMembers[0]
	}
	for _, process := range processes {
		own := c.of(process)
		if !own.hasMembers {
			home = cmp.Or(home, own)
			c.merge(home, own)
		}
	}
}
