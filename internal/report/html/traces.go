package html

import (
	"fmt"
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
	Link  string     `json:"link,omitempty"`
	Spans []pageSpan `json:"spans"`
	More  string     `json:"more,omitempty"` // what was left out of Spans
}

type pageSpan struct {
	Name       string      `json:"name"`
	Process    string      `json:"process,omitempty"` // where it is not the parent's
	Depth      int         `json:"depth"`
	Length     string      `json:"length"`
	From       float64     `json:"from"` // percent of the waterfall's width
	To         float64     `json:"to"`
	Colour     colour      `json:"colour"`
	Detail     string      `json:"detail"`
	Error      string      `json:"error,omitempty"`
	Attributes [][2]string `json:"attributes,omitempty"`
	// Source, a file and line, and Excerpt are set on the top span of a record.
	Source  string `json:"source,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
}

// chooseTraces returns as many traces as the page may hold, in order. Where not all fit, every stall
// and every kind of etcd's own work gets its share before the slowest requests take the rest.
func (p *page) chooseTraces(stalls []analysis.Stall, renewals [][][]convert.Ref) []convert.Ref {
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
	for _, stall := range analysis.First(stalls, worstStalls) {
		take(analysis.First(stall.Slow, ofWorstStalls))
	}
	for i, stall := range stalls {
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
func (p *page) addTraces(refs []convert.Ref, stalls []analysis.Stall) error {
	p.rowOf, p.citedRows = map[convert.Ref]int{}, map[citation]int{}
	for _, stall := range stalls {
		for _, evidence := range stall.Evidence {
			p.citedRows[citationOf(evidence)] = noRow
		}
	}
	batches := func(yield func([]waterfall) bool) {
		for batch := range slices.Chunk(refs, batchSize) {
			if !yield(analysis.Each(batch, p.addTrace)) {
				return
			}
		}
	}
	type packed struct {
		bytes []byte
		err   error
	}
	packBatch := func(batch []waterfall) packed {
		bytes, err := pack(batch)
		return packed{bytes, err}
	}
	for batch := range ordered.Map(batches, packBatch) {
		if batch.err != nil {
			return batch.err
		}
		p.waterfalls = append(p.waterfalls, batch.bytes)
	}
	return nil
}

func (p *page) addTrace(ref convert.Ref) waterfall {
	info, trace := p.summary.Traces.TraceInfo(ref), p.summary.Traces.Trace(ref)
	r := p.traceRow(&info, trace)
	w := p.newWaterfall(trace)
	r.ID, w.Link = p.summary.Locate(trace)
	root := citation{w.Spans[0].Source, w.Spans[0].Name}
	if _, cited := p.citedRows[root]; cited {
		p.citedRows[root] = len(p.Rows)
	}
	p.rowOf[ref] = len(p.Rows)
	p.Rows = append(p.Rows, r)
	return w
}

func (p *page) newWaterfall(trace *spans.Trace) waterfall {
	rows := analysis.SpansOf(trace)
	var all []*spans.Span
	for span := range trace.All() {
		all = append(all, span)
	}
	var w waterfall
	for _, r := range analysis.Bars(rows, maxSpans) {
		span := pageSpan{
			Name: plain.Text(r.Name), Depth: r.Depth, Length: r.Length.String(),
			From: percent(r.From, 1), To: percent(r.To, 1), Colour: spanColour(all[r.Index]),
			Detail:     fmt.Sprintf("%s from %s", r.Kind, p.summary.Clock(r.Start)),
			Error:      plain.Text(r.Error),
			Attributes: pageAttributes(all[r.Index]),
			Source:     spanSource(all[r.Index]),
			Excerpt:    lines(all[r.Index].Excerpt),
		}
		if r.NewProcess {
			span.Process = plain.Text(r.String())
		}
		w.Spans = append(w.Spans, span)
	}
	more := len(rows) - len(w.Spans)
	if more > 0 {
		w.More = "and " + plain.Count(more, "shorter span")
	}
	return w
}

func spanSource(span *spans.Span) string {
	file, ok := span.Attribute(spans.LogFileKey)
	if !ok {
		return ""
	}
	line, _ := span.Attribute(spans.LogLineKey)
	return source(file.AsString(), int(line.AsInt64()))
}

// pageAttributes leaves out the file and line, which stand above the record's text.
func pageAttributes(span *spans.Span) [][2]string {
	var pairs [][2]string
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
