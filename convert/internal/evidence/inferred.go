package evidence

import (
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// The kinds of fact that no single line states. They are numbered after those of the lines.
const (
	// These show a process that is short of CPU. It ran only as each period of a CPU quota began (OnQuotaGrid), ran
	// only in bursts (RanInBursts), or saw messages late by Value (LateMessages).
	OnQuotaGrid record.EventKind = iota + firstInferred
	RanInBursts
	LateMessages
	// SlowComputing is an apiserver step that needs only a CPU, and took Value. If the whole node was slow, the fact is
	// about the etcd member on that node.
	SlowComputing
	// SlowNodeWork is the kubelet's or kube-proxy's own work, which needs nothing of etcd.
	SlowNodeWork
	// Thrashing is the time before a whole node ran out of memory.
	Thrashing
	// UnseenWaits is requests that waited for etcd and were all answered together, though no member logged a
	// wait. Value is their number.
	UnseenWaits
	// These are a leader's late heartbeats. Meanwhile it did nothing (SilentLeader) or went on working (BusyLeader), or
	// the gaps all had the same length, Value (EvenHeartbeats).
	SilentLeader
	BusyLeader
	EvenHeartbeats
	// StoreWaits and LoneBatches show a running member that answered in batches, after waits of up to Value. With
	// StoreWaits it waited for its own store. With LoneBatches it has no peer that it could have waited for.
	StoreWaits
	LoneBatches
	// StuckStore is a wait of Value for the member's own store, during which it logged a slow sync.
	StuckStore
	// PeerWaits is a running member that waited up to Value for raft, and never for its own store.
	PeerWaits
	// SteadyWrites is overlapping writes that each took about Value, as over a slow link. SteadyToEtcd is such writes
	// at an apiserver, for which etcd logged no wait.
	SteadyWrites
	SteadyToEtcd
	// WithinCompaction is slow calls that began and ended inside a compaction of Value.
	WithinCompaction
	// WriteFlood is Value writes a second, most of them to Subject.
	WriteFlood
	// LoginFlood is Value slow logins in a row.
	LoginFlood
	// LargeRead is a list whose size is in etcd's log, and explains its time. Subject says what it read.
	// For a LongList only the apiserver shows the size, or the time is long for it.
	LargeRead
	LongList
	// SlowLayer is a request that waited Value in a layer that is a cause by itself, such as a webhook.
	SlowLayer
	// QueuedCrowd is requests, mostly from one client, that waited before their handler ran. Value is their number.
	QueuedCrowd
	// LeaderLeft is an election that began as the leader's process ended.
	LeaderLeft
	// QuorumRaised and VoterRemoved are changes of membership that left no quorum for Value.
	QuorumRaised
	VoterRemoved
	// CutOff is a running member that had no leader while the others had one.
	CutOff
	// LinkDown is a peer that neither answers nor refuses. PeerGone is one whose port is closed.
	LinkDown
	PeerGone
	// StoreRefused is a refused call of an apiserver, or a refused connection to the only member that it has.
	StoreRefused
	// Leaderless is a member's time with no leader.
	Leaderless
	// Stopped is a process that was not running, and Killed one that the kernel ended for lack of memory.
	// Failure says how it ended, and Count how many times. Back is its return.
	Stopped
	Killed
	Back
	// Starting is a process that is not ready yet, where only its start shows that it had ended.
	Starting
	// LeaseLost is a leader's time without a renewal. Its Reason is that of the last attempt.
	LeaseLost
	// ListFailed is a client's list that reached no apiserver.
	ListFailed
)

const firstInferred = 200

// IsInferred reports whether no single line states the fact.
func (f *Fact) IsInferred() bool { return f.Kind >= firstInferred }

// inferred returns a fact that no single line states. It cites the line that is the best example of it.
func inferred(kind record.EventKind, example Citation, during interval.Interval) *Fact {
	return &Fact{Citation: example, Kind: kind, During: during, About: example.Process()}
}

func (f *Fact) with(value int64) *Fact {
	f.Value = value
	return f
}

func (f *Fact) about(process *record.Process) *Fact {
	f.About = process
	return f
}
