package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// This file holds the sentences that describe a single stall, condition, event, error or request.

// FactLimits say how many items of each of a stall's lists to show. If Evidence is 0, the strongest piece of evidence
// is cited after the reason instead.
type FactLimits struct{ Evidence, Names, Leases int }

// Facts says why a stall happened and whose requests were slow.
func Facts(stall *analysis.Stall, most FactLimits) []Fact {
	return slices.Concat(causeFacts(stall, most), costFacts(stall, most))
}

// applying returns the facts that have a text, and leaves out the others.
func applying(facts ...Fact) []Fact {
	return slices.DeleteFunc(facts, func(fact Fact) bool { return fact.Text == nil })
}

func causeFacts(stall *analysis.Stall, most FactLimits) []Fact {
	others := analysis.Where(stall.Candidates, func(cause spans.Cause) bool { return cause != stall.Cause })
	name := func(cause spans.Cause) Sentence { return words(string(cause)) }
	facts := reasonFacts(stall.Reason, stall.Evidence, most.Evidence)
	return applying(append(facts, Fact{"Could be", list(others, len(others), name)}, culpritFact(stall.Culprit))...)
}

// ConditionFacts returns a whole condition's reason, its culprit, and at most the given number of lines of evidence.
func ConditionFacts(c *analysis.Condition, evidence int) []Fact {
	return applying(append(reasonFacts(c.Reason, c.Evidence, evidence), culpritFact(c.Culprit))...)
}

func culpritFact(client analysis.Optional) Fact {
	return Fact{"Culprit", onlyIf(client != "", logged(string(client)))}
}

func reasonFacts(reason string, evidence []analysis.Evidence, n int) []Fact {
	why := prose(reason)
	if n == 0 && len(evidence) > 0 {
		why = why.and(": {}", cite(evidence[0].File, evidence[0].Line))
	}
	facts := []Fact{{"Why", onlyIf(reason != "", why)}}
	for _, e := range analysis.First(evidence, n) {
		text := say("{}: {}{}", cite(e.File, e.Line), logged(e.What), onNode(e.Node))
		facts = append(facts, Fact{"Evidence", text.andIf(e.Length > 0, ", {}", length(e.Length))})
	}
	return facts
}

func costFacts(stall *analysis.Stall, most FactLimits) []Fact {
	count := func(c spans.Count) Sentence { return say("{} ({})", logged(c.Name), number(c.Requests)) }
	hurt := say("{}{}", counted(stall.Requests, "request"), failures(stall.Failed)).
		andIf(len(stall.Resources) > 0, ": {}", list(stall.Resources, most.Names, count))
	facts := applying(Fact{"Hurt", onlyIf(stall.Requests > 0, hurt)},
		Fact{"Clients", list(stall.Clients, most.Names, count)})
	for _, lease := range analysis.First(stall.Leases, most.Leases) {
		facts = append(facts, Fact{"Lease", describeLease(&lease)})
	}
	return facts
}

func describeLease(lease *analysis.Lease) Sentence {
	if lease.TimedOut {
		return say("{}, {} after {}", logged(lease.Name), alarm("timed out"), length(lease.Worst))
	}
	return commas(logged(lease.Name), length(lease.Worst), onlyIf(!lease.Election, words("a heartbeat")),
		onlyIf(lease.Election, share(lease).and(" of the deadline")), onlyIf(lease.Failed, alarm("failed")))
}

func share(lease *analysis.Lease) Sentence {
	if lease.AtRisk() {
		return alarm(lease.Used().String())
	}
	return strong(lease.Used().String())
}

func failures(n int) Sentence { return onlyIf(n > 0, say(" ({})", alarm(plain.Number(n)+" failed"))) }

func onNode(node string) Sentence { return onlyIf(node != "", say(" on {}", logged(node))) }

// when gives a period's length and start, or only its start if its length is zero.
func when(d time.Duration, start string) Sentence {
	if d == 0 {
		return say("at {}", words(start))
	}
	return say("{} from {}", lasting(d), words(start))
}

// WhenAndWhere gives a stall's start and end, its nodes and its confidence.
func (s *Summary) WhenAndWhere(stall *analysis.Stall) Sentence {
	return say("{} to {}{}", words(s.Clock(stall.Start)), words(s.Clock(stall.End)), causeOf(stall)[1:])
}

// causeOf gives a stall's cause, as in "etcd.disk on cp1 (observed)". Nodes that only waited are "seen on".
func causeOf(stall *analysis.Stall) Sentence {
	where := say(", seen on {}", list(stall.Nodes, 2, logged))
	if stall.AtFault {
		where = say(" on {}", list(stall.Nodes, 2, logged))
	}
	return say("{}{}{}", strong(string(stall.Cause)), onlyIf(len(stall.Nodes) > 0, where),
		remarks(stall.Confidence, stall.Planned, false))
}

// CauseOfCondition gives a condition's cause, node and failures.
func CauseOfCondition(c *analysis.Condition) Sentence {
	return say("{}{}{}", strong(string(c.Cause)), onNode(c.Node), remarks(c.Confidence, c.Planned, c.Standing)).
		andIf(c.Failures > 0, ", {}", alarming(c.Failures, "failure"))
}

func remarks(confidence spans.Confidence, planned, standing bool) Sentence {
	all := commas(onlyIf(planned, words("planned")), onlyIf(standing && !planned, words("standing")),
		onlyIf(confidence != spans.Unknown && confidence != "", words(string(confidence))))
	return onlyIf(all != nil, say(" ({})", all))
}

// describeEvent says what happened to whom, as in "kube-scheduler on cp1 lost its lease and exited".
func describeEvent(event *spans.Event) Sentence {
	return say("{} {}", actor(event.Process), prose(event.Detail))
}

// eventWithStall adds the number of the event's stall, if there are several to tell apart.
func (s *Summary) eventWithStall(event *spans.Event) Sentence {
	if !event.Planned && event.Stall != analysis.None && s.Stalls.Len > 1 {
		return describeEvent(event).and(" (stall {})", number(s.Traces.StallNumber(event.Stall)))
	}
	return describeEvent(event).andIf(event.Planned, " (planned)")
}

// actor names a process. An operator's log often does not say whose it is.
func actor(process *spans.Process) Sentence {
	if process.Service == "kubernetes" || process.Service == "" {
		return prose("an unnamed program" + strings.TrimPrefix(process.String(), process.Service))
	}
	return prose(process.String())
}

// describeError quotes at most n columns of an error.
func describeError(group *spans.ErrorGroup, n int) Sentence {
	did := say("logged an error {}", times(group.Count))
	if group.Fatal {
		did = alarm("exited with an error").andIf(group.Count != 1, " {}", times(group.Count))
	}
	// Go wraps an error from the outside in, so its end names the cause.
	return say("{} {}: {}", actor(group.Process), did, logged(elide(plain.Text(group.Text), n/2, n)))
}

// describeRequest says how long a request took, when, where and why.
func (s *Summary) describeRequest(request *analysis.Request) Sentence {
	return say("{}{}", when(request.Length, s.Clock(request.Start)), onNode(request.Node)).
		andIf(request.Cause != "", ", cause {}", words(string(request.Cause)))
}

// objectAndClient says what a request was for, and who made it.
func objectAndClient(request *analysis.Request) Sentence {
	return logged(cmp.Or(request.Object, request.Name)).andIf(request.Client != "", " from {}", logged(request.Client))
}
