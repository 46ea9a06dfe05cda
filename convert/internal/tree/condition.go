package tree

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// ConditionProcess is the resource of a condition's trace.
var ConditionProcess = &spans.Process{Service: spans.ConditionService}

// Condition builds and seals a condition's trace: one span for as long as it lasted, over the lines that show it.
func Condition(condition *diagnose.Condition, roots Roots) *spans.Trace {
	root := &spans.Span{
		Name: string(condition.Cause), Kind: spans.KindCondition, SpanKind: trace.SpanKindInternal,
		Start: condition.Start, End: condition.End, Process: ConditionProcess,
	}
	memory := keptArenas.Get().(*arena)
	defer keptArenas.Put(memory)
	addCondition(memory.open(root), &condition.Condition)
	memory.close(attributesOf(root), 0)
	newStallBuilder(roots, memory).addEvidence(root, condition.Evidence, condition.Cited)
	return memory.newTrace(root)
}

func addCondition(attrs *attrlist.List, condition *spans.Condition) {
	attrs.AddString(causeKey, string(condition.Cause))
	attrs.AddString(confidenceKey, string(condition.Confidence))
	attrs.AddString(attrlist.NewKey("retrospan.condition.reason"), condition.Reason)
	attrs.AddBool(attrlist.NewKey("retrospan.condition.standing"), condition.Standing)
	attrs.AddBool(attrlist.NewKey("retrospan.condition.planned"), condition.Planned)
	attrs.AddInt(attrlist.NewKey("retrospan.condition.failures"), int64(condition.Failures))
	attrs.AddIfKnown(attrlist.NewKey("retrospan.condition.node"), condition.Node)
	attrs.AddIfKnown(attrlist.NewKey("retrospan.condition.service"), condition.Service)
	attrs.AddIfKnown(attrlist.NewKey("retrospan.condition.culprit"), condition.Culprit)
	if len(condition.Advice) > 0 {
		attrs.AddIfKnown(attrlist.NewKey("retrospan.condition.advice"), condition.Advice[0].Text)
	}
}
