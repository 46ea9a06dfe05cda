package spans

import (
	"strings"
	"time"
)

// A Cause is where a slow request's time went. The part before the dot is its family.
type Cause string

// The causes. docs/causes.md gives the evidence that each one needs.
const (
	CauseEtcd             Cause = "etcd"
	CauseEtcdDisk         Cause = "etcd.disk"
	CauseEtcdNetwork      Cause = "etcd.network"
	CauseEtcdStarved      Cause = "etcd.starved"
	CauseEtcdOverload     Cause = "etcd.overload"
	CauseEtcdQuota        Cause = "etcd.quota"
	CauseEtcdElection     Cause = "etcd.election"
	CauseEtcdDefrag       Cause = "etcd.defragmentation"
	CauseEtcdCompaction   Cause = "etcd.compaction"
	CauseEtcdLargeRange   Cause = "etcd.large-range"
	CauseEtcdDown         Cause = "etcd.down"
	CauseEtcdMembership   Cause = "etcd.membership"
	CauseEtcdDiskFull     Cause = "etcd.disk-full"
	CauseEtcdCorrupt      Cause = "etcd.corrupt"
	CauseEtcdClockSkew    Cause = "etcd.clock-skew"
	CauseDatastore        Cause = "datastore"
	CauseWebhook          Cause = "webhook"
	CauseWatchCache       Cause = "watch-cache"
	CauseClient           Cause = "client"
	CauseEncryption       Cause = "encryption"
	CauseQueue            Cause = "queue"
	CauseAuth             Cause = "auth"
	CauseAPIServer        Cause = "apiserver"
	CauseAPIServerStarved Cause = "apiserver.starved"
	CauseAPIServerDown    Cause = "apiserver.down"
	CauseCertificate      Cause = "certificate"
	CauseDNS              Cause = "dns"
	CauseOOM              Cause = "oom"
	CauseOpenFiles        Cause = "open-files"
	CauseAggregatedAPI    Cause = "aggregated-api"
	CauseClientThrottling Cause = "client-throttling"
	CauseUnknown          Cause = "unknown"
	// CauseUnreachable means that a client never reached the apiserver. It makes an event, never a stall.
	CauseUnreachable Cause = "unreachable"
)

// Causes returns every cause.
func Causes() []Cause {
	return []Cause{
		CauseEtcd, CauseEtcdDisk, CauseEtcdNetwork, CauseEtcdStarved, CauseEtcdOverload, CauseEtcdQuota,
		CauseEtcdElection, CauseEtcdDefrag, CauseEtcdCompaction, CauseEtcdLargeRange, CauseDatastore, CauseWebhook,
		CauseWatchCache, CauseClient, CauseEncryption, CauseQueue, CauseAuth, CauseAPIServer, CauseAPIServerStarved,
		CauseUnknown, CauseUnreachable, CauseEtcdDown, CauseEtcdMembership, CauseEtcdDiskFull, CauseEtcdCorrupt,
		CauseEtcdClockSkew, CauseAPIServerDown, CauseCertificate, CauseDNS, CauseOOM, CauseOpenFiles,
		CauseAggregatedAPI, CauseClientThrottling,
	}
}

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
	Likely   Confidence = "likely"   // the slow steps suggest this cause
	Unknown  Confidence = "unknown"  // the logs do not say
)

// A Stall is a stretch of time in which one cause held up a cluster's requests. It may have
// no slow request, where only warnings or failures show it.
type Stall struct {
	Start      time.Time  `json:"start"`
	End        time.Time  `json:"end"`
	Cause      Cause      `json:"cause"`
	Confidence Confidence `json:"confidence"`
	// Condition is the index of the condition that caused the stall, or [NoCondition].
	Condition int `json:"condition" jsonschema:"nullable"`
	// Planned is set if an operator began that condition.
	Planned bool `json:"planned"`
	// Reason says in a few words what the logs show, such as "slow fdatasync of 2.41s".
	Reason string `json:"reason"`
	// Candidates are the specific causes that the logs leave open, likeliest first. They are
	// set where Cause is a family or is only likely, and Advice then says what would tell them apart.
	Candidates []Cause `json:"candidates"`
	// Nodes name where the processes at fault ran, or else those that waited.
	Nodes []string `json:"nodes"`
	// AtFault is true when Nodes are those at fault. Waited names where any request was slow.
	AtFault bool     `json:"-"`
	Waited  []string `json:"waited"`
	// Culprit is the client whose load made the stall, or empty.
	Culprit string `json:"-"`
	// Advice is what to do about this stall, most useful first.
	Advice []Advice `json:"advice"`
	// Evidence holds the few records that best show the cause, strongest first.
	// It is never empty when Confidence is Observed.
	Evidence []Evidence `json:"-"`
	// Requests counts the slow requests, and Failed those of them that failed.
	Requests int `json:"requests"`
	Failed   int `json:"failed_requests"`
	// Clients and Resources count the slow requests by who asked and for what, most first.
	Clients   []Count `json:"clients"`
	Resources []Count `json:"resources"`
	// Leases are the leases whose renewal was slow, worst first.
	Leases []Lease `json:"-"`
}

// Duration is the stall's length in wall time.
func (s *Stall) Duration() time.Duration { return s.End.Sub(s.Start) }

// Evidence cites a record.
type Evidence struct {
	What string `json:"name"` // the record's span name, such as "slow fdatasync"
	*Process
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	File  string    `json:"file"`
	Line  int       `json:"line"`
	// Failure is the error in the cited line, if that line is an event with an error.
	Failure string `json:"-"`
	// Excerpt is as [Span.Excerpt].
	Excerpt string `json:"-"`
}

// Advice is one thing to do next. Either field may hold names from a log.
type Advice struct {
	// Text is an imperative in lower case, with no full stop.
	Text string `json:"text"`
	// Command is a shell command or a PromQL query that would confirm the cause, or empty.
	Command string `json:"command,omitempty"`
}

// A Count is how many slow requests share a name.
type Count struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
}

// A Lease is a Kubernetes Lease whose renewal was slow.
type Lease struct {
	Name string `json:"name"` // namespace/name
	// Election is true for a leader-election lease, and false for the heartbeat
	// of a node or an apiserver, to which no renew deadline applies.
	Election bool `json:"leader_election"`
	// Worst is the slowest renewal. A read and the write that follows it at once count as one.
	Worst  time.Duration `json:"seconds"`
	Failed bool          `json:"failed"` // a renewal failed
	// Deadline is how long the leader tries to renew it before it gives up. It is 0 for a heartbeat.
	Deadline time.Duration `json:"deadline_seconds,omitzero"`
}
