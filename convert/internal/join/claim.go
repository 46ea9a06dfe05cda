package join

import (
	"sync"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// Claim sets Roots to the trees that hold any of the given records, in the order of those records.
//
// Windows overlap, and each record must be reported by just one. taken reports whether an earlier window has a record
// already. Such records are first detached from the others, and then skipped.
func (f *Forest) Claim(records []*record.Record, taken func(*record.Record) bool) {
	for _, root := range f.Roots {
		f.nodes[root.ID].flags &^= claimed
	}
	for _, r := range f.Records {
		if !f.IsRoot(r) && taken(r) != taken(f.Parent(r)) {
			f.detach(r)
		}
	}
	f.Roots, f.describing = f.Roots[:0], sync.Once{}
	for _, r := range records {
		root := f.Root(r)
		if f.IsClaimed(root) || taken(r) {
			continue
		}
		f.nodes[root.ID].flags |= claimed
		f.nodes[root.ID].sibling = link(len(f.Roots))
		f.Roots = append(f.Roots, root)
	}
}

// ClaimAll sets Roots to all the trees, in order of their first records.
func (f *Forest) ClaimAll() { f.Claim(f.Records, func(*record.Record) bool { return false }) }

// IsClaimed reports whether r is one of Roots. Any other root belongs to another window.
func (f *Forest) IsClaimed(r *record.Record) bool { return f.nodes[r.ID].flags&claimed != 0 }

// detach takes a record out from under its parent, so that it is a trace of its own.
func (f *Forest) detach(r *record.Record) {
	own := &f.nodes[r.ID]
	leading := &f.nodes[own.parent-1].child
	for *leading != link(r.ID+1) {
		leading = &f.nodes[*leading-1].sibling
	}
	*leading = own.sibling
	own.parent, own.sibling, own.under, own.evidence = 0, 0, 0, 0
}
