package html

import (
	"maps"
	"slices"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/ordered"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/report"
	"github.com/retrospan/retrospan/spans"
)

// batchSize is how many waterfalls are compressed together. A batch of this size compresses about as well as the whole
// set would, and the browser still unpacks it without a pause.
const batchSize = 200

// A waterfall is what opening a trace shows.
type waterfall struct {
	Link  string     `json:"link,omitzero"`
	Spans []pageSpan `json:"spans"`
	More  string     `json:"more,omitzero"` // what was left out of Spans
}

type pageSpan struct {
	Name       string      `json:"name"`
	Process    string      `json:"process,omitzero"` // where it is not the parent's
	Depth      int         `json:"depth"`
	Length     string      `json:"length"`
	From       float64     `json:"from"` // percent of the waterfall's width
	To         float64     `json:"to"`
	Colour     colour      `json:"colour"`
	Detail     string      `json:"detail"`
	Error      string      `json:"error,omitzero"`
	Attributes [][2]string `json:"attributes,omitempty"`
	// Source, a file and line, and Excerpt are set on the top span of a record.
	Source  string `json:"source,omitzero"`
	Excerpt string `json:"excerpt,omitzero"`
}

// chooseTraces returns as many traces as the page may hold, in order. Where not all fit, every stall
// and every kind of etcd's own work gets its share before the slowest requests take the rest.
func (p *page) chooseTraces(renewals [][][]convert.Ref) []convert.Ref {
	const ofWorstStalls, worstStalls, ofEachStall, ofEachWork = 1000, 5, 3, 1000
	chosen := map[convert.Ref]bool{}
	take := func(refs []convert.Ref) {
		for _, ref := range refs {
			if len(chosen) == p.most.traces {
				return
			}
			chosen[ref] = true
		}
	}
	for _, stall := range analysis.First(p.stalls, worstStalls) {
		take(analysis.First(stall.Slow, ofWorstStalls))
	}
	for i, stall := range p.stalls {
		take(analysis.First(stall.Slow, ofEachStall))
		take(analysis.First(stall.Cited, ofEachStall))
		take(slices.Concat(analysis.First(renewals[i], factLimits.Leases)...))
	}
	for _, work := range p.summary.Background {
		take(analysis.First(p.activity.Background[work.Name], ofEachWork))
	}
	take(p.activity.Requests)
	for _, work := range p.summary.Background {
		take(p.activity.Background[work.Name])
	}
	take(p.activity.Others)
	return slices.Sorted(maps.Keys(chosen))
}

// addTraces gives each trace a row and a waterfall, and notes which rows hold the stalls' evidence.
func (p *page) addTraces(refs []convert.Ref) error {
	p.rowOf, p.citedRows = map[convert.Ref]int{}, map[citation]int{}
	for _, stall := range p.stalls {
		for _, evidence := range stall.Evidence {
			p.citedRows[citationOf(evidence)] = noRow
		}
	}
	for batch := range ordered.Map(slices.Chunk(refs, batchSize), p.newBatch) {
		if batch.err != nil {
			return batch.err
		}
		for _, r := range batch.rows {
			if _, cited := p.citedRows[r.root]; cited {
				p.citedRows[r.root] = len(p.Rows)
			}
			p.rowOf[refs[len(p.Rows)]] = len(p.Rows)
			p.Rows = append(p.Rows, r)
		}
		p.waterfalls = append(p.waterfalls, batch.packed)
	}
	return nil
}

// A batch is the rows of some traces, and their packed waterfalls.
type batch struct {
	rows   []*row
	packed []byte
	err    error
}

func (p *page) newBatch(refs []convert.Ref) (b batch) {
	b.packed, b.err = pack(analysis.Each(refs, func(ref convert.Ref) waterfall {
		info, trace := p.summary.Traces.TraceInfo(ref), p.summary.Traces.AlignedTrace(ref)
		r, w := p.traceRow(&info, trace), p.newWaterfall(trace)
		r.ID, w.Link = p.summary.Locate(trace)
		r.root = citation{w.Spans[0].Source, w.Spans[0].Name}
		b.rows = append(b.rows, r)
		return w
	}))
	return b
}

func (p *page) newWaterfall(trace *spans.Trace) waterfall {
	rows := analysis.SpansOf(trace)
	w := waterfall{Spans: analysis.Each(analysis.Longest(rows, maxSpans), p.newSpan)}
	if more := len(rows) - len(w.Spans); more > 0 {
		w.More = "and " + plain.Count(more, "shorter span")
	}
	return w
}

func (p *page) newSpan(r analysis.Span) pageSpan {
	span := pageSpan{
		Name: plain.Text(r.Name), Depth: r.Depth, Length: plain.Duration(r.Length),
		From: percent(r.From, 1), To: percent(r.To, 1), Colour: spanColour(r.Of),
		Detail: string(r.Kind) + " from " + p.summary.Clock(r.Start), Error: plain.Text(r.Error),
		Attributes: pageAttributes(r.Of), Excerpt: lines(r.Of.Excerpt),
	}
	if line := analysis.CitationOf(r.Of); line.File != "" {
		span.Source = source(line.File, line.Line)
	}
	if r.NewProcess {
		span.Process = plain.Text(r.String())
	}
	return span
}

// pageAttributes leaves out the file and line, which stand above the record's text.
func pageAttributes(span *spans.Span) [][2]string {
	const usual = 12
	pairs := make([][2]string, 0, usual)
	for a := range span.Attributes.All() {
		if a.Key == spans.LogFileKey || a.Key == spans.LogLineKey {
			continue
		}
		value := plain.Text(a.Value.String())
		if len(value) > maxColumns {
			value = report.Clip(value, maxColumns)
		}
		pairs = append(pairs, [2]string{plain.Text(string(a.Key)), value})
	}
	return pairs
}
