package diagnose

import (
	"slices"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// An openStall is a stall that may still grow: waits that follow each other closely.
type openStall struct {
	interval.Interval
	id    StallID
	cause spans.Cause
	// condition is nil if no condition explains the waits. Such a stall is kept to one node, which node names.
	condition *condition
	node      string
	// episodes are those of the present slice that its waits were charged to.
	episodes    []*episode
	best        strongest
	proved      []interval.Interval
	rivals      []spans.Cause
	unexplained unexplained

	// timed is set once the stall has a wait of known length. From then on, logged failures do not extend it.
	timed bool
	// nodes are those on which anything waited.
	nodes []string
	// shown is the time of the waits that the user's filter keeps.
	shown interval.Interval
	// hasRequests is set if any request waited. A filter that keeps none of them drops the stall.
	hasRequests bool
	// timeouts counts the failures that a healthy cluster logs a few of, and hasFailure is set by any other.
	timeouts   int
	hasFailure bool

	impact
	// isInExcerpt is set if the input fits in a bug report.
	isInExcerpt bool
}

// gap is the longest pause after which another wait still belongs to this stall.
func (s *openStall) gap() int64 {
	switch {
	case s.timed:
		return evidence.Pause
	case s.condition != nil && s.condition.rule.staysUntilMended && !s.condition.closed:
		return s.condition.gap
	default:
		return evidence.RetryGap
	}
}

func (s *openStall) add(w *evidence.Wait, part interval.Interval) {
	s.timed = s.timed || !w.IsFailure()
	if w.IsFailure() && s.timed {
		return
	}
	s.Interval = interval.Hull(s.Interval, part)
	s.nodes = addNew(s.nodes, w.Waiter.Node)
	s.hasRequests = s.hasRequests || w.Request
	if w.Hidden {
		return
	}
	s.shown = interval.Hull(s.shown, part)
	switch {
	case w.Request:
		s.impact.add(w)
	case w.IsFailure() && w.IsTimeout():
		s.timeouts++
	case w.IsFailure():
		s.hasFailure = true
	}
}

// addEvidence keeps the best of the facts that its episodes have in or near the stall.
func (s *openStall) addEvidence() {
	for _, e := range s.episodes {
		reach := s.Widened(evidence.Drain + e.lasts)
		for _, m := range e.matches {
			if m.During.Touches(reach) {
				s.best.add(m)
			}
		}
		s.proved = unite(s.proved, e.cover[proves])
	}
	if len(s.episodes) > 0 && len(s.best.matches) == 0 {
		s.best = strongest{append(s.best.matches, s.condition.best.matches...), s.condition.best.culprit}
	}
	s.episodes = s.episodes[:0]
}

// unite adds intervals that are in order of start to a union. It sorts only the end that they overlap, since the union
// of a stall that lasts for days is long.
func unite(union, more []interval.Interval) []interval.Interval {
	kept := len(union)
	for kept > 0 && len(more) > 0 && union[kept-1].End >= more[0].Start {
		kept--
	}
	return append(union[:kept], interval.Union(append(union[kept:], more...))...)
}

// findingOf returns the finding of one of the stall's waits. The stall may be nil.
func (s *openStall) findingOf(v *verdict) Finding {
	if s == nil {
		return newFinding(v.Family, v.Confidence, 0)
	}
	var id StallID
	if v.Request && !v.Hidden {
		id = s.id
	}
	switch {
	case !v.sure || v.best == nil && s.cause == v.Family.Family():
		return newFinding(v.Family, v.Confidence, id)
	case v.best != nil:
		return newFinding(s.cause, v.best.confidenceIn(v.During), id)
	default:
		return newFinding(s.cause, spans.Likely, id)
	}
}

// isStall reports whether the waits are serious enough to report, since a healthy cluster logs a few too.
func (s *openStall) isStall() bool {
	switch {
	case s.shown == interval.None || s.hasRequests && len(s.slow) == 0:
		return false
	case s.timed:
		return s.shown.Length() >= evidence.ShortestStall
	// A request that is in flight during a planned step fails, and is sent again.
	case s.condition != nil && s.condition.isPlanned() && s.Length() < evidence.ShortestStall:
		return false
	// One failure that nothing explains shows no length of time. It is an event, unless someone picked the line.
	case s.condition == nil && s.Length() == 0 && !s.isInExcerpt:
		return false
	default:
		return s.hasFailure || s.timeouts >= evidence.ManyFailures && s.Length() >= evidence.LastingFailures
	}
}

// hugeStall is the number of requests that makes a stall huge.
const hugeStall = 1000

// closeStall packs a stall that has ended.
func (p *controlPlane) closeStall(s *openStall) {
	out := &PackedStall{Condition: spans.NoCondition, id: s.id, requests: int32(len(s.slow))}
	out.Cause, out.during, out.failures = s.cause, s.shown, s.failed
	var d *details
	var confidence spans.Confidence
	if s.condition != nil {
		d, confidence = p.explain(s)
		s.condition.stalls = append(s.condition.stalls, out)
	} else {
		d, out.Cause, confidence = p.leaveOpen(s)
	}
	for i := range s.leases.values {
		if l := &s.leases.values[i]; l.Election {
			l.Deadline, _ = p.model.RenewDeadline(s.renewals[i].waiter, l.Name)
			out.leaders = append(out.leaders, *l)
		}
	}
	slices.SortFunc(out.leaders, worseLease)
	// A report is sure to unpack each of the few huge stalls, often several times, so they are sorted once here.
	if len(s.slow) > hugeStall {
		s.sort()
	}
	d.missing, d.impact = p.missingLogs(s, confidence), s.impact
	out.confidence, out.atFault, out.details = confidenceCode(confidence), onOneNode(d.known.AtFault), p.packer.pack(d)
	p.settled.Stalls = append(p.settled.Stalls, out)
}

// explain returns a stall's evidence and reason, from the facts that its condition has in that time.
func (p *controlPlane) explain(s *openStall) (*details, spans.Confidence) {
	d, best := p.detailsOf(s.condition, s.best), s.best.first()
	isProved := !s.timed || evidence.Coverage(s.proved, s.Interval) >= evidence.LeastCover
	if best.confidence() == spans.Observed && isProved {
		return d, spans.Observed
	}
	lookAlikes := best.clue.lookAlikes
	if lookAlikes == nil {
		lookAlikes = s.condition.rule.lookAlikes
	}
	open := addNew(addNew(causes{s.cause}, s.rivals...), lookAlikes...)
	open = slices.DeleteFunc(open, func(c spans.Cause) bool { return c == spans.CauseEtcd })
	if len(open) != 1 {
		d.known.Candidates = open
	}
	return d, spans.Likely
}

// addNew appends each of some items that a list does not have yet.
func addNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// onOneNode returns one of some processes if all that have a node have the same one, and else nil.
func onOneNode(processes []*record.Process) (found *record.Process) {
	for _, process := range processes {
		switch {
		case process.Node == "":
		case found != nil && found.Node != process.Node:
			return nil
		default:
			found = process
		}
	}
	return found
}

// nodesOf returns the nodes of processes, each once and in order.
func nodesOf(processes []*record.Process) []string {
	var names []string
	for _, process := range processes {
		if process.Node != "" {
			names = append(names, process.Node)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
