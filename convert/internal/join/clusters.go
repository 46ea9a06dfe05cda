package join

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// relate numbers the clusters, and sets each process's skew from its cluster's first apiserver.
func relate(clocks []Clock) {
	skew := func(clock Clock) int64 {
		if clock.Offset >= 0 && clock.Offset < 5*ms {
			return 0 // a network explains that much
		}
		return clock.Offset - loopbackDelay
	}
	clusters := 0
	for _, seed := range clocks {
		if seed.APIServer.Cluster != 0 {
			continue
		}
		clusters++
		seed.APIServer.Cluster = clusters
		for grew := true; grew; {
			grew = false
			for _, c := range clocks {
				if c.APIServer.Cluster == clusters && c.Member.Cluster == 0 {
					c.Member.Cluster, c.Member.Skew, grew = clusters, c.APIServer.Skew+skew(c), true
				} else if c.Member.Cluster == clusters && c.APIServer.Cluster == 0 {
					c.APIServer.Cluster, c.APIServer.Skew, grew = clusters, c.Member.Skew-skew(c), true
					if abs(c.APIServer.Skew) < 2*ms {
						c.APIServer.Skew = 0
					}
				}
			}
		}
	}
}

// align takes the skew out of every record's times.
func align(records []*record.Record) {
	for _, r := range records {
		process := r.Process()
		if process.Skew != 0 {
			process.Moved, process.Skew = -process.Skew, 0
		}
		r.Shift(process.Moved)
	}
	record.Sort(records)
}

const (
	// together is how close in time two members must report one revision for it to count.
	together = 100 * ms
	// sharedRevisions is how many such revisions make them peers.
	sharedRevisions = 3
)

// relatePeers puts members that are at one revision at one time into one cluster. Calls
// alone would part them: with kubeadm, each apiserver uses only the member on its own node.
func relatePeers(records []*record.Record, members []*member, clocks []Clock) {
	var processes []*record.Process
	for _, m := range members {
		processes = append(processes, m.process)
	}
	allRelated := func() bool {
		return !slices.ContainsFunc(members, func(m *member) bool { return m.process.Cluster != members[0].process.Cluster })
	}
	if len(clocks) == 0 || allRelated() {
		return
	}
	for _, clock := range clocks {
		processes = append(processes, clock.APIServer)
	}
	latest := map[string]*record.Record{} // by revision
	shared := map[[2]*record.Process][]string{}
	for _, r := range records {
		if r.Kind != record.Trace {
			continue
		}
		revision := r.Fields.Get("response_revision")
		other := latest[revision]
		if latest[revision] = r; revision == "" || other == nil {
			continue
		}
		a, b := r.Process(), other.Process()
		if a.Cluster < b.Cluster {
			a, b = b, a
		}
		_, end := r.Aligned()
		_, otherEnd := other.Aligned()
		pair := [...]*record.Process{a, b}
		if a.Cluster == b.Cluster || abs(end-otherEnd) > together || slices.Contains(shared[pair], revision) {
			continue
		}
		if shared[pair] = append(shared[pair], revision); len(shared[pair]) < sharedRevisions {
			continue
		}
		from := b.Cluster
		b.Cluster = a.Cluster
		for _, process := range processes {
			if from != 0 && process.Cluster == from {
				process.Cluster = a.Cluster
			}
		}
		if allRelated() {
			return
		}
	}
}
