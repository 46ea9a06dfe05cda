package analysis

import (
	"slices"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A Run is a report with its amounts by name, as a comparison needs them.
type Run struct {
	*Report
	amounts map[measure]map[string]amount
	// For each cause, observed has the stalls in which a log line proves it, and suspected those in which it is only a
	// candidate.
	observed, suspected map[spans.Cause][]interval.Interval
	// untimed counts the stalls that are known only from errors, and have no length.
	untimed int
}

type measure struct {
	by   Subject
	unit Unit
}

func newRun(r *Report) *Run {
	run := &Run{Report: r, amounts: map[measure]map[string]amount{{ByCause, InSeconds}: {}}}
	run.observed, run.suspected = map[spans.Cause][]interval.Interval{}, map[spans.Cause][]interval.Interval{}
	for _, total := range r.Causes {
		run.amounts[measure{ByCause, InSeconds}][string(total.Cause)] = amountOfTime(slices.Clone(total.Periods))
	}
	for _, stall := range r.Stalls.All {
		run.addStall(stall)
	}
	for _, c := range r.Conditions {
		if !c.Planned && c.Stalls == 0 {
			run.add(measure{ByCondition, InFailures}, string(c.Cause), float64(c.Failures), float64(c.Failures))
		}
	}
	for _, event := range r.Events {
		run.add(measure{ByEvent, InEvents}, string(event.Kind), float64(event.Count), 1)
	}
	for _, client := range r.Clients {
		run.add(measure{ByClient, InSeconds}, client.Name, Seconds(client.Time), 0)
		run.add(measure{ByResource, InSeconds}, client.Resource, Seconds(client.Time), 0)
	}
	for _, step := range r.Steps {
		run.add(measure{ByStep, InSeconds}, step.Service+": "+step.Name, Seconds(step.Wall), Seconds(step.Longest))
	}
	return run
}

func (r *Run) addStall(stall *Stall) {
	if stall.Length == 0 {
		r.untimed++
	}
	if stall.Confidence == spans.Observed {
		r.observed[stall.Cause] = append(r.observed[stall.Cause], Between(stall.Start, stall.End))
	}
	for _, cause := range stall.Candidates {
		r.suspected[cause] = append(r.suspected[cause], Between(stall.Start, stall.End))
	}
	for _, count := range stall.Clients {
		r.add(measure{ByClient, InRequests}, count.Name, float64(count.Requests), 1)
	}
	for _, count := range stall.Resources {
		r.add(measure{ByResource, InRequests}, count.Name, float64(count.Requests), 1)
	}
}

// add adds to a name's total, and updates its largest single piece. It ignores an empty name.
func (r *Run) add(of measure, name string, more, piece float64) {
	if r.amounts[of] == nil {
		r.amounts[of] = map[string]amount{}
	}
	if before := r.amounts[of][name]; name != "" {
		r.amounts[of][name] = amount{total: before.total + more, largest: max(before.largest, piece)}
	}
}
