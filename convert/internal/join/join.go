// Package join builds trees out of records that share no id: etcd's records of one
// call, the blocks and audit event of one request, and a request and its calls.
//
// A wrong join is worse than none. Where rivals cannot be told apart, the request
// gets candidates instead of children.
package join

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/convert/internal/record"
)

// Options adjusts [Join].
type Options struct {
	// EtcdOnly stops after etcd's own records are put together.
	EtcdOnly bool
	// AlignClocks moves every process of a cluster onto one apiserver's clock.
	AlignClocks bool
}

// A Result is the trees, and what was learnt of the clocks.
type Result struct {
	// Roots are in order of start.
	Roots  []*record.Record
	Clocks []Clock
	Zones  []Zone
	// Drift is etcd's first warning that a peer's clock is off.
	Drift *record.Record
}

// A Zone is a time zone that the pairs proved for a log that shows none.
type Zone struct {
	Process *record.Process
	// By is how far its times were moved back, and Witness the log that proved it.
	By      time.Duration
	Witness string
	Pairs   int
}

// Join takes records in order of start, and uses their memory for its result.
func Join(records []*record.Record, options Options) Result {
	var result Result
	var has [record.Mark + 1]int
	for _, r := range records {
		has[r.Kind]++
	}
	records, result.Drift = assembleEtcd(records)
	if !options.EtcdOnly && has[record.Block]+has[record.Audit] > 0 {
		nestBlocks(records)
		if has[record.Audit] > 0 {
			result.Zones = zonesFromAudit(records)
			nestUnderAudit(records)
		}

		calls := newCallIndex(records)
		clocks := calls.estimateClocks()
		if zones := zonesFromClocks(records, clocks); len(zones) > 0 {
			result.Zones = append(result.Zones, zones...)
			calls = newCallIndex(records)
			clocks = calls.estimateClocks()
		}
		calls.match(clocks)
		relate(clocks)
		relatePeers(records, calls.members, clocks)
		if options.AlignClocks {
			align(records)
		}
		result.Clocks = clocks
	}
	result.Roots = slices.DeleteFunc(records, func(r *record.Record) bool { return r.Parent != nil })
	for i, root := range result.Roots {
		root.Index = int32(i)
	}
	return result
}
