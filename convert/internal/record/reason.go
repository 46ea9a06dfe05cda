package record

// A Reason is what the text of a failure proves.
type Reason uint8

// The reasons.
const (
	NoReason Reason = iota

	Refused    // nothing listens there, so the process is gone
	Closed     // the other end closed or reset the connection
	NoContact  // no connection came about: a timeout in dialling or in the handshake, or no route
	SilentPeer // a connection that was there fell silent
	NoSuchHost // a name did not resolve
	// BadCertificate is a handshake in which either side refused the other's certificate, also for its dates.
	BadCertificate
	GaveUp // only that the caller ran out of time, or left

	DatastoreTimeout // etcd took the request and did not finish it
	LeaderMissing    // etcd had no leader, or changed it
	ConnectionLost   // the member had lost its leader, or the leader its quorum
	Backlog          // etcd has too many entries to apply
	PeerBacklog      // a member's queue of messages to or from a peer is full
	NoSpace          // the database is over its quota
	CacheNotReady    // the watch cache is behind, or starting

	DatastoreUnreachable // the apiserver answered that it could not reach its datastore
	WebhookFailure       // the apiserver answered that it could not call a webhook
	AuthFailure          // the apiserver could not call the webhook that authenticates or authorizes a request
	KMSFailure           // the apiserver could not call the plugin that encrypts what it stores
	WrongKey             // no key that the apiserver has decrypts a stored object
	ExtensionFailure     // an aggregated apiserver did not answer
	TooManyRequests      // the apiserver answered 429
	RateLimited          // the client's own rate limiter did not let the request go in time
	DatastoreFailure     // the SQL database behind kine or dqlite was closed, locked or without a leader

	Corrupt      // etcd's database or write-ahead log is damaged
	WrongCluster // a member met a peer of another cluster, or was removed from its own
	OutOfFiles   // the process is at its limit of open files
	OutOfMemory  // the process could not allocate memory
	DiskFull
	NodeOutOfMemory // the whole node ran out of memory, and not one container
)

// NeverServed reports whether a call with this failure reached no server that could have been slow.
func (reason Reason) NeverServed() bool {
	switch reason {
	case Refused, Closed, NoContact, NoSuchHost, BadCertificate, RateLimited:
		return true
	default:
		return false
	}
}

// Reason returns what a record's failure proves.
func (t *Table) Reason(r *Record) Reason {
	if r.Outcome != Failed {
		return NoReason
	}
	return t.Fields(r.Notes).Reason()
}

// Reason returns what the failure among a record's notes, or an item's fields, proves.
func (f Fields) Reason() Reason {
	note := f.Get(NoteReason)
	if note == "" {
		return NoReason
	}
	return Reason(note[0])
}

// Fail notes the failure that the log shows for a record, and what its text proves.
func (a *Appender) Fail(r *Record, failure string, reason Reason) {
	r.Outcome = Failed
	a.AddNote(NoteFailure, failure)
	a.AddNote(NoteReason, reason.Note())
}

// Note returns the reason as [NoteReason] holds it.
func (reason Reason) Note() string {
	if reason == NoReason {
		return ""
	}
	return string(rune(reason))
}
