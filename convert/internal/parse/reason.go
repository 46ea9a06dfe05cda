package parse

import (
	"iter"
	"net"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/phrases"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// A reach says in which lines the text of an error is looked for.
type reach bool

const (
	// inFailures is for text that means something only in the error of a line that is read anyway.
	inFailures reach = false
	// inAnyLine is for text that makes an event of whatever line holds it, in any program's log.
	inAnyLine reach = true
)

// reasons are tried in order. An error that wraps another comes before it, where the inner one then says
// nothing of the caller: a webhook that refuses the apiserver's connection has not refused the client's.
var reasons = [...]struct {
	text   string
	reason record.Reason
	reach  reach
}{
	{"conversion webhook for", record.WebhookFailure, inAnyLine},
	// This is how the apiserver words the error to a client.
	{"error occurred: failed calling webhook", record.WebhookFailure, inAnyLine},
	{"failed calling webhook", record.WebhookFailure, inFailures},
	{"failed calling admission webhook", record.WebhookFailure, inFailures},
	{"from remote KMS provider", record.KMSFailure, inAnyLine},
	{"healthz check for KMS Provider", record.KMSFailure, inAnyLine},
	{"crypt DEK, error: ", record.KMSFailure, inAnyLine},
	{"error while decrypting key", record.KMSFailure, inAnyLine},
	{"kmsv2 Provider", record.KMSFailure, inFailures},
	{"no matching prefix found", record.WrongKey, inAnyLine},
	{"invalid padding on input", record.WrongKey, inAnyLine},
	{"no matching key was found for the provided", record.WrongKey, inAnyLine},
	{"failing or missing response from", record.ExtensionFailure, inFailures},

	// The kernel gives the errors of a full disk and of too many files for its limits on watches and cgroups too.
	{"inotify_add_watch", record.NoReason, inFailures},
	{"fsnotify watcher", record.NoReason, inFailures},
	{"/sys/fs/cgroup/", record.NoReason, inFailures},
	{"no space left on device", record.DiskFull, inAnyLine},
	{"disk quota exceeded", record.DiskFull, inFailures},
	{"too many open files", record.OutOfFiles, inAnyLine},
	{"Out of memory", record.NodeOutOfMemory, inFailures},
	{"out of memory", record.OutOfMemory, inFailures},
	{"cannot allocate memory", record.OutOfMemory, inFailures},

	// etcd's checks, and what its write-ahead log, its snapshots, raft and bbolt say of damaged files.
	{"etcdserver: corrupt cluster", record.Corrupt, inAnyLine},
	{"alarm:CORRUPT", record.Corrupt, inFailures},
	{"found data inconsistency with peers", record.Corrupt, inAnyLine},
	{"walpb: crc mismatch", record.Corrupt, inAnyLine},
	{"wal: crc mismatch", record.Corrupt, inAnyLine},
	{"snap: crc mismatch", record.Corrupt, inFailures},
	{") and cannot be repaired", record.Corrupt, inAnyLine},
	{"WAL, cannot be repaired", record.Corrupt, inAnyLine},
	{"failed to repair WAL", record.Corrupt, inFailures},
	{"wal: max entry size limit exceeded", record.Corrupt, inAnyLine},
	{"wal: slice bounds out of range", record.Corrupt, inFailures},
	{"wal: snapshot not found", record.Corrupt, inFailures},
	{"wal: file not found", record.Corrupt, inFailures},
	{"snap: snapshot file doesn't exist", record.Corrupt, inFailures},
	{"failed to recover v3 backend from snapshot", record.Corrupt, inAnyLine},
	{"recovering backend from snapshot error", record.Corrupt, inAnyLine},
	{"does not match with snapshot", record.Corrupt, inFailures},
	{"of the backend is missing", record.Corrupt, inFailures},
	{"Was the raft log corrupted", record.Corrupt, inAnyLine},
	{") is out of range [lastIndex(", record.Corrupt, inFailures},
	{" state.commit ", record.Corrupt, inFailures},
	{"failed to get all reachable pages", record.Corrupt, inFailures},
	{"invalid freelist page", record.Corrupt, inFailures},
	{"invalid page type", record.Corrupt, inFailures},
	{"invalid meta pages", record.Corrupt, inFailures},
	{"Page expected to be", record.Corrupt, inFailures},
	{"above high water mark", record.Corrupt, inFailures},
	{" already freed", record.Corrupt, inFailures},
	{"invalid database", record.Corrupt, inFailures},

	{"cluster ID mismatch", record.WrongCluster, inFailures},
	{"permanently removed from the cluster", record.WrongCluster, inAnyLine},
	{"not a member of the etcd cluster", record.WrongCluster, inAnyLine},
	{"has already been bootstrapped", record.WrongCluster, inAnyLine},
	{"member count is unequal", record.WrongCluster, inAnyLine},
	{"unmatched member while checking PeerURLs", record.WrongCluster, inFailures},

	{"database space exceeded", record.NoSpace, inAnyLine},
	{"etcdserver: no space", record.NoSpace, inFailures},
	{"alarm:NOSPACE", record.NoSpace, inAnyLine},
	{"etcdserver: too many requests", record.Backlog, inAnyLine},
	{"possibly due to previous leader failure", record.LeaderMissing, inAnyLine},
	{"possibly due to connection lost", record.ConnectionLost, inAnyLine},
	{"etcdserver: leader changed", record.LeaderMissing, inAnyLine},
	{"etcdserver: no leader", record.LeaderMissing, inAnyLine},
	{"etcdserver: request timed out", record.DatastoreTimeout, inAnyLine},
	{"sql: database is closed", record.DatastoreFailure, inAnyLine},
	{"no available dqlite leader", record.DatastoreFailure, inAnyLine},
	{"database disk image is malformed", record.DatastoreFailure, inAnyLine},
	{"database or disk is full", record.DatastoreFailure, inAnyLine},
	// k3s cannot open its database, or PostgreSQL or MySQL takes no more connections.
	{"building kine: ", record.DatastoreFailure, inFailures},
	{"creating storage endpoint: failed to create driver", record.DatastoreFailure, inFailures},
	{"remaining connection slots are reserved", record.DatastoreFailure, inAnyLine},
	{"sorry, too many clients already", record.DatastoreFailure, inAnyLine},
	{": Too many connections", record.DatastoreFailure, inFailures},
	{"database is locked", record.DatastoreFailure, inFailures},
	// dqlite's driver counts its tries.
	{"): context canceled", record.GaveUp, inFailures},
	{"query (try: ", record.DatastoreFailure, inAnyLine},
	{"exec (try: ", record.DatastoreFailure, inAnyLine},
	{"driver: bad connection", record.DatastoreFailure, inFailures},
	{"Too large resource version", record.CacheNotReady, inFailures},
	{"storage is (re)initializing", record.CacheNotReady, inFailures},
	{"has received too many requests", record.TooManyRequests, inAnyLine},
	{"Too many requests, please try again", record.TooManyRequests, inAnyLine},
	{"would exceed context deadline", record.RateLimited, inAnyLine},

	{"x509: certificate has expired", record.BadCertificate, inAnyLine},
	{"x509: certificate signed by unknown", record.BadCertificate, inAnyLine},
	{"x509: certificate is valid for", record.BadCertificate, inAnyLine},
	{"tls: expired certificate", record.BadCertificate, inAnyLine},
	{"remote error: tls: bad certificate", record.BadCertificate, inAnyLine},
	// The kubelet's words for its own certificate.
	{"existing bootstrap client certificate", record.BadCertificate, inAnyLine},
	{"client certificate has expired", record.BadCertificate, inAnyLine},
	{"x509: ", record.BadCertificate, inFailures},
	{"tls: bad certificate", record.BadCertificate, inFailures},
	{"tls: unknown certificate", record.BadCertificate, inFailures},
	{"tls: private key does not match", record.BadCertificate, inFailures},
	{"does not match any of DNSNames", record.BadCertificate, inFailures},

	{"operation was canceled", record.GaveUp, inFailures},
	{"no such host", record.NoSuchHost, inAnyLine},
	{"server misbehaving", record.NoSuchHost, inAnyLine},
	{"failure in name resolution", record.NoSuchHost, inFailures},
	{"dial tcp: lookup ", record.NoSuchHost, inFailures},
	// What an apiserver says as it gives up on etcd at its start.
	{"Unable to create storage backend", record.DatastoreUnreachable, inFailures},
	{"error creating storage factory", record.DatastoreUnreachable, inFailures},
	{"error waiting for etcd connection", record.DatastoreUnreachable, inFailures},
	// The apiserver's usual port, also in the words of Go before 1.10, and what kubectl says when nothing listens.
	{"6443: connect: connection refused", record.Refused, inAnyLine},
	{"6443: getsockopt: connection refused", record.Refused, inAnyLine},
	{"was refused - did you specify", record.Refused, inAnyLine},
	{"connection refused", record.Refused, inFailures},
	{"actively refused it", record.Refused, inFailures},
	{"TLS handshake timeout", record.NoContact, inFailures},
	{"no route to host", record.NoContact, inFailures},
	{"network is unreachable", record.NoContact, inFailures},
	{"dial tcp", record.NoContact, inFailures},
	{"connection reset", record.Closed, inFailures},
	{"broken pipe", record.Closed, inFailures},
	{"EOF", record.Closed, inFailures},
	{"i/o timeout", record.SilentPeer, inFailures},
	{"connection timed out", record.SilentPeer, inFailures},
	{"client connection lost", record.SilentPeer, inFailures},

	{"deadline exceeded", record.GaveUp, inFailures},
	{"DeadlineExceeded", record.GaveUp, inFailures},
	{"context canceled", record.GaveUp, inFailures},
	{"Client.Timeout", record.GaveUp, inFailures},
	{"Handler timeout", record.GaveUp, inFailures},
	{"timed out waiting for the condition", record.GaveUp, inFailures},
	{"in the time allotted", record.GaveUp, inFailures},
	{"Timeout", record.GaveUp, inFailures},
}

// ReasonOf returns what the text of an error proves, in any component's log.
func ReasonOf(failure string) record.Reason {
	known := reasonTexts.First(failure)
	if known < 0 {
		return record.NoReason
	}
	return reasons[known].reason
}

var reasonTexts = func() *phrases.List {
	var texts []string
	for _, known := range reasons {
		texts = append(texts, known.text)
	}
	return phrases.New(texts...)
}()

// TellingErrors yields the texts of errors that prove their reason in whatever line holds them.
func TellingErrors() iter.Seq2[string, record.Reason] {
	return func(yield func(string, record.Reason) bool) {
		for _, known := range reasons {
			if known.reach == inAnyLine && !yield(known.text, known.reason) {
				return
			}
		}
	}
}

// Fail notes the failure that the log shows for a record, with what its text proves.
func Fail(batch *record.Batch, r *record.Record, failure string) {
	batch.Fail(r, failure, ReasonOf(failure))
}

// EndpointOf returns the HOST:PORT that an error of Go's network code or of kubectl says was called, or "".
func EndpointOf(failure string) string {
	for _, before := range [...]string{"dial tcp ", "->", "://", "to the server "} {
		_, rest, found := strings.Cut(failure, before)
		if !found {
			continue
		}
		end := strings.IndexAny(rest, ` /"\`)
		if end >= 0 {
			rest = rest[:end]
		}
		endpoint := strings.TrimSuffix(rest, ":")
		_, port, err := net.SplitHostPort(endpoint)
		if err == nil && logtime.Digits(port) > 0 {
			return endpoint
		}
	}
	return ""
}
