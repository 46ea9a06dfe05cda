// Package record is the vocabulary that every log dialect is parsed into. Later
// stages see records and their typed values, never a log's text.
//
// A bundle holds millions of records, so they are small and hold no pointers: their
// text, items and source are indexes into a [Table], so the garbage collector need not walk them, and
// they go to a file and back as they are.
package record

import (
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/internal/interval"
)

// A record's times are Unix nanoseconds.
const (
	Millisecond = int64(time.Millisecond)
	Second      = int64(time.Second)
)

// SlowCall is the length from which etcd takes a call for slow, and traces it.
const SlowCall = 100 * Millisecond

// Reach is how far apart two records may be and still matter to each other, as duplicates or as candidates for the same
// join. Each window of time has a margin of this much.
const Reach = 30 * Second

// NoNumber is the Number of a record that prints none.
const NoNumber = -1

// An ID is a record's index in [Table.Records], or an event's in [Table.Events].
type ID int32

// A Record is one piece of slow work that a log shows, or an event.
type Record struct {
	interval.Interval
	// Number is N of Trace[N] or trace[N]. For an Apply it is the request's id, less its last bit.
	Number int64
	ID     ID
	Source SourceID
	Line   int32

	// Name says what was done, and never names an object.
	Name Text
	// Key is the etcd key of a call, or the URL path of a request.
	Key Text
	// Fields are the logged fields, and Notes what the parser adds to them.
	// They are packed apart, so that like records can share their fields.
	Fields, Notes Text
	items         itemsID

	Kind    Kind
	Op      Op
	Role    Role
	Event   EventKind // Event is set only for background work or an event.
	Outcome Outcome
	Timing  Timing
	Flags   Flags
	// Zone is the UTC offset in quarter hours that a wrapper's timestamp shows. It is valid only if StampFits is set.
	Zone int8
}

// An Item is a step or a nested block.
type Item struct {
	interval.Interval
	Name, Fields Text
	// Parent is the index of the nested block that holds it, or Top.
	Parent  int16
	Nested  bool
	Role    Role
	Outcome Outcome
	Timing  Timing
	// count is set on a record's first item, and says how many items the record has.
	count uint16
}

// Top is the item index that stands for the record itself.
const Top = -1

// Items are a record's items in print order, so a nested block precedes its children.
type Items []Item

// IsLeaf reports whether no item lies in the item with this index, or in the record for Top.
func (items Items) IsLeaf(index int) bool {
	return index+1 == len(items) || int(items[index+1].Parent) != index
}

// Kind says what sort of log record it is.
type Kind uint8

// The kinds of record.
const (
	Block      Kind = iota // a Kubernetes Trace[N] block
	Audit                  // a slow audit event, or a slow line of the request log
	Trace                  // etcd's trace[N]
	RPC                    // etcd's "request stats"
	Apply                  // etcd's "apply request took too long"
	SQL                    // kine's "Slow SQL"
	Background             // work that no client asked for: an fsync, a compaction, an election
	Event                  // something that happened, which is no span
)

// IsCall reports whether records of this kind tell of a call to the datastore.
func (k Kind) IsCall() bool { return k == Trace || k == RPC || k == Apply || k == SQL }

// IsKubernetes reports whether records of this kind tell of a Kubernetes component's work.
func (k Kind) IsKubernetes() bool { return k == Block || k == Audit }

// Op is what a record did.
type Op uint8

// The operations.
const (
	OpOther Op = iota
	OpRead
	OpTxn // a write whose operations are not known
	OpCreate
	OpUpdate
	OpDelete
	OpCompact
	OpLease
	OpReadLoop
	OpList
	OpPatch
	OpDeleteCollection
	OpBegin // an event that opens background work
	OpEnd   // an event that closes background work
)

// Writes reports whether an etcd call with this operation may change a key.
func (op Op) Writes() bool { return op == OpTxn || op == OpCreate || op == OpUpdate || op == OpDelete }

var verbs = [OpEnd + 1]string{
	OpRead: "get", OpList: "list", OpCreate: "create", OpUpdate: "update", OpPatch: "patch", OpDelete: "delete",
	OpDeleteCollection: "deletecollection", OpTxn: "write", OpCompact: "compact", OpLease: "lease",
}

// Verb is the operation's name in lower case, which is Kubernetes' verb where there is one. It may be empty.
func (op Op) Verb() string { return verbs[op] }

// Outcome is what the log shows of how a record or a step ended.
type Outcome uint8

// The outcomes.
const (
	Unstated   Outcome = iota
	Put                // a transaction whose put succeeded
	NoPut              // a transaction that put nothing
	Conflicted         // a step whose transaction was tried again
	Failed             // the work failed, and the error is in [NoteFailure]
)

// Timing says how a start or an end that is not printed was estimated.
type Timing uint8

// The ways of placing an item or a record.
const (
	Printed     Timing = iota
	LaidOut            // etcd prints only a step's length
	AtLastChild        // a nested block ends with its last child
	AtNextItem         // a nested block ends where the next item starts
	AtOuterStep        // a nested block ends with the step that it ran in
	AtBound            // a nested block lasts to its printed bound
	AtCall             // a nested block ends by the times of an etcd call
	SecondsLost        // the clock's seconds were printed as 00
	CoarseStamp        // a record ends at its line, whose stamp has whole seconds only
	StartCut           // a trace has lost its start, and ends when it was logged
	HeaderCut          // a block has lost its start, and ends at the stamp on its END line
	TotalCut           // a block has lost its total, and ends with its last step or its line
	NeverEnded         // background work has no record of its end
)

// Flags say what a record's text and clock lack.
type Flags uint8

// The flags.
const (
	Incomplete  Flags = 1 << iota // the record was cut
	LocalTime                     // the record's times are a local clock's, read as UTC
	NoYear                        // the record's times have no year, and are in logtime.PlaceholderYear
	Stamped                       // a wrapper gave the instant at which the record was written
	StampFits                     // the wrapper's timestamp shows the time zone
	StartInMs                     // the record's start was printed to the millisecond only
	RequestLine                   // the record comes from the request log, though its kind is Audit
)

// Duration is the record's length in nanoseconds.
func (r *Record) Duration() int64 { return r.End - r.Start }

// Is reports whether the record has any of the flags.
func (r *Record) Is(flags Flags) bool { return r.Flags&flags != 0 }

// IsRequest reports whether the record is an API request, as a block or an audit event.
func (r *Record) IsRequest() bool { return r.Role == APIRequest }

// IsAPIServers reports whether the record is a request, or a part of one, that an apiserver served.
func (r *Record) IsAPIServers() bool {
	return r.IsRequest() || r.Kind == Block && r.Role.Writer() == APIServer
}

// Repeats reports whether the record is a slow-apply warning about the same work as its parent, an etcd trace.
func (r *Record) Repeats(parent *Record) bool { return r.Kind == Apply && parent.Kind == Trace }

// IsCopy reports whether another table's record was read from the same place as this one.
func (r *Record) IsCopy(other *Record) bool {
	return r.Interval == other.Interval && r.Source == other.Source && r.Line == other.Line &&
		r.Kind == other.Kind && r.Number == other.Number
}

// Shift moves the times of a record that has no items yet. [Table.Shift] moves items too.
func (r *Record) Shift(by int64) { r.Start, r.End = r.Start+by, r.End+by }

// ZoneSlack is how much later than a line's own time a wrapper's timestamp may be and still show the time zone.
const ZoneSlack = 5 * time.Second

// SeeStamp notes how far the record's local clock is ahead of the instant that a
// wrapper stamped on it, and returns the zone offset that this shows, if any.
func (r *Record) SeeStamp(ahead time.Duration) (time.Duration, bool) {
	r.Flags |= Stamped
	offset, ok := logtime.Zone(ahead, ZoneSlack)
	if ok {
		r.Flags |= StampFits
		r.Zone = int8(offset / logtime.ZoneStep)
	}
	return offset, ok
}
