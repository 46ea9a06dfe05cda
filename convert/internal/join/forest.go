package join

import (
	"context"
	"iter"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/reuse"
)

// A Forest is a table's records, and how they were found to belong together.
type Forest struct {
	*record.Table
	// Roots are the records without a parent that belong to this time window. See [Forest.Claim].
	Roots []*record.Record

	// nodes is indexed by record id.
	nodes []node
	// Few records have candidates, so they are kept apart.
	candidates map[*record.Record][]Candidate
	// The descriptions are made at their first use, when the trees and the names in them are final.
	describing   sync.Once
	descriptions descriptions

	// The fields below are needed only while joining, and are not kept in the temporary file.
	ctx  context.Context
	plan *Plan
	// outcomes says, by record id, whether each request that waited for etcd was joined to a call, or why not.
	outcomes []Reason
	scratch  scratch
}

// scratch is the working memory that a forest hands on to the next.
type scratch struct {
	pairer   pairer
	requests []request
	calls    []call
	keys     map[string]*keyCalls
	slots    []slot
}

// A node links a record to its parent, its children and its siblings.
type node struct {
	parent, child link
	// sibling is the next child of its parent. A root has none, and keeps its index in Roots here.
	sibling  link
	under    int16
	evidence Evidence
	flags    nodeFlags
}

// A link is a record's id plus one, so that the zero link leads nowhere.
type link int32

type nodeFlags uint8

const (
	replicated nodeFlags = 1 << iota
	ambiguous
	hasCandidates
	claimed
)

// Evidence is what placed a record under another.
type Evidence uint8

// Each of these is a ground for a join.
const (
	ByAuditID Evidence = 1 << iota
	ByKey
	ByResource
	ByRevision
	ByTime
)

// A Candidate is an etcd call that a step of a request may have made, but that is too uncertain to join.
type Candidate struct {
	Call  *record.Record
	Under int16
}

var idleForests reuse.Pool[Forest]

func newForest(ctx context.Context, plan *Plan, table *record.Table) *Forest {
	f := idleForests.Take()
	*f = Forest{
		Table:        table,
		Roots:        f.Roots[:0],
		nodes:        reuse.Zeroed(f.nodes, len(table.Records)),
		candidates:   map[*record.Record][]Candidate{},
		ctx:          ctx,
		plan:         plan,
		scratch:      f.scratch,
		descriptions: f.descriptions,
	}
	return f
}

// Release lets a later forest use this one's memory. It must not be used afterwards.
func (f *Forest) Release() {
	f.Table, f.ctx, f.plan = nil, nil, nil
	idleForests.Put(f)
}

// RootIndex returns a root's index in Roots.
func (f *Forest) RootIndex(root *record.Record) int { return int(f.nodes[root.ID].sibling) }

func (f *Forest) follow(l link) *record.Record {
	if l == 0 {
		return nil
	}
	return f.Records[l-1]
}

// Parent returns the record that r was placed under, or nil.
func (f *Forest) Parent(r *record.Record) *record.Record { return f.follow(f.nodes[r.ID].parent) }

// IsRoot reports whether r lies under no other record.
func (f *Forest) IsRoot(r *record.Record) bool { return f.nodes[r.ID].parent == 0 }

// Root returns the top of r's tree.
func (f *Forest) Root(r *record.Record) *record.Record {
	for !f.IsRoot(r) {
		r = f.Parent(r)
	}
	return r
}

// Under returns the index of the parent's item that holds r, or [record.Top].
func (f *Forest) Under(r *record.Record) int { return int(f.nodes[r.ID].under) }

// Evidence returns what placed r under its parent.
func (f *Forest) Evidence(r *record.Record) Evidence { return f.nodes[r.ID].evidence }

// Children yields the records placed directly under r, last adopted first.
func (f *Forest) Children(r *record.Record) iter.Seq[*record.Record] {
	return func(yield func(*record.Record) bool) {
		for next := f.nodes[r.ID].child; next != 0; next = f.nodes[next-1].sibling {
			if !yield(f.follow(next)) {
				return
			}
		}
	}
}

func (f *Forest) hasChild(r *record.Record) bool { return f.nodes[r.ID].child != 0 }

// Walk calls visit for r and every record below it, parents first.
func (f *Forest) Walk(r *record.Record, visit func(*record.Record)) {
	visit(r)
	for next := f.nodes[r.ID].child; next != 0; next = f.nodes[next-1].sibling {
		f.Walk(f.follow(next), visit)
	}
}

// IsTopCall reports whether r is the outermost of the records that etcd wrote for one call.
func (f *Forest) IsTopCall(r *record.Record) bool {
	return r.Kind.IsCall() && (f.IsRoot(r) || !f.Parent(r).Kind.IsCall())
}

// IsReplicated reports whether r is a member's apply of a write that another member was asked for.
func (f *Forest) IsReplicated(r *record.Record) bool { return f.nodes[r.ID].flags&replicated != 0 }

// IsAmbiguous reports whether r is an etcd call that may belong to a request, but was too uncertain to join.
func (f *Forest) IsAmbiguous(r *record.Record) bool { return f.nodes[r.ID].flags&ambiguous != 0 }

// Key returns a record's etcd key or URL path. etcd's trace of a transaction prints no key, so it takes the key of the
// request stats around it, or else of the slow-apply warning inside it.
func (f *Forest) Key(r *record.Record) string { return f.Text(f.keyOf(r)) }

func (f *Forest) keyOf(r *record.Record) record.Text {
	key := r.Key
	if key == 0 && r.Kind.IsCall() {
		parent, child := f.Parent(r), f.follow(f.nodes[r.ID].child)
		if r.Kind == record.Trace && parent != nil && parent.Kind == record.RPC {
			key = parent.Key
		}
		if key == 0 && child != nil && child.Kind == record.Apply {
			key = child.Key
		}
	}
	return key
}

// Candidates returns the etcd calls that r may have made, but that were too uncertain to join.
func (f *Forest) Candidates(r *record.Record) []Candidate {
	if f.nodes[r.ID].flags&hasCandidates == 0 {
		return nil
	}
	return f.candidates[r]
}

// adopt places child under one of parent's items.
func (f *Forest) adopt(parent, child *record.Record, under int, evidence Evidence) {
	above, below := &f.nodes[parent.ID], &f.nodes[child.ID]
	below.parent, below.under, below.evidence = link(parent.ID+1), int16(under), evidence
	below.sibling, above.child = above.child, link(child.ID+1)
}

func (f *Forest) addCandidate(r *record.Record, candidate Candidate) {
	f.nodes[r.ID].flags |= hasCandidates
	f.nodes[candidate.Call.ID].flags |= ambiguous
	f.candidates[r] = append(f.candidates[r], candidate)
}
