package deliver

import (
	"context"
	"iter"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// sampledTraces is about how many traces are read back from a local backend. That is one for each request of a bundle
// of 200 MB, and takes a tenth of a second.
const sampledTraces = 400

// DeliverLocally is [Connection.Deliver] for a backend that this program started, and sized for the total of traces.
// Reading a trace back takes ten times as long as sending it, and such a backend loses spans only many in a row, when
// its queue is full. So it reads back an even sample, and all traces only if that shows a loss.
//
// Once all are sent, addWanted may add traces to the sample, each with its number of spans.
func (c *Connection) DeliverLocally(
	ctx context.Context, traces iter.Seq[*spans.Trace], total int, addWanted func(sample map[trace.TraceID]int),
) (Outcome, error) {
	if total < 2*sampledTraces {
		return c.Deliver(ctx, traces)
	}
	sample := map[trace.TraceID]int{}
	send := func(ctx context.Context, traces iter.Seq[*spans.Trace]) (otlp.Delivery, error) {
		return c.exporter.Send(ctx, sampling(traces, total, sample))
	}
	verify := func(ctx context.Context, traces iter.Seq[*spans.Trace], outcome *Outcome) error {
		addWanted(sample)
		// If the sample cannot be looked up, all traces are verified, which reports the error.
		isWhole, _ := c.exporter.Holds(ctx, c.backend, sample)
		if !isWhole || outcome.Accepted < outcome.Total.Spans {
			return c.verifyAll(ctx, traces, outcome)
		}
		outcome.Sampled = len(sample)
		return nil
	}
	return c.deliver(ctx, traces, send, verify)
}

// sampling passes the traces through, and notes some at even steps up to the last. A backend stores spans in the order
// in which they came, so once it has the last trace it has caught up.
func sampling(traces iter.Seq[*spans.Trace], total int, sample map[trace.TraceID]int) iter.Seq[*spans.Trace] {
	return func(yield func(*spans.Trace) bool) {
		left, step := total, total/sampledTraces
		for t := range traces {
			if left--; left%step == 0 {
				sample[t.ID] = t.Len()
			}
			if !yield(t) {
				return
			}
		}
	}
}
