package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/spans"
)

// How much is shown of one request or stall.
const showSpans, showEvents, showErrors = 200, 10, 5

var showFacts = FactLimits{Evidence: 3, Names: 6, Leases: 4}

// Show fills in the trace links of one request, stall or condition, and describes it. Package ownoutput recognises this
// output by its first line, so that a saved copy is not read as a log.
func (s *Summary) Show(d *analysis.Detail) *Document {
	s.AddLinks(d.Requests)
	var sections []section
	var advice []spans.Advice
	if d.Request != nil {
		d.Request.Link = s.LinkTo(d.Request.Ref)
		sections = append(sections, s.recordSection(d))
	}
	if d.Stall != nil {
		d.Stall.Link, advice = s.LinkTo(d.Stall.Trace), d.Stall.Advice
		stall := section{title: "Its stall", items: []item{s.stallItem(d.Stall, showFacts)}}
		if d.Shown == "stall" {
			stall.title, stall.remark = "Stall", words("trace "+d.Stall.TraceID)
		}
		sections = append(sections, stall, slowestOfStall(d))
	}
	if d.Shown == "condition" {
		entry := s.conditionItem(d.Condition, len(d.Condition.Evidence))
		condition := section{title: "Condition", remark: words(d.Condition.ID), items: []item{entry}}
		sections = slices.Insert(sections, 0, condition)
		advice = d.Condition.Advice
	} else if d.Condition != nil {
		entries := []item{s.conditionItem(d.Condition, 0)}
		sections = append(sections, section{title: "Its condition", remark: words(d.Condition.ID), items: entries})
	}
	return &Document{shorten: s.shorten, sections: append(sections,
		s.eventSection("Events around it", analysis.NotableEvents(d.Events), showEvents, false),
		errorSection(d.Errors, showErrors),
		adviceSection(advice),
		section{title: "Log lines", items: analysis.Each(d.Lines, lineItem)},
	)}
}

func (s *Summary) recordSection(d *analysis.Detail) section {
	request := d.Request
	var failure Sentence
	if i := slices.IndexFunc(request.Spans, func(span analysis.Span) bool { return span.Error != "" }); i >= 0 {
		failure = logged(request.Spans[i].Error)
	}
	facts := applying(Fact{Text: verbatim(objectAndClient(request).String())},
		Fact{"Audit id", onlyIf(d.AuditID != "", logged(d.AuditID))}, Fact{"Error", failure},
		Fact{"Stall", onlyIf(d.Stall == nil, words("none"))})
	entry := item{text: s.describeRequest(request), facts: append(facts, s.linkFacts(request.Ref)...)}
	title := strings.ToUpper(d.Shown[:1]) + d.Shown[1:]
	return section{
		title: title, remark: words("trace " + request.TraceID), items: []item{entry},
		chart: waterfall(request.Spans, showSpans),
	}
}

func slowestOfStall(d *analysis.Detail) section {
	t := table{width: listColumns}.names("id").figures("took").names("client", "request")
	for _, r := range d.Requests {
		t.add(words(r.TraceID[:analysis.ShortID]), length(r.Length), logged(r.Client), logged(requestName(&r)))
	}
	more := moreIn(len(d.Requests), d.Stall.Requests, fmt.Sprintf("list PATH --stall %d", d.Stall.Number))
	return section{title: "Slowest requests", remark: more, table: t}
}

// listColumns is the width of a table of requests. It is wide so that names stay whole for grep.
const listColumns = 240

// List returns a list as a table. Its requests must have their links.
func (s *Summary) List(list *analysis.List) *Document {
	t := table{width: listColumns}.names("ID", "START (UTC)").figures("TOOK", "STALL").
		names("CAUSE", "NODE", "CLIENT", "REQUEST", "OBJECT", "WEBHOOK")
	name := func(text string) Sentence { return logged(cmp.Or(text, noFigure)) }
	for _, r := range list.Requests {
		stall := words(noFigure)
		if r.Stall != analysis.None {
			stall = words(strconv.Itoa(s.Traces.StallNumber(r.Stall)))
		}
		t.add(words(r.TraceID[:analysis.ShortID]), words(s.Clock(r.Start)), length(r.Length), stall,
			name(string(r.Cause)), name(r.Location()), name(r.Client), name(requestName(&r)),
			name(cmp.Or(r.Named(), r.Object)), onlyIf(r.Webhook != "", name(r.Webhook)))
	}
	return &Document{shorten: s.shorten, sections: []section{
		{table: t},
		s.eventSection("What failed in it", analysis.NotableEvents(list.Events), len(list.Events), true),
		errorSection(list.Errors, len(list.Errors)),
	}}
}

// requestName adds the resource to a name that lacks it, as that of an etcd call does.
func requestName(request *analysis.Request) string {
	return words(request.Name).andIf(!strings.Contains(request.Name, request.Resource), " {}", words(request.Resource)).
		andIf(request.Failed, " (failed)").String()
}

// lineItem neither wraps nor cuts a log line, so that it can be searched for.
func lineItem(line analysis.Citation) item {
	entry := item{text: verbatim(fmt.Sprintf("%s:%d", line.File, line.Line))}
	for text := range strings.Lines(line.Text) {
		text = strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\t", " ")
		entry.facts = append(entry.facts, Fact{Text: verbatim(text)})
	}
	return entry
}
