package analysis

import (
	"iter"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// Traces is the part of [convert.Result] that goes through the records, or brings back what that has put away.
type Traces interface {
	TraceInfos() iter.Seq[convert.TraceInfo]
	TraceInfo(convert.Ref) convert.TraceInfo
	Trace(convert.Ref) *spans.Trace
	Named(id string) []convert.Ref
	StallCount() int
	StallAt(index int) convert.Stall
	ConditionCount() int
	ConditionAt(index int) spans.Condition
	StallNumber(convert.Ref) int
	StepTimes() []convert.StepTime
	Clients() []convert.ClientLoad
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

// BundleOf returns the bundle that result holds, on the apiserver's clock.
func BundleOf(result *convert.Result) Bundle {
	return Bundle{
		Traces: alignedTraces{result}, Events: result.Events,
		Errors: result.Errors, Advice: result.Advice, Cluster: result.Cluster, Account: result.Account,
	}
}

// Records describes the traces that were logged, in about the order of their starts.
// Those of stalls, conditions and events follow them, and are left out.
func Records(traces Traces) iter.Seq[convert.TraceInfo] {
	return func(yield func(convert.TraceInfo) bool) {
		for info := range traces.TraceInfos() {
			if info.Kind.IsFinding() || !yield(info) {
				return
			}
		}
	}
}

// alignedTraces gives traces on the apiserver's clock, which stalls use.
type alignedTraces struct{ *convert.Result }

func (a alignedTraces) Trace(ref convert.Ref) *spans.Trace { return a.AlignedTrace(ref) }
