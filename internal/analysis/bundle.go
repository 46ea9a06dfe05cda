package analysis

import (
	"iter"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// Traces is the part of [convert.Result] that loads traces, stalls and conditions on demand.
type Traces interface {
	Totals() spans.Totals
	Slowest() (convert.Ref, bool)
	TraceInfos() iter.Seq[convert.TraceInfo]
	Findings() iter.Seq[convert.TraceInfo]
	TraceInfo(convert.Ref) convert.TraceInfo
	Trace(convert.Ref) *spans.Trace
	AlignedTrace(convert.Ref) *spans.Trace
	Search(name string, prefix [spans.IDPrefixBytes]byte) (named, prefixed []convert.Ref)
	StallCount() int
	StallAt(index int) convert.Stall
	BriefStallAt(index int) convert.Stall
	StallNumber(index int) int
	ConditionCount() int
	ConditionAt(index int) spans.Condition
	BriefConditionAt(index int) spans.Condition
}

// A Bundle is what a report is made from. The lists are those of [convert.Result].
type Bundle struct {
	Traces
	Events  []spans.Event
	Errors  []spans.ErrorGroup
	Advice  []spans.Advice
	Cluster convert.Cluster
	Account convert.Account
}

// BundleOf returns the bundle that result holds.
func BundleOf(result *convert.Result) Bundle {
	return Bundle{result, result.Events, result.Errors, result.Advice, result.Cluster, result.Account}
}
