package tree

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/convert/internal/join"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

func seconds(nanos int64) float64 { return time.Duration(nanos).Seconds() }

// addRepeat merges etcd's "apply request took too long" warning into the span of the trace record for the same call.
func (b *Builder) addRepeat(span *spans.Span, apply *record.Record) {
	addFields(attributesOf(span), b.Fields(apply.Fields))
	attributesOf(span).AddFloat(applyTookKey, seconds(apply.Duration()))
	attributesOf(span).AddInt(applyLineKey, int64(apply.Line))
	span.Error = cmp.Or(b.Note(apply, record.NoteFailure), span.Error)
}

// addRecord adds the attributes of a record's top span, whose name is title.
func (b *Builder) addRecord(attrs *attrlist.List, r *record.Record, title string, finding *diagnose.Finding) {
	source := b.Source(r)
	attrs.AddString(logFileKey, source.File)
	attrs.AddInt(logLineKey, int64(r.Line))
	if r.Number != record.NoNumber && (r.Kind == record.Block || r.Kind == record.Trace) {
		var digits [20]byte
		attrs.AddString(logIDKey, string(strconv.AppendInt(digits[:0], r.Number, 10)))
	}
	if name := b.LoggedName(r); name != title {
		attrs.AddString(logNameKey, name)
	}
	if cause := finding.Cause(); cause != "" && b.showsCause(r) {
		attrs.AddString(causeKey, string(cause))
		attrs.AddString(confidenceKey, string(finding.Confidence()))
	}
	b.addInferences(attrs, r, source.Process)
	b.addIdentity(attrs, r)
	addFields(attrs, b.Fields(r.Fields))
}

// showsCause reports whether a record's span gets the cause attribute. Only spans that people search for do: roots,
// requests, and the etcd traces of calls that were joined to no request.
func (b *Builder) showsCause(r *record.Record) bool {
	return b.IsRoot(r) || r.IsRequest() || r.Kind == record.Trace && b.Root(r).Kind.IsCall()
}

// addInferences adds the attributes that say what was inferred and not logged: how the record was joined, whether it
// was cut, and how its times were estimated or corrected.
func (b *Builder) addInferences(attrs *attrlist.List, r *record.Record, process *record.Process) {
	if !b.IsRoot(r) {
		attrs.AddConstant(joins[b.Evidence(r)])
	} else if b.IsAmbiguous(r) {
		attrs.AddBool(ambiguousKey, true)
	}
	if r.Is(record.Incomplete) {
		attrs.AddBool(incompleteKey, true)
	}
	if b.IsReplicated(r) {
		attrs.AddBool(replicatedKey, true)
	}
	attrs.AddConstant(timingOf(r))
	if process.Skew != 0 {
		attrs.AddFloat(skewKey, seconds(process.Skew))
	} else if process.Moved != 0 {
		attrs.AddFloat(movedKey, seconds(process.Moved))
	}
}

// addIdentity adds the attributes that identify a request or call: its audit id, client, method, and key or path.
func (b *Builder) addIdentity(attrs *attrlist.List, r *record.Record) {
	attrs.AddIfKnown(auditIDKey, b.Note(r, record.NoteAuditID))
	if b.IsRoot(r) && b.IsRequest(r) {
		attrs.AddIfKnown(clientKey, b.Client(r))
	}
	switch {
	case r.Kind == record.RPC:
		attrs.AddConstant(grpcSystem)
		attrs.AddString(rpcMethodKey, b.Text(r.Name))
	case r.Kind == record.Trace && r.Op != record.OpReadLoop:
		attrs.AddConstant(etcdSystem)
		attrs.AddString(dbOperationKey, b.Text(r.Name))
	case r.Kind == record.SQL:
		addStatement(attrs, b.Text(r.Name))
	}
	key := b.Key(r)
	switch {
	case key == "":
		return
	case r.Kind.IsKubernetes():
		attrs.AddString(urlPathKey, key)
		return
	case r.Kind == record.Trace && r.Role == record.RangeCall:
		attrs.AddString(rangeBeginKey, key)
	}
	attrs.AddString(etcdKeyKey, key)
}

// addStatement describes a statement by its summary, which is its operation and any table.
// kine's lines do not say which database it runs on.
func addStatement(attrs *attrlist.List, summary string) {
	attrs.AddConstant(sqlSystem)
	attrs.AddString(dbSummaryKey, summary)
	operation, table, hasTable := strings.Cut(summary, " ")
	attrs.AddString(dbOperationKey, operation)
	if hasTable {
		attrs.AddString(dbCollectionKey, table)
	}
}

// timingOf returns the attribute that says how a record's times were estimated, or nil if they were printed.
func timingOf(r *record.Record) *attrlist.Constant {
	switch {
	case r.Timing != record.Printed:
		return timings[r.Timing]
	case r.Kind == record.Apply, r.Kind == record.Background:
		return endsWhenLogged
	case r.Kind == record.Block && r.Is(record.LocalTime) && !r.Is(record.StartInMs):
		return startsBeforeStamp
	}
	return nil
}

func timing(text string) *attrlist.Constant { return attrlist.NewConstant(timingKey, text) }

var (
	endsWhenLogged    = timing("ends when it was logged")
	startsBeforeStamp = timing("starts at its log stamp less its total")
)

var timings = [...]*attrlist.Constant{
	record.LaidOut:     timing("laid out from the record's start"),
	record.AtLastChild: timing("ends with its last step"),
	record.AtNextItem:  timing("ends where the next step or block starts"),
	record.AtOuterStep: timing("ends with the step that it ran in"),
	record.AtBound:     timing("ends no later than this; its true end is not printed"),
	record.AtCall:      timing("ends with its etcd call, or where the request's next one starts"),
	record.SecondsLost: timing("its clock has no seconds; the first that fit were taken"),
	record.CoarseStamp: timing("ends at its log line, whose stamp has whole seconds only"),
	record.StartCut:    timing("the start is cut off: ends when it was logged"),
	record.HeaderCut:   timing("the start is cut off: ends at the stamp on its END line"),
	record.TotalCut:    timing("the total is cut off: ends with its last step or its log line"),
	record.NeverEnded:  timing("no record of its end: lasts to the member's last record"),
}

func (b *Builder) addItem(attrs *attrlist.List, r *record.Record, item *record.Item) {
	attrs.AddConstant(timings[item.Timing])
	addFields(attrs, b.Fields(item.Fields))
	if item.Nested {
		attrs.AddIfKnown(auditIDKey, b.Note(r, record.NoteAuditID))
	}
}

// joins holds [spans.JoinKey], such as "key, time", for each combination of join evidence bits.
var joins = func() (all [2 * join.ByTime]*attrlist.Constant) {
	for evidence := range all {
		var words []string
		for bit, word := range [...]string{"audit id", "key", "resource", "revision", "time"} {
			if evidence&(1<<bit) != 0 {
				words = append(words, word)
			}
		}
		all[evidence] = attrlist.NewConstant(joinKey, strings.Join(words, ", "))
	}
	return all
}()
