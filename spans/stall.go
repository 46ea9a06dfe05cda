package spans

import (
	"strings"
	"time"
)

// A Cause is where a slow request's time went. The part before the dot is its family.
type Cause string

// The causes. docs/causes.md gives the evidence that each one needs.
const (
	CauseEtcd           Cause = "etcd"
	CauseEtcdDisk       Cause = "etcd.disk"
	CauseEtcdElection   Cause = "etcd.election"
	CauseEtcdDefrag     Cause = "etcd.defragmentation"
	CauseEtcdCompaction Cause = "etcd.compaction"
	CauseEtcdLargeRange Cause = "etcd.large-range"
	CauseWebhook        Cause = "webhook"
	CauseWatchCache     Cause = "watch-cache"
	CauseClient         Cause = "client"
	CauseEncryption     Cause = "encryption"
	CauseQueue          Cause = "queue"
	CauseAuth           Cause = "auth"
	CauseAPIServer      Cause = "apiserver"
	CauseUnknown        Cause = "unknown"
)

// Family is the cause without its detail: "etcd" for "etcd.disk".
func (c Cause) Family() Cause {
	family, _, _ := strings.Cut(string(c), ".")
	return Cause(family)
}

// Confidence says how well the logs support a cause.
type Confidence string

// The levels of confidence.
const (
	Observed Confidence = "observed" // a cited record shows the cause
	Likely   Confidence = "likely"   // the slow steps point to it
	Unknown  Confidence = "unknown"  // the logs do not say
)

// A Stall is a run of slow requests with one family of cause, under half a second apart.
type Stall struct {
	Start, End time.Time
	Cause      Cause
	Confidence Confidence
	// Reason says in a few words what the logs show, such as "slow fdatasync of 2.41s".
	Reason string
	// Nodes are the places of the processes at fault, or else of those that waited.
	Nodes []string
	// Evidence holds the few records that best show the cause, strongest first.
	// It is never empty when Confidence is Observed.
	Evidence []Evidence
	// Requests counts the slow requests, and Failed those of them that failed.
	Requests, Failed int
	// Clients and Resources count the slow requests by who asked and for what, most first.
	Clients, Resources []Count
	// Leases are the leases whose renewal was slow, worst first.
	Leases []Lease
}

// Duration is the stall's length in wall time.
func (s *Stall) Duration() time.Duration { return s.End.Sub(s.Start) }

// Evidence cites a record.
type Evidence struct {
	What       string // the record's span name, such as "slow fdatasync"
	Process    *Process
	Start, End time.Time
	File       string
	Line       int
}

// A Count is how many slow requests share a name.
type Count struct {
	Name     string
	Requests int
}

// A Lease is a Kubernetes Lease whose renewal was slow.
type Lease struct {
	Name string // namespace/name
	// Election is true for a leader-election lease, and false for the heartbeat
	// of a node or an apiserver, to which no renew deadline applies.
	Election bool
	// Worst is the slowest renewal. A read and the write that follows it at once count as one.
	Worst  time.Duration
	Failed bool // a renewal failed
}
