package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A condition gathers the episodes of one cause in one scope. It stays open while more may follow.
type condition struct {
	interval.Interval
	fault
	best strongest
	// gap is the longest pause after which another episode still belongs to this condition.
	gap    int64
	closed bool
	// standsAlone is set once the condition is worth reporting even if it delayed no request.
	standsAlone bool
	// planned is set once a fact shows a deliberate action, and crashed once a process stopped without one.
	planned, crashed bool
	failures         int
	// stalls are the condition's stalls that have ended, and are not yet handed to the caller. A long condition is
	// handed over in parts, and published is the time up to which that is done.
	stalls     []*PackedStall
	published  int64
	latestPart *spans.Link
}

// extendConditions assigns each episode that overlaps a slice of time to a condition, and counts its failures.
func (p *controlPlane) extendConditions(episodes []*episode, slice interval.Interval) {
	for _, e := range episodes {
		if e.Start < slice.End && e.End >= slice.Start {
			p.conditionOf(e, episodes)
			e.condition.count(e, slice)
		}
	}
}

func (p *controlPlane) conditionOf(e *episode, episodes []*episode) *condition {
	if e.condition != nil {
		return e.condition
	}
	if election := e.mendedBy(episodes); election != nil {
		e.condition = p.conditionOf(election, episodes)
		e.condition.End = max(e.condition.End, e.End)
		return e.condition
	}
	at := slices.IndexFunc(p.conditions, func(c *condition) bool {
		if c.fault != e.fault {
			return false
		}
		// A process that has started again refuses connections for a moment more.
		return c.Widened(evidence.LastingFailures).Touches(e.Interval) ||
			!c.closed && c.Widened(c.gap).Touches(e.Interval)
	})
	if at < 0 {
		at = len(p.conditions)
		p.conditions = append(p.conditions, &condition{Interval: e.Interval, fault: e.fault, published: e.Start})
		if until, found := p.published[e.fault]; found {
			p.conditions[at].published = max(e.Start, until)
		}
	}
	c := p.conditions[at]
	e.condition, c.closed = c, e.closed && e.End >= c.End || c.closed && e.End <= c.End
	c.Interval, c.gap = interval.Hull(c.Interval, e.Interval), max(c.gap, e.lasts, evidence.RetryGap)
	// A process that the fault crashed logs nothing until it restarts, so the condition must outlast the back-off.
	if e.isNotable && e.rule.staysUntilMended {
		c.gap = max(c.gap, evidence.BackOffGap)
	}
	var notable notability
	for _, m := range e.matches {
		c.best.add(m)
		c.planned = c.planned || m.Planned || m.clue.planned
		c.crashed = c.crashed || m.Kind == evidence.Stopped && !m.Planned
		if notable == never || m.clue.alone != never && m.clue.alone < notable {
			notable = m.clue.alone
		}
	}
	c.standsAlone = c.standsAlone || e.isNotable || notable.isMetBy(e, p.options.IsExcerpt)
	return c
}

// mendedBy returns the election at the start of a member's short outage, or nil. A leader that dies and is back
// soon is one incident, not two.
func (e *episode) mendedBy(episodes []*episode) *episode {
	if e.rule.cause != spans.CauseEtcdDown || e.Length() > evidence.QuickRestart {
		return nil
	}
	for _, other := range episodes {
		isElection := other.rule.cause == spans.CauseEtcdElection && !other.matches[0].clue.planned
		if isElection && other.scope == e.scope && other.isNear(interval.Interval{Start: e.Start, End: e.Start}) {
			return other
		}
	}
	return nil
}

// count adds the failures that an episode's lines tell of in one slice.
func (c *condition) count(e *episode, slice interval.Interval) {
	for _, m := range e.matches {
		if !m.clue.fails || m.Planned || !isDueIn(slice, m.Fact) {
			continue
		}
		// A single stop is no failure. Each further stop in a loop is a start that failed.
		if m.Kind == evidence.Stopped {
			c.failures += m.Count - 1
		} else {
			c.failures += max(m.Count, 1)
		}
	}
}

// publish adds a condition to the results, if it is worth reporting. Of one that was published before, it adds only the
// time since then.
func (p *controlPlane) publish(c *condition) {
	during := interval.Interval{Start: max(c.Start, min(c.published, c.End)), End: c.End}
	best := c.best.first()
	// An apiserver that starts before its datastore is refused until that is ready.
	isBlip := c.closed && c.failures == 0 && (during.Length() < evidence.ShortestStall || best.clue.is == hints)
	isNew := c.published <= c.Start || during.Length() > 0
	isKept := p.options.Keep(&cmp.Or(c.scope.process, best.Process()).Process, during)
	if len(c.stalls) == 0 && (!c.standsAlone || isBlip || !isNew || !isKept) {
		return
	}
	if p.isLive && c.latestPart == nil {
		c.latestPart = new(spans.Link)
	}
	d := p.detailsOf(c, c.best)
	out := &PackedCondition{
		packed: packed{
			Cause: c.rule.cause, Planned: c.isPlanned(), confidence: confidenceCode(best.confidence()),
			failures: int32(c.failures), details: p.packer.pack(d),
			during: interval.Interval{Start: max(during.Start, 0), End: max(during.End, 0)},
		},
		standing:   c.Length() >= evidence.Standing || c.rule.staysUntilMended && !c.closed && p.isAtEnd(c),
		latestPart: c.latestPart, stalls: c.stalls,
	}
	if len(d.known.AtFault) == 1 {
		out.atFault = d.known.AtFault[0]
	}
	if out.Cause == spans.CauseOOM {
		isKill := best.Title == record.OOMKill.String()
		out.oom = &oomLine{best.Source.File, int(best.Line), out.during.Start / record.Second, isKill}
	}
	p.settled.Conditions = append(p.settled.Conditions, out)
	c.stalls, c.failures, c.published = nil, 0, max(c.End, c.Start+1)
	if best.Kind == evidence.Stopped || best.Kind == evidence.Killed {
		p.published[c.fault] = c.published
	}
}

// isAtEnd reports whether a condition's lines go on until the logs end.
func (p *controlPlane) isAtEnd(c *condition) bool {
	return c.End > 0 && p.model.Extent().End <= c.End+evidence.ProbeGap
}

func (c *condition) isPlanned() bool { return c.planned && !c.crashed }

// atFault returns the processes that a condition is known to be in.
func (c *condition) atFault() []*record.Process {
	if c.scope.process != nil {
		return []*record.Process{c.scope.process}
	}
	var writers []*record.Process
	for _, m := range c.best.matches {
		if m.clue.blamesWriter {
			writers = addNew(writers, m.Process())
		}
	}
	return writers
}

// An oomLine is the first line of evidence that a process ran out of memory.
type oomLine struct {
	file string
	line int
	// start is when the condition began, in seconds.
	start  int64
	isKill bool
}

// withoutCopies drops the out-of-memory conditions that have no stall and only repeat another. One kill ends every
// component of a program such as k3s, and dmesg's undated kills may be in a journal too.
func withoutCopies(conditions []*PackedCondition, events []*Event) []*PackedCondition {
	told := map[oomLine]bool{}
	for _, c := range conditions {
		if c.oom != nil && len(c.stalls) > 0 {
			told[*c.oom] = true
		}
	}
	return slices.DeleteFunc(conditions, func(c *PackedCondition) bool {
		if c.oom == nil || len(c.stalls) > 0 {
			return false
		}
		isItsEvent := func(e *Event) bool { return e.File == c.oom.file && e.Line == c.oom.line }
		isCopy := told[*c.oom] || c.oom.isKill && c.Start().IsZero() && !slices.ContainsFunc(events, isItsEvent)
		told[*c.oom] = true
		return isCopy
	})
}
