package spans

import "time"

// An EventKind says what happened.
type EventKind string

// The kinds of event. docs/causes.md gives the lines that show each one.
const (
	EventLeaderLost      EventKind = "leader-lost"      // a controller lost its leader-election lease
	EventRestart         EventKind = "restart"          // a process ended, or started again
	EventOOMKill         EventKind = "oom-kill"         // a process was killed for lack of memory
	EventTimeout         EventKind = "timeout"          // requests timed out
	EventThrottled       EventKind = "throttled"        // requests were refused with 429
	EventProbeFailed     EventKind = "probe-failed"     // a health check failed
	EventHeartbeatFailed EventKind = "heartbeat-failed" // a node's heartbeat was not written
	EventNodeNotReady    EventKind = "node-not-ready"   // a node was given up for lack of heartbeats
	EventQuota           EventKind = "quota"            // writes were refused, because the database is full
	EventWebhookFailed   EventKind = "webhook-failed"   // calls to an admission webhook failed
	EventCacheReset      EventKind = "cache-reset"      // a watch cache started over, so its clients list again
	EventUnreachable     EventKind = "unreachable"      // a client could not reach the apiserver
	EventElection        EventKind = "election"         // etcd lost or changed its leader
	EventPeerLost        EventKind = "peer-lost"        // an etcd member lost contact with another
	EventNodeTrouble     EventKind = "node-trouble"     // a kernel or kubelet reports a disk, CPU, network or clock
)

// EventKinds returns every kind of event, the most serious first.
func EventKinds() []EventKind {
	return []EventKind{
		EventLeaderLost, EventOOMKill, EventRestart, EventQuota, EventNodeNotReady, EventTimeout, EventThrottled,
		EventHeartbeatFailed, EventProbeFailed, EventWebhookFailed, EventCacheReset, EventElection, EventPeerLost,
		EventNodeTrouble, EventUnreachable,
	}
}

// NoStall is the stall index of an event or a request that belongs to no stall.
const NoStall = -1

// An Event is something that happened to one process. Repeats that follow each other closely are one event.
type Event struct {
	Kind EventKind `json:"kind"`
	// Time is when it first happened. End is when it last did or, for a lost leader and a
	// restart, when the work was taken up again. End equals Time if the logs show neither.
	Time  time.Time `json:"time"`
	End   time.Time `json:"end"`
	Count int       `json:"count"`
	*Process
	// Detail completes a sentence that starts with the process, such as
	// "lost its lease and exited; leaderless for 41s". It may hold text from a log.
	Detail string `json:"detail"`
	// Subject names what Detail is about besides the process, such as a webhook or a lease. It may be empty.
	Subject string `json:"subject,omitempty"`
	// Planned is set if someone meant it to happen, as with an orderly stop or a rollout.
	Planned bool `json:"planned"`
	// File and Line cite the first line that shows it, and Excerpt is as [Span.Excerpt].
	File    string `json:"file"`
	Line    int    `json:"line"`
	Excerpt string `json:"-"`
	// Stall is the index of the stall that it belongs to, or [NoStall].
	Stall int `json:"stall" jsonschema:"nullable"`
}
