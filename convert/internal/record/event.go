package record

// An EventKind says what background work was done, or what happened.
//
// An event is a [Record] of the kind [Event]. It ends when it was logged, and starts earlier only
// if its line gives a length. Where its kind says so, it has a subject ([NoteSubject]), a peer ([FieldPeer])
// and a value ([NoteValue]). If its failure names the server that was called, that is in [NoteEndpoint].
type EventKind uint8

// etcd's background work, which becomes spans.
const (
	NoEvent EventKind = iota
	Fsync
	LateHeartbeat
	NoLeader // OpBegin as a leader is lost ([FieldLostLeader]), and OpEnd as one is elected ([FieldLeader])
	LeaderChanged
	ReadIndexTimeout
	Compaction
	Defragmentation
	Snapshot
	SnapshotSent
	SnapshotApplied
)

// etcd's events. Those about a peer have its member id in [FieldPeer].
const (
	ReadIndexRetry  EventKind = iota + SnapshotApplied + 1
	ClockDrift                // a peer's clock is off; the value is the drift less the round trip, in nanoseconds
	PeerLost                  // a raft stream broke, or a peer became inactive
	PeerUnreachable           // a probe of a peer failed, which is noticed seconds late
	PeerBack                  // a stream was established, or a peer became active
	QuorumLost                // a leader heard no majority, and stepped down
	Campaign                  // this member started an election
	BecameLeader
	ProposalDropped // a write or a read arrived while there was no leader
	LeaderTransfer  // a planned change of leader
	QuotaSet        // the value is the quota that a member starts with, in bytes
	QuotaExceeded   // the value is the quota, if it is logged
	QuotaCleared
	ApplyFailed
	LeaseRevokeFailed
	DatabaseLocked

	// A member that starts logs VoterAdded and MemberRemoved again for each change still in its write-ahead log.
	VoterAdded    // the peer is the new voter
	MemberRemoved // the peer is the removed member, which may be the writer

	ClusterMismatch    // the peer, if it is named, belongs to another cluster
	Corrupted          // a check found the database or the write-ahead log damaged, or raised the CORRUPT alarm
	CorruptionCleared  // the CORRUPT alarm was disarmed
	ConnectionRejected // a client's or a peer's handshake failed on a certificate; the endpoint is the caller's host
	IndexCompaction    // the start of a compaction, which old releases do inside the apply loop; OpEnd where it ends
	LateLine           // etcd's line reached the journal seconds late; the event's interval is that delay
	SlowApply          // a slow-apply warning that has no date, and so can be no span
	FileLimit          // 80% of the file descriptors are in use
)

// The events of any process. The subject is the name of the process, where another one logs the event.
const (
	Started  EventKind = iota + FileLimit + 1 // the process started; for etcd, only a start with existing data counts
	Ready                                     // the process serves clients again
	Shutdown                                  // an orderly stop
	// Exited is an end that the kubelet or systemd saw. The value is the exit code, or 128 plus the signal.
	Exited
	OOMKill
	Starting // the process logged its first line
	// Launched says that the kubelet or systemd started the process. The value is how often they have restarted it, if
	// they say.
	Launched
	// StopAsked says that the kubelet or systemd began to stop the process. The value is the start of its container's
	// id.
	StopAsked
	StoppedServing // an apiserver that is stopping has served out its shutdown delay
	Stopped        // systemd has stopped the process
	StartTimedOut  // systemd gave up waiting for the process to get ready
	NewManifest    // the process's static pod was changed or removed; the value is OpenShift's revision
	Unconfigured   // a kubelet exits because kubeadm has not written its configuration yet
	// StoppedLeading is a Kubernetes Event that says that the process lost its lease or gave it up. The subject is the
	// lease.
	StoppedLeading
	Booted // a kernel's first line
	// Fatal is the line with which a process ends: a fatal or panic level, or Go's own panic or fatal error.
	Fatal
	// ErrorLogged is any other line whose error text proves a [Reason], whatever logged it. One is kept per second. The
	// subject is the name that did not resolve, or the group and kind of a conversion webhook.
	ErrorLogged
	HealthFailed // the process's own health check failed; the subject is the check
)

// The events of an apiserver, and of its clients.
const (
	DatastoreCallFailed EventKind = iota + HealthFailed + 1 // a call to etcd or kine failed
	DatastoreDialFailed                                     // a connection failed; another endpoint may serve calls
	// RequestTimeout is a request that timed out at the event's Start. Its path is in Key, if that is logged.
	RequestTimeout
	RequestFailed // an error that names no request
	Throttled     // a request was answered with 429
	WebhookFailed // the subject is the webhook
	CacheReset    // the subject is the resource
	SlowWatcher   // the subject is the resource
	// SlowFirstEvents is the time it took to send a new watcher its first events. The value is their number.
	SlowFirstEvents // the subject is the resource
	CompactionFailed
	ExtensionFailed      // an aggregated apiserver did not answer; the subject is its APIService, as VERSION.GROUP
	AuthenticationFailed // an apiserver refused a client's certificate
	LeaseAttemptFailed   // the subject of this and the next three is the lease, as NAMESPACE/NAME
	RenewalFailed        // no renewal for the whole deadline, which costs the leadership
	LeaderExited
	LeaseAcquired
	SelfThrottled // a client held its own request back
	WatchFailed
	NodeNotReady // the subject is the node, or empty for all
)

// The events of a node: of its kubelet, kernel and journal.
const (
	HeartbeatFailed EventKind = iota + NodeNotReady + 1
	NodeSlow                  // the kubelet's housekeeping took long
	RuntimeStuck
	ProbeFailed // the subject is the container
	ProbeKill   // the subject is the container
	CrashLoop   // the kubelet waits before it restarts a container, which is the subject
	Eviction    // the subject is the resource that is short
	HungTask    // the subject is the task
	CPULockup
	DiskError
	NetworkFault
	ClockStep
	MajorFaults // a process had to read its own pages back from disk; the value is how many
	LinesSuppressed
)

var eventNames = [...]string{
	Fsync:            "slow fdatasync",
	LateHeartbeat:    "late heartbeat",
	NoLeader:         "no leader",
	LeaderChanged:    "leader changed",
	ReadIndexTimeout: "read index timeout",
	Compaction:       "compaction",
	Defragmentation:  "defragmentation",
	Snapshot:         "snapshot",
	SnapshotSent:     "snapshot sent",
	SnapshotApplied:  "snapshot applied",

	ReadIndexRetry:     "read index retry",
	ClockDrift:         "clock drift",
	PeerLost:           "peer lost",
	PeerUnreachable:    "peer unreachable",
	PeerBack:           "peer back",
	QuorumLost:         "quorum lost",
	Campaign:           "election started",
	BecameLeader:       "became leader",
	ProposalDropped:    "request dropped with no leader",
	LeaderTransfer:     "leadership transfer",
	QuotaSet:           "quota set",
	QuotaExceeded:      "quota exceeded",
	QuotaCleared:       "quota alarm disarmed",
	ApplyFailed:        "apply failed",
	LeaseRevokeFailed:  "lease expiry failed",
	DatabaseLocked:     "database locked",
	VoterAdded:         "voter added",
	MemberRemoved:      "member removed",
	ClusterMismatch:    "peer of another cluster",
	Corrupted:          "data corrupt",
	CorruptionCleared:  "corruption alarm disarmed",
	ConnectionRejected: "connection rejected",
	IndexCompaction:    "index compaction",
	LateLine:           "log line delayed",
	SlowApply:          "slow request",
	FileLimit:          "short of file descriptors",

	Started:        "started",
	Ready:          "ready",
	Shutdown:       "shutdown",
	Exited:         "exited",
	OOMKill:        "killed for lack of memory",
	Starting:       "starting",
	Launched:       "launched",
	StopAsked:      "asked to stop",
	StoppedServing: "stopped serving",
	Stopped:        "stopped",
	StartTimedOut:  "start timed out",
	NewManifest:    "static pod changed",
	Unconfigured:   "not configured yet",
	StoppedLeading: "stopped leading",
	Booted:         "booted",
	Fatal:          "fatal error",
	ErrorLogged:    "error logged",
	HealthFailed:   "health check failed",

	DatastoreCallFailed:  "call to the datastore failed",
	DatastoreDialFailed:  "connection to the datastore failed",
	RequestTimeout:       "request timed out",
	RequestFailed:        "request failed",
	Throttled:            "request refused with 429",
	WebhookFailed:        "webhook call failed",
	CacheReset:           "watch cache reset",
	SlowWatcher:          "slow watcher closed",
	SlowFirstEvents:      "slow start of a watch",
	ExtensionFailed:      "aggregated API unavailable",
	AuthenticationFailed: "client certificate refused",
	CompactionFailed:     "compaction failed",
	LeaseAttemptFailed:   "lease attempt failed",
	RenewalFailed:        "lease not renewed",
	LeaderExited:         "leader exited",
	LeaseAcquired:        "lease acquired",
	SelfThrottled:        "client throttled itself",
	WatchFailed:          "watch failed",
	NodeNotReady:         "node not ready",

	HeartbeatFailed: "heartbeat failed",
	NodeSlow:        "slow housekeeping",
	RuntimeStuck:    "container runtime stuck",
	ProbeFailed:     "probe failed",
	CrashLoop:       "crash loop",
	ProbeKill:       "killed after failed probes",
	Eviction:        "eviction threshold passed",
	HungTask:        "hung task",
	CPULockup:       "CPU lockup",
	DiskError:       "disk error",
	NetworkFault:    "network fault",
	ClockStep:       "clock stepped",
	MajorFaults:     "major page faults",
	LinesSuppressed: "log lines suppressed",
}

// String is the name that spans and reports give it.
func (k EventKind) String() string { return eventNames[k] }

// IsWork reports whether the kind is background work of etcd's, which becomes a span.
func (k EventKind) IsWork() bool { return k >= Fsync && k <= SnapshotApplied }
