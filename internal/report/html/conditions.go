package html

import (
	"strconv"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// A quote is a line of a log, with its file and line number.
type quote struct {
	Source  string `json:"source"`
	Excerpt string `json:"excerpt,omitzero"`
}

// addConditions gives each condition a row, which is drawn as a band above the processes' lanes.
func (p *page) addConditions() {
	conditions := analysis.First(p.summary.Conditions, maxConditions)
	p.leaveOut(len(conditions), len(p.summary.Conditions), "conditions, the earliest, are listed and drawn")
	for i := range conditions {
		condition := conditions[i].Whole()
		name := string(condition.Cause)
		if condition.Node != "" {
			name += " on " + condition.Node
		}
		r := p.newRow(kindCondition, name, new(spans.Process), condition.Start, condition.End)
		r.ID, r.Node, r.Cause = condition.ID, plain.Text(condition.Node), string(condition.Cause)
		r.Colour, r.Shape, r.Detail = causeColour(condition.Cause), shapeCondition, plain.Text(condition.Reason)
		if condition.File != "" {
			r.Source = source(condition.File, condition.Line)
		}
		r.Facts = p.conditionFacts(condition, i)
		r.Quotes = analysis.Each(condition.Evidence, func(evidence analysis.Evidence) quote {
			return quote{source(evidence.File, evidence.Line), lines(evidence.Excerpt)}
		})
		p.Rows = append(p.Rows, r)
	}
}

func (p *page) conditionFacts(condition *analysis.Condition, index int) []fact {
	facts := []fact{{"Cause", links{}.apply(report.CauseOfCondition(condition))}}
	for _, f := range report.ConditionFacts(condition, 0) {
		facts = append(facts, fact{f.Label, culpritLink(condition.Culprit).apply(f.Text)})
	}
	var stalls []phrase
	for _, stall := range p.stalls {
		if stall.Condition == index {
			link := phrase{Text: strconv.Itoa(stall.Number), Href: address{stall: stall.Number}.String()}
			stalls = append(stalls, phrase{Text: ", "}, link)
		}
	}
	if len(stalls) > 0 {
		facts = append(facts, fact{"Stalls", stalls[1:]})
	}
	return append(facts, adviceFacts(condition.Advice)...)
}
