package tree

import (
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// The keys that many spans have, so that each is checked only once. docs/spans.md says what they mean.
var (
	logFileKey       = attrlist.NewKey(spans.LogFileKey)
	logLineKey       = attrlist.NewKey(spans.LogLineKey)
	logIDKey         = attrlist.NewKey(spans.LogIDKey)
	logNameKey       = attrlist.NewKey(spans.LogNameKey)
	timingKey        = attrlist.NewKey(spans.TimingKey)
	incompleteKey    = attrlist.NewKey(spans.IncompleteKey)
	plannedKey       = attrlist.NewKey(spans.PlannedKey)
	joinKey          = attrlist.NewKey(spans.JoinKey)
	linksKey         = attrlist.NewKey(spans.LinksKey)
	causeKey         = attrlist.NewKey(spans.CauseKey)
	confidenceKey    = attrlist.NewKey(spans.ConfidenceKey)
	clientKey        = attrlist.NewKey(spans.ClientKey)
	eventKey         = attrlist.NewKey(spans.EventKey)
	skewKey          = attrlist.NewKey(spans.SkewKey)
	movedKey         = attrlist.NewKey(spans.MovedKey)
	beforeHandlerKey = attrlist.NewKey(spans.BeforeHandlerKey)
	cutKey           = attrlist.NewKey(spans.CutKey)
	auditIDKey       = attrlist.NewKey(spans.AuditIDKey)

	applyTookKey  = attrlist.NewKey("retrospan.apply.took")
	applyLineKey  = attrlist.NewKey("retrospan.apply.line")
	ambiguousKey  = attrlist.NewKey("retrospan.ambiguous")
	replicatedKey = attrlist.NewKey("retrospan.replicated")
	processKey    = attrlist.NewKey("retrospan.process")
	objectKey     = attrlist.NewKey("retrospan.object")
	groupSizeKey  = attrlist.NewKey("retrospan.group.requests")
	etcdKeyKey    = attrlist.NewKey("key")
	rangeBeginKey = attrlist.NewKey("range_begin")

	rpcSystemKey     = attrlist.NewKey(semconv.RPCSystemNameKey)
	rpcMethodKey     = attrlist.NewKey(semconv.RPCMethodKey)
	dbSystemKey      = attrlist.NewKey(semconv.DBSystemNameKey)
	dbOperationKey   = attrlist.NewKey(semconv.DBOperationNameKey)
	dbSummaryKey     = attrlist.NewKey(semconv.DBQuerySummaryKey)
	dbCollectionKey  = attrlist.NewKey(semconv.DBCollectionNameKey)
	urlPathKey       = attrlist.NewKey(semconv.URLPathKey)
	httpMethodKey    = attrlist.NewKey(semconv.HTTPRequestMethodKey)
	httpVersionKey   = attrlist.NewKey(semconv.NetworkProtocolVersionKey)
	clientAddressKey = attrlist.NewKey(semconv.ClientAddressKey)
	clientPortKey    = attrlist.NewKey(semconv.ClientPortKey)
	errorTypeKey     = attrlist.NewKey(semconv.ErrorTypeKey)
)

// The attributes that many spans have with the same value.
var (
	grpcSystem      = attrlist.NewConstant(rpcSystemKey, semconv.RPCSystemNameGRPC.Value.AsString())
	sqlSystem       = attrlist.NewConstant(dbSystemKey, semconv.DBSystemNameOtherSQL.Value.AsString())
	etcdSystem      = attrlist.NewConstant(dbSystemKey, "etcd")
	linksToOwnTrace = attrlist.NewConstant(linksKey, "its own trace")
)

func attributesOf(span *spans.Span) *attrlist.List { return (*attrlist.List)(&span.Attributes) }
