package diagnose

import (
	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

type causes = []spans.Cause

// inAPIServer lists the causes that an apiserver's steps can show. Any such step is slow if the apiserver lacks CPU.
var inAPIServer = causes{
	spans.CauseWebhook, spans.CauseEncryption, spans.CauseWatchCache, spans.CauseAuth, spans.CauseQueue,
	spans.CauseClient, spans.CauseAPIServer,
}

// These say for how long after a log line its cause is taken to be still in force.
const (
	untilRetry = evidence.RetryGap
	untilProbe = evidence.ProbeGap
	untilStart = evidence.BackOffGap
)

const inCrashLoop = "{subject} keeps exiting, and the kubelet waits before it starts it again"

// rules has a row for each cause. A cause comes before those that it can bring on.
var rules = []rule{{
	cause: spans.CauseEtcdDiskFull, holds: untilBack, staysUntilMended: true,
	bringsOn: causes{spans.CauseEtcdDown, spans.CauseEtcdDisk},
	clues: []clue{
		{reason: record.DiskFull, when: isEtcds, is: proves, lasts: untilStart, alone: once, fails: true,
			says: "etcd's disk has no space left"},
		{reason: record.DiskFull, when: isOtherComponents, is: hints, in: everywhere, alone: picked,
			says: "{writer} finds no space left on a disk, which may be etcd's"},
	},
}, {
	cause: spans.CauseEtcdCorrupt, holds: untilBack, staysUntilMended: true, bringsOn: causes{spans.CauseEtcdDown},
	clues: []clue{
		{kind: record.Corrupted, is: proves, lasts: untilStart, alone: once, says: "etcd found its data damaged"},
		{reason: record.Corrupt, when: isEtcds, is: proves, lasts: untilStart, alone: once, fails: true,
			says: "etcd's data is damaged: {detail}"},
		{reason: record.Corrupt, when: isClients, is: hints, in: everywhere, lasts: untilStart, alone: once,
			fails: true, says: "etcd refuses requests, as it found its data damaged"},
		{kind: record.Fatal, when: isMappingFault, is: suggests, lasts: untilStart, alone: once, fails: true,
			says: "etcd crashed on a memory fault, as it does when its database file is cut short or damaged"},
		{kind: record.CorruptionCleared, is: closes},
	},
}, {
	cause: spans.CauseEtcdQuota, holds: itsLayer, staysUntilMended: true,
	clues: []clue{
		{kind: record.QuotaExceeded, is: proves, in: everywhere, lasts: untilStart, alone: once, blamesWriter: true,
			says: "the database is over its quota, so writes are refused"},
		{reason: record.NoSpace, is: proves, in: everywhere, lasts: untilStart, alone: once, fails: true,
			says: "the database is over its quota, so writes are refused"},
		{kind: record.QuotaCleared, is: closes, in: everywhere},
		// From 3.6 etcd logs no alarm, so a defragmentation ends the condition. A later refusal opens it again.
		{kind: record.Defragmentation, when: tookTime, is: closes, in: everywhere},
	},
}, {
	cause: spans.CauseEtcdMembership, holds: itsConnections,
	bringsOn: causes{spans.CauseEtcdDown, spans.CauseEtcdNetwork, spans.CauseEtcdElection},
	clues: []clue{
		{kind: evidence.QuorumRaised, is: proves, in: everywhere, alone: once, planned: true,
			says: "a voter was added before it was running, so etcd had no quorum for {time}"},
		{kind: evidence.VoterRemoved, is: proves, in: everywhere, alone: once, planned: true,
			says: "a voter was removed, and the rest had no quorum for {time}"},
		{kind: record.ClusterMismatch, is: proves, in: everywhere, lasts: untilProbe, alone: once, fails: true,
			says: "members of different clusters ignore each other"},
		{reason: record.WrongCluster, is: proves, in: everywhere, lasts: untilProbe, alone: repeated,
			says: "a member is not part of its peers' cluster: {detail}"},
	},
}, {
	cause: spans.CauseCertificate, holds: itsConnections, staysUntilMended: true,
	bringsOn: causes{spans.CauseAPIServerDown},
	clues: []clue{
		{reason: record.BadCertificate, when: isEtcds, is: proves, in: everywhere, lasts: untilProbe, alone: repeated,
			says: "etcd's connections fail on a certificate: {detail}"},
		{reason: record.BadCertificate, when: callsDatastore, is: proves, in: everywhere, lasts: untilProbe,
			alone: repeated, says: "the apiserver's calls to etcd fail on a certificate: {detail}"},
		{kind: record.AuthenticationFailed, is: proves, in: everywhere, lasts: untilProbe, alone: repeated,
			says: "the apiserver refuses a client's certificate: {detail}"},
		{reason: record.BadCertificate, when: isControlPlaneCall, is: suggests, in: everywhere, lasts: untilProbe,
			alone: repeated, says: "{writer} logs that a certificate is refused: {detail}"},
	},
}, {
	cause: spans.CauseDNS, holds: itsConnections, staysUntilMended: true, bringsOn: causes{spans.CauseAPIServerDown},
	clues: []clue{
		{reason: record.NoSuchHost, when: isControlPlanes, is: proves, in: everywhere, lasts: untilProbe,
			alone: repeated, says: "{writer} cannot resolve a name: {detail}"},
		{reason: record.NoSuchHost, when: callsAPIServer, is: proves, in: everywhere, alone: picked,
			says: "{writer} cannot resolve the apiserver's name"},
	},
}, {
	cause: spans.CauseOOM, holds: itsProcess, bringsOn: causes{spans.CauseEtcdDown, spans.CauseAPIServerDown},
	clues: []clue{
		{kind: evidence.Killed, when: isAboutControlPlane, is: proves, lasts: untilStart, alone: once, fails: true,
			says: "{detail}"},
		{reason: record.OutOfMemory, when: isControlPlanes, is: proves, lasts: untilStart, alone: once, fails: true,
			says: "{writer} could not allocate memory"},
		{kind: evidence.Back, is: closes},
	},
}, {
	cause: spans.CauseOpenFiles, holds: itsProcess, bringsOn: causes{spans.CauseEtcdDown, spans.CauseAPIServerDown},
	clues: []clue{
		{reason: record.OutOfFiles, when: isControlPlanes, is: proves, lasts: untilProbe, alone: once, fails: true,
			says: "{writer} is at its limit of open files"},
	},
}, {
	cause: spans.CauseEtcdClockSkew, holds: nobody,
	clues: []clue{
		{kind: record.ClockDrift, when: isBeyondDelay, is: proves, in: everywhere, lasts: untilProbe, alone: once,
			says: "two members' clocks are {time} apart"},
		{kind: record.ClockDrift, when: isOverASecond, is: suggests, in: everywhere, alone: picked,
			says: "two members' clocks seem {time} apart"},
	},
}, {
	cause: spans.CauseEtcdDefrag, holds: itsClients, bringsOn: causes{spans.CauseEtcdDisk, spans.CauseEtcdCompaction},
	clues: []clue{
		{kind: record.Defragmentation, when: stopsMember, is: proves, alone: once, planned: true,
			says: "defragmentation of {length}"},
	},
}, {
	cause: spans.CauseEtcdOverload, holds: everyCall, lookAlikes: causes{spans.CauseEtcdDisk},
	bringsOn: causes{
		spans.CauseEtcdDisk, spans.CauseEtcdStarved, spans.CauseEtcdNetwork, spans.CauseAPIServerStarved,
		spans.CauseClient, spans.CauseAPIServer,
	},
	clues: []clue{
		{kind: evidence.WriteFlood, is: suggests, in: everywhere,
			says: "a flood of {number} writes a second to {subject}"},
		{kind: evidence.LoginFlood, is: suggests, in: everywhere, detail: advice.ManyLogins,
			says: "{number} logins, each of which hashes a password"},
	},
}, {
	cause: spans.CauseEtcdLargeRange, holds: itsLists,
	bringsOn:   causes{spans.CauseEtcdStarved, spans.CauseAPIServerStarved, spans.CauseClient, spans.CauseAPIServer},
	lookAlikes: causes{spans.CauseEtcdStarved, spans.CauseAPIServerStarved},
	clues: []clue{
		{kind: evidence.LargeRead, is: proves, in: everywhere, says: "a read of {detail} {subject} took {time}"},
		{kind: evidence.LongList, is: suggests, in: everywhere, says: "a read of {detail} {subject} took {time}"},
	},
}, {
	cause: spans.CauseEtcdElection, holds: everyCall, lookAlikes: causes{spans.CauseEtcdNetwork},
	clues: []clue{
		{kind: evidence.LeaderLeft, is: proves, alone: once,
			says: "the leader's process ended, and another was elected"},
		{kind: record.LeaderTransfer, is: suggests, in: everywhere, alone: once, planned: true,
			says: "the leader handed over to another member"},
	},
}, {
	cause: spans.CauseEtcdDown, holds: untilBack, lookAlikes: causes{spans.CauseEtcdNetwork},
	bringsOn: causes{spans.CauseEtcdStarved, spans.CauseAPIServerDown},
	clues: []clue{
		{kind: evidence.Stopped, is: proves, in: member, lasts: untilRetry, alone: once, fails: true, says: "{detail}"},
		{kind: evidence.PeerGone, reason: record.Refused, is: proves, in: peer, lasts: untilProbe, alone: repeated,
			says: "the member was not running: it refused its peers' connections"},
		{kind: evidence.PeerGone, reason: record.Closed, is: suggests, in: peer, lasts: untilProbe,
			says: "the member closed its connections, as a process does when it ends"},
		{kind: evidence.Starting, is: suggests, in: member, lasts: untilRetry, says: "{detail}"},
		{kind: evidence.StoreRefused, is: hints, in: everywhere, lasts: untilProbe, alone: repeated,
			says: "etcd refused connections: nothing listens on its port"},
		{kind: record.Fatal, reason: record.DatastoreUnreachable, is: hints, in: everywhere, lasts: untilStart,
			alone: once,
			fails: true, says: "the apiserver could not reach etcd, and gave up"},
		{kind: record.Fatal, reason: record.GaveUp, when: isBeforeServing, is: hints, in: everywhere, lasts: untilStart,
			alone: once, fails: true, says: "the apiserver ran out of time as it started, as it does without etcd"},
		{kind: record.DatastoreCallFailed, reason: record.Refused, when: isNoMonitors, is: hints, in: everywhere,
			alone: picked, says: "etcd refused the connections of {writer}"},
		{kind: evidence.PeerGone, reason: record.Closed, is: hints, in: peer, alone: picked,
			says: "a member closed its connections, as a process does when it ends"},
		{kind: record.CrashLoop, when: isOfEtcd, is: proves, alone: picked, says: inCrashLoop},
		{kind: record.PeerBack, is: closes, in: peer},
		{kind: evidence.Back, is: closes, in: member},
		{kind: record.Ready, when: isEtcds, is: closes, in: everywhere},
	},
}, {
	cause: spans.CauseAPIServerDown, holds: itsProcess,
	clues: []clue{
		{kind: evidence.Stopped, when: isAboutAPIServer, is: proves, lasts: untilRetry, alone: once, fails: true,
			says: "{detail}"},
		{kind: evidence.LeaseLost, reason: record.Refused, when: isAboutControlPlane, is: hints, in: everywhere,
			says: "the apiserver refused the connections of {about}"},
		{reason: record.Refused, when: needsAPIServer, is: hints, in: everywhere, lasts: untilProbe, alone: lasting,
			says: "the apiserver refused the connections of {writer}"},
		{kind: record.Fatal, when: isStartHook, is: proves, alone: picked, says: "the apiserver exited: {detail}"},
		{kind: record.CrashLoop, when: isOfAPIServer, is: proves, alone: picked, says: inCrashLoop},
		{kind: record.Ready, when: isAPIServers, is: closes, in: everywhere},
		{kind: evidence.Back, is: closes},
	},
}, {
	cause: spans.CauseEtcdStarved, holds: itsClientsOrAll, lookAlikes: causes{spans.CauseEtcdDisk},
	bringsOn: causes{spans.CauseEtcdDisk, spans.CauseEtcdCompaction},
	clues: []clue{
		{kind: record.CPULockup, is: proves, in: memberOnNode, alone: once, blamesWriter: true,
			says: "the kernel found a CPU that did not run"},
		{kind: evidence.Thrashing, is: suggests, in: memberOnNode, detail: advice.ShortOfMemory,
			says: "the node ran out of memory"},
		{kind: evidence.OnQuotaGrid, is: suggests, in: member,
			says: "etcd ran only every 100 ms, as under a CPU limit"},
		{kind: evidence.RanInBursts, is: suggests, in: member, says: "etcd ran only in short bursts"},
		{kind: evidence.LateMessages, is: suggests, in: member,
			says: "etcd saw calls up to {time} after the apiserver had sent them"},
		{kind: evidence.SilentLeader, is: suggests, says: "the leader did nothing for {length}, with no slow sync"},
		{kind: evidence.SlowComputing, is: suggests, in: member,
			says: "the whole node was slow: an apiserver step that only computes took {time}"},
		{kind: record.LateLine, is: hints, in: member, lasts: untilRetry,
			says: "the whole node was slow: etcd's lines took {length} to reach the journal"},
		{kind: record.MajorFaults, is: hints, in: memberOnNode, detail: advice.ShortOfMemory,
			says: "the node is short of memory: {writer} had to read {number} pages back from disk"},
		{kind: evidence.UnseenWaits, is: hints, in: member, lookAlikes: causes{spans.CauseEtcdNetwork},
			says: "{number} requests waited for etcd and were answered at once, but etcd logged no wait"},
		{kind: evidence.SlowNodeWork, when: outlastsLockWait, is: hints, in: memberOnNode,
			says: "the whole node was slow: {writer} took {length} over its own work"},
		{kind: record.NodeSlow, is: hints, in: memberOnNode,
			says: "the whole node was slow: the kubelet's housekeeping took {length}"},
	},
}, {
	cause: spans.CauseAPIServerStarved, holds: itsRequests, bringsOn: inAPIServer,
	lookAlikes: causes{spans.CauseEtcdStarved},
	clues: []clue{
		{kind: evidence.OnQuotaGrid, is: suggests, in: apiserver,
			says: "the apiserver ran only every 100 ms, as under a CPU limit"},
		{kind: evidence.RanInBursts, is: suggests, in: apiserver, says: "the apiserver ran only in short bursts"},
		{kind: evidence.LateMessages, is: suggests, in: apiserver,
			says: "the apiserver saw answers up to {time} after etcd had sent them"},
		{kind: evidence.SlowComputing, is: suggests, in: apiserver, says: "a step that only computes took {time}"},
	},
}, {
	cause: spans.CauseEtcdCompaction, holds: everyCall, bringsOn: causes{spans.CauseEtcdDisk},
	lookAlikes: causes{spans.CauseEtcdDisk},
	clues: []clue{
		{kind: evidence.WithinCompaction, is: suggests, in: everywhere, alone: once, blamesWriter: true,
			says: "calls were slow only within a compaction of {time}"},
	},
}, {
	cause: spans.CauseEtcdDisk, holds: itsClientsOrAll, lookAlikes: causes{spans.CauseEtcdStarved},
	clues: []clue{
		{kind: record.Fsync, is: proves, alone: once, says: "slow fdatasync of {length}"},
		{kind: record.HungTask, when: isOfEtcd, is: proves, in: memberOnNode, alone: once, blamesWriter: true,
			says: "the kernel found etcd hung on its disk"},
		{kind: record.DiskError, when: isEtcds, is: proves, alone: once, fails: true,
			says: "etcd could not write to its disk"},
		{kind: evidence.EvenHeartbeats, is: suggests,
			says: "the leader's heartbeats came {time} apart, the length of one sync"},
		{kind: evidence.BusyLeader, is: suggests,
			says: "the leader kept taking requests, but sent no heartbeat for {length}"},
		{kind: evidence.StoreWaits, is: suggests, says: "calls waited in batches, up to {time} for a commit"},
		{kind: evidence.StuckStore, is: suggests,
			says: "calls waited {time} for the member's own store, and a sync was slow"},
		{kind: evidence.LoneBatches, is: suggests,
			says: "the only member kept taking calls, and answered them in batches after up to {time}"},
		{kind: record.DiskError, is: hints, in: memberOnNode, says: "the kernel reported a disk error"},
		{kind: record.HungTask, is: hints, in: memberOnNode, says: "the kernel found {subject} hung on a disk"},
	},
}, {
	cause: spans.CauseEtcdNetwork, holds: itsLinks, lookAlikes: causes{spans.CauseEtcdDisk},
	clues: []clue{
		{kind: evidence.CutOff, is: proves, alone: once,
			says: "the member had no leader for {length}, while the others had one"},
		{kind: evidence.SteadyWrites, is: suggests, says: "writes took a steady {time} each, as over a slow link"},
		{kind: evidence.SteadyToEtcd, is: suggests, lookAlikes: causes{spans.CauseAPIServerStarved},
			says: "writes took a steady {time} at the apiserver, but etcd logged no wait"},
		{kind: evidence.PeerWaits, is: hints,
			says: "raft took up to {time} on a running member, with no slow sync or commit"},
		{kind: evidence.LinkDown, is: hints, in: peer, lasts: untilProbe, alone: repeated,
			lookAlikes: causes{spans.CauseEtcdDown, spans.CauseEtcdStarved},
			says:       "connections between members timed out: a link is down, or a machine is off"},
		{reason: record.PeerBacklog, is: hints, in: everywhere, alone: picked,
			says: "a member drops messages that a peer does not take in time: the link or that peer is slow, or down"},
		{kind: record.NetworkFault, is: hints, in: memberOnNode,
			says: "the kernel reported a link down or dropped packets"},
		{kind: record.PeerBack, is: closes, in: peer},
	},
}, {
	cause: spans.CauseDatastore, holds: everyCall,
	clues: []clue{
		{kind: evidence.SlowLayer, when: isSlowSQL, is: proves, in: everywhere, blamesWriter: true,
			says: "an SQL statement took {time}"},
		{kind: evidence.Stopped, when: isAboutKine, is: proves, in: everywhere, alone: once, says: "{detail}"},
		{reason: record.DatastoreFailure, when: isOtherComponents, is: suggests, in: everywhere, lasts: untilRetry,
			alone: repeated, fails: true, says: "the SQL datastore failed: {detail}"},
		{kind: record.Fatal, reason: record.DatastoreFailure, when: isOtherComponents, is: proves, in: everywhere,
			alone: once, says: "the SQL datastore failed: {detail}"},
		{kind: record.DatabaseLocked, when: isOtherComponents, is: suggests, in: everywhere,
			says: "the SQLite database was locked"},
	},
}, {
	cause: spans.CauseWebhook, holds: itsLayer, bringsOn: causes{spans.CauseUnknown, spans.CauseWatchCache},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseWebhook), is: proves, in: subject,
			says: "webhook {subject} took {time}"},
		{kind: record.WebhookFailed, when: tookTime, is: proves, in: subject, alone: once,
			says: "webhook {subject} timed out after {length}"},
		{reason: record.WebhookFailure, when: namesWebhook, is: suggests, in: subject, lasts: untilRetry,
			alone: repeated, says: "the apiserver cannot call the webhook {subject}"},
		{reason: record.WebhookFailure, when: isWebhooksVictim, is: hints, in: everywhere, lasts: untilRetry,
			alone: repeated, says: "the apiserver cannot call a webhook: {detail}"},
	},
}, {
	cause: spans.CauseEncryption, holds: itsLayer, bringsOn: causes{spans.CauseEtcd, spans.CauseWatchCache},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseEncryption), is: proves,
			says: "the KMS provider took {time}"},
		{reason: record.KMSFailure, is: proves, lasts: untilRetry, alone: repeated, fails: true,
			says: "the apiserver cannot call its KMS plugin"},
		{reason: record.WrongKey, is: proves, in: everywhere, lasts: untilRetry, alone: repeated, fails: true,
			says: "none of the apiserver's keys decrypts some stored objects"},
	},
}, {
	cause: spans.CauseAggregatedAPI, holds: nobody,
	clues: []clue{
		{kind: record.ExtensionFailed, is: proves, in: subject, lasts: untilProbe, alone: lasting,
			says: "the apiserver cannot reach the API service {subject}"},
	},
}, {
	cause: spans.CauseQueue, holds: itsLayer, bringsOn: causes{spans.CauseUnknown}, lookAlikes: causes{spans.CauseAuth},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseQueue), is: proves,
			says: "requests waited up to {time} for a seat in their priority level"},
		{kind: evidence.QueuedCrowd, is: suggests,
			says: "{number} requests waited up to {length} before their handler"},
		{kind: record.LeaseAttemptFailed, reason: record.TooManyRequests, is: proves, in: everywhere, lasts: untilProbe,
			alone: repeated, fails: true, says: "the apiserver refuses the lease requests of {writer} with 429"},
		{kind: record.Throttled, is: suggests, lasts: untilRetry, alone: lasting, fails: true,
			says: "the apiserver refuses requests with 429"},
		{reason: record.TooManyRequests, is: suggests, in: everywhere, alone: picked,
			says: "the apiserver refuses the requests of {writer} with 429"},
	},
}, {
	cause: spans.CauseClientThrottling, holds: itsOwnCalls,
	clues: []clue{
		{kind: evidence.LeaseLost, reason: record.RateLimited, is: suggests,
			says: "the rate limiter of {writer} held back its own lease requests"},
		{kind: record.SelfThrottled, when: isLongForALease, is: proves, lasts: untilRetry, alone: lasting,
			says: "the rate limiter of {writer} held its own requests for up to {length}"},
		{kind: record.SelfThrottled, when: isLoggedByDefault, is: proves, alone: picked,
			says: "the rate limiter of {writer} held its own requests for up to {length}"},
	},
}, {
	cause: spans.CauseAuth, holds: itsLayer,
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseAuth), is: proves, says: "{detail} took {time}"},
		{reason: record.AuthFailure, when: isControlPlanes, is: proves, lasts: untilRetry, alone: repeated, fails: true,
			says: "the apiserver cannot call its authentication or authorization webhook: {detail}"},
	},
}, {
	cause: spans.CauseWatchCache, holds: itsLayer, lookAlikes: causes{spans.CauseClient},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseWatchCache), is: proves,
			says: "the watch cache of {subject} took {time} to catch up"},
		{kind: record.SlowWatcher, is: hints, lasts: untilProbe, alone: lasting,
			says: "watchers of {subject} fall behind, and are closed again and again"},
		{kind: record.SlowFirstEvents, is: hints, lasts: untilProbe, alone: lasting,
			says: "new watchers of {subject} take up to {length} over their first events"},
		{reason: record.CacheNotReady, is: suggests, in: everywhere, alone: picked,
			says: "a watch cache is behind, or starting: {detail}"},
	},
}, {
	cause: spans.CauseClient, holds: itsLayer, lookAlikes: causes{spans.CauseAPIServerStarved},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsIn(spans.CauseClient), is: suggests, in: everywhere,
			says: "a client took {time} to send its request or to read the answer"},
	},
}, {
	cause: spans.CauseAPIServer, holds: itsLayer, lookAlikes: causes{spans.CauseAPIServerStarved},
	clues: []clue{
		{kind: evidence.SlowLayer, when: waitsInAdmission, is: suggests, detail: advice.SlowAdmission,
			says: "admission plugins took {time}"},
		{kind: evidence.SlowLayer, when: waitsInEncoding, is: suggests, detail: advice.SlowEncoding,
			says: "the apiserver took {time} to decode or encode objects"},
	},
}, {
	cause: spans.CauseEtcd, holds: itsClients,
	lookAlikes: causes{spans.CauseEtcdDisk, spans.CauseEtcdStarved, spans.CauseEtcdNetwork, spans.CauseEtcdDown},
	clues: []clue{
		{kind: evidence.Leaderless, is: hints, in: everywhere, alone: once,
			says: "etcd was without a leader, and the logs do not show why"},
		{reason: record.DatastoreTimeout, when: isUndated, is: hints, in: everywhere, alone: once, fails: true,
			says: "etcd did not answer in time, and the logs do not show why"},
		{reason: record.LeaderMissing, when: isUndated, is: hints, in: everywhere, alone: once, fails: true,
			says: "etcd was without a leader, and the logs do not show why"},
		{kind: record.SlowApply, is: hints, in: everywhere, alone: picked,
			says: "etcd took {length} over a call, and the logs do not show why"},
		{kind: record.ReadIndexRetry, is: hints, in: everywhere, alone: picked,
			says: "reads waited over 500 ms for etcd's leader, and the logs do not show why"},
		{kind: record.HealthFailed, when: isEtcdsHealth, is: hints, in: everywhere, alone: picked,
			says: "etcd failed a health check, and the logs do not show why"},
		{reason: record.GaveUp, when: callsDatastore, is: hints, in: everywhere, alone: picked,
			says: "calls to etcd got no answer, and the logs do not show why"},
		{reason: record.NoContact, when: callsDatastore, is: hints, in: everywhere, alone: picked,
			says: "connections to etcd fail: {detail}"},
		{reason: record.Closed, when: callsDatastore, is: hints, in: everywhere, alone: picked,
			says: "connections to etcd fail: {detail}"},
	},
}}
