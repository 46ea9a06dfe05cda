package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// An Outcome is the kind of verdict that a bundle gets.
type Outcome string

// The outcomes, worst first.
const (
	Fault       Outcome = "fault"    // a stall, or a condition that nobody planned
	Unexplained Outcome = "event"    // a lost leader, a kill or a restart, with no known cause
	Errors      Outcome = "errors"   // a fatal or repeated error that no rule knows
	NoStall     Outcome = "no-stall" // slow records, events or planned work, and no stall
	AllFiltered Outcome = "filtered" // nothing that the filters keep
	NoLog       Outcome = "no-log"   // no etcd or Kubernetes log
	Unread      Outcome = "unread"   // no slow request, but part of the input is damaged, left out or unreadable
	Quiet       Outcome = "quiet"    // logs with nothing of note in them
)

// To compare harms of different kinds, each is weighed as an equivalent length of stall.
const (
	// A failed request is tried again after about a client's timeout.
	failureHarm = 5 * time.Second
	// A scheduler or controller manager that loses its lease exits, and its successor lists every object again.
	lostLeaderHarm = 5 * time.Minute
	// An add-on that loses its lease stops only its own work.
	lostAddOnHarm = 30 * time.Second
)

// A harm adds up the stalls, failures and lost leaders of one cause, so that causes can be ranked for the headline.
type harm struct {
	CauseTotal
	failures   int
	leaderHarm time.Duration
	// failedIn counts the failed requests of the stalls, by the index of their condition.
	failedIn map[int]int
	// lasted is the total length of the cause's conditions, which breaks ties between causes.
	lasted time.Duration
	// observed is the weight of the stalls and conditions that cited lines show, and inferred that of the others.
	observed, inferred time.Duration
	// nodes holds the node at fault of each stall and condition, or "" where there is not exactly one.
	nodes map[string]bool
	// stall and condition are the indexes of the cause's worst stall and worst condition.
	stall, condition int
	stallWeight      time.Duration
}

type harms []*harm

func (all *harms) of(cause spans.Cause) *harm {
	if i := slices.IndexFunc(*all, func(h *harm) bool { return h.Cause == cause }); i >= 0 {
		return (*all)[i]
	}
	h := &harm{failedIn: map[int]int{}, nodes: map[string]bool{}, stall: None, condition: None}
	h.Cause = cause
	*all = append(*all, h)
	return h
}

func weigh(length time.Duration, failures int) time.Duration {
	return length + time.Duration(failures)*failureHarm
}

func (h *harm) weight() time.Duration { return weigh(h.Stalled, h.failures) + h.leaderHarm }

func (c *Condition) weight() time.Duration { return weigh(c.Length, c.Failures) }

// IsPlanned reports whether all the cause's stalls came of work that an operator began.
func (t *CauseTotal) IsPlanned() bool { return t.Stalls > 0 && t.Planned == t.Stalls }

func (r *Report) chooseHeadline(ofStalls harms) {
	r.Basis = Basis{Condition: None, Stall: None, Event: None, Error: None}
	if r.Input.Unmatched != "" && r.Requests+r.Stalls.Len == 0 {
		r.Basis.Outcome = AllFiltered // the conditions that are left are not what was asked about
		return
	}
	if all := r.withConditions(ofStalls); len(all) > 0 {
		worst := all.worst()
		r.Cause, r.Basis.Outcome, r.Basis.Failures = worst.Cause, Fault, worst.failures
		r.Basis.Condition, r.Basis.Stall = worst.condition, worst.stall
		r.Basis.Likely = worst.Cause != spans.CauseUnknown && worst.observed <= worst.inferred
		if nodes := slices.Collect(maps.Keys(worst.nodes)); len(nodes) == 1 {
			r.Basis.Node = nodes[0]
		}
		return
	}
	// A fatal error says why a process restarted, so it goes first. It does not say why a lease was lost.
	event, group := r.worstEvent(), slices.IndexFunc(r.Errors, r.isUnplanned)
	isFatal := group != None && r.Errors[group].Fatal
	switch {
	case event != None && (!isFatal || r.Events[event].Kind != spans.EventRestart):
		r.Basis.Outcome, r.Basis.Event = Unexplained, event
	case group != None:
		r.Basis.Outcome, r.Basis.Error = Errors, group
	default:
		r.Basis.Outcome = r.quietOutcome()
	}
}

// isUnplanned reports whether a group of errors is fatal or lies outside planned work. Errors within it are expected,
// such as those that the peers of a stopped etcd member log.
func (r *Report) isUnplanned(group spans.ErrorGroup) bool {
	return group.Fatal || !slices.ContainsFunc(r.Conditions, func(c Condition) bool {
		isDuring := !group.First.Before(c.Start.Add(-nearby)) && !group.Last.After(c.End.Add(nearby))
		return c.Planned && !group.First.IsZero() && isDuring
	})
}

func (r *Report) quietOutcome() Outcome {
	in := &r.Input
	switch {
	case r.Requests > 0:
		return NoStall
	case !in.Recognised():
		return NoLog
	case in.Filtered > 0 && len(r.Events) == 0 || in.Unmatched != "":
		return AllFiltered
	case in.Damaged+in.LeftOut > 0 || len(in.Unreadable()) > 0:
		return Unread
	case in.Kept+len(r.Events)+len(r.Conditions)+len(r.Errors) > 0:
		return NoStall
	}
	return Quiet
}

// worstEvent returns the first unplanned event of the most serious kind that does lasting damage, or [None].
func (r *Report) worstEvent() int {
	for _, kind := range damage {
		if i := slices.IndexFunc(r.Events, func(e spans.Event) bool { return e.Kind == kind && !e.Planned }); i >= 0 {
			return i
		}
	}
	return None
}

// worst returns the cause for the headline: the one that hurt most, unless a more telling one replaces it.
func (all harms) worst() *harm {
	slices.SortStableFunc(all, func(a, b *harm) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), b.Stalls-a.Stalls, cmp.Compare(b.lasted, a.lasted))
	})
	var worst *harm
	for i := 0; i != None; i = slices.IndexFunc(all, worst.yieldsTo) {
		worst = all[i]
	}
	return worst
}

// yieldsTo reports whether another cause makes a better headline, though it did less harm. Stalls with an unknown
// cause, or only a family such as "etcd", often share a cause that the logs show elsewhere. That more specific cause
// wins, unless its own harm is tiny.
func (h *harm) yieldsTo(other *harm) bool {
	// A client that reads slowly holds up only itself, however long it takes.
	if h.Cause == spans.CauseClient {
		return other.Cause != spans.CauseUnknown && other.Requests > h.Requests
	}
	isSliver := 10*other.weight() < h.weight()
	// Whoever planned the work knows of it, and wants to hear what else went wrong.
	if h.IsPlanned() {
		return !other.IsPlanned() && other.Cause != spans.CauseUnknown && other.Cause != spans.CauseClient && !isSliver
	}
	isNarrower := other != h && (h.Cause == spans.CauseUnknown || h.Cause == other.Cause.Family() && !other.IsPlanned())
	return isNarrower && (2*other.weight() >= h.weight() || other.observed > 0 && !isSliver)
}

// addStall adds a stall's harm to its cause. Stalls must be added longest first.
func (h *harm) addStall(index int, stall *spans.Stall, lostLeaders []spans.Event) {
	if h.Stalls == 0 {
		h.Longest = index
	}
	h.Stalls++
	h.Requests += stall.Requests
	h.Periods = append(h.Periods, Between(stall.Start, stall.End))
	h.failures += stall.Failed
	h.failedIn[stall.Condition] += stall.Failed
	if stall.Planned {
		h.Planned++
	}
	weight := weigh(stall.Duration(), stall.Failed)
	for _, lost := range lostLeaders {
		each := lostAddOnHarm
		if isCore(lost.Service) {
			each = lostLeaderHarm
		}
		h.leaderHarm += time.Duration(lost.Count) * each
		weight += time.Duration(lost.Count) * each
	}
	node := ""
	if stall.AtFault && len(stall.Nodes) == 1 {
		node = stall.Nodes[0]
	}
	h.addFinding(node, stall.Confidence, weight)
	if h.stall == None || weight > h.stallWeight {
		h.stall, h.condition, h.stallWeight = index, stall.Condition, weight
	}
}

// withConditions adds to each cause's harm the failures of its conditions that no stall has counted. A condition that
// an operator began, such as a rollout, counts only if it made a stall.
func (r *Report) withConditions(all harms) harms {
	for i, c := range r.Conditions {
		if c.Planned && c.Stalls == 0 {
			continue
		}
		h, failures := all.of(c.Cause), c.Failures
		for _, other := range all {
			failures = max(failures-other.failedIn[i], 0)
		}
		if h.Stalls > 0 && failures == 0 {
			continue
		}
		h.failures += failures
		h.lasted += c.Length
		h.addFinding(c.Node, c.Confidence, weigh(0, failures))
		if h.condition == None || h.stall == None && c.weight() > r.Conditions[h.condition].weight() {
			h.condition = i
		}
	}
	return all
}

func (h *harm) addFinding(node string, confidence spans.Confidence, weight time.Duration) {
	h.nodes[node] = true
	if confidence == spans.Observed {
		h.observed += max(weight, 1)
	} else {
		h.inferred += max(weight, 1)
	}
}
