package redact

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/secret"
)

// leftOut replaces a value of which nothing is safe to keep.
const leftOut = secret.Redacted

// A rule returns the safe form of a field's value, which is not empty.
type rule func(p *Pseudonyms, value string) string

// rules has the rule for each field that the parsers know. A field with no rule gets a pseudonym for its whole value.
var rules = map[record.FieldName]rule{
	record.FieldAccept:           mediaTypes,
	record.FieldAPIGroup:         named(group),
	record.FieldAPIVersion:       matching(apiVersion),
	record.FieldAuditID:          (*Pseudonyms).requestID,
	record.FieldClient:           (*Pseudonyms).address,
	record.FieldCode:             measure,
	record.FieldContinue:         leaveOut, // A continue token holds an etcd key.
	record.FieldCount:            measure,
	record.FieldErr:              (*Pseudonyms).failure,
	record.FieldError:            (*Pseudonyms).failure,
	record.FieldID:               (*Pseudonyms).object,
	record.FieldImpersonatedUser: (*Pseudonyms).user,
	record.FieldKey:              (*Pseudonyms).storageKey,
	record.FieldMethod:           setting,
	record.FieldObjectName:       named(object),
	record.FieldNamespace:        named(namespace),
	record.FieldOperation:        setting,
	record.FieldProtocol:         setting,
	record.FieldQuery:            (*Pseudonyms).query,
	record.FieldResource:         (*Pseudonyms).resource,
	record.FieldResourceVersion:  measure,
	record.FieldCacheVersion:     measure,
	record.FieldScope:            setting,
	record.FieldSubresource:      named(object),
	record.FieldType:             (*Pseudonyms).goType,
	record.FieldUID:              (*Pseudonyms).requestID,
	record.FieldURL:              (*Pseudonyms).urlPath,
	record.FieldUser:             (*Pseudonyms).user,
	record.FieldUserAgent:        (*Pseudonyms).userAgent,
	record.FieldVerb:             setting,
	record.FieldWebhook:          named(webhook),

	record.LatencyTotal:             measure,
	record.LatencyEtcd:              measure,
	record.LatencyMutatingWebhook:   measure,
	record.LatencyValidatingWebhook: measure,
	record.LatencyQueue:             measure,
	record.LatencyAuthentication:    measure,
	record.LatencyAuthorization:     measure,
	record.LatencyImpersonation:     measure,
	record.LatencyDecode:            measure,
	record.LatencyTransform:         measure,
	record.LatencySerialize:         measure,
	record.LatencyResponseWrite:     measure,

	record.FieldAppliedIndex:       measure,
	record.FieldClockDrift:         measure,
	record.FieldCountOnly:          measure,
	record.FieldDatabaseBytes:      measure,
	record.FieldDatabaseBytesInUse: measure,
	record.FieldExceeded:           measure,
	record.FieldExpected:           measure,
	record.FieldHeartbeatInterval:  measure,
	record.FieldLeader:             (*Pseudonyms).member,
	record.FieldLimit:              measure,
	record.FieldLostLeader:         (*Pseudonyms).member,
	record.FieldModRevision:        measure,
	record.FieldPeer:               (*Pseudonyms).member,
	record.FieldRangeBegin:         (*Pseudonyms).key,
	record.FieldRangeEnd:           (*Pseudonyms).rangeEnd,
	record.FieldReadOnly:           measure,
	record.FieldReadStateIndex:     measure,
	record.FieldRemote:             (*Pseudonyms).address,
	record.FieldRequest:            (*Pseudonyms).protobuf,
	record.FieldRequestContent:     (*Pseudonyms).protobuf,
	record.FieldRequestCount:       measure,
	record.FieldRequestSize:        measure,
	record.FieldResponse:           (*Pseudonyms).protobuf,
	record.FieldResponseCount:      measure,
	record.FieldResponseSize:       measure,
	record.FieldResponses:          measure,
	record.FieldRetries:            measure,
	record.FieldRevision:           measure,
	record.FieldRoundTrip:          measure,
	record.FieldTimeout:            measure,
	record.FieldTo:                 (*Pseudonyms).member,
	record.FieldTraceCount:         measure,

	record.NoteAuditID:    (*Pseudonyms).requestID,
	record.NoteFailure:    (*Pseudonyms).failure,
	record.NoteReason:     oneByte,
	record.NoteLoggedName: (*Pseudonyms).loggedName,
	record.NoteKeys:       measure,
	record.NoteValue:      measure,
	record.NoteEndpoint:   (*Pseudonyms).address,
	record.NoteBytes:      measure,
}

// loggedRules are for the fields that are known only by their logged name. Any such field that is not listed is
// dropped, name and all.
var loggedRules = map[string]rule{
	"configuration": named(object),
	"group":         named(group),
	"apf_pl":        named(object),
	"apf_fs":        named(object),
	"mediaType":     mediaTypes,

	"Reason": (*Pseudonyms).prose, "req_type": setting, "resourceVersionMatch": setting,

	"Depth": measure, "bytes": measure, "compact-revision": measure, "current-db-size-bytes-diff": measure,
	"event-count": measure, "keys_only": measure, "len": measure, "req_size": measure, "revision": measure,
	"serializable": measure, "size": measure, "snapshot-index": measure, "term": measure, "total-bytes": measure,

	"apf_execution_time": measure, "apf_fseats": measure, "apf_iseats": measure, "fl_audit": measure,
	"entries": measure, "retries": measure, "revisions": measure, "rows": measure, "transactions": measure,

	"kine.purpose": setting, "kine.query": setting,
}

// field returns the safe form of a field, or false if it is left out.
func (p *Pseudonyms) field(field record.Field) (record.Field, bool) {
	redact := rules[field.Name]
	switch {
	case field.Name <= record.OtherDuration:
		redact = loggedRules[field.Logged]
	case redact == nil:
		redact = named(other)
	}
	if redact == nil {
		return record.Field{}, false
	}
	if field.Value != "" {
		field.Value = redact(p, field.Value)
	}
	return field, true
}

func named(k kind) rule {
	return func(p *Pseudonyms, value string) string { return p.name(k, value) }
}

func matching(pattern *regexp.Regexp) rule {
	return func(_ *Pseudonyms, value string) string { return keepIf(pattern.MatchString(value), value) }
}

func leaveOut(*Pseudonyms, string) string { return leftOut }

func measure(_ *Pseudonyms, value string) string { return keepIf(isMeasure(value), value) }

func setting(_ *Pseudonyms, value string) string { return keepIf(settings[value], value) }

// oneByte keeps a value of a single byte, which is how a note encodes an enum.
func oneByte(_ *Pseudonyms, value string) string { return keepIf(len(value) == 1, value) }

func keepIf(safe bool, value string) string {
	if safe {
		return value
	}
	return leftOut
}

// isMeasure reports whether a value is a number, a duration or a boolean.
func isMeasure(value string) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(value, "-"), ".")
	mantissa, exponent, _ := strings.Cut(fraction, "e-")
	isNumber := whole != "" && strings.Trim(whole+mantissa+exponent, "0123456789") == ""
	return isNumber || value == "true" || value == "false" || isDuration(value)
}

func isDuration(value string) bool {
	_, isDuration := logtime.Duration(value)
	return isDuration
}

func mediaTypes(_ *Pseudonyms, value string) string {
	var kept []string
	for accepted := range strings.SplitSeq(value, ",") {
		mediaType, _, _ := strings.Cut(strings.TrimSpace(accepted), ";")
		kept = append(kept, keepIf(settings[mediaType], mediaType))
	}
	return strings.Join(kept, ",")
}

// randomID matches a random UUID. One of another version may be a hash of a name, or hold a MAC address.
var randomID = regexp.MustCompile(`^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$`)

// requestID keeps an id that the apiserver made up. A client may send one of its own.
func (p *Pseudonyms) requestID(id string) string {
	if randomID.MatchString(id) {
		return id
	}
	return p.name(other, id)
}

func (p *Pseudonyms) address(text string) string { return p.hostPort(host, text) }

func (p *Pseudonyms) object(text string) string { return p.objectPath(object, text) }

func (p *Pseudonyms) member(id string) string {
	if id == "" || id == "0" { // raft prints the id 0 for no member.
		return id
	}
	return p.pseudonym(member, id)
}

func (p *Pseudonyms) cluster(id string) string {
	if id == "" {
		return ""
	}
	return p.pseudonym(etcdCluster, id)
}

// failure redacts an error's text. The result is never empty, because later stages take that for success.
func (p *Pseudonyms) failure(text string) string {
	if text == "<nil>" || isKnownStep(text) {
		return text
	}
	kept := p.prose(text)
	if strings.Trim(kept, ellipsis+punctuation+" ") == "" {
		return leftOut
	}
	return kept
}

// resource redacts "pods", "leases.coordination.k8s.io" or "batch/v1, Resource=jobs".
func (p *Pseudonyms) resource(text string) string {
	const label = ", Resource="
	if groupVersion, name, found := strings.Cut(text, label); found {
		itsGroup, itsVersion, _ := strings.Cut(groupVersion, "/")
		itsVersion = keepIf(apiVersion.MatchString(itsVersion), itsVersion)
		return p.name(group, itsGroup) + "/" + itsVersion + label + p.name(resource, name)
	}
	if name, itsGroup, found := strings.Cut(text, "."); found {
		return p.name(resource, name) + "." + p.name(group, itsGroup)
	}
	return p.name(resource, text)
}

// goType keeps the Go type of a built-in resource, such as *core.Pod. Later versions print the resource in its place.
func (p *Pseudonyms) goType(text string) string {
	qualified, isType := strings.CutPrefix(text, "*")
	if !isType {
		return p.resource(text)
	}
	pkg, name, _ := strings.Cut(qualified, ".")
	if !isBuiltInKind(name) {
		return p.name(other, text)
	}
	if packages[pkg] || apiVersion.MatchString(pkg) {
		return text
	}
	return "*" + leftOut + "." + name
}

func isBuiltInKind(name string) bool {
	singular := strings.ToLower(strings.TrimSuffix(name, "List"))
	plurals := [...]string{singular, singular + "s", singular + "es", strings.TrimSuffix(singular, "y") + "ies"}
	for _, plural := range plurals {
		if resources[plural] {
			return true
		}
	}
	return singular == "unstructured" || singular == "rangeallocation" || singular == "partialobjectmetadata"
}

// subject redacts what an event is about.
func (p *Pseudonyms) subject(event record.EventKind, text string) string {
	switch event {
	case record.WebhookFailed:
		return p.name(webhook, text)
	case record.CacheReset, record.SlowWatcher, record.WatchFailed, record.SlowFirstEvents:
		return p.goType(text)
	case record.HealthFailed:
		checks := strings.Split(text, ",")
		for i, check := range checks {
			checks[i] = p.urlPath(check)
		}
		return strings.Join(checks, ",")
	case record.Throttled:
		return p.client(text)
	case record.NodeNotReady:
		return p.name(node, text)
	case record.Started, record.Ready, record.Shutdown, record.Exited, record.OOMKill, record.ProbeFailed,
		record.ProbeKill, record.HungTask, record.LinesSuppressed, record.Launched, record.StopAsked,
		record.Stopped, record.StartTimedOut, record.NewManifest, record.CrashLoop:
		return p.name(program, text)
	default:
		return p.object(text)
	}
}
