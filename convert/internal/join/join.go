// Package join builds trees out of records that share no id: etcd's records of one
// call, the blocks and audit event of one request, and a request and its calls.
//
// A wrong join is worse than none. Where rivals cannot be told apart, the request
// gets candidates instead of children.
//
// An etcd call finds its step like this:
//
//  1. Each request predicts its calls: one for each step that is an etcd call, and one for each
//     stretch of 100 ms or more that no step explains. These are its slots.
//  2. A slot takes calls on the request's key, under the --etcd-prefix that is learnt for its apiserver
//     and member. A transaction with no key is tried for every write.
//  3. A pair weighs by how likely its gap between the starts is. A starved or flooded process starts calls late,
//     so that is judged by the steps nearby. Ends say little, because after a stall everything ends at once.
//  4. The weights become chances over all one-to-one matchings: exactly for a few rivals, and by
//     Sinkhorn's scaling, which errs towards doubt, for more.
//  5. A likely call is joined. Its end predicts the request's next call, and the rest is matched again.
//
// [Survey] first learns from a sample what holds for the whole bundle: each process's clock, zone and
// cluster. Its [Plan] then joins one window of time after another, on any core. No decision looks further
// than [record.Reach] beyond the requests that it is about, so it does not matter where the windows end.
package join

import (
	"context"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/record"
)

const (
	ms = record.Millisecond
	// maxTried limits how many records near in time are compared with one record, so that a flood stays cheap.
	maxTried = 64
	// checkEvery is how many records a quick loop takes between two looks at its context.
	checkEvery = 256
)

// Join builds the trees of one window, whose table it takes over. It is safe for concurrent use.
// The forest has no Roots until they are claimed. If ctx ends first, Join returns nil.
func (p *Plan) Join(ctx context.Context, table *record.Table) *Forest {
	f := newForest(ctx, p, table)
	f.assembleCalls()
	if f.hasRequestsToJoin() {
		f.nestBlocks()
		f.nestUnderAudit(f.auditEvents())
		index := newCallIndex(f)
		clocks := index.bind(p.Clocks)
		index.match(clocks)
		index.explainShortfall()
	}
	if f.stopped() {
		return nil
	}
	return f
}

func (f *Forest) hasRequestsToJoin() bool {
	isKubernetes := func(r *record.Record) bool { return r.Kind.IsKubernetes() }
	return !f.plan.etcdOnly && slices.ContainsFunc(f.Records, isKubernetes)
}

func (f *Forest) auditEvents() []*record.Record {
	return f.selected(func(r *record.Record) bool { return r.Kind == record.Audit })
}

func (f *Forest) stopped() bool { return f.ctx.Err() != nil }

func (f *Forest) selected(keep func(*record.Record) bool) (records []*record.Record) {
	for _, r := range f.Records {
		if keep(r) {
			records = append(records, r)
		}
	}
	return records
}

func abs(n int64) int64 { return max(n, -n) }
