package parse

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/apipath"
	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/secret"
	"github.com/retrospan/retrospan/convert/internal/traffic"
)

// SlowRequest is the length from which the apiserver itself takes a request for slow.
const SlowRequest = 500 * record.Millisecond

// A Request is what an audit event and a line of the request log both tell of an API request.
type Request struct {
	// Verb is as in an audit event: "list", "create", or a method in lower case outside the API's resources.
	Verb        string
	Path, Query string
	Target      apipath.Target
	// Status is 0 if the log shows none.
	Status int
	// AuditID is empty in old request logs. Fingerprint then tells the request from others.
	AuditID, Fingerprint     string
	UserAgent, User, Address string
	End                      logtime.Stamp
	Length                   int64
	// Panicked is set when the handler did not finish.
	Panicked bool
}

// SetURI sets the path, the query and the target.
func (q *Request) SetURI(uri string) {
	q.Path, q.Query = uri, ""
	mark := strings.IndexByte(uri, '?') //nolint:modernize // Cut is slower, and every counted request pays for it
	if mark >= 0 {
		q.Path, q.Query = uri[:mark], uri[mark+1:]
	}
	q.Target.Parse(q.Path)
}

// IsLongRunning knows the requests that last as long as their client likes.
func (q *Request) IsLongRunning() bool {
	return q.Verb == "watch" || q.Verb == "proxy" || q.Status == http.StatusSwitchingProtocols ||
		q.Target.Streams() || strings.HasPrefix(q.Path, "/debug/pprof")
}

// IsSlow reports whether the request makes a record.
func (q *Request) IsSlow() bool { return q.Length >= SlowRequest && !q.IsLongRunning() }

// Failed reports whether the server failed the request or shed it.
func (q *Request) Failed() bool {
	return q.Panicked || q.Status >= http.StatusInternalServerError || q.event() == record.Throttled
}

func (q *Request) event() record.EventKind {
	switch {
	// An eviction gets 429 when a disruption budget forbids it, which says nothing of the server.
	case q.Status == http.StatusTooManyRequests && q.Target.Subresource != "eviction":
		return record.Throttled
	case q.Status == http.StatusGatewayTimeout:
		return record.RequestTimeout
	}
	return record.NoEvent
}

// MayBeEvent reports whether a request with this status can make an event.
func MayBeEvent(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusGatewayTimeout
}

// client names who asked, as reports do: the user agent's program, the user, or else the address.
func (q *Request) client() (name string, field record.FieldName) {
	switch {
	case q.UserAgent != "":
		slash := strings.IndexByte(q.UserAgent, '/')
		if slash < 0 {
			slash = len(q.UserAgent)
		}
		return q.UserAgent[:slash], record.FieldUserAgent
	case q.User != "":
		return q.User, record.FieldUser
	}
	return q.Address, record.FieldClient
}

// Count counts a request. The output must have a counter.
func (out *Output) Count(source *record.Source, q *Request) {
	var counted traffic.Request
	counted.ID, counted.End, counted.Length = q.AuditID, q.End, q.Length
	if q.AuditID == "" {
		counted.ID = q.Fingerprint
	}
	counted.Failed, counted.LongRunning = q.Failed(), q.IsLongRunning()
	counted.Client, counted.NamedBy = q.client()
	counted.Verb, counted.Resource = q.Verb, q.Target.Resource
	if counted.LongRunning && q.Target.Subresource != "" {
		counted.Verb = "connect" // the two logs give a stream different verbs
	}
	out.Counter.Add(source, &counted)
}

// SeeRequest counts a request, if requests are counted, and adds the event that its status shows.
func (out *Output) SeeRequest(log Log, m *envelope.Message, q *Request) {
	if out.Counter != nil {
		exact := *q
		exact.End = WithZoneOf(q.End, m.Stamp)
		out.Count(out.Source(log, m), &exact)
	}
	kind := q.event()
	if kind == record.NoEvent {
		return
	}
	event := Event{Kind: kind, Logged: q.End, Path: q.Path, AuditID: q.AuditID, Failure: q.failure("")}
	if kind == record.Throttled {
		event.Subject, _ = q.client()
		event.Length = q.Length // The length of a rejected request is its wait in a queue.
	}
	if out.Excerpts {
		event.Text = q.Verb + " " + q.Path + ": " + event.Failure
	}
	out.AddEvent(log, m, event)
}

// WithZoneOf makes an instant of a local time, if a wrapper stamped an instant on its line.
// Years and zones differ by whole quarter hours, and what is left is how late the stamp was.
func WithZoneOf(local, stamp logtime.Stamp) logtime.Stamp {
	if local.Quality == logtime.Instant || stamp.Quality != logtime.Instant {
		return local
	}
	apart := time.Duration(stamp.Nanos - local.Nanos)
	return logtime.Stamp{Nanos: local.Nanos + int64(apart.Round(logtime.ZoneStep)), Quality: logtime.Instant}
}

func (q *Request) failure(reason string) string {
	status := cmp.Or(q.Status, http.StatusInternalServerError)
	return strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + reason)
}

// NewRequest starts the record of a slow request. The caller adds its log's own fields, and finishes it.
// reason is the API's word for a failure, where the log has it.
func (out *Output) NewRequest(log Log, m *envelope.Message, q *Request, reason string) *record.Record {
	end := q.End
	if end.Quality == logtime.Yearless && m.Stamp.Quality == logtime.Instant {
		end.Nanos, end.Quality = logtime.Near(end.Nanos, m.Stamp.Nanos), logtime.Local
	}
	r := out.NewRecord()
	r.Kind, r.Role, r.Start, r.End = record.Audit, record.APIRequest, end.Nanos-q.Length, end.Nanos
	r.Source, r.Line, r.Number = out.Source(log, m).ID, int32(m.Line), record.NoNumber
	SetClock(r, end, m)
	r.Flags &^= record.StartInMs // the start is not printed at all, so it is not rounded either
	if end.Coarse && log == RequestLog {
		r.Timing = record.CoarseStamp
	}
	name := cmp.Or(q.Verb, "request")
	r.Name, r.Key, r.Op = out.Keep(operationName(name)), out.Keep(q.Path), operations[q.Verb]
	out.AddNote(record.NoteLoggedName, name)
	out.AddNote(record.NoteAuditID, q.AuditID)
	out.AddUnlessEmpty(record.FieldVerb, q.Verb)
	out.AddUnlessEmpty(record.FieldQuery, secret.FromQuery(q.Query))
	if q.Status > 0 {
		out.Add(record.FieldCode, strconv.Itoa(q.Status))
	}
	out.AddUnlessEmpty(record.FieldUser, q.User)
	out.AddUnlessEmpty(record.FieldUserAgent, q.UserAgent)
	out.AddUnlessEmpty(record.FieldClient, q.Address)
	if q.Failed() {
		Fail(&out.Batch, r, q.failure(reason))
	}
	return r
}

// AddUnlessEmpty adds a field that has a value.
func (out *Output) AddUnlessEmpty(name record.FieldName, value string) {
	if value != "" {
		out.Add(name, value)
	}
}

// operationName gives a verb the name that a Trace[N] block has for it.
func operationName(verb string) string {
	return strings.Replace(strings.ToUpper(verb[:1])+verb[1:], "collection", "Collection", 1)
}

var operations = map[string]record.Op{
	"get": record.OpRead, "list": record.OpList, "create": record.OpCreate, "update": record.OpUpdate,
	"patch": record.OpPatch, "delete": record.OpDelete, "deletecollection": record.OpDeleteCollection,
}
