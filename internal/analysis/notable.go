package analysis

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// This file says what a short report shows first.

// NotableStalls returns the indexes of at most n stalls: the headline's, the one with the most failed requests, those
// that cost a leader its lease, and then the longest, with planned ones last. Of twins it takes one.
func (r *Report) NotableStalls(n int) []int {
	ranked := append([]int{r.Basis.Stall, r.mostFailed}, slices.Sorted(maps.Keys(r.lostLeaders))...)
	for _, planned := range []bool{false, true} {
		for i, stall := range r.Stalls.Held {
			if stall.Planned == planned {
				ranked = append(ranked, i)
			}
		}
	}
	var chosen []int
	for _, i := range ranked {
		repeats := func(j int) bool { return AreTwins(r.Traces.BriefStallAt(i).Stall, r.Traces.BriefStallAt(j).Stall) }
		if i != None && len(chosen) < n && !slices.ContainsFunc(chosen, repeats) {
			chosen = appendNew(chosen, i)
		}
	}
	return chosen
}

// AreTwins reports whether two stalls look like one that two nodes waited in: they overlap, with one cause that no
// condition explains.
func AreTwins(a, b spans.Stall) bool {
	overlap := a.Start.Before(b.End) && b.Start.Before(a.End)
	return overlap && a.Cause == b.Cause && a.Condition == None && b.Condition == None
}

// NotableConditions returns the conditions that a list of stalls does not convey: standing ones, planned ones,
// and those that made no stall. The headline's comes first, then those that hurt anyone, and planned ones last.
func (r *Report) NotableConditions() []Condition {
	notable := Where(r.Conditions, func(c Condition) bool { return c.Standing || c.Planned || c.Stalls == 0 })
	heads := func(c Condition) bool { return r.Basis.Condition != None && c.ID == r.Conditions[r.Basis.Condition].ID }
	hurts := func(c Condition) bool { return !c.Planned && c.Stalls+c.Failures > 0 }
	slices.SortStableFunc(notable, func(a, b Condition) int {
		return cmp.Or(trueFirst(heads(a), heads(b)), trueFirst(!a.Planned, !b.Planned), trueFirst(hurts(a), hurts(b)),
			cmp.Compare(b.weight(), a.weight()))
	})
	return notable
}

// NotableErrors returns the errors that no condition or event reports already. It leaves out the lines that those cite,
// and the fatal error of a leader that lost its lease.
func (r *Report) NotableErrors() []spans.ErrorGroup {
	if len(r.Errors) == 0 {
		return nil // returning early saves loading every condition's details
	}
	cited := map[Citation]bool{}
	for _, condition := range r.Conditions {
		cited[condition.Whole().Citation] = true
	}
	for _, event := range r.Events {
		cited[Citation{File: event.File, Line: event.Line}] = true
	}
	losses := LossesAmong(r.Events)
	return Where(r.Errors, func(group spans.ErrorGroup) bool {
		// The headline quotes its error, but does not cite it.
		heads := r.Basis.Error != None && group == r.Errors[r.Basis.Error]
		endsLoss := group.Fatal && losses.Near(group.Process, group.First) != nil
		return heads || !endsLoss && !cited[Citation{File: group.File, Line: group.Line}]
	})
}

// Losses are the times that a process lost its lease, by the name of the process.
type Losses map[string][]*spans.Event

// LossesAmong returns the lost leases among events that are in order of time. The result points into that list.
func LossesAmong(events []spans.Event) Losses {
	losses := Losses{}
	for i, event := range events {
		if event.Kind == spans.EventLeaderLost {
			losses[event.String()] = append(losses[event.String()], &events[i])
		}
	}
	return losses
}

// Near returns the loss that a process's timeout or exit goes with, or nil.
func (l Losses) Near(process *spans.Process, at time.Time) *spans.Event {
	own := l[process.String()]
	i := sort.Search(len(own), func(i int) bool { return own[i].Time.After(at.Add(-nearby)) })
	if i == len(own) || !own[i].Time.Before(at.Add(nearby)) {
		return nil
	}
	return own[i]
}

// NotableEvents orders events for a short list. Lost leaders come first. Then the kinds take turns, each giving its
// events in stalls first, and the most repeated first. Planned events come last, as do the timeouts and the restart
// that go with a lost lease.
func NotableEvents(events []spans.Event) []*spans.Event {
	all := make([]*spans.Event, len(events))
	for i := range events {
		all[i] = &events[i]
	}
	kinds, losses := spans.EventKinds(), LossesAmong(events)
	// A lost leader ranks with the events in stalls, even if it is in none.
	isCost := func(event *spans.Event) bool { return event.Stall != None || event.Kind == spans.EventLeaderLost }
	slices.SortStableFunc(all, func(a, b *spans.Event) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
			addOnLast(a.Service, b.Service), trueFirst(isCost(a), isCost(b)), b.Count-a.Count)
	})
	// Lost leaders are one turn ahead of the other kinds. Putting them all first would crowd out the rest.
	taken := map[spans.EventKind]int{spans.EventLeaderLost: -1}
	turns := make([][]*spans.Event, len(all)+2)
	for _, event := range all {
		turn := len(turns) - 1
		mayFollow := event.Kind == spans.EventRestart || event.Kind == spans.EventTimeout
		if !event.Planned && (!mayFollow || losses.Near(event.Process, event.Time) == nil) {
			taken[event.Kind]++
			turn = taken[event.Kind]
		}
		turns[turn] = append(turns[turn], event)
	}
	return slices.Concat(turns...)
}

// isCore tells the control plane's own programs from operators and other add-ons.
func isCore(service string) bool {
	return slices.Contains([]string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"}, service)
}

func addOnLast(a, b string) int { return trueFirst(isCore(a), isCore(b)) }

// An EventTotal is all the events of one kind.
type EventTotal struct {
	// Count includes the repeats that were folded into an event.
	Count int
	// First is nil if there is none.
	First *spans.Event
	// Services are those that it happened to, the control plane's own first.
	Services []string
}

// TotalEvents adds up the events of one kind.
func TotalEvents(events []spans.Event, kind spans.EventKind) (total EventTotal) {
	for i := range events {
		if event := &events[i]; event.Kind == kind {
			total.Count += event.Count
			total.First = cmp.Or(total.First, event)
			total.Services = appendNew(total.Services, event.Service)
		}
	}
	slices.SortStableFunc(total.Services, addOnLast)
	return total
}

// chooseAdvice orders the report's advice. Three lists take turns, so that a short report has the best of each: advice
// on the headline's cause, on a stall that cost a leader its lease, and on the whole bundle. Other causes follow.
func (r *Report) chooseAdvice(onBundle []spans.Advice) {
	var onHeadline, onLostLeader []spans.Advice
	if r.Basis.Stall != None {
		onHeadline = r.Stalls.At(r.Basis.Stall).Advice
	} else if r.Basis.Condition != None {
		onHeadline = r.Conditions[r.Basis.Condition].Whole().Advice
	}
	if len(r.lostLeaders) > 0 {
		if costly := r.Stalls.At(slices.Min(slices.Collect(maps.Keys(r.lostLeaders)))); costly.Cause != r.Cause {
			onLostLeader = costly.Advice
		}
	}
	for turn := range max(len(onHeadline), len(onLostLeader), len(onBundle)) {
		for _, advice := range [][]spans.Advice{onHeadline, onLostLeader, onBundle} {
			r.adviseFirstOf(advice[min(turn, len(advice)):])
		}
	}
	for _, total := range r.Causes {
		r.adviseFirstOf(r.Stalls.At(total.Longest).Advice)
	}
	for _, condition := range r.NotableConditions() {
		if !condition.Planned {
			r.adviseFirstOf(condition.Whole().Advice)
		}
	}
}

// adviseFirstOf adds the first piece of advice in a list, unless the report already has its text or its command.
func (r *Report) adviseFirstOf(advice []spans.Advice) {
	same := func(given spans.Advice) bool {
		return given.Text == advice[0].Text || given.Command != "" && given.Command == advice[0].Command
	}
	if len(advice) > 0 && !slices.ContainsFunc(r.Advice, same) {
		r.Advice = append(r.Advice, advice[0])
	}
}
