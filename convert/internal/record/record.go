// Package record is the one type that every log dialect is parsed into. Later
// stages see records, never text.
package record

import (
	"iter"
	"time"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/internal/plain"
)

// Millisecond is in the unit of a record's times, which are Unix nanoseconds.
const (
	Millisecond = int64(time.Millisecond)
	Second      = int64(time.Second)
)

// NoNumber is the Number of a record that prints none.
const NoNumber = -1

// A Record is one piece of slow work that a log shows. A bundle holds hundreds of
// thousands, so it is kept small: what few records have lives in [Rare].
type Record struct {
	// What every pass over the records reads comes first, to share a cache line.
	Start, End int64
	Source     *Source
	Index      int32 // a root's place among the roots
	Flags      Flags
	Kind       Kind
	Op         Op
	// Parent is the record that this one was placed under.
	Parent         *Record
	child, sibling *Record
	Rare           *Rare

	Name string // as logged
	// Key is the etcd key of a call, or the URL path of a request.
	Key     string
	Fields  Fields
	Items   []Item // in print order, so a nested block precedes its children
	AuditID string
	Number  int64 // N of Trace[N] or trace[N]; for an Apply, the request's id
	Line    int32
	// Under is the index of the parent's item that holds it, or Top.
	Under    int16
	Evidence Evidence
	// Zone is the offset in quarter hours that a wrapper's stamp shows, with StampFits.
	Zone int8
}

// Top is the item index that stands for the record itself.
const Top = -1

// Rare holds what most records lack.
type Rare struct {
	Error   string // the failure that the log shows
	Excerpt string
	Timing  string // how a start or end that is not printed was estimated
	// Candidates are the calls that this record may have made, where rivals cannot be told apart.
	Candidates []Candidate
}

// A Candidate is a call that one item of a request may have made.
type Candidate struct {
	Call  *Record
	Under int16
}

// An Item is a step or a nested block.
type Item struct {
	Start, End int64
	Name       string
	Fields     Fields
	Parent     int16 // the index of the nested block that holds it, or Top
	Nested     bool
	Timing     Timing
}

// Timing says how an item's unprinted start or end was estimated.
type Timing uint8

// The ways of placing an item.
const (
	Printed     Timing = iota
	LaidOut            // etcd prints only a step's length
	AtLastChild        // a nested block ends with its last child
	AtNextItem         // a nested block ends where the next item starts
	AtOuterStep        // a nested block ends with the step that it ran in
	AtBound            // a nested block lasts to its printed bound
	AtCall             // a nested block ends by the times of an etcd call
	SecondsLost        // the clock's seconds were printed as 00
)

// Kind says what sort of log record it is.
type Kind uint8

// The kinds of record.
const (
	Block      Kind = iota // a Kubernetes Trace[N] block
	Audit                  // a slow audit event
	Trace                  // etcd's trace[N]
	RPC                    // etcd's "request stats"
	Apply                  // etcd's "apply request took too long"
	Background             // an fsync, compaction, election and the like
	Mark                   // a point that opens or closes background work
)

// Etcd reports whether etcd wrote records of this kind.
func (k Kind) Etcd() bool { return k >= Trace }

// Op is what a record did.
type Op uint8

// The operations. The first group is etcd's, the second the API's.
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
	OpBegin // a Mark
	OpEnd   // a Mark

	OpList
	OpPatch
	OpDeleteCollection
)

// Writes reports whether an etcd call with this operation may change a key.
func (op Op) Writes() bool { return op >= OpTxn && op <= OpDelete }

// Flags are a record's yes-or-no facts.
type Flags uint16

// The flags.
const (
	Incomplete Flags = 1 << iota // the record was cut
	LocalTime                    // its times are a local clock's, read as UTC
	NoYear                       // and in logtime.PlaceholderYear
	Stamped                      // a wrapper gave the instant at which it was written
	StampFits                    // and that instant shows the zone
	StartInMs                    // its start was printed to the millisecond only
	Request                      // an API request, as a block or an audit event
	Put                          // a transaction whose put succeeded
	NoPut                        // a transaction that put nothing
	Echo                         // another member's apply of a write that is counted elsewhere
	Ambiguous                    // a call that is some request's candidate
)

// Evidence is what placed a record under another.
type Evidence uint8

// The sorts of evidence.
const (
	ByAuditID Evidence = 1 << iota
	ByKey
	ByResource
	ByRevision
	ByTime
)

// Duration is the record's length in nanoseconds.
func (r *Record) Duration() int64 { return r.End - r.Start }

// Is reports whether the record has any of the flags.
func (r *Record) Is(flags Flags) bool { return r.Flags&flags != 0 }

// Process is the program that wrote the record.
func (r *Record) Process() *Process { return r.Source.Process }

// Aligned returns the record's times on the apiserver's clock.
func (r *Record) Aligned() (start, end int64) {
	skew := r.Source.Process.Skew
	return r.Start - skew, r.End - skew
}

// Edit returns the record's rare parts for writing.
func (r *Record) Edit() *Rare {
	if r.Rare == nil {
		r.Rare = new(Rare)
	}
	return r.Rare
}

// Failure is the failure that the log shows, or empty.
func (r *Record) Failure() string {
	if r.Rare == nil {
		return ""
	}
	return r.Rare.Error
}

// IsLeaf reports whether no item lies in the item with this index, or in the record for Top.
func (r *Record) IsLeaf(index int) bool {
	return index+1 == len(r.Items) || int(r.Items[index+1].Parent) != index
}

// Shift moves the record and its items in time.
func (r *Record) Shift(by int64) {
	r.Start, r.End = r.Start+by, r.End+by
	for i := range r.Items {
		r.Items[i].Start += by
		r.Items[i].End += by
	}
}

// zoneSlack is how late a wrapper's stamp may be and still show the zone.
const zoneSlack = 5 * time.Second

// SeeStamp notes how far the record's local clock is ahead of the instant that a
// wrapper stamped on it, and returns the zone offset that this shows, if any.
func (r *Record) SeeStamp(ahead time.Duration) (time.Duration, bool) {
	r.Flags |= Stamped
	offset, ok := logtime.Zone(ahead, zoneSlack)
	if ok {
		r.Flags, r.Zone = r.Flags|StampFits, int8(offset/logtime.ZoneStep)
	}
	return offset, ok
}

// Adopt places child under one of r's items.
func (r *Record) Adopt(child *Record, under int, evidence Evidence) {
	child.Parent, child.Under, child.Evidence = r, int16(under), evidence
	child.sibling, r.child = r.child, child
}

// Children yields the records placed directly under r, last adopted first.
func (r *Record) Children() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for child := r.child; child != nil && yield(child); {
			child = child.sibling
		}
	}
}

// Walk calls visit for r and every record below it, parents first.
func (r *Record) Walk(visit func(*Record)) {
	visit(r)
	for child := r.child; child != nil; child = child.sibling {
		child.Walk(visit)
	}
}

// Root returns the top of r's tree.
func (r *Record) Root() *Record {
	for r.Parent != nil {
		r = r.Parent
	}
	return r
}

// MaxExcerpt caps the text that a record keeps for reports.
const MaxExcerpt = 1200

// SetExcerpt keeps the start of text, which must hold no secret.
func (r *Record) SetExcerpt(text string) { r.Edit().Excerpt = plain.Head(text, MaxExcerpt) }
