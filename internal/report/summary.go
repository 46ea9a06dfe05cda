// Package report puts the reports of package analysis into words, and computes no figure. Each command's
// answer is built once, as a [Document], and written as text or Markdown. The page is in package html.
package report

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// Links says where the traces were exported to. Its zero value is for no viewer, and ids as they were built.
type Links struct {
	// UI names the trace viewer that stalls and requests link to. It is empty for none.
	UI string
	// Locate returns the id under which a trace is exported, and its address in the UI.
	Locate func(*spans.Trace) (id, address string)
}

// A Summary is a report with its links.
type Summary struct {
	*analysis.Report
	Links
	shorten abbreviations
	// addresses caches the links to traces, since a summary is laid out many times to find what fits a screen.
	addresses map[convert.Ref]string
	// Headline is the verdict in one sentence.
	Headline Sentence
}

// New returns the summary of a report, and fills in its verdict.
func New(r *analysis.Report, links Links) *Summary {
	if links.Locate == nil {
		links.Locate = func(t *spans.Trace) (string, string) { return t.ID.String(), "" }
	}
	s := &Summary{Report: r, Links: links, addresses: map[convert.Ref]string{}}
	s.shorten = abbreviations{s.withoutDomains(), s.commonFolder()}
	s.Headline = s.headline()
	r.Verdict = s.Headline.String()
	return s
}

// LinkTo builds a trace, to find the id under which it is exported and its address.
func (s *Summary) LinkTo(ref convert.Ref) analysis.Link {
	id, address := s.Locate(s.Traces.Trace(ref))
	return analysis.Link{TraceID: id, URL: address}
}

// LinksTo is [Summary.LinkTo] on every core. It is quickest for traces in order of time, as they are stored.
func (s *Summary) LinksTo(refs []convert.Ref) []analysis.Link {
	const batch = 32
	link := func(some []convert.Ref) []analysis.Link { return analysis.Each(some, s.LinkTo) }
	return slices.Concat(slices.Collect(ordered.Map(slices.Chunk(refs, batch), link))...)
}

// AddLinks gives each request its link.
func (s *Summary) AddLinks(requests []analysis.Request) {
	stored := make([]*analysis.Request, len(requests))
	for i := range requests {
		stored[i] = &requests[i]
	}
	slices.SortFunc(stored, func(a, b *analysis.Request) int { return int(a.Ref - b.Ref) })
	for i, link := range s.LinksTo(analysis.Each(stored, func(r *analysis.Request) convert.Ref { return r.Ref })) {
		stored[i].Link = link
	}
}

// WriteJSON writes the report. Only the longest stalls get a link, which takes building the trace.
func (s *Summary) WriteJSON(w io.Writer) error {
	if s.Slowest != nil {
		s.Slowest.Link = s.LinkTo(s.Slowest.Ref)
	}
	for _, stall := range s.Stalls.Held {
		stall.Link = s.LinkTo(stall.Trace)
	}
	return analysis.WriteJSON(w, s.Report)
}

// linkFacts returns a fact that links to a trace in the UI. With no UI it returns none, and builds no trace.
func (s *Summary) linkFacts(ref convert.Ref) []Fact {
	if s.UI == "" {
		return nil
	}
	if s.addresses[ref] == "" {
		s.addresses[ref] = s.LinkTo(ref).URL
	}
	return []Fact{{s.UI, Sentence{{s.addresses[ref], roleLink}}}}
}

// Period is the time from the first slow record or event to the last.
func (s *Summary) Period() string {
	return s.Start.UTC().Format(time.DateTime) + " to " + s.ClockToSecond(s.End) + " UTC"
}

// Clock writes an instant to the millisecond. It omits the date if the instant and the whole report fall on one day.
func (s *Summary) Clock(t time.Time) string { return s.clock(t, ".000") }

// ClockToSecond is [Summary.Clock] without the milliseconds.
func (s *Summary) ClockToSecond(t time.Time) string { return s.clock(t, "") }

func (s *Summary) clock(t time.Time, fraction string) string {
	switch {
	case t.IsZero():
		return "an unknown time"
	case s.isOneDay() && sameDay(s.Start, t):
		return t.UTC().Format(time.TimeOnly + fraction)
	}
	return t.UTC().Format(time.DateTime + fraction)
}

// isOneDay reports whether everything in the report happened on one known day.
func (s *Summary) isOneDay() bool { return !s.Start.IsZero() && sameDay(s.Start, s.End) }

func sameDay(a, b time.Time) bool {
	const day = 24 * time.Hour
	return a.Truncate(day).Equal(b.Truncate(day))
}

// A layout is how many of each thing a summary shows.
type layout struct {
	chart, conditions, stalls, events, errors, advice, webhooks, clients, steps, slowest, spans, caveats int
	// fullStalls is how many of the stalls also say who was hurt.
	fullStalls int
	facts      FactLimits
}

const (
	screenLines = 40 // the height of a laptop's terminal
	mostStalls  = 5
)

// Screen returns the summary that fits one screen. It starts from what happened, why, what it cost and
// what to do, and then adds whatever else fits, most useful first.
func (s *Summary) Screen() *Document {
	l := layout{stalls: 1, fullStalls: 1, events: 1, advice: 1, facts: FactLimits{Names: 2}}
	notable := s.notable()
	// Planned conditions come last in their list, and get only the space that is left.
	faults := len(analysis.Where(notable.conditions, func(c analysis.Condition) bool { return !c.Planned }))
	l.conditions = min(1, faults)
	// Beside a specific cause, errors that end no process are mostly its symptoms.
	urgentErrors := 0
	vague := []spans.Cause{"", spans.CauseUnknown, spans.CauseEtcd, spans.CauseAPIServer}
	if len(notable.errors) > 0 && (notable.errors[0].Fatal || slices.Contains(vague, s.Cause)) {
		urgentErrors = 1
	}
	for _, more := range []struct {
		count *int
		to    int
	}{
		{&l.stalls, 2}, {&l.events, 2}, {&l.advice, 2}, {&l.errors, urgentErrors}, {&l.conditions, min(2, faults)},
		{&l.events, 3}, {&l.chart, 3}, {&l.webhooks, 1}, {&l.stalls, 3}, {&l.conditions, min(3, faults)},
		{&l.fullStalls, 2}, {&l.slowest, 1}, {&l.advice, 3}, {&l.errors, 1}, {&l.errors, 2}, {&l.clients, 3},
		{&l.facts.Leases, 1}, {&l.spans, 6}, {&l.events, 6}, {&l.fullStalls, 3}, {&l.conditions, min(3, faults) + 1},
		{&l.conditions, 6}, {&l.errors, 4}, {&l.chart, 5}, {&l.webhooks, 3}, {&l.steps, 3}, {&l.advice, 4},
		{&l.spans, 9}, {&l.clients, 5}, {&l.steps, 5},
	} {
		before := *more.count
		*more.count = more.to
		if strings.Count(s.document(l, notable).Text(false), "\n") > screenLines {
			*more.count = before
		}
	}
	return s.document(l, notable)
}

// Full returns the summary for a file or a CI job's page, with the warnings that a terminal has on stderr.
func (s *Summary) Full() *Document {
	return s.document(layout{
		chart: 12, conditions: 10, stalls: mostStalls, fullStalls: mostStalls, events: 12, errors: 8, advice: 8,
		webhooks: 10, clients: 10, steps: 10, slowest: 1, spans: 30, caveats: 5,
		facts: FactLimits{Evidence: 3, Names: 5, Leases: 3},
	}, s.notable())
}

// notable holds what is worked out once, however many layouts are tried.
type notable struct {
	conditions  []analysis.Condition
	stalls      []*analysis.Stall
	eventsTitle string
	events      []*spans.Event
	errors      []spans.ErrorGroup
	findings    []Sentence
	account     Sentence
}

func (s *Summary) notable() notable {
	n := notable{
		s.NotableConditions(), analysis.Each(s.NotableStalls(mostStalls), s.Stalls.At),
		"Events", analysis.NotableEvents(s.Events), s.NotableErrors(), s.Findings(), s.Account(),
	}
	// The events are headed "What it cost" only if a stall caused some of them. Planned events are then left out.
	if slices.ContainsFunc(n.events, func(event *spans.Event) bool { return event.Stall != analysis.None }) {
		n.eventsTitle = costTitle
		n.events = slices.DeleteFunc(n.events, func(event *spans.Event) bool { return event.Planned })
	}
	return n
}

func (s *Summary) document(l layout, n notable) *Document {
	stalls := analysis.First(n.stalls, l.stalls)
	chart, account := s.chartSection(l.chart, stalls), n.account
	if !chart.isShown() && s.isOneDay() {
		// The times of one day are written without a date, which otherwise only the chart gives.
		account = say("{}; {} UTC", account, words(s.Start.UTC().Format(time.DateOnly)))
	}
	return &Document{title: s.Headline, findings: n.findings, shorten: s.shorten, sections: []section{
		chart,
		s.conditionSection(n.conditions, l.conditions, stalls),
		s.stallSection(stalls, l),
		s.eventSection(n.eventsTitle, n.events, l.events, l.facts.Evidence > 0),
		errorSection(n.errors, l.errors),
		adviceSection(analysis.First(s.Advice, l.advice)),
		webhookSection(s.Webhooks, l.webhooks),
		clientSection(s.Clients, l.clients),
		stepSection(analysis.First(s.Steps, l.steps)),
		s.slowestSection(l),
		{title: "Input", remark: account, items: items(s.Caveats(l.caveats)), always: true},
	}}
}

// OutOf writes "3 of 20", or "3" when that is all.
func OutOf(shown, all int) string {
	if shown == all {
		return plain.Number(all)
	}
	return plain.Number(shown) + " of " + plain.Number(all)
}
