package parsetest

import (
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
)

var reasonNames = map[record.Reason]string{
	record.Refused: "refused", record.Closed: "closed", record.NoContact: "no-contact", record.SilentPeer: "silent",
	record.GaveUp: "gave-up", record.DatastoreTimeout: "store-timeout", record.LeaderMissing: "no-leader",
	record.ConnectionLost: "connection-lost", record.Backlog: "backlog", record.NoSpace: "no-space",
	record.CacheNotReady: "cache-not-ready", record.BadCertificate: "bad-certificate",
	record.DatastoreUnreachable: "store-unreachable", record.WebhookFailure: "webhook", record.DiskFull: "disk-full",
	record.NodeOutOfMemory: "out-of-memory", record.NoSuchHost: "no-such-host", record.KMSFailure: "kms",
	record.AuthFailure: "auth", record.WrongKey: "wrong-key", record.PeerBacklog: "peer-backlog",
	record.ExtensionFailure: "extension", record.TooManyRequests: "429", record.RateLimited: "rate-limited",
	record.DatastoreFailure: "datastore", record.Corrupt: "corrupt", record.WrongCluster: "wrong-cluster",
	record.OutOfFiles: "out-of-files", record.OutOfMemory: "no-memory",
}

// Summary gives the typed values of all records, such as "peer lost peer=8e9e reason=closed", parted by "; ".
// It must follow [Output.Check].
func (out *Output) Summary() string {
	var summaries []string
	for _, r := range out.Records {
		summary := out.Table.Text(r.Name)
		add := func(name, value string) {
			if value != "" {
				summary += " " + name + "=" + value
			}
		}
		add("subject", out.Table.Note(r, record.NoteSubject))
		add("peer", out.Table.Field(r, record.FieldPeer))
		add("key", out.Table.Text(r.Key))
		add("bytes", out.Table.Note(r, record.NoteBytes))
		add("value", out.Table.Note(r, record.NoteValue))
		add("audit-id", out.Table.Note(r, record.NoteAuditID))
		add("reason", reasonNames[out.Table.Reason(r)])
		if r.Duration() > 0 {
			add("length", time.Duration(r.Duration()).String())
		}
		summaries = append(summaries, summary)
	}
	return strings.Join(summaries, "; ")
}
