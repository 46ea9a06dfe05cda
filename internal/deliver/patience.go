package deliver

import (
	"context"
	"errors"
	"slices"

	"github.com/retrospan/retrospan/internal/retry"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// DeliverPatiently is [Connection.Deliver] for --follow. Unless --timeout was given, it waits for an unreachable or
// busy backend for as long as ctx lasts. The outcome's total counts all the traces, sent or not.
func (c *Connection) DeliverPatiently(ctx context.Context, traces []*spans.Trace) (Outcome, error) {
	outcome, err := c.deliver(ctx, slices.Values(traces), c.exporter.SendPatiently, c.verifyAll)
	// Sending retries temporary errors by itself, so a temporary error here came from verifying, and that is tried
	// again.
	for c.settings.config.Timeout == 0 && c.backend != nil && ctx.Err() == nil && isPassing(err) {
		// The pause prevents a busy loop: a server that asks for a wait longer than the timeout fails a try at once.
		if err = retry.Sleep(ctx, otlp.DefaultTimeout/8); err == nil {
			outcome.Verification, err = c.verify(ctx, slices.Values(traces))
		}
	}
	outcome.Total = otlp.Count{Traces: len(traces)}
	for _, t := range traces {
		outcome.Total.Spans += t.Len()
	}
	return outcome, err
}

func isPassing(err error) bool { return problem(err) == otlp.Unreachable || problem(err) == otlp.Busy }

// missingError marks the error of spans that were sent, and are not in the backend.
type missingError struct{ error }

// IsPartial reports whether the backend lost or rejected only some spans, so that later deliveries may succeed.
func IsPartial(err error) bool {
	_, isMissing := errors.AsType[missingError](err)
	return isMissing || problem(err) == otlp.Rejected
}

// Add adds the counts of another delivery to the outcome.
func (o *Outcome) Add(other Outcome) {
	o.Total.Traces += other.Total.Traces
	o.Total.Spans += other.Total.Spans
	o.Accepted += other.Accepted
	if other.Verification == nil {
		return
	}
	if o.Verification == nil {
		o.Verification = new(otlp.Verification)
	}
	o.Verification.Total.Traces += other.Verification.Total.Traces
	o.Verification.Missing.Traces += other.Verification.Missing.Traces
	o.Verification.Repaired += other.Verification.Repaired
}
