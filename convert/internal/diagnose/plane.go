package diagnose

import (
	"math"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/lifecycle"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
)

// A controlPlane is the state of the diagnosis for the processes of one cluster.
type controlPlane struct {
	*Diagnoser
	state *evidence.State

	waits queue[*evidence.Wait]
	work  queue[*evidence.Work]
	facts queue[*evidence.Fact]
	// foreseen is empty unless the logs are live. See [Diagnoser.Foresee].
	foreseen evidence.Batch
	// decided is the time up to which causes have been decided. Nothing that ended before settledUntil can still grow.
	decided, settledUntil int64

	history *lifecycle.History
	// stopStalls has the stall that brought on each stop, until the stop is final and is one of stopEvents.
	stopStalls map[stopKey]StallID
	stopEvents []*Event
	// published is the time up to which each condition caused by a stop has been published. Every exit in a crash loop
	// makes a condition that starts with the loop, and the earlier part must not be reported again.
	published map[fault]int64

	conditions []*condition
	stalls     []*openStall
	events     eventLog
	warnings   warnings
	settled    Diagnosis
	// signs and sawFatal are kept only for a few pasted lines. See picked.go.
	signs    []*condition
	sawFatal bool
}

func newControlPlane(d *Diagnoser, anchor *record.Process) *controlPlane {
	return &controlPlane{
		Diagnoser: d, state: evidence.NewState(d.model, anchor), decided: math.MinInt64,
		history: lifecycle.New(d.model), stopStalls: map[stopKey]StallID{}, published: map[fault]int64{},
	}
}

// advance decides each slice whose facts are all known. Slices lie on a fixed grid, and empty ones are skipped.
func (p *controlPlane) advance(until int64) {
	pace := p.options.Pace
	for {
		next := p.facts.nextDue(p.waits.nextDue(until - pace.LookAhead))
		start := max(next-next%pace.Slice, p.decided)
		if start > until-pace.Slice-pace.LookAhead {
			break
		}
		p.settle(start)
		p.decide(interval.Interval{Start: start, End: start + pace.Slice})
	}
	p.settle(until - pace.Slice - pace.LookAhead)
}

func (p *controlPlane) decide(slice interval.Interval) {
	around := interval.Interval{Start: slice.Start - evidence.LookBack, End: slice.End + p.options.Pace.LookAhead}
	entered := evidence.Batch{Waits: p.waits.slide(around), Work: p.work.slide(around), Facts: p.facts.slide(around)}
	p.state.Forget(around.Start)
	p.state.Learn(entered)
	p.reportStops(p.history.Add(entered.Facts, around.Start))
	known := evidence.Batch{Waits: p.waits.near, Work: p.work.near, Facts: p.facts.near}
	if p.isLive {
		// Live logs with a backlog may reach hours ahead, so only the records just past the slice are taken.
		until := slice.End + evidence.RetryGap
		known.Waits, known.Work = p.waits.with(p.foreseen.Waits, until), p.work.with(p.foreseen.Work, until)
		known.Facts = p.facts.with(p.foreseen.Facts, until)
	}
	known.Facts = slices.Concat(known.Facts, p.stopFacts(around))
	evidence.Sort(known.Facts)
	frame := &p.frame
	frame.Examine(p.state, known)

	waits, lines := p.waits.takeDue(entered.Waits, slice.End), p.facts.takeDue(entered.Facts, slice.End)
	for _, loss := range frame.Of(evidence.LeaseLost) {
		if isDueIn(slice, loss) {
			lines = append(lines, loss)
		}
	}
	if p.options.IsFewLines {
		p.noteSigns()
	}
	episodes := fold(frame)
	p.extendConditions(episodes, slice)
	for _, wait := range frame.WaitsShownBy(lines) {
		wait.Hidden = !p.options.Keep(&wait.Waiter.Process, wait.During)
		waits = append(waits, wait)
	}
	stallOf := p.gather(episodes, waits)
	p.report(lines, stallOf)
	p.tieStops(slice, stallOf)
	p.decided = slice.End
}

// settle closes the stalls, conditions and events that ended so long before now that they cannot grow.
func (p *controlPlane) settle(now int64) {
	before := now - p.options.Pace.Linger
	var stalls []*openStall
	stalls, p.stalls = split(nil, p.stalls, func(s *openStall) bool {
		longest := p.options.Pace.Longest
		return s.End+s.gap() < before && !p.mayGrow(s) || longest > 0 && s.Length() >= longest
	})
	for _, stall := range stalls {
		if stall.isStall() {
			p.closeStall(stall)
		}
	}
	p.spare = append(p.spare, stalls...)
	var conditions []*condition
	conditions, p.conditions = split(nil, p.conditions, func(c *condition) bool {
		isItsStall := func(s *openStall) bool { return s.condition == c }
		return c.End+c.gap < before && !slices.ContainsFunc(p.stalls, isItsStall)
	})
	for _, condition := range conditions {
		p.publish(condition)
	}
	p.settled.Events = append(p.settled.Events, p.events.settle(before)...)
	p.settledUntil = before
}

// mayGrow reports whether a stall in live logs may get more requests: one is known to have been waiting during it, and
// has no cause yet.
func (p *controlPlane) mayGrow(s *openStall) bool {
	if !p.isLive {
		return false
	}
	waitedThen := func(w *evidence.Wait) bool { return w.Request && w.During.Touches(s.Widened(evidence.Pause)) }
	anyWaitedThen := func(waits []*evidence.Wait) bool { return slices.ContainsFunc(waits, waitedThen) }
	return anyWaitedThen(p.waits.undecided) || anyWaitedThen(p.waits.ahead) || anyWaitedThen(p.foreseen.Waits)
}

// take moves the stalls, conditions and events that are final into a diagnosis.
func (p *controlPlane) take(into *Diagnosis) {
	for _, condition := range p.conditions {
		if len(condition.stalls) > 0 || condition.End-condition.published >= evidence.Standing {
			p.publish(condition)
		}
	}
	p.reportStops(p.history.Take(p.settledUntil))
	events := slices.DeleteFunc(append(p.settled.Events, p.stopEvents...), func(e *Event) bool {
		return !p.options.Keep(e.Process, interval.Interval{Start: e.Time.UnixNano(), End: e.End.UnixNano()})
	})
	into.Stalls, into.Events = append(into.Stalls, p.settled.Stalls...), append(into.Events, events...)
	into.Conditions = append(into.Conditions, withoutCopies(p.settled.Conditions, events)...)
	p.settled, p.stopEvents = Diagnosis{}, nil
}
