package otlp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/spans"
)

// A decoder turns lines back into trees. It is safe for concurrent use.
type decoder struct {
	mu sync.Mutex
	// processes gives equal resources one *spans.Process, because batches group spans by that pointer.
	processes map[attribute.Distinct]*spans.Process
}

func (d *decoder) line(text string) ([]*spans.Trace, error) {
	s := scanner{rest: text}
	all, asWritten := s.rows(d.process)
	if asWritten {
		return all.trees()
	}
	all, err := d.anyLayout([]byte(text))
	if err != nil {
		return nil, err
	}
	return all.trees()
}

// anyLayout reads a line that another tool has reformatted, or says what is wrong with it.
func (d *decoder) anyLayout(text []byte) (rows, error) {
	// pdata reads only the first JSON value, and would silently drop a second one on the line.
	if !json.Valid(text) {
		return nil, errors.New("the line is cut, or is not one JSON value")
	}
	data, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(text)
	if err != nil || !Recognise(text) {
		return nil, errors.New("the line is not OTLP traces")
	}
	var all rows
	for _, resource := range data.ResourceSpans().All() {
		attrs := spans.NewAttributes(attributes(resource.Resource().Attributes())...)
		process := d.process((*attrlist.List)(&attrs))
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				all = append(all, decodeSpan(span, process))
			}
		}
	}
	return all, nil
}

func (d *decoder) process(attrs *attrlist.List) *spans.Process {
	set := attribute.NewSet(slices.Collect(attrs.All())...)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.processes == nil {
		d.processes = map[attribute.Distinct]*spans.Process{}
	}
	if d.processes[set.Equivalent()] == nil {
		d.processes[set.Equivalent()] = spans.NewProcess(set.ToSlice())
	}
	return d.processes[set.Equivalent()]
}

func decodeSpan(from ptrace.Span, process *spans.Process) row {
	span := &spans.Span{
		ID:       trace.SpanID(from.SpanID()),
		Name:     from.Name(),
		SpanKind: trace.SpanKind(from.Kind()),
		Start:    from.StartTimestamp().AsTime(),
		End:      from.EndTimestamp().AsTime(),
		Process:  process,
	}
	for _, attr := range attributes(from.Attributes()) {
		if attr.Key == spans.KindKey {
			span.Kind = spans.Kind(attr.Value.AsString())
		} else {
			(*attrlist.List)(&span.Attributes).Add(attr)
		}
	}
	if from.Status().Code() == ptrace.StatusCodeError {
		span.Error = cmp.Or(from.Status().Message(), "error")
	}
	for _, link := range from.Links().All() {
		span.Links = append(span.Links, spans.Link{
			TraceID: trace.TraceID(link.TraceID()),
			SpanID:  trace.SpanID(link.SpanID()),
		})
	}
	return row{Span: span, trace: trace.TraceID(from.TraceID()), parent: trace.SpanID(from.ParentSpanID())}
}

func attributes(from pcommon.Map) []attribute.KeyValue {
	attrs := make([]attribute.KeyValue, 0, from.Len())
	for key, value := range from.All() {
		switch value.Type() {
		case pcommon.ValueTypeInt:
			attrs = append(attrs, attribute.Int64(key, value.Int()))
		case pcommon.ValueTypeDouble:
			attrs = append(attrs, attribute.Float64(key, value.Double()))
		case pcommon.ValueTypeBool:
			attrs = append(attrs, attribute.Bool(key, value.Bool()))
		case pcommon.ValueTypeSlice:
			var texts []string
			for _, item := range value.Slice().All() {
				texts = append(texts, item.AsString())
			}
			attrs = append(attrs, attribute.StringSlice(key, texts))
		default:
			attrs = append(attrs, attribute.String(key, value.AsString()))
		}
	}
	return attrs
}

// rows are the spans that were read from a line.
type rows []row

// trees joins rows to traces, in order of first appearance.
func (b rows) trees() ([]*spans.Trace, error) {
	var groups []rows
	groupOfTrace := map[trace.TraceID]int{}
	for start, end := 0, 0; start < len(b); start = end {
		// The spans of a trace are adjacent, except where it crosses processes.
		for ; end < len(b) && b[end].trace == b[start].trace; end++ {
			if b[end].Kind == "" {
				return nil, fmt.Errorf("span %q was not written by retrospan convert", b[end].Name)
			}
		}
		if group, isKnown := groupOfTrace[b[start].trace]; isKnown {
			groups[group] = append(groups[group], b[start:end]...)
		} else {
			groupOfTrace[b[start].trace], groups = len(groups), append(groups, b[start:end:end])
		}
	}
	traces := make([]*spans.Trace, len(groups))
	for i, group := range groups {
		var err error
		if traces[i], err = group.tree(); err != nil {
			return nil, err
		}
	}
	return traces, nil
}

// tree joins the rows of one trace.
func (b rows) tree() (*spans.Trace, error) {
	// Ids count up in the order of the tree, which grouping by resource has undone.
	compareID := func(r row, id trace.SpanID) int { return bytes.Compare(r.ID[:], id[:]) }
	slices.SortFunc(b, func(x, y row) int { return compareID(x, y.ID) })
	t := &spans.Trace{ID: b[0].trace}
	for _, r := range b {
		parent, found := slices.BinarySearchFunc(b, r.parent, compareID)
		if !r.parent.IsValid() {
			t.Root = r.Span
		} else if found {
			b[parent].Children = append(b[parent].Children, r.Span)
		}
	}
	if t.Root == nil || t.Len() != len(b) {
		return nil, fmt.Errorf("trace %s is not one whole tree on this line", t.ID)
	}
	t.Fit()
	return t, t.Validate()
}
