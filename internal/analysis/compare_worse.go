package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A run has few stalls, so two runs with the same faults differ a lot by chance. A figure makes a run
// worse only if it has more than doubled, and has grown by an amount that matters.
const (
	// harmfulSeconds is Kubernetes' objective for the latency of a call.
	harmfulSeconds = 1
	// timeoutSeconds is how long the scheduler and the controller manager wait for a try at their leases.
	timeoutSeconds = 5
	// moreEvents is how much the count of an event that the base also has must grow. One fault can hit three nodes.
	moreEvents = 3
	// moreFailures is how much a count of failures must grow. A healthy cluster has a few, as clients come and go.
	moreFailures = 10
)

// failures are the kinds of event that count failed requests. Those inside a stall are not judged, since the stall is.
var failures = []spans.EventKind{
	spans.EventTimeout, spans.EventThrottled, spans.EventWebhookFailed, spans.EventHeartbeatFailed,
}

// damage lists the kinds of event whose harm outlasts a stall, the most serious first.
var damage = []spans.EventKind{
	spans.EventLeaderLost, spans.EventOOMKill, spans.EventRestart, spans.EventQuota, spans.EventNodeNotReady,
}

func grew(expected, now, leastGrowth float64) bool {
	return now > 2*expected && now-expected >= leastGrowth
}

func (c *Comparison) compareTotals() {
	stalled, longest := c.changeOf("stalled"), c.changeOf("stall")
	count := func(r *Run) amount { return amount{total: float64(r.Stalls.Len), largest: 1} }
	stalls := c.change(ByRun, "stalls", InStalls, count(c.Base), count(c.Now))
	if !c.SameLogs {
		stalled.Worse = grew(stalled.Expected, stalled.Now, harmfulSeconds)
		longest.Worse = grew(longest.Expected, longest.Now, timeoutSeconds)
		stalls.Worse = grew(stalls.Expected, float64(c.Now.untimed), moreEvents)
	}
	c.Totals = []Change{stalled, stalls, longest, c.changeOf("request"), c.changeOf("lease")}
}

// Stalled is the change in the time of all stalls.
func (c *Comparison) Stalled() Change { return c.Totals[0] }

func (c *Comparison) eventIsWorse(change Change) bool {
	kind := spans.EventKind(change.Name)
	switch {
	case slices.Contains(damage, kind):
		// A rollout or an orderly stop is no regression.
		unplanned := func(r *Run) float64 {
			return float64(TotalEvents(Where(r.Events, func(e spans.Event) bool { return !e.Planned }), kind).Count)
		}
		base, now := unplanned(c.Base), unplanned(c.Now)
		return base == 0 && now > 0 || grew(math.Ceil(c.expect(amount{total: base, largest: 1})), now, moreEvents)
	case slices.Contains(failures, kind):
		inStalls, elsewhere := c.Base.failingSeconds(kind)
		_, now := c.Now.failingSeconds(kind)
		return grew(c.expect(amount{total: inStalls + elsewhere}), now, moreFailures)
	}
	return false
}

// failingSeconds counts the failures of one kind, inside and outside stalls. It counts at most one a second, because a
// client that disconnects aborts all its requests at once.
func (r *Report) failingSeconds(kind spans.EventKind) (inStalls, elsewhere float64) {
	for _, event := range r.Events {
		seconds := float64(min(event.Count, 1+int(event.End.Sub(event.Time)/time.Second)))
		switch {
		case event.Kind != kind:
		case event.Stall == None:
			elsewhere += seconds
		default:
			inStalls += seconds
		}
	}
	return inStalls, elsewhere
}

// conditionIsWorse judges a cause that fails requests at once, and so makes no stall.
func (c *Comparison) conditionIsWorse(change Change) bool {
	isNew := !c.Base.causeTime(spans.Cause(change.Name)).found
	return isNew || grew(change.Expected, change.Now, moreFailures)
}

func (c *Comparison) causeIsWorse(change Change) bool {
	cause := spans.Cause(change.Name)
	// leastShare is how much the cause must grow, as a share of all the stalled time that was expected.
	leastShare := 0.0
	if change.Base > 0 {
		leastShare = 0.5 // one long stall more or less can double a single cause
	} else if amountOfTime(c.Now.observed[cause]).total < harmfulSeconds {
		leastShare = 0.1 // a cause that is only likely may be one of the base's faults under another name
	}
	// Stalls of the base with an unknown, related or candidate cause may have had this one, so they count as expected.
	possible := c.Base.suspected[cause]
	for _, total := range c.Base.Causes {
		eitherUnknown := total.Cause == spans.CauseUnknown || cause == spans.CauseUnknown
		if eitherUnknown || includes(total.Cause, cause) || includes(cause, total.Cause) {
			possible = append(possible, total.Periods...)
		}
	}
	expected := c.expect(amountOfTime(interval.Union(possible)))
	return grew(expected, change.Now, max(harmfulSeconds, leastShare*c.Stalled().Expected))
}
