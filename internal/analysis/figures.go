package analysis

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A figure is a measurement of a report, such as its longest stall. --fail-if limits figures, and diff compares them.
type figure struct {
	by   Subject
	unit Unit
	// isPeak is set for a figure that does not grow with the length of the logs.
	isPeak  bool
	measure func(*Report) amount
}

// An amount is how much a report has of something, in its figure's unit.
type amount struct {
	total float64
	// largest is the largest single piece of the total: the longest stall, or one event.
	largest float64
	// periods are the merged intervals behind a total that is a time.
	periods []interval.Interval
	// found is set if the thing occurred at all, even if its total is zero.
	found bool
	words string
}

var figures = map[string]figure{
	"stall":     {ByRun, InSeconds, true, longestStall},
	"stalled":   {ByRun, InSeconds, false, stalledTime},
	"request":   {ByRun, InSeconds, true, slowestRequest},
	"lease":     {ByRun, InShare, true, leaseShare},
	"condition": {ByRun, InConditions, false, unplannedConditions},
}

// findFigure returns the figure of a name, which may be that of a kind of event or of a cause.
func findFigure(name string) (_ figure, known bool) {
	if kind := spans.EventKind(name); slices.Contains(spans.EventKinds(), kind) {
		return figure{ByEvent, InEvents, false, func(r *Report) amount { return r.eventCount(kind) }}, true
	}
	if cause := spans.Cause(name); slices.Contains(spans.Causes(), cause) {
		return figure{ByCause, InSeconds, false, func(r *Report) amount { return r.causeTime(cause) }}, true
	}
	found, known := figures[name]
	return found, known
}

// Figure returns one of the report's figures by its name in --fail-if, such as "stalled".
func (r *Report) Figure(name string) float64 { return figures[name].measure(r).total }

// amountOfTime measures periods that may overlap.
func amountOfTime(periods []interval.Interval) amount {
	measured := amount{found: len(periods) > 0}
	for _, period := range periods {
		measured.largest = max(measured.largest, Seconds(time.Duration(period.Length())))
	}
	measured.periods = interval.Union(periods)
	measured.total = Seconds(time.Duration(interval.Total(measured.periods)))
	return measured
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return "an unknown time"
	}
	return t.UTC().Format(time.DateTime) + " UTC"
}

func longestStall(r *Report) amount {
	if r.Stalls.Len == 0 {
		return amount{words: "there was no stall"}
	}
	stall := r.Stalls.At(0)
	words := fmt.Sprintf("the longest stall lasted %s (%s, from %s)",
		plain.Duration(stall.Length), stall.Cause, stamp(stall.Start))
	return amount{total: Seconds(stall.Length), found: true, words: words}
}

func stalledTime(r *Report) amount {
	measured := amountOfTime(slices.Clone(r.StalledTime))
	measured.words = fmt.Sprintf("stalls lasted %s in all", plain.Duration(r.Stalled))
	return measured
}

func slowestRequest(r *Report) amount {
	if r.Slowest == nil {
		return amount{words: "there was no slow request"}
	}
	words := fmt.Sprintf("the slowest request took %s (%s, from %s)",
		plain.Duration(r.Slowest.Length), r.Slowest.Name, stamp(r.Slowest.Start))
	return amount{total: Seconds(r.Slowest.Length), words: words}
}

func leaseShare(r *Report) amount {
	lease := r.WorstLease
	if lease == nil || lease.Share == nil {
		return amount{words: "no leader's lease was renewed slowly"}
	}
	length := plain.Duration(lease.Worst)
	words := fmt.Sprintf("renewing the lease %s took %s, %s of the deadline", lease.Name, length, lease.Used())
	if lease.TimedOut {
		words = fmt.Sprintf("a try at renewing the lease %s timed out after %s", lease.Name, length)
	}
	return amount{total: float64(*lease.Share), words: words}
}

func unplannedConditions(r *Report) amount {
	unplanned := Where(r.Conditions, func(c Condition) bool { return !c.Planned })
	if len(unplanned) == 0 {
		return amount{words: "there was no unplanned condition"}
	}
	first := unplanned[0].Whole()
	words := fmt.Sprintf("%s; the first is %s from %s: %s",
		plain.Count(len(unplanned), "unplanned condition"), first.Cause, stamp(first.Start), first.Reason)
	return amount{total: float64(len(unplanned)), largest: 1, words: words}
}

// causeTime is the time of the stalls and the unplanned conditions of a cause, or of all in a family.
func (r *Report) causeTime(cause spans.Cause) amount {
	var periods []interval.Interval
	for _, total := range r.Causes {
		if includes(cause, total.Cause) {
			periods = append(periods, total.Periods...)
		}
	}
	periods = interval.Union(periods)
	for _, condition := range r.Conditions {
		if !condition.Planned && includes(cause, condition.Cause) {
			periods = append(periods, Between(condition.Start, condition.End))
		}
	}
	measured := amountOfTime(periods)
	measured.words = fmt.Sprintf("%s was not found", cause)
	if measured.found {
		measured.words = fmt.Sprintf("%s was found, for %s in all", cause, plain.Duration(FromSeconds(measured.total)))
	}
	return measured
}

func (r *Report) eventCount(kind spans.EventKind) amount {
	total := TotalEvents(r.Events, kind)
	if total.First == nil {
		return amount{words: "none was logged"}
	}
	words := fmt.Sprintf("%s logged; %s", plain.Number(total.Count), describeEvent(total.First))
	return amount{total: float64(total.Count), largest: 1, words: words}
}

func describeEvent(event *spans.Event) string {
	return fmt.Sprintf("at %s %s %s", stamp(event.Time), event.Process, event.Detail)
}
