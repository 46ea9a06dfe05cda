package record

import (
	"cmp"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// A SourceID names a source of a [Table]. Which source gets which id depends on
// the order in which chunks happen to be parsed, so no result may depend on it.
type SourceID int32

// A Source is the lines that one process wrote in one file. A journal has a source for each of its programs.
type Source struct {
	ID      SourceID
	File    string
	Process *Process
	// continues is the same process's source in an earlier rotation, where one chunk has lines of both.
	continues *Source
	// These are what the process logged about itself in this file: its version, and for etcd its member name and ids.
	Version, Member, MemberID, ClusterID string
	Settings                             Settings
}

// Continue notes that a source has the next lines of another, in the log's next rotation.
func (s *Source) Continue(earlier *Source) { s.continues = earlier.Oldest() }

// Oldest returns the first in a chain of sources that continue each other. Parsers key their state by it, so that the
// state survives a rotation.
func (s *Source) Oldest() *Source { return cmp.Or(s.continues, s) }

// Settings are the timeouts that a process logs, or has among its flags. Those that it does not show are zero.
type Settings struct {
	Heartbeat, ElectionTimeout time.Duration // Heartbeat and ElectionTimeout are an etcd member's raft timeouts.
	RenewDeadline              time.Duration // RenewDeadline is how long a leader may go without renewing its lease.
}

// Or returns the settings with each zero field filled in from the other settings.
func (s Settings) Or(other Settings) Settings {
	return Settings{
		Heartbeat:       cmp.Or(s.Heartbeat, other.Heartbeat),
		ElectionTimeout: cmp.Or(s.ElectionTimeout, other.ElectionTimeout),
		RenewDeadline:   cmp.Or(s.RenewDeadline, other.RenewDeadline),
	}
}

// A Process is the program that wrote a record.
type Process struct {
	spans.Process
	Component Component
	Part      Part
	// Unit is the systemd unit that it runs as, without ".service". It is empty for a pod, or if that is not known.
	Unit string
	// MemberID is an etcd member's id, and ClusterID its cluster's, in hex.
	MemberID, ClusterID string
	// Route is the whole path of the process's first file, and NodesFolder the part of it above the node's folder, if
	// any. They show which processes were collected together, and are never reported.
	Route, NodesFolder string
	// Skew is how far its clock is ahead of the apiserver's, where that was measured.
	Skew int64
	// Moved is what was added to its times to take the skew out.
	Moved int64
	// ZoneAssumed is set when nothing showed the zone of its local clock.
	ZoneAssumed bool
	// Cluster is shared by the processes that belong together, or that nothing tells apart. It counts from 1.
	Cluster int
	// Joined is set if an apiserver's calls were found on a member of its cluster.
	Joined bool
}

// A Part is the role that a process plays in its cluster.
type Part uint8

// The parts.
const (
	UnknownPart  Part = iota
	ControlPlane      // the datastore, an apiserver, the scheduler or a controller manager
	NodeAgent         // the kubelet, the container runtime, systemd or the kernel
	Extension         // an apiserver that only extends the API, such as metrics-server
	Sidecar           // another container in a pod of the control plane
	Operator
	Monitor // a program that probes a component, and that nobody waits for
	OtherClient
	ApplicationStore // an etcd that an application runs for itself
)

// A Component is one of the programs that every cluster has.
type Component uint8

// The components.
const (
	OtherComponent Component = iota
	Etcd
	APIServer
	Scheduler
	ControllerManager
	Kubelet
	Kine
)

var services = [...]string{
	Etcd:              "etcd",
	APIServer:         "kube-apiserver",
	Scheduler:         "kube-scheduler",
	ControllerManager: "kube-controller-manager",
	Kubelet:           "kubelet",
	Kine:              "kine",
}

// Service is the component's service name. It is empty for [OtherComponent].
func (c Component) Service() string { return services[c] }

// ComponentOf is the inverse of [Component.Service].
func ComponentOf(service string) Component {
	for component, name := range services {
		if name == service {
			return Component(component)
		}
	}
	return OtherComponent
}
