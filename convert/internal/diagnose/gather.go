package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// gather puts the waits of one slice of time into stalls. For each wait that was made from a log line, it returns the
// stall by that line's fact.
func (p *controlPlane) gather(episodes []*episode, waits []*evidence.Wait) map[*evidence.Fact]*openStall {
	p.findings = slices.Grow(p.findings, len(waits))
	for _, w := range waits {
		if !w.Request && w.Fact == nil && !w.IsReadLoop() {
			p.findings = append(p.findings, RootFinding{w.Ref, ownFinding(&p.frame, episodes, w)})
			continue
		}
		v := weigh(&p.frame, episodes, w)
		p.turns[v.turn()] = append(p.turns[v.turn()], v)
	}
	stallOf := map[*evidence.Fact]*openStall{}
	for turn, verdicts := range p.turns {
		slices.SortStableFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.part.Start, b.part.Start) })
		for i := range verdicts {
			v := &verdicts[i]
			if stall := p.assign(v, episodes); v.Fact != nil {
				stallOf[v.Fact] = stall
			} else {
				p.findings = append(p.findings, RootFinding{v.Ref, stall.findingOf(v)})
			}
		}
		p.turns[turn] = verdicts[:0]
	}
	for _, stall := range p.stalls {
		stall.addEvidence()
	}
	return stallOf
}

const turnCount = 5

// turn says in which round a wait is assigned to a stall. Those that a condition explains go first, and failures last,
// so that each can join the stalls of the rounds before it.
func (v *verdict) turn() int {
	switch {
	case v.IsFailure() && v.best == nil && v.Family == spans.CauseUnknown:
		return 4
	case v.IsFailure():
		return 3
	case v.best != nil:
		return 0
	case v.Family != spans.CauseUnknown:
		return 1
	default:
		return 2
	}
}

// ownFinding returns the finding of a root that is no client's request, and so joins no stall.
func ownFinding(frame *evidence.Timeframe, episodes []*episode, w *evidence.Wait) Finding {
	if w.Member != nil {
		if v := weigh(frame, episodes, w); v.best != nil && v.sure {
			return newFinding(v.best.rule.cause, v.best.confidenceIn(w.During), 0)
		}
	}
	return newFinding(w.Family, w.Confidence, 0)
}

func (e *episode) confidenceIn(during interval.Interval) spans.Confidence {
	if evidence.Coverage(e.cover[proves], during) >= evidence.LeastCover {
		return spans.Observed
	}
	return spans.Likely
}

// assign adds a wait to a stall of the condition that explains it, if one does. It returns the stall, or nil.
func (p *controlPlane) assign(v *verdict, episodes []*episode) *openStall {
	w, e := v.Wait, v.best
	if e == nil {
		return p.chain(w)
	}
	c := p.conditionOf(e, episodes)
	stall := p.findStall(w, v.part, func(s *openStall) bool { return s.condition == c })
	if stall == nil && w.IsFailure() && w.Length() == 0 && e.lasts == 0 {
		// A caller gives up well after it began to wait, so this may be the failure of an earlier stall.
		if host := p.findHost(w); host != nil {
			return host
		}
	}
	if stall == nil && w.Request && w.MakesNoStall() {
		return nil
	}
	if stall == nil {
		stall = p.newStall(c.rule.cause, v.part)
		stall.condition = c
	}
	stall.episodes, stall.rivals = addNew(stall.episodes, e), addNew(stall.rivals, v.rivals...)
	stall.add(w, v.part)
	// A failure that is one of the condition's own facts was counted by [condition.count] already.
	countsIt := func(k clue) bool { return k.fails && k.fits(w.Fact) }
	isCounted := w.Fact != nil && slices.ContainsFunc(e.rule.clues, countsIt)
	if w.Failed && !w.Hidden && !isCounted {
		c.failures++
	}
	return stall
}

// chain adds a wait that no condition explains to a stall that it lies within, or else to a stall of such waits on
// its node. It returns that stall, or nil.
func (p *controlPlane) chain(w *evidence.Wait) *openStall {
	family, node := w.Family.Family(), w.Waiter.Location()
	if host := p.findHost(w); host != nil {
		if !w.IsFailure() {
			host.add(w, w.During.Within(host.Interval))
		}
		return host
	}
	if w.MakesNoStall() {
		return nil
	}
	stall := p.findStall(w, w.During, func(s *openStall) bool {
		return s.condition == nil && s.cause == family && (s.node == node || w.IsFailure())
	})
	if stall == nil {
		stall = p.newStall(family, w.During)
		stall.node = node
	}
	stall.add(w, w.During)
	if !w.IsFailure() || !stall.timed {
		stall.noteUnexplained(&p.frame, w)
	}
	return stall
}

// findHost returns the stall that a wait with no cause of its own belongs to, or nil. A request must lie mostly within
// the stall, on a node that waited in it. A failure may be logged by any process, in the stall or soon after.
func (p *controlPlane) findHost(w *evidence.Wait) *openStall {
	var host *openStall
	var most int64
	if !needsDatastore(w) {
		return nil
	}
	reach := w.During
	if w.IsFailure() {
		reach.Start -= evidence.RetryGap
	}
	for _, s := range p.stalls {
		isOtherLayer := !isDatastore(s.cause) && w.Family != spans.CauseUnknown
		if !s.Touches(reach) || s.cause == spans.CauseClient || isOtherLayer {
			continue
		}
		// A stall that is much shorter than a lease's renew deadline cannot have cost the lease.
		if w.IsFailure() && float64(s.Length()) < evidence.LeastCover*float64(w.During.Length()) {
			continue
		}
		failedInIt := w.IsFailure() && (s.timed || s.cause != w.Family && s.isStall())
		waitedInIt := w.During.MostlyIn(s.Interval) && slices.Contains(s.nodes, w.Waiter.Node)
		isIn := failedInIt || waitedInIt && (s.condition != nil || s.cause != w.Family)
		if overlap := reach.Within(s.Interval).Length(); isIn && (host == nil || overlap > most) {
			host, most = s, overlap
		}
	}
	return host
}

// findStall returns the latest open stall that passes a test and that a wait follows closely.
func (p *controlPlane) findStall(w *evidence.Wait, part interval.Interval, is func(*openStall) bool) *openStall {
	gap := evidence.Pause
	if w.IsFailure() {
		gap = evidence.RetryGap
	}
	var later *openStall
	for _, s := range slices.Backward(p.stalls) {
		switch {
		case !s.Touches(part.Widened(max(gap, s.gap()))) || !is(s):
		// A stall that began after the failure is only a fallback, since an earlier one is the likelier reason.
		case w.IsFailure() && s.Start > w.During.End:
			later = s
		default:
			return s
		}
	}
	return later
}

// newStall opens a stall, with the memory of one that has ended if there is one.
func (p *controlPlane) newStall(cause spans.Cause, during interval.Interval) *openStall {
	if len(p.spare) == 0 {
		p.spare = append(p.spare, new(openStall))
	}
	s := p.spare[len(p.spare)-1]
	p.lastID++
	*s = openStall{
		Interval: during, id: p.lastID, cause: cause, shown: interval.None, isInExcerpt: p.options.IsExcerpt,
		impact: s.emptied(), nodes: s.nodes[:0], episodes: s.episodes[:0], proved: s.proved[:0],
		best: strongest{matches: s.best.matches[:0]},
	}
	p.spare, p.stalls = p.spare[:len(p.spare)-1], append(p.stalls, s)
	return s
}
