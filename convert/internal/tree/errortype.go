package tree

import (
	"strings"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/attrlist"
)

// errorTypes are the values of the error.type attribute. OpenTelemetry's conventions ask for a small, documented set.
var errorTypes = map[record.Reason]string{
	record.GaveUp: "timeout", record.DatastoreTimeout: "timeout", record.SilentPeer: "timeout",

	record.Refused: "connection_refused", record.Closed: "connection_closed",
	record.NoContact: "unreachable", record.DatastoreUnreachable: "unreachable",
	record.NoSuchHost: "dns", record.BadCertificate: "certificate",

	record.LeaderMissing: "no_leader", record.ConnectionLost: "no_leader",
	record.Backlog: "too_many_requests", record.TooManyRequests: "too_many_requests",
	record.NoSpace: "no_space", record.DiskFull: "no_space", record.Corrupt: "corrupt",

	record.CacheNotReady: "cache_not_ready", record.WebhookFailure: "webhook",
	record.KMSFailure: "encryption", record.WrongKey: "encryption", record.DatastoreFailure: "datastore",
}

// addErrorType adds the class of a span's failure, if it has one. For an HTTP answer that is its status.
func addErrorType(attrs *attrlist.List, failure string, reason record.Reason) {
	if failure == "" {
		return
	}
	answer, isHTTP := strings.CutPrefix(failure, "HTTP ")
	status, _, _ := strings.Cut(answer, " ")
	if isHTTP && logtime.Digits(status) > 0 {
		attrs.AddString(errorTypeKey, status)
		return
	}
	class, isKnown := errorTypes[reason]
	if !isKnown {
		class = semconv.ErrorTypeOther.Value.AsString()
	}
	attrs.AddString(errorTypeKey, class)
}
