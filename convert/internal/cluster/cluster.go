// Package cluster knows who wrote each line of a bundle, and what cluster the lines come from: its nodes,
// processes, etcd members, versions, timeouts and clocks, and the time that each log covers.
//
// It never holds records, and works in three steps:
//
//  1. While a chunk is parsed, a [Summary] notes who wrote in it, and keeps a few values for each writer.
//  2. A [Survey] merges the summaries in the order of the input, and takes in the bundle's Kubernetes objects.
//  3. [Survey.Settle] gives the [Model], which every later stage asks.
package cluster

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// A Model is what a bundle shows of its cluster. Its query methods are safe for concurrent use.
//
// A bundle may hold several control planes, which joining tells apart. A method about one of them takes any process of
// that control plane as its first argument. With nil, it answers for the whole bundle.
type Model struct {
	Distribution Distribution
	// GuessedYear is the year assumed for records whose year neither the bundle nor the options give, or 0 if none was.
	GuessedYear int

	options   Options
	processes []*process // in order of first appearance
	byRecord  map[*record.Process]*process
	logs      []*log
	bySource  []*Writer
	leases    map[string]Lease // leases is keyed by NAMESPACE/NAME.
}

// Processes returns every process, also those that logged no record and those that only a pod shows.
func (m *Model) Processes() []*record.Process {
	return m.where(nil, func(*record.Process) bool { return true })
}

// Members returns etcd's members. [Model.Covers] says whether the bundle has a member's log.
func (m *Model) Members(of *record.Process) []*record.Process {
	return m.where(of, func(p *record.Process) bool { return p.Component == record.Etcd })
}

// APIServers returns the control plane's apiservers, without those that only extend the API.
func (m *Model) APIServers(of *record.Process) []*record.Process {
	return m.where(of, func(p *record.Process) bool {
		return p.Component == record.APIServer && p.Part == record.ControlPlane &&
			!slices.Contains(openShiftAPIServers, p.Service)
	})
}

// Member returns the etcd member with an id, or nil if no log shows which that is.
func (m *Model) Member(of *record.Process, id string) *record.Process {
	for _, p := range m.processes {
		if id != "" && p.MemberID == id && p.isWith(of) {
			return &p.Process
		}
	}
	return nil
}

func (m *Model) where(of *record.Process, keep func(*record.Process) bool) []*record.Process {
	var kept []*record.Process
	for _, p := range m.processes {
		if p.isWith(of) && keep(&p.Process) {
			kept = append(kept, &p.Process)
		}
	}
	return kept
}

func (p *process) isWith(other *record.Process) bool {
	return other == nil || other.Cluster == p.Cluster
}

// A Datastore is what the apiservers keep their objects in.
type Datastore uint8

// The datastores.
const (
	UnknownDatastore Datastore = iota
	Etcd
	Kine
	Dqlite
)

// Datastore returns the datastore whose log the bundle has, or else the one that the distribution comes with.
func (m *Model) Datastore(of *record.Process) Datastore {
	isKine := func(p *record.Process) bool { return p.Component == record.Kine }
	switch {
	case len(m.Members(of)) > 0:
		return Etcd
	case m.Distribution == MicroK8s:
		return Dqlite
	case len(m.where(of, isKine)) > 0:
		return Kine
	case m.Distribution == K3s, m.Distribution == K0s:
		return UnknownDatastore // k3s and k0s can run either kine or etcd.
	}
	return Etcd
}

// Restarts returns how often a process restarted, if its pod or its logs show that.
func (m *Model) Restarts(p *record.Process) (count int, known bool) {
	own := m.byRecord[p]
	if own == nil {
		return 0, false
	}
	return own.restarts, own.restartsKnown
}

// SetRestarts notes that a process restarted at least this often. It is not safe for concurrent use.
func (m *Model) SetRestarts(p *record.Process, count int) {
	if own := m.byRecord[p]; own != nil {
		own.restarts, own.restartsKnown = max(own.restarts, count), true
	}
}

// Writer returns the writer of a source's records.
func (m *Model) Writer(source record.SourceID) *Writer { return m.bySource[source] }
