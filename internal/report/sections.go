package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// partOf returns "3 of 20" and a suffix for a list that is cut short, and nothing for a whole list.
func partOf(shown, all int, then string) Sentence {
	return onlyIf(shown < all, words(OutOf(shown, all)+then))
}

// moreIn returns "3 of 20" and the command that shows the rest, or nothing if the whole list is shown.
func moreIn(shown, all int, command string) Sentence {
	return onlyIf(shown < all, partOf(shown, all, "; for more: ").and("{}", verbatim("retrospan "+command)))
}

// conditionSection lists the first n conditions. One with the same reason as a listed stall points to that stall.
func (s *Summary) conditionSection(notable []analysis.Condition, n int, stalls []*analysis.Stall) section {
	entries := analysis.Each(analysis.First(notable, n), func(brief analysis.Condition) item {
		c := brief.Whole()
		entry := s.conditionItem(c, 0)
		isSame := func(stall *analysis.Stall) bool { return stall.Reason == c.Reason && stall.Cause == c.Cause }
		if i := slices.IndexFunc(stalls, isSame); i >= 0 {
			return item{text: entry.text.and(": see stall {}", number(stalls[i].Number))}
		}
		return entry
	})
	return section{title: "Conditions", remark: moreIn(len(entries), len(notable), "timeline PATH"), items: entries}
}

func (s *Summary) conditionItem(c *analysis.Condition, evidence int) item {
	title := say("{}, {}", when(c.Length, s.ClockToSecond(c.Start)), CauseOfCondition(c))
	return item{text: title, facts: ConditionFacts(c, evidence)}
}

func (s *Summary) stallSection(stalls []*analysis.Stall, l layout) section {
	worst := section{title: "Worst stalls"}
	for i, stall := range stalls {
		entry := s.stallItem(stall, l.facts)
		if i >= l.fullStalls {
			entry.text = entry.text.andIf(stall.Failed > 0, ", {}", alarming(stall.Failed, "failure"))
			entry.facts = append(causeFacts(stall, l.facts), s.linkFacts(stall.Trace)...)
		}
		worst.items = append(worst.items, entry)
		worst.remark = partOf(len(stalls), s.Stalls.Len, "; ").
			and("for more: {}", verbatim("retrospan show PATH --id "+stalls[0].ID))
	}
	return worst
}

func (s *Summary) stallItem(stall *analysis.Stall, most FactLimits) item {
	title := say("{}, {}", when(stall.Length, s.Clock(stall.Start)), causeOf(stall))
	return item{strconv.Itoa(stall.Number), title, append(Facts(stall, most), s.linkFacts(stall.Trace)...)}
}

const costTitle = "What it cost"

// eventSection lists the first n of some notable events in order of time, and counts the others by kind.
func (s *Summary) eventSection(title string, notable []*spans.Event, n int, cited bool) section {
	shown := slices.Clone(analysis.First(notable, n))
	slices.SortStableFunc(shown, func(a, b *spans.Event) int { return a.Time.Compare(b.Time) })
	if title == costTitle && slices.ContainsFunc(shown, func(e *spans.Event) bool { return e.Stall == analysis.None }) {
		title += ", and other events"
	}
	entries := analysis.Each(shown, func(e *spans.Event) item {
		return item{lead: s.ClockToSecond(e.Time), text: s.eventWithStall(e).andIf(cited, ": {}", cite(e.File, e.Line))}
	})
	counts := map[spans.EventKind]int{}
	for _, event := range notable[len(shown):] {
		counts[event.Kind] += event.Count
	}
	// The kinds are named as --fail-if takes them.
	others := analysis.Where(spans.EventKinds(), func(kind spans.EventKind) bool { return counts[kind] > 0 })
	count := func(kind spans.EventKind) Sentence { return say("{} ×{}", words(string(kind)), number(counts[kind])) }
	named := max(3, n/2)
	if len(others) == named+1 {
		named++ // "and 1 more" would take as much space
	}
	if len(others) > 0 {
		entries = append(entries, item{lead: "also", text: list(others, named, count)})
	}
	return section{title: title, items: entries}
}

func errorSection(groups []spans.ErrorGroup, n int) section {
	entries := analysis.Each(analysis.First(groups, n), func(group spans.ErrorGroup) item {
		return item{text: say("{} ({})", describeError(&group, quotedColumns), cite(group.File, group.Line))}
	})
	return section{title: "Errors", remark: moreIn(len(entries), len(groups), "timeline PATH"), items: entries}
}

func adviceSection(advice []spans.Advice) section {
	return section{title: "What to do", items: analysis.Each(advice, func(next spans.Advice) item {
		command := Fact{Text: onlyIf(next.Command != "", verbatim(next.Command))}
		return item{text: prose(next.Text), facts: applying(command)}
	})}
}

func webhookSection(webhooks []spans.WebhookTotal, n int) section {
	t := table{}.names("webhook").figures("slow calls", "failed", "time", "longest")
	for _, w := range analysis.First(webhooks, n) {
		t.add(logged(w.Name), number(w.Calls), number(w.Failed), length(w.Time), length(w.Longest))
	}
	return section{title: "Webhooks", remark: partOf(n, len(webhooks), ""), table: t}
}

func clientSection(clients []spans.ClientLoad, n int) section {
	shown := analysis.First(clients, n)
	t := table{}.names("client", "request").figures("count", "failed", "time", "read", "per s", "p99")
	for _, c := range shown {
		rates := cmp.Or(c.Rates, new(spans.Rates))
		t.add(logged(c.Name), logged(strings.TrimSpace(c.Verb+" "+c.Resource)), number(c.Requests), number(c.Failed),
			length(c.Time), onlyIf(c.Bytes > 0, words(plain.Size(c.Bytes))),
			onlyIf(c.Complete, words(Rate(rates.Rate))), onlyIf(c.Complete, length(rates.P99)))
	}
	remark := partOf(n, len(clients), "; ").and("{}", words(ClientsCover(shown)))
	return section{title: "Clients", remark: remark, table: t}
}

// ClientsCover says whether the rows of the table of clients count all requests, or only the slow ones.
func ClientsCover(clients []spans.ClientLoad) string {
	switch len(analysis.Where(clients, func(c spans.ClientLoad) bool { return c.Complete })) {
	case 0:
		return "slow requests only"
	case len(clients):
		return "all requests, fast ones too"
	}
	return "all requests where a rate is given, or else slow ones only"
}

// Rate writes a number of requests a second.
func Rate(perSecond float64) string {
	switch {
	case perSecond < 0.01:
		return "<0.01"
	case perSecond < 10:
		return strconv.FormatFloat(perSecond, 'f', 2, 64)
	}
	return strconv.FormatFloat(perSecond, 'f', 0, 64)
}

func stepSection(steps []spans.StepTime) section {
	t := table{}.names("step").figures("wall time", "longest", "count")
	for _, step := range steps {
		t.add(logged(step.Service+": "+step.Name), length(step.Wall), length(step.Longest), number(step.Count))
	}
	return section{title: "Time by step", table: t}
}

func (s *Summary) slowestSection(l layout) section {
	if s.Slowest == nil || l.slowest == 0 {
		return section{}
	}
	slowest := section{title: "Slowest request", remark: s.describeRequest(s.Slowest)}
	slowest.items = []item{{text: objectAndClient(s.Slowest), facts: s.linkFacts(s.Slowest.Ref)}}
	if l.spans > 0 {
		slowest.chart = waterfall(s.Slowest.Spans, l.spans)
	}
	return slowest
}
