package deliver

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/url"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

const jaegerUIPort = "16686"

// An Observer follows an export. Notice may be called during a call of Sending.
type Observer interface {
	// Notice tells of a wait, a warning or a repair.
	Notice(message string)
	// Sending is called once for each trace, as it goes out for the first time.
	Sending(t *spans.Trace)
	// Verifying says that all was sent, and is now read back.
	Verifying(from otlp.Product, traces int)
}

// A Connection reaches the receiver, and with --verify the query API of the backend behind it.
type Connection struct {
	settings *Settings
	observer Observer
	exporter *otlp.Exporter
	backend  *otlp.Backend // nil without --verify
}

// Connect checks that both servers answer. It sends no span.
func Connect(ctx context.Context, s *Settings, observer Observer) (*Connection, error) {
	// The SDK would log its own complaints about variables that NewSettings has already checked.
	otel.SetLogger(logr.Discard())

	config := s.config
	config.Notify = observer.Notice
	exporter, err := otlp.Dial(ctx, config)
	if err != nil {
		hints := s.connectHints(err)
		if hint, ok := s.oldJaegerHint(ctx, problem(err)); ok {
			hints = []string{hint, viewHint}
		}
		return nil, withHints(fmt.Errorf("nothing was sent: %w", err), hints...)
	}
	c := &Connection{settings: s, observer: observer, exporter: exporter}
	if s.queryAPI == nil {
		return c, nil
	}
	c.backend, err = otlp.OpenBackend(ctx, *s.queryAPI, s.queryAccess)
	if err != nil {
		c.Close()
		return nil, withHints(fmt.Errorf("nothing was sent: --verify: %w", err), s.verifyHints(err)...)
	}
	return c, nil
}

// Close ends the connections.
func (c *Connection) Close() {
	c.exporter.Close()
	if c.backend != nil {
		c.backend.Close()
	}
}

// Receiver names the endpoint and the way to it, as in "tempo:4317 (gRPC with TLS)".
func (c *Connection) Receiver() string { return c.exporter.String() }

// Product is the backend's kind. It is known only with --verify, and otherwise empty.
func (c *Connection) Product() otlp.Product {
	if c.backend == nil {
		return ""
	}
	return c.backend.Product
}

// JaegerUI guesses the address of Jaeger's UI. It returns false if the backend seems to be Tempo.
func (c *Connection) JaegerUI() (url.URL, bool) {
	config := &c.settings.config
	switch {
	case c.Product() == otlp.Jaeger:
		return *c.settings.queryAPI, true
	case c.Product() == otlp.Tempo || config.Tenant != "":
		return url.URL{}, false
	}
	return url.URL{Scheme: "http", Host: net.JoinHostPort(config.Endpoint.Hostname(), jaegerUIPort)}, true
}

// An Outcome says how much was delivered. It is valid even when it is returned with an error.
type Outcome struct {
	otlp.Delivery
	// Interrupted says that the context ended during sending, so more than Accepted may have arrived.
	Interrupted bool
	// Verification is nil unless all traces were looked up.
	Verification *otlp.Verification
	// Sampled counts the traces that were found whole, where only a sample was looked up.
	Sampled int
}

// Deliver sends the traces and, with --verify, reads them back. It fails unless every span was
// accepted, or with --verify found. Verifying iterates over traces again.
func (c *Connection) Deliver(ctx context.Context, traces iter.Seq[*spans.Trace]) (Outcome, error) {
	return c.deliver(ctx, traces, c.exporter.Send, c.verifyAll)
}

func (c *Connection) deliver(
	ctx context.Context, traces iter.Seq[*spans.Trace],
	send func(context.Context, iter.Seq[*spans.Trace]) (otlp.Delivery, error),
	verify func(context.Context, iter.Seq[*spans.Trace], *Outcome) error,
) (Outcome, error) {
	delivery, err := send(ctx, c.observed(traces))
	outcome := Outcome{Delivery: delivery, Interrupted: ctx.Err() != nil}
	unsent := plain.Count(delivery.Total.Spans-delivery.Accepted, "span")
	switch {
	case outcome.Interrupted:
		return outcome, ctx.Err()
	case problem(err) == otlp.Rejected && c.backend != nil:
		// Verifying resends missing spans, so this rejection is not yet a failure.
		c.observer.Notice(fmt.Sprintf("%s %v", unsent, err))
	case err != nil:
		return outcome, withHints(fmt.Errorf("%s not delivered: %w", unsent, err), sendHints(err)...)
	case c.backend == nil:
		return outcome, nil
	}
	err = verify(ctx, traces, &outcome)
	return outcome, err
}

func (c *Connection) verifyAll(ctx context.Context, traces iter.Seq[*spans.Trace], outcome *Outcome) (err error) {
	c.observer.Verifying(c.Product(), outcome.Total.Traces)
	outcome.Verification, err = c.verify(ctx, traces)
	return err
}

func (c *Connection) observed(traces iter.Seq[*spans.Trace]) iter.Seq[*spans.Trace] {
	return func(yield func(*spans.Trace) bool) {
		for t := range traces {
			c.observer.Sending(t)
			if !yield(t) {
				return
			}
		}
	}
}

func (c *Connection) verify(ctx context.Context, traces iter.Seq[*spans.Trace]) (*otlp.Verification, error) {
	result, err := c.exporter.Verify(ctx, c.backend, traces)
	if err != nil {
		return nil, withHints(fmt.Errorf("--verify: %w", err), c.settings.verifyHints(err)...)
	}
	if result.Missing.Traces == 0 {
		return &result, nil
	}
	err = fmt.Errorf("%s lacks %s of %s, such as %s", c.Product(),
		plain.Count(result.Missing.Spans, "span"), plain.Count(result.Missing.Traces, "trace"), result.Example)
	return &result, withHints(missingError{err}, missingHints(c.Product(), result)...)
}
