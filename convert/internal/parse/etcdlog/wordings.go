package etcdlog

import (
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A row's words start the message, after any member id. Its pattern reads capnslog's and raft's sentences.
type row = wording.Row[*Parser]

const (
	// ownID is the field with the id of the member that writes the line.
	ownID = "local-member-id"
	// leadingID is the member id before a message. It is the writer's own, unless the row takes it for the peer.
	leadingID = "leading-id"
	// isProse is a field that is set on a message that has no fields of its own.
	isProse = "is-prose"
)

var wordings = wording.NewTable(
	workWordings, raftWordings, peerWordings, membershipWordings, storeWordings, corruptionWordings, healthWordings,
	warnings, lifecycleWordings, identityWordings,
)

var workWordings = []row{
	{Words: "slow fdatasync", Kind: record.Fsync, Length: "took"},
	{Words: "sync duration of ", Kind: record.Fsync, Length: "took",
		Pattern: `^sync duration of (?P<took>\S+), expected less than (?P<expected_duration>\w+)`},
	{Words: "leader failed to ", Kind: record.LateHeartbeat, Refine: lateHeartbeat, Length: "exceeded-duration"},
	{Words: "heartbeat on time (", Kind: record.LateHeartbeat, Refine: lateHeartbeat, Length: "exceeded-duration",
		Pattern: `exceeded the (?P<heartbeat_interval>\S+) timeout ` +
			`for (?P<exceeded_duration>[^\s,)]+)(?:, to (?P<to>\w+))?\)`},
	{Words: "heartbeat on time (", Kind: record.LateHeartbeat, Length: "exceeded-duration",
		Pattern: `deadline exceeded for (?P<exceeded_duration>[^\s,)]+)\)`},
	// capnslog does not say how long the read waited, so there is no span to make.
	{Words: "timed out waiting for read index", Needs: isProse, Kind: record.ErrorLogged,
		Reason: record.DatastoreTimeout,
		Refine: readTimeout},
	{Words: "timed out waiting for read index", Kind: record.ReadIndexTimeout, Refine: readTimeout, Length: "timeout"},
	{Words: "finished scheduled compaction", Kind: record.Compaction, Length: "took",
		Pattern: `^finished scheduled compaction(?: at (?P<compact_revision>\d+) \(took (?P<took>\S+)\))?`},
	// Later releases compact the index in the background, and say "compact tree index".
	{Words: "store.index: compact ", Kind: record.IndexCompaction, Op: record.OpBegin},
	{Words: "Finished auto-compaction", Kind: record.IndexCompaction, Op: record.OpEnd},
	{Words: "finished defragmenting directory", Kind: record.Defragmentation, Length: "took"},
	{Words: "starting defragment", Kind: record.Defragmentation, Op: record.OpBegin},
	{Words: "starting to defragment", Kind: record.Defragmentation, Op: record.OpBegin},
	{Words: "finished defragment", Kind: record.Defragmentation, Op: record.OpEnd},
	{Words: "triggering snapshot", Kind: record.Snapshot, Op: record.OpBegin, Common: true},
	{Words: "start to snapshot", Kind: record.Snapshot, Op: record.OpBegin, Common: true},
	{Words: "saved snapshot", Kind: record.Snapshot, Op: record.OpEnd, Common: true},
	{Words: "successfully sent database snapshot", Kind: record.SnapshotSent, Length: "took"},
	{Words: "sent merged snapshot", Kind: record.SnapshotSent, Length: "took"},
	{Words: "applying snapshot", Kind: record.SnapshotApplied, Op: record.OpBegin, Common: true},
	{Words: "applied snapshot", Kind: record.SnapshotApplied, Op: record.OpEnd, Common: true},
	{Words: "finished applying incoming", Kind: record.SnapshotApplied, Op: record.OpEnd, Common: true},
}

const atTerm = `at term (?P<term>\d+)`

var raftWordings = []row{
	{Words: "raft.node: ", Kind: record.NoLeader, Op: record.OpBegin,
		Pattern: `^raft.node: (?P<local_member_id>\w+) lost leader (?P<lost_leader>\w+) at term \d+`},
	{Words: "raft.node: ", Kind: record.NoLeader, Op: record.OpEnd,
		Pattern: `^raft.node: (?P<local_member_id>\w+) elected leader (?P<leader>\w+) at term (?P<term>\d+)`},
	{Words: "raft.node: ", Kind: record.LeaderChanged,
		Pattern: `^raft.node: (?P<local_member_id>\w+) changed leader ` +
			`from (?P<lost_leader>\w+) to (?P<leader>\w+) at term (?P<term>\d+)`},
	{Words: "is starting a new election", Kind: record.Campaign, Needs: leadingID, Pattern: atTerm},
	{Words: "became leader at term", Kind: record.BecameLeader, Needs: leadingID, Pattern: atTerm},
	{Words: "became follower at term", Needs: leadingID},
	{Words: "stepped down to follower since quorum", Kind: record.QuorumLost, Needs: leadingID},
	{Words: "no leader at term", Kind: record.ProposalDropped, Needs: leadingID,
		Pattern: `^no leader at term (?P<term>\d+); dropping (?:proposal|index reading)`},

	{Words: "leadership transfer starting", Kind: record.LeaderTransfer},
	{Words: "leadership transfer finished", Kind: record.LeaderTransfer, Length: "took"},
	{Words: "starts leadership transfer", Kind: record.LeaderTransfer, Needs: leadingID},
	{Words: "finished leadership transfer", Kind: record.LeaderTransfer, Needs: leadingID, Length: "took",
		Pattern: `^finished leadership transfer from \w+ to \w+ \(took (?P<took>\S+)\)`},
	// The new leader logs this line when leadership is transferred to it.
	{Words: "received MsgTimeoutNow", Kind: record.LeaderTransfer, Needs: leadingID,
		Pattern: `^received MsgTimeoutNow from \w+ and starts an election`},

	{Words: "waiting for ReadIndex", Kind: record.ReadIndexRetry},
}

const (
	withPeer    = `with peer (?P<remote_peer_id>\w+) \(`
	streamError = `^on (?:stream M[\w ]+|pipeline) \((?P<error>[^)]*)`
)

var peerWordings = []row{
	{Words: "lost TCP streaming connection", Kind: record.PeerLost},
	{Words: "lost the TCP streaming connection", Kind: record.PeerLost, Pattern: withPeer},
	{Words: "peer became inactive", Kind: record.PeerLost},
	// capnslog gives the error on the line before "peer ID became inactive": "failed to read ID on stream…".
	{Words: "on stream M", Kind: record.PeerLost, Needs: leadingID, Peer: leadingID, Pattern: streamError},
	{Words: "on pipeline (", Kind: record.PeerLost, Needs: leadingID, Peer: leadingID, Pattern: streamError},
	{Words: "became inactive", Kind: record.PeerLost, Needs: leadingID, Peer: leadingID},

	{Words: "established TCP streaming connection", Kind: record.PeerBack},
	{Words: "established a TCP streaming connection", Kind: record.PeerBack, Pattern: withPeer},
	{Words: "peer became active", Kind: record.PeerBack, Common: true},
	{Words: "became active", Kind: record.PeerBack, Needs: leadingID, Peer: leadingID},

	{Words: "prober detected unhealthy status", Kind: record.PeerUnreachable},
	{Words: "health check for peer", Kind: record.PeerUnreachable,
		Pattern: `^health check for peer (?P<remote_peer_id>\w+) (?:failed|could not connect: (?P<error>[^(]*))`},
	{Words: "the connection to peer ", Kind: record.PeerUnreachable,
		Pattern: `^the connection to peer (?P<remote_peer_id>\w+) is unhealthy`},
	{Words: "failed to reach the peer URL", Kind: record.PeerUnreachable},
	{Words: "failed to reach the peerURL(", Kind: record.PeerUnreachable,
		Pattern: `\) of member (?P<remote_peer_id>\w+) \((?P<error>[^)]*)`},

	{Words: "prober found high clock drift", Kind: record.ClockDrift, Refine: clockDrift},
	{Words: "the clock difference against", Kind: record.ClockDrift, Refine: clockDrift,
		Pattern: `against peer (?P<remote_peer_id>\w+) is too high \[(?P<clock_drift>\S+) `},

	// Old releases leave out the resolver's error.
	{Words: "could not resolve host ", Kind: record.ErrorLogged, Reason: record.NoSuchHost, Common: true,
		Subject: "host", Pattern: `^(?P<error>could not resolve host (?P<host>[\w.-]+))`},

	{Words: "rejected connection", Kind: record.ConnectionRejected, Refine: (*Parser).rejection,
		Sentence: `^rejected connection from "(?P<remote_addr>[^"]*)" \(error "(?P<error>.*?)(?:", ServerName|$)`},
}

var storeWordings = []row{
	{Words: "enabled backend quota", Kind: record.QuotaSet, Value: "quota-size-bytes"},
	{Words: "message exceeded backend quota", Kind: record.QuotaExceeded, Value: "quota-size-bytes"},
	{Words: "alarm raised", Kind: record.QuotaExceeded, Needs: "alarm=NOSPACE"},
	{Words: "alarm NOSPACE raised", Kind: record.QuotaExceeded},
	{Words: "alarm disarmed", Kind: record.QuotaCleared, Needs: "alarm=NOSPACE"},
	{Words: "alarm disarmed", Kind: record.QuotaCleared, Pattern: `^alarm disarmed .*NOSPACE`},
	{Words: "failed to apply request", Kind: record.ApplyFailed, Refine: failedApply, Common: true},
	{Words: "failed to revoke lease", Kind: record.LeaseRevokeFailed, Common: true},
	{Words: "failed to revoke ", Kind: record.LeaseRevokeFailed, Common: true,
		Pattern: `^failed to revoke [0-9a-f]{16} \("(?P<error>[^"]*)`},
	{Words: "db file is flocked by another process", Kind: record.DatabaseLocked, Length: "took"},
	{Words: "another etcd process is using", Kind: record.DatabaseLocked},
	{Words: "failed to commit tx", Kind: record.DiskError, Common: true},
	{Words: "cannot commit tx (", Kind: record.DiskError, Common: true, Pattern: `\((?P<error>[^)]*)`},
	{Words: "failed to save Raft hard state", Kind: record.DiskError},
	{Words: "raft save state and entries error", Kind: record.DiskError, Pattern: `error: (?P<error>.*)`},
	{Words: "failed to preallocate space when creating", Kind: record.DiskError},
	{Words: "failed to allocate space when creating new wal", Kind: record.DiskError, Pattern: `\((?P<error>[^)]*)`},
}

// corruptionWordings are etcd's reports of corrupt data. Corruption that stops etcd from starting is read as a fatal
// error, whose text gives the reason.
var corruptionWordings = []row{
	{Words: "alarm raised", Needs: "alarm=CORRUPT", Kind: record.Corrupted, Reason: record.Corrupt},
	{Words: "alarm disarmed", Needs: "alarm=CORRUPT", Kind: record.CorruptionCleared},
	{Words: "alarm disarmed", Pattern: `^alarm disarmed .*CORRUPT`, Kind: record.CorruptionCleared},
	corrupted("alarm CORRUPT raised"),
	corrupted("found different hash values from remote peer"),
	corrupted("same compact revision then hashes must match"),
	corrupted("Detected compaction hash mismatch"),
	corrupted("failed to find [SNAPSHOT-INDEX].snap.db"),
	corrupted("snap file is corrupt"),
	corrupted("read wal error: "),
}

func corrupted(words string) row {
	return row{Words: words, Kind: record.Corrupted, Reason: record.Corrupt}
}

// warnings are lines with no error field that still count as errors. Only those about a full queue are events too.
var warnings = []row{
	fullQueue("dropped internal Raft message since"),
	fullQueue("dropped Raft message since"),
	fullQueue("dropped internal raft message to"),
	fullQueue("dropped internal raft message from"),
	warning("ignored out-of-date read index"),
	warning("timed out sending read state"),
	warning("snapshotting taking too long"),
	warning("snapshotting is taking more than"),
}

func warning(words string) row { return row{Words: words, Refine: (*Parser).countWarning} }

func fullQueue(words string) row {
	return row{Words: words, Kind: record.ErrorLogged, Reason: record.PeerBacklog, Refine: (*Parser).countDrop}
}

var healthWordings = []row{
	// A member that starts cannot serve until it has published itself, for which it needs a quorum.
	{Words: "failed to publish local member", Kind: record.ErrorLogged},
	{Words: "publish error: etcdserver", Kind: record.ErrorLogged, Pattern: `^publish error: (?P<error>.*)`},
	{Words: "serving /health false", Kind: record.HealthFailed, Refine: healthCheck},
	{Words: "/health error; ", Kind: record.HealthFailed, Refine: healthCheck,
		Pattern: `^/health error; (?P<error>[^(]*)`},
	{Words: "/health error due to", Kind: record.HealthFailed, Refine: healthCheck,
		Pattern: `^/health error due to (?P<error>[^(]*)`},
	{Words: "Health check error", Kind: record.HealthFailed, Refine: healthCheck, Common: true},
	{Words: "80% of file descriptors are used", Kind: record.FileLimit},
	{Words: "80% of the file descriptor limit", Kind: record.FileLimit},
}

// loggedNames are etcd's own words for its work, less the ids and the parts that differ between versions.
var loggedNames = map[record.EventKind]string{
	record.LateHeartbeat:    "failed to send out heartbeat on time",
	record.NoLeader:         "lost leader",
	record.LeaderChanged:    "changed leader",
	record.ReadIndexTimeout: "timed out waiting for read index response",
	record.Compaction:       "finished scheduled compaction",
	record.Defragmentation:  "finished defragment",
	record.Snapshot:         "saved snapshot",
	record.SnapshotSent:     "sent snapshot",
	record.SnapshotApplied:  "applying snapshot",
}

// eventFields are the fields that are kept. Others hold paths and addresses.
var eventFields = []string{
	"expected-duration", "exceeded-duration", "heartbeat-interval", "to", "timeout", "lost-leader", "leader", "term",
	"compact-revision", "current-db-size-bytes", "current-db-size-in-use-bytes", "current-db-size-bytes-diff",
	"snapshot-index", "total-bytes", "bytes", "clock-drift", "rtt", "sent-request-id",
}

// callers are substrings of etcd's package and file names. They show that a line in common words is etcd's.
var callers = []string{
	"etcd", "rafthttp", "server.go:", "embed", "osutil", "netutil", "batch_tx.go:", "mvcc", "/util.go:",
}
