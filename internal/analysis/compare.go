package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// A Comparison is what changed from a base run to the run now. It is the JSON of "diff".
type Comparison struct {
	Base, Now *Run `json:"-"`
	// SameLogs is set if two releases read the same logs, so that any difference comes from the release and not the
	// cluster.
	SameLogs bool `json:"-"`

	Version int    `json:"version"`
	Worse   bool   `json:"worse"`
	Verdict string `json:"verdict"`
	// Scale is this run's length divided by the base's, or 1 if they are about equal or unknown.
	Scale float64 `json:"length_ratio"`
	// Totals are of the whole run, and are given whether they changed or not.
	Totals []Change `json:"totals"`
	// Changes has those that make the run worse first, and then the largest.
	Changes []Change `json:"changes"`
	// NotCompared names what a saved summary lacks.
	NotCompared []string `json:"not_compared"`
	Notes       []string `json:"notes"`
}

// A Change is one figure in both runs.
type Change struct {
	By   Subject `json:"by"`
	Name string  `json:"name"`
	Unit Unit    `json:"unit"`
	Base float64 `json:"base"`
	// Expected is what the base would have had if it were as long as the run now.
	Expected float64 `json:"expected"`
	Now      float64 `json:"now"`
	// Worse is true if this change alone makes the run worse.
	Worse bool `json:"worse"`

	// size is the growth as a fraction of its subject's total, so that causes, events and clients can be ranked
	// together.
	size float64
}

// Growth is negative for a figure that fell.
func (c Change) Growth() float64 { return c.Now - c.Expected }

// A Subject is the sort of thing that changed, such as a cause or a client.
type Subject string

// A change is of the whole run, or of one cause, condition, kind of event, client, resource or step.
const (
	ByRun       Subject = "run"
	ByCause     Subject = "cause"
	ByCondition Subject = "condition" // the failures of a cause's unplanned conditions
	ByEvent     Subject = "event"
	ByClient    Subject = "client"
	ByResource  Subject = "resource"
	ByStep      Subject = "step"
)

// A Unit is what a figure is measured in.
type Unit string

// These are the values of "unit" in the JSON.
const (
	InSeconds    Unit = "seconds"
	InEvents     Unit = "events"
	InRequests   Unit = "requests"
	InStalls     Unit = "stalls"
	InConditions Unit = "conditions"
	InFailures   Unit = "failures"
	InShare      Unit = "share"
)

// leastListed is the least difference that is listed. Half a second is the least that the apiserver logs.
var leastListed = map[Unit]float64{
	InSeconds: 0.5, InEvents: 1, InRequests: 3, InStalls: 1, InFailures: 1, InShare: 0.1,
}

// Notable reports whether a figure differs by enough to be listed: a tenth, and the least for its unit.
func (c Change) Notable() bool {
	return math.Abs(c.Growth()) >= max(leastListed[c.Unit], max(c.Now, c.Expected)/10)
}

// Compare says what changed from a base run to the run now.
func Compare(base, now *Report) *Comparison {
	lacks := func(list string) bool { return base.lacks[list] || now.lacks[list] }
	c := &Comparison{Version: 1, Scale: lengthRatio(base, now)}
	c.NotCompared = Where([]string{"conditions", "events"}, lacks)
	if base.Release != now.Release {
		c.SameLogs = sameLogs(base, now)
		now = c.withoutNewSources(base, now)
	}
	c.Base, c.Now = newRun(base), newRun(now)
	c.compareTotals()
	c.list(ByCause, InSeconds, c.causeIsWorse)
	if !lacks("conditions") {
		c.list(ByCondition, InFailures, c.conditionIsWorse)
	}
	if !lacks("events") {
		c.list(ByEvent, InEvents, c.eventIsWorse)
	}
	if !base.Input.Redacted && !now.Input.Redacted {
		// If only one run counted fast requests too, times would not be comparable. Stalled requests are counted
		// instead.
		load := InRequests
		if !lacks("clients") && len(base.Clients)+len(now.Clients) > 0 && countsFast(base) == countsFast(now) {
			load = InSeconds
		}
		c.list(ByClient, load, nil)
		c.list(ByResource, load, nil)
		c.list(ByStep, InSeconds, nil)
	}
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return cmp.Or(trueFirst(a.Worse, b.Worse), cmp.Compare(b.size, a.size))
	})
	c.Worse = len(c.Reasons()) > 0
	return c
}

func countsFast(r *Report) bool {
	return slices.ContainsFunc(r.Clients, func(client spans.ClientLoad) bool { return client.Complete })
}

// Reasons returns the changes that make the run worse.
func (c *Comparison) Reasons() []Change {
	return Where(slices.Concat(c.Changes, c.Totals), func(change Change) bool { return change.Worse })
}

// lengthRatio returns the new run's length divided by the base's. It returns 1 if either is unknown, or if they are
// within a tenth of each other, since a log's first and last lines give the length no more exactly.
func lengthRatio(base, now *Report) float64 {
	if base.Input.Covered <= 0 || now.Input.Covered <= 0 {
		return 1
	}
	// A record is logged at its end, so a short log's stalls may begin before its first line.
	ratio := float64(max(now.Input.Covered, now.Stalled)) / float64(max(base.Input.Covered, base.Stalled))
	if ratio > 1/1.1 && ratio < 1.1 {
		return 1
	}
	return ratio
}

// expect scales an amount of the base to the new run's length. Stalls come in bursts, so a shorter run is still allowed
// the base's longest stall, or the base's worst stretch of the new run's length.
func (c *Comparison) expect(base amount) float64 {
	busiest := int64(0)
	for _, period := range base.periods {
		if c.Scale < 1 {
			window := interval.Interval{Start: period.Start, End: period.Start + int64(c.Now.Input.Covered)}
			busiest = max(busiest, interval.Covered(base.periods, window))
		}
	}
	return max(base.total*c.Scale, min(base.total, max(base.largest, Seconds(time.Duration(busiest)))))
}

func (c *Comparison) change(by Subject, name string, unit Unit, base, now amount) Change {
	expected := c.expect(base)
	if unit != InSeconds {
		expected = math.Ceil(expected) // or a slightly shorter run would have too many with the same count
	}
	return Change{By: by, Name: name, Unit: unit, Base: base.total, Expected: expected, Now: now.total}
}

// changeOf compares a figure that a limit can be set on.
func (c *Comparison) changeOf(name string) Change {
	figure, _ := findFigure(name)
	change := c.change(figure.by, name, figure.unit, figure.measure(c.Base.Report), figure.measure(c.Now.Report))
	if figure.isPeak {
		change.Expected = change.Base
	}
	return change
}

// Check tests a --fail-if limit against the comparison. It also returns the change in the limited figure or, for the
// limit "worse", the first change that makes the run worse. If Measured is empty, the caller describes that change.
func (c *Comparison) Check(limit Limit) (Check, Change) {
	check := Check{Limit: limit}
	var change Change
	if limit.figure != anyReason {
		change = c.changeOf(limit.figure)
		bound := limit.bound
		if limit.relative {
			bound *= change.Expected
		}
		check.Exceeded = change.Growth() > bound
		// A condition known only from single log lines has no length, but still exceeds a limit of 0.
		figure, _ := findFigure(limit.figure)
		now := figure.measure(c.Now.Report)
		if !check.Exceeded && bound == 0 && now.found && !figure.measure(c.Base.Report).found {
			check.Exceeded, check.Measured = true, now.words+"; the base has none"
		}
	} else if c.Worse {
		check.Exceeded, change = true, c.Reasons()[0]
	}
	// As in a summary, a lost leader election exceeds any limit on lease renewals.
	lost := c.changeOf(string(spans.EventLeaderLost))
	if change.Unit == InShare && !c.Base.lacks["events"] && lost.Growth() > 0 {
		check.Exceeded, change = true, lost
	}
	check.Exceeded = check.Exceeded && !c.SameLogs
	if reason := c.Now.cannotJudge(limit); reason != "" && (!check.Exceeded || c.Now.Input.Unmatched != "") {
		check.Unjudged = "in this run, " + reason
	} else if reason := c.Base.cannotJudge(limit); reason != "" && (!check.Exceeded || c.Base.lacks["conditions"]) {
		check.Unjudged = "in the base, " + reason
	} else if limit.figure == anyReason && !c.Worse && c.hasUncomparedFailures() {
		check.Unjudged = "a condition failed requests, and the base's summary has no conditions; save it again"
	}
	return check, change
}

// list adds the notable changes of one subject. With a nil isWorse, they never make the run worse.
func (c *Comparison) list(by Subject, unit Unit, isWorse func(Change) bool) {
	base, now := c.Base.amounts[measure{by, unit}], c.Now.amounts[measure{by, unit}]
	var changes []Change
	var allExpected, allNow float64
	for _, name := range plain.Distinct(slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(now))) {
		change := c.change(by, name, unit, base[name], now[name])
		changes = append(changes, change)
		allExpected += change.Expected
		allNow += change.Now
	}
	for _, change := range Where(changes, Change.Notable) {
		change.size = math.Abs(change.Growth()) / max(allExpected, allNow)
		change.Worse = isWorse != nil && !c.SameLogs && isWorse(change)
		c.Changes = append(c.Changes, change)
	}
}
