package tree

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/attrlist"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/spans"
)

// skews says how far the clocks of other processes' spans are ahead of their parent's.
type skews map[*spans.Span]int64

// addGaps adds an "unexplained" child for each stretch of a span that no child covers, if the stretch is at least 1 ms
// and 5% of the span.
func addGaps(parent *spans.Span, ahead skews) {
	if len(parent.Children) == 0 && parent.Kind != spans.KindTrace {
		return
	}
	var buffer [8]interval.Interval
	explained := buffer[:0]
	for _, child := range parent.Children {
		during, skew := timesOf(child), ahead[child]
		explained = append(explained, interval.Interval{Start: during.Start - skew, End: during.End - skew})
	}
	from, end := parent.Start.UnixNano(), parent.End.UnixNano()
	shortest := max(record.Millisecond, (end-from+19)/20)
	children := len(parent.Children)
	for i, next := range append(interval.Union(explained), interval.Interval{Start: end, End: end}) {
		to := min(next.Start, end)
		if to-from >= shortest {
			gap := newGap(parent, interval.Interval{Start: from, End: to})
			if i == 0 && attributesOf(parent).Has(beforeHandlerKey) {
				gap.Name = "before the handler"
			}
			parent.Children = append(parent.Children, gap)
		}
		from = max(from, next.End)
	}
	if len(parent.Children) > children {
		sortByStart(parent.Children)
	}
}

// gapAttributes are shared by all gaps. They are clipped, so adding to a gap's attributes copies them first.
var gapAttributes = func() spans.Attributes {
	var attrs attrlist.List
	attrs.AddString(timingKey, "what the logged steps leave over")
	attrs.Clip(0)
	return spans.Attributes(attrs)
}()

func newGap(parent *spans.Span, during interval.Interval) *spans.Span {
	return &spans.Span{
		Name:       "unexplained",
		Kind:       spans.KindGap,
		SpanKind:   trace.SpanKindInternal,
		Start:      instant(during.Start),
		End:        instant(during.End),
		Process:    parent.Process,
		Attributes: gapAttributes,
	}
}

func timesOf(span *spans.Span) interval.Interval {
	return interval.Interval{Start: span.Start.UnixNano(), End: span.End.UnixNano()}
}
