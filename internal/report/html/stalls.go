package html

import (
	"fmt"
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// factLimits ask for no evidence among the facts, because the page lists it below them.
var factLimits = report.FactLimits{Names: 5, Leases: 3}

// A stall is an entry in the list of stalls. Its requests and events are the rows with its number.
type stall struct {
	Number   int      `json:"number"`
	ID       string   `json:"id"` // of its trace
	Link     string   `json:"link,omitzero"`
	Cause    string   `json:"cause"`
	Colour   colour   `json:"colour"`
	From     float64  `json:"from"`
	To       float64  `json:"to"`
	Clock    string   `json:"clock"` // to the second
	Length   string   `json:"length"`
	Nodes    []string `json:"nodes"`
	Requests int      `json:"requests"` // counts those that the page leaves out too
	Detail   []phrase `json:"detail"`
	Facts    []fact   `json:"facts"`
	Evidence []cited  `json:"evidence"`

	leases links
}

type fact struct {
	Label string   `json:"label"`
	Text  []phrase `json:"text"`
}

// A cited is one line of a stall's evidence, as the page lists it.
type cited struct {
	Row    int    `json:"row"` // in page.Rows
	Source string `json:"source"`
}

// A citation identifies a record by its file and line, and its name.
type citation struct{ source, name string }

const noRow = -1

func citationOf(evidence analysis.Evidence) citation {
	return citation{source(evidence.File, evidence.Line), plain.Text(evidence.What)}
}

func (p *page) addStall(of *analysis.Stall, renewals [][]convert.Ref) {
	s, number := p.summary, of.Number
	names, leases := stallLinks(of), links{}
	for i, lease := range of.Leases {
		if last := p.markRenewal(lease, renewals[i]); last != "" {
			leases.add(lease.Name, address{stall: number, search: term("lease", lease.Name), open: last})
		}
	}
	names["Lease"] = leases
	linked := func(f report.Fact) fact { return fact{f.Label, names[f.Label].apply(f.Text)} }
	added := &stall{
		Number:   number,
		Cause:    string(of.Cause),
		Colour:   causeColour(of.Cause),
		From:     p.offset(of.Start),
		To:       p.offset(of.End),
		Clock:    s.ClockToSecond(of.Start),
		Length:   lengthIfAny(of.Length),
		Nodes:    analysis.Each(of.Nodes, plain.Text),
		Requests: of.Requests,
		Detail:   nodeLinks(of).apply(s.WhenAndWhere(of)),
		Facts:    analysis.Each(report.Facts(of, factLimits), linked),
		Evidence: analysis.Each(of.Evidence, p.cite),
		leases:   leases,
	}
	if of.Condition != analysis.None && of.Condition < maxConditions {
		condition := &s.Conditions[of.Condition]
		link := phrase{Text: report.CauseOfCondition(condition).String(), Href: address{open: condition.ID}.String()}
		added.Facts = append(added.Facts, fact{"Condition", []phrase{link}})
	}
	added.Facts = append(added.Facts, adviceFacts(of.Advice)...)
	p.Stalls = append(p.Stalls, added)
}

// linkStalls gives the stalls their trace ids, in order of time, since each trace is built from its requests.
func (p *page) linkStalls() {
	order := make([]int, len(p.stalls))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return p.stalls[a].Start.Compare(p.stalls[b].Start) })
	for i, link := range p.summary.LinksTo(analysis.Each(order, func(i int) convert.Ref { return p.stalls[i].Trace })) {
		p.Stalls[order[i]].ID, p.Stalls[order[i]].Link = link.TraceID, link.URL
	}
}

// adviceFacts gives the advice with its commands.
func adviceFacts(advice []spans.Advice) []fact {
	var facts []fact
	for i, a := range advice {
		label := "Also"
		if i == 0 {
			label = "Next"
		}
		facts = append(facts, fact{label, []phrase{{Text: plain.Text(a.Text)}}})
		if a.Command != "" {
			facts = append(facts, fact{"Check", []phrase{{Text: plain.Text(a.Command), Role: "command"}}})
		}
	}
	return facts
}

// markRenewal labels the requests that made up a lease's slowest renewal, and returns the id of the last.
func (p *page) markRenewal(lease analysis.Lease, refs []convert.Ref) (id string) {
	label := plain.Duration(lease.Worst) + " renewal"
	if len(refs) > 1 {
		label = "part of " + label
	}
	for _, ref := range refs {
		if i, held := p.rowOf[ref]; held {
			p.Rows[i].Renewal, id = label, p.Rows[i].ID
		}
	}
	return id
}

// cite returns the row that holds a piece of evidence. If no trace on the page does, it adds a row.
func (p *page) cite(evidence analysis.Evidence) cited {
	key := citationOf(evidence)
	if p.citedRows[key] == noRow {
		r := p.newRow(kindEvidence, evidence.What, evidence.Process, evidence.Start, evidence.End)
		r.ID, r.Source, r.Excerpt = fmt.Sprintf("evidence-%d", len(p.Rows)), key.source, lines(evidence.Excerpt)
		p.citedRows[key] = len(p.Rows)
		p.Rows = append(p.Rows, r)
	}
	return cited{Row: p.citedRows[key], Source: key.source}
}
