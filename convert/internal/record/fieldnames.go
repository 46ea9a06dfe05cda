package record

import "strings"

// A FieldName stands for the name of a field in one byte.
type FieldName uint8

// The names. A logged field that is not listed keeps its name as text.
const (
	OtherField    FieldName = iota
	OtherDuration           // an unlisted field that holds a duration

	// Kubernetes' fields.
	FieldAccept
	FieldAPIGroup
	FieldAPIVersion
	FieldAuditID
	FieldClient
	FieldCode
	FieldContinue
	FieldCount
	FieldErr
	FieldError
	FieldID
	FieldImpersonatedUser
	FieldKey
	FieldMethod
	FieldObjectName
	FieldNamespace
	FieldOperation
	FieldProtocol
	FieldQuery
	FieldResource
	FieldResourceVersion
	FieldCacheVersion
	FieldScope
	FieldSubresource
	FieldType
	FieldUID
	FieldURL
	FieldUser
	FieldUserAgent
	FieldVerb
	FieldWebhook

	// An audit event's time by layer.
	LatencyTotal
	LatencyEtcd
	LatencyMutatingWebhook
	LatencyValidatingWebhook
	LatencyQueue
	LatencyAuthentication
	LatencyAuthorization
	LatencyImpersonation
	LatencyDecode
	LatencyTransform
	LatencySerialize
	LatencyResponseWrite

	// etcd's fields.
	FieldAppliedIndex
	FieldClockDrift
	FieldCountOnly
	FieldDatabaseBytes
	FieldDatabaseBytesInUse
	FieldExceeded
	FieldExpected
	FieldHeartbeatInterval
	FieldLeader
	FieldLimit
	FieldLostLeader
	FieldModRevision
	FieldPeer
	FieldRangeBegin
	FieldRangeEnd
	FieldReadOnly
	FieldReadStateIndex
	FieldRemote
	FieldRequest
	FieldRequestContent
	FieldRequestCount
	FieldRequestSize
	FieldResponse
	FieldResponseCount
	FieldResponseSize
	FieldResponses
	FieldRetries
	FieldRevision
	FieldRoundTrip
	FieldTimeout
	FieldTo
	FieldTraceCount

	// Notes are what a parser adds. They are not exported as fields.
	NoteAuditID
	NoteExcerpt    // the start of the record's text
	NoteFailure    // the failure that the log shows
	NoteReason     // the [Reason] that the failure's text proves
	NoteSubject    // what an event is about
	NoteLoggedName // the name in the log, if it differs from the record's
	NoteKeys       // how many keys a read returned, if several
	NoteBytes      // how many bytes a call returned, if many
	NoteValue      // the number that an event's kind defines
	NoteEndpoint   // the HOST:PORT that a failed call went to

	EndOfFields // EndOfFields is no name, and only marks the end of the list.

	firstNote = NoteAuditID
)

// LatencyPrefix starts the annotations that sum an audited request's time by layer.
const LatencyPrefix = "apiserver.latency.k8s.io/"

// A ValueType says how a field's value is exported.
type ValueType uint8

// The types of value.
const (
	AsItLooks  ValueType = iota // an integer or a boolean where it is one, else text
	AsText                      // text, even where it looks like a number
	AsDuration                  // a duration, exported in seconds
)

var loggedFields = [firstNote]struct {
	name  string
	value ValueType
}{
	OtherDuration: {"", AsDuration},

	FieldAccept:           {"accept", AsItLooks},
	FieldAPIGroup:         {"api-group", AsItLooks},
	FieldAPIVersion:       {"api-version", AsItLooks},
	FieldAuditID:          {"audit-id", AsText},
	FieldClient:           {"client", AsText},
	FieldCode:             {"code", AsItLooks},
	FieldContinue:         {"continue", AsText},
	FieldCount:            {"count", AsItLooks},
	FieldErr:              {"err", AsText},
	FieldError:            {"error", AsText},
	FieldID:               {"ID", AsText},
	FieldImpersonatedUser: {"impersonatedUser", AsItLooks},
	FieldKey:              {"key", AsText},
	FieldMethod:           {"method", AsText},
	FieldObjectName:       {"name", AsText},
	FieldNamespace:        {"namespace", AsText},
	FieldOperation:        {"operation", AsItLooks},
	FieldProtocol:         {"protocol", AsText},
	FieldQuery:            {"query", AsText},
	FieldResource:         {"resource", AsItLooks},
	FieldResourceVersion:  {"resourceVersion", AsText},
	FieldCacheVersion:     {"resource-version", AsText},
	FieldScope:            {"scope", AsItLooks},
	FieldSubresource:      {"subresource", AsItLooks},
	FieldType:             {"type", AsItLooks},
	FieldUID:              {"UID", AsText},
	FieldURL:              {"url", AsText},
	FieldUser:             {"user", AsText},
	FieldUserAgent:        {"user-agent", AsText},
	FieldVerb:             {"verb", AsText},
	FieldWebhook:          {"webhook", AsItLooks},

	LatencyTotal:             {LatencyPrefix + "total", AsDuration},
	LatencyEtcd:              {LatencyPrefix + "etcd", AsDuration},
	LatencyMutatingWebhook:   {LatencyPrefix + "mutating-webhook", AsDuration},
	LatencyValidatingWebhook: {LatencyPrefix + "validating-webhook", AsDuration},
	LatencyQueue:             {LatencyPrefix + "apf-queue-wait", AsDuration},
	LatencyAuthentication:    {LatencyPrefix + "authentication", AsDuration},
	LatencyAuthorization:     {LatencyPrefix + "authorization", AsDuration},
	LatencyImpersonation:     {LatencyPrefix + "impersonation", AsDuration},
	LatencyDecode:            {LatencyPrefix + "decode-response-object", AsDuration},
	LatencyTransform:         {LatencyPrefix + "transform-response-object", AsDuration},
	LatencySerialize:         {LatencyPrefix + "serialize-response-object", AsDuration},
	LatencyResponseWrite:     {LatencyPrefix + "response-write", AsDuration},

	FieldAppliedIndex:       {"appliedIndex", AsItLooks},
	FieldClockDrift:         {"clock-drift", AsItLooks},
	FieldCountOnly:          {"count_only", AsItLooks},
	FieldDatabaseBytes:      {"current-db-size-bytes", AsItLooks},
	FieldDatabaseBytesInUse: {"current-db-size-in-use-bytes", AsItLooks},
	FieldExceeded:           {"exceeded-duration", AsDuration},
	FieldExpected:           {"expected-duration", AsDuration},
	FieldHeartbeatInterval:  {"heartbeat-interval", AsDuration},
	FieldLeader:             {"leader", AsText},
	FieldLimit:              {"limit", AsItLooks},
	FieldLostLeader:         {"lost-leader", AsText},
	FieldModRevision:        {"mod_revision", AsItLooks},
	FieldPeer:               {"remote-peer-id", AsItLooks},
	FieldRangeBegin:         {"range_begin", AsText},
	FieldRangeEnd:           {"range_end", AsText},
	FieldReadOnly:           {"read_only", AsItLooks},
	FieldReadStateIndex:     {"readStateIndex", AsItLooks},
	FieldRemote:             {"remote", AsText},
	FieldRequest:            {"request", AsText},
	FieldRequestContent:     {"request content", AsText},
	FieldRequestCount:       {"request count", AsItLooks},
	FieldRequestSize:        {"request size", AsItLooks},
	FieldResponse:           {"response", AsText},
	FieldResponseCount:      {"response count", AsItLooks},
	FieldResponseSize:       {"response size", AsItLooks},
	FieldResponses:          {"number_of_response", AsItLooks},
	FieldRetries:            {"read_index_retries", AsItLooks},
	FieldRevision:           {"response_revision", AsItLooks},
	FieldRoundTrip:          {"rtt", AsDuration},
	FieldTimeout:            {"timeout", AsDuration},
	FieldTo:                 {"to", AsText},
	FieldTraceCount:         {"response_count", AsItLooks},
}

// fieldsByLoggedName is a hash table with open addressing. A map would take longer than all else that is done with
// a field.
var fieldsByLoggedName = func() (table [256]FieldName) {
	for name := OtherDuration + 1; name < firstNote; name++ {
		slot := slotOf(loggedFields[name].name)
		for table[slot] != OtherField {
			slot++
		}
		table[slot] = name
	}
	return table
}()

func slotOf(logged string) uint8 {
	return uint8(len(logged))*37 + logged[0]*11 + logged[len(logged)-1]*3
}

// fieldNamed returns the field that logs print under this name. It may be one of the unlisted ones.
func fieldNamed(logged string) FieldName {
	if logged == "" {
		return OtherField
	}
	for slot := slotOf(logged); fieldsByLoggedName[slot] != OtherField; slot++ {
		if name := fieldsByLoggedName[slot]; loggedFields[name].name == logged {
			return name
		}
	}
	if strings.HasPrefix(logged, LatencyPrefix) {
		return OtherDuration
	}
	return OtherField
}

// IsNote reports whether the name is that of a note, which a parser adds, and not of a field in the log.
func (name FieldName) IsNote() bool { return name >= firstNote }

// Logged returns the field's name as logs print it. It must not be called for a note.
func (name FieldName) Logged() string { return loggedFields[name].name }

// Type says how a logged field's value is exported.
func (name FieldName) Type() ValueType { return loggedFields[name].value }
