package html

import (
	"math"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// These limits keep a page small enough to attach and quick to open.
const (
	maxEvents     = 5000
	maxConditions = 500
	maxErrors     = 100
	maxLanes      = 24
	maxBands      = 1000 // stretches of slow requests in a lane
	maxSpans      = 100  // in a waterfall
	maxColumns    = 1000 // of an attribute's value
)

// limits are the bounds that tests lower, to reach them quickly.
type limits struct{ traces, stalls int }

var usualLimits = limits{traces: 25_000, stalls: 2000}

// A page is what the script lists, searches and draws. Instants are milliseconds after Origin.
type page struct {
	Origin float64 `json:"origin"` // milliseconds since 1970
	Length float64 `json:"length"`
	UI     string  `json:"ui"`
	Folds  []fold  `json:"folds,omitempty"`
	Lanes  []*lane `json:"lanes,omitempty"`
	// Rows are the traces in order of start, then evidence that has no trace here, conditions and events.
	Rows   []*row   `json:"rows,omitempty"`
	Stalls []*stall `json:"stalls,omitempty"`
	// All counts what the bundle has, whether or not the page holds it.
	All struct {
		Requests   int `json:"requests"`
		Records    int `json:"records"` // traces that are no request
		Events     int `json:"events"`
		EventLines int `json:"eventLines"` // the log lines that were folded into the events
		Stalls     int `json:"stalls"`
		Conditions int `json:"conditions"`
	} `json:"all"`
	// First is the address of the stall or condition behind the verdict, which the page shows when it opens.
	First string `json:"first"`
	// Batch is how many rows' waterfalls are compressed together.
	Batch int `json:"batch"`

	summary    *report.Summary
	most       limits
	activity   *activity
	stalls     []*analysis.Stall
	events     []spans.Event
	laneOf     map[processKey]int
	rowOf      map[convert.Ref]int
	citedRows  map[citation]int // the row whose trace holds a piece of evidence, or noRow
	waterfalls [][]byte         // packed
	leftOut    []string
}

func newPage(s *report.Summary, most limits) (*page, error) {
	p := &page{summary: s, most: most, UI: s.UI, Batch: batchSize}
	p.leaveOut(min(len(s.Errors), maxErrors), len(s.Errors), "errors, the worst, are listed")
	for i := range min(s.Stalls.Len, most.stalls) {
		p.stalls = append(p.stalls, s.Stalls.At(i))
	}
	p.activity = newActivity(s.Traces, p.stalls)
	if s.Start.IsZero() {
		return p, nil
	}
	p.Origin = float64(s.Start.UnixMicro()) / 1000
	p.Length = p.offset(s.End)
	p.All.Requests, p.All.Records = s.Requests, p.activity.Records-s.Requests
	events := withExitsFolded(s.Events)
	p.All.Events, p.All.Stalls = len(events), s.Stalls.Len
	p.All.EventLines, p.All.Conditions = s.Input.Events, len(s.Conditions)

	p.leaveOut(len(p.stalls), s.Stalls.Len, "stalls, the longest, are listed and drawn; the totals count them all")
	renewals := make([][][]convert.Ref, len(p.stalls))
	for i := range p.stalls {
		renewals[i] = p.renewalRequests(i)
	}
	p.events = costliest(events, maxEvents)
	p.leaveOut(len(p.events), len(events), "events, those that cost most, are listed and drawn")
	p.addLanes()

	refs := p.chooseTraces(renewals)
	p.leaveOut(len(refs), p.activity.Records,
		"traces, the longest and those that explain a stall, can be searched and opened")
	if err := p.addTraces(refs); err != nil {
		return nil, err
	}
	for i, stall := range p.stalls {
		p.addStall(stall, renewals[i])
	}
	p.linkStalls()
	p.addConditions()
	p.addEvents()
	p.addFolds()
	p.First = p.addressOfVerdict()
	return p, nil
}

func (p *page) addressOfVerdict() string {
	basis := p.summary.Basis
	switch {
	case basis.Stall != analysis.None && p.stallNumber(basis.Stall) > 0:
		return address{stall: p.stallNumber(basis.Stall)}.String()
	case basis.Condition != analysis.None && basis.Condition < maxConditions:
		return address{open: p.summary.Conditions[basis.Condition].ID}.String()
	}
	return ""
}

func (p *page) leaveOut(shown, all int, what string) {
	if shown < all {
		p.leftOut = append(p.leftOut, report.OutOf(shown, all)+" "+what+".")
	}
}

// offset returns the milliseconds from the page's origin to t, to the microsecond.
func (p *page) offset(t time.Time) float64 {
	return float64(t.UnixMicro()-p.summary.Start.UnixMicro()) / 1000
}

func percent[T time.Duration | float64](part, whole T) float64 {
	return math.Round(1e4*float64(part)/float64(max(whole, 1))) / 100
}
