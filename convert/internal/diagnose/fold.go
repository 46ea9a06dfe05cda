package diagnose

import (
	"cmp"
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// A scope is where a condition is: in one process, or in something that has only a name, such as a webhook or
// a member whose log is missing. The zero scope is the whole control plane.
type scope struct {
	process *record.Process
	name    string
}

// A fault is a cause together with the process or the cluster that it is in.
type fault struct {
	rule  *rule
	scope scope
}

// A match is a fact, together with the clue of a rule that it fits.
type match struct {
	*evidence.Fact
	clue  *clue
	scope scope
}

// An episode is an unbroken stretch of one condition, as one timeframe shows it.
type episode struct {
	interval.Interval
	fault
	matches []match
	// cover has, for each strength of evidence, the time that facts of at least that strength cover.
	cover [proves + 1][]interval.Interval
	// near is the time that any of the facts tell of, widened because queues take a while to build and to drain.
	near []interval.Interval
	// lasts is the longest that any of its facts stays in force.
	lasts int64
	// isNotable is set if the episode caused something that would have been reported by itself, such as a crash.
	isNotable bool
	closed    bool
	condition *condition
}

// fold returns the episodes of a timeframe. It takes the rules in order, so that an episode is known before the
// facts that it may have brought on, and a rule's weak clues last, so that its own strong ones can explain them.
func fold(frame *evidence.Timeframe) []*episode {
	var episodes []*episode
	var matches []match
	for i := range rules {
		for _, weak := range [...]bool{false, true} {
			inTurn := func(c *clue) bool { return c.is == closes || c.alone != picked && (c.is == hints) == weak }
			matches = slices.DeleteFunc(rules[i].match(matches[:0], frame, inTurn), func(m match) bool {
				if m.clue.is == closes {
					return false
				}
				origin := originOf(frame, episodes, rules[i].cause, m)
				if origin != nil && m.clue.alone == once {
					origin.isNotable = true
				}
				return origin != nil
			})
			if len(matches) > 0 {
				episodes = append(episodes, rules[i].chain(matches)...)
			}
		}
	}
	return episodes
}

// match returns the facts that fit some of the rule's clues, in order of time. It appends to a list that must be empty.
func (r *rule) match(matches []match, frame *evidence.Timeframe, takes func(*clue) bool) []match {
	for i := range r.clues {
		c := &r.clues[i]
		facts := frame.Of(c.kind)
		if c.kind == anyLine {
			facts = frame.FailingWith(c.reason)
		}
		for _, fact := range facts {
			if !takes(c) || !c.fits(fact) {
				continue
			}
			if at, found := c.locate(frame, fact); found {
				matches = append(matches, match{fact, c, at})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.During.Start, b.During.Start) })
	return matches
}

// originOf returns the episode that brought on a fact, or nil. Such a fact is a symptom, and proves no cause of its
// own.
func originOf(frame *evidence.Timeframe, episodes []*episode, cause spans.Cause, m match) *episode {
	sufferer := cmp.Or(m.scope.process, m.Process())
	for _, e := range episodes {
		coversIt := e.isNear(m.During) && evidence.Coverage(e.near, m.During) >= 2*evidence.LeastCover
		if !coversIt && !e.ranOutTimeOf(m) {
			continue
		}
		isEffect := slices.Contains(e.rule.bringsOn, cause) || m.clue.is == hints && cause == e.rule.cause
		// A fatal error that only hints at its cause is better explained by a lasting fault that was under way.
		diedOfIt := m.clue.is == hints && e.rule.staysUntilMended && e.ranOutTimeOf(m)
		if diedOfIt || isEffect && e.isWhere(m, sufferer) {
			return e
		}
		// A fault explains another process's fact only if it holds that process up, and never a fact about its disk or
		// CPU.
		isOwnTrouble := e.lasts == 0 && (sufferer.Component == record.Etcd || cause == spans.CauseAPIServerStarved)
		mayReach := isEffect && !isOwnTrouble || m.clue.is == hints && evidence.IsEtcd(cause)
		if mayReach && e.rule.holds(frame, e, waitOf(sufferer, m)) > offPath {
			return e
		}
	}
	return nil
}

// ranOutTimeOf reports whether a match is the exit of a process that was still retrying after the episode's errors.
// Retries back off, so the last error is logged seconds before the process gives up.
func (e *episode) ranOutTimeOf(m match) bool {
	isEnd := m.Kind == record.Fatal || m.Kind == evidence.Stopped
	return isEnd && e.lasts > 0 && !e.closed && e.Start <= m.During.Start && m.During.Start <= e.End+evidence.RetryGap
}

// isWhere reports whether an episode applies at the place of a fact. A load on the whole cluster applies everywhere. A
// recurring error does not, even if its scope is the whole control plane.
func (e *episode) isWhere(m match, sufferer *record.Process) bool {
	switch {
	case e.scope == m.scope, m.scope == scope{} && m.Wait == nil && e.scope != scope{}:
		return true
	case e.scope.process != nil:
		return sameNode(e.scope.process, sufferer)
	default:
		return e.scope == scope{} && e.lasts == 0
	}
}

// waitOf returns the wait that a fact is about. If it has none, it makes up a failed wait for etcd at the fact's time.
func waitOf(sufferer *record.Process, m match) *evidence.Wait {
	if m.Wait != nil {
		return m.Wait
	}
	wait := &evidence.Wait{During: m.During, Whole: m.During, Family: spans.CauseEtcd, Waiter: sufferer, Failed: true}
	if sufferer.Component == record.Etcd {
		wait.Member = sufferer
	}
	return wait
}

func sameNode(a, b *record.Process) bool { return a == b || a.Node == b.Node }

// chain makes an episode of the matches in one scope that follow each other closely.
func (r *rule) chain(matches []match) []*episode {
	var episodes []*episode
	latest := map[scope]*episode{}
	for _, m := range matches {
		e := latest[m.scope]
		goesOn := e != nil && !e.closed && m.During.Start-e.End <= max(e.lasts, evidence.Drain)
		switch {
		case m.clue.is == closes && goesOn && e.lasts > 0:
			e.End, e.closed = max(e.End, m.During.End), true
		case m.clue.is == closes:
		case goesOn:
			e.Interval, e.matches = interval.Hull(e.Interval, m.During), append(e.matches, m)
			e.lasts = max(e.lasts, m.clue.lasts)
		default:
			e = &episode{Interval: m.During, fault: fault{r, m.scope}, matches: []match{m}, lasts: m.clue.lasts}
			latest[m.scope], episodes = e, append(episodes, e)
		}
	}
	for _, e := range episodes {
		e.measure()
	}
	return episodes
}

func (e *episode) measure() {
	for _, m := range e.matches {
		during := interval.Interval{Start: m.During.Start, End: max(m.During.End, m.During.Start+1)}
		if m.clue.lasts > 0 {
			during.End = max(during.End, e.End)
		}
		for level := hints; level <= m.clue.is; level++ {
			e.cover[level] = interval.Extend(e.cover[level], during)
		}
		near := during.Widened(evidence.Drain)
		if m.clue.lasts > 0 && m.Reason != record.NoReason {
			// An error is logged only as a call gives up, so the fault began earlier.
			near.Start = during.Start - evidence.LastingFailures
		}
		e.near = interval.Extend(e.near, near)
	}
	e.near = interval.Union(e.near)
}

func (e *episode) isNear(during interval.Interval) bool {
	return e.near[0].Start <= during.End && during.Start <= e.End+evidence.Drain
}

// strengthIn returns the strength of the episode's best fact in or near a stretch of time.
func (e *episode) strengthIn(during interval.Interval) strength {
	level := proves
	for level > hints && interval.Covered(e.cover[level], during.Widened(evidence.Drain)) == 0 {
		level--
	}
	return level
}
