package html

import (
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

const (
	maxSteps   = 10
	maxClients = 200
)

// A bar is a row of a table with a bar in it.
type bar struct {
	Service, Name, Href  string
	Colour               colour
	Percent              float64 // its length as a percentage of the longest bar
	Wall, Longest, Count string
}

func (p *page) causeBars() []bar {
	causes := p.summary.Causes
	return analysis.Each(causes, func(c analysis.CauseTotal) bar {
		return bar{
			Name:    string(c.Cause),
			Href:    address{stall: p.stallNumber(c.Longest), search: term("stalls", string(c.Cause))}.String(),
			Colour:  causeColour(c.Cause),
			Percent: percent(c.Stalled, causes[0].Stalled),
			Wall:    plain.Duration(c.Stalled),
			Longest: plain.Duration(p.summary.Stalls.At(c.Longest).Length),
			Count:   plain.Number(c.Stalls),
		}
	})
}

func stepBars(steps []spans.StepTime) []bar {
	return analysis.Each(analysis.First(steps, maxSteps), func(step spans.StepTime) bar {
		return bar{
			Service: plain.Text(step.Service),
			Name:    plain.Text(step.Name),
			Colour:  serviceColour(step.Service),
			Percent: percent(step.Wall, steps[0].Wall),
			Wall:    plain.Duration(step.Wall),
			Longest: plain.Duration(step.Longest),
			Count:   plain.Number(step.Count),
		}
	})
}

type clientTable struct {
	Rows    []clientRow
	Caption string
	// HasRates is set if any row counts fast requests too, and HasBytes if any has a size.
	HasRates, HasBytes bool
}

// A clientRow leaves empty the figures that the logs do not give.
type clientRow struct {
	Name, Verb, Resource string
	// Slow counts its slow requests, which Href finds. Requests may count the fast ones too.
	Slow, Href                                       string
	Percent                                          float64 // of the first row's time
	Requests, Failed, Time, Bytes, Rate, Median, P99 string
}

func (p *page) clientTable() clientTable {
	loads := p.summary.Clients
	var table clientTable
	shown := analysis.First(loads, maxClients)
	for _, load := range shown {
		r := newClientRow(load, p.activity.SlowOf[clientKey{load.Name, load.Verb, load.Resource}])
		r.Percent = percent(load.Time, loads[0].Time)
		table.Rows = append(table.Rows, r)
		table.HasBytes = table.HasBytes || load.Bytes > 0
		table.HasRates = table.HasRates || load.Complete
	}
	table.Caption = report.ClientsCover(shown) + "; most time first"
	if len(shown) < len(loads) {
		table.Caption += ", " + report.OutOf(len(shown), len(loads)) + " rows"
	}
	return table
}

func newClientRow(load spans.ClientLoad, slow int) clientRow {
	r := clientRow{
		Name: plain.Text(load.Name), Verb: plain.Text(load.Verb), Resource: plain.Text(load.Resource),
		Slow: plain.Number(slow),
		Time: plain.Duration(load.Time),
	}
	if slow > 0 {
		terms := []string{term("client", load.Name), term("verb", load.Verb), term("resource", load.Resource)}
		r.Href = address{search: strings.Join(terms, " ")}.String()
	}
	if load.Failed > 0 {
		r.Failed = plain.Number(load.Failed)
	}
	if load.Bytes > 0 {
		r.Bytes = plain.Size(load.Bytes)
	}
	if load.Complete {
		r.Requests, r.Rate = plain.Number(load.Requests), report.Rate(load.Rate)
		r.Median, r.P99 = plain.Duration(load.Median), plain.Duration(load.P99)
	}
	return r
}
