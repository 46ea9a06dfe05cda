package convert

import (
	"sync/atomic"

	"github.com/retrospan/retrospan/convert/internal/diagnose"
	"github.com/retrospan/retrospan/internal/abort"
	"github.com/retrospan/retrospan/spans"
)

// ConditionCount is the length of [Result.Conditions], also where [Options.OnDemand] leaves that empty.
func (r *Result) ConditionCount() int { return len(r.listedConditions) }

// ConditionAt returns one of [Result.Conditions], also where [Options.OnDemand] leaves that empty.
func (r *Result) ConditionAt(index int) spans.Condition {
	return r.unpackCondition(r.listedConditions[index]).Condition
}

// BriefConditionAt is [Result.ConditionAt] for totals over many conditions, at a small part of its cost. It leaves out
// Reason, Culprit, Evidence and Advice.
func (r *Result) BriefConditionAt(index int) spans.Condition {
	return r.listedConditions[index].Brief()
}

func (r *Result) unpackCondition(packed *diagnose.PackedCondition) *diagnose.Condition {
	return abort.Must(r.packer.UnpackCondition(packed))
}

func (r *Result) listConditions() {
	r.listedConditions = r.conditions
	r.conditionLinks = make([]atomic.Pointer[spans.Link], len(r.conditions))
	hasService := func(service string) bool { return service == spans.ConditionService }
	for _, condition := range r.conditions {
		// Lines with no date give a condition no times, and so no span.
		if !condition.Start().IsZero() && r.filter.keeps(condition.Start(), condition.End(), hasService) {
			r.tracedConditions = append(r.tracedConditions, condition)
		}
	}
}
