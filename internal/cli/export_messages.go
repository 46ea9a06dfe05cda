package cli

import (
	"fmt"
	"io"
	"sync"

	"github.com/retrospan/retrospan/internal/deliver"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/weblink"
	"github.com/retrospan/retrospan/spans"
	"github.com/retrospan/retrospan/spans/otlp"
)

// tracesPerMove is how many traces pass between two moves of a progress bar. A move costs as much as encoding a trace.
const tracesPerMove = 64

// An exportObserver shows an export's progress and notices, and notes the traces to link to.
type exportObserver struct {
	con       *console
	shortlist weblink.Shortlist

	mu          sync.Mutex // notices come from the exporter's own goroutines
	bar         *progress  // nil unless traces are being sent
	sent, total int64
}

func (o *exportObserver) startBar(total int64) {
	o.bar, o.total = o.con.progress("sending", false), total
}

func (o *exportObserver) clearBar() {
	if o.bar != nil {
		o.bar.clear()
	}
}

func (o *exportObserver) Notice(message string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.clearBar()
	o.con.say("%s", message)
}

func (o *exportObserver) Sending(t *spans.Trace) {
	o.shortlist.Add(t)
	o.sent++
	// With a rate limit or a slow backend even one trace takes noticeable time, so a small export moves the bar for
	// each.
	if o.sent%tracesPerMove == 0 || o.total < 100*tracesPerMove {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.bar.set(o.sent, o.total)
	}
}

func (o *exportObserver) Verifying(from otlp.Product, traces int) {
	o.clearBar()
	o.bar = nil
	if isTerminal(o.con.stderr) {
		o.con.say("reading %s back from %s", plain.Count(traces, "trace"), from)
	}
}

// printOutcome says how many spans were sent and, with --verify, how many traces were found in the backend.
func printOutcome(out io.Writer, connection *deliver.Connection, outcome deliver.Outcome) {
	receiver, total := connection.Receiver(), plain.Count(outcome.Total.Spans, "span")
	var line string
	switch {
	case outcome.Interrupted:
		line = fmt.Sprintf("sent at least %s to %s before the interrupt",
			plain.Count(outcome.Accepted, "span"), receiver)
	case outcome.Accepted == outcome.Total.Spans:
		line = fmt.Sprintf("sent %s in %s to %s", total, plain.Count(outcome.Total.Traces, "trace"), receiver)
	default:
		line = fmt.Sprintf("sent %s of %s to %s", plain.Number(outcome.Accepted), total, receiver)
	}
	_, _ = fmt.Fprintln(out, line)

	if outcome.Sampled > 0 {
		sample := plain.Count(outcome.Sampled, "trace")
		_, _ = fmt.Fprintf(out, "verified a sample of %s in %s\n", sample, connection.Product())
	}
	result := outcome.Verification
	if result == nil {
		return
	}
	found := plain.Number(result.Total.Traces - result.Missing.Traces)
	line = fmt.Sprintf("verified %s of %s in %s",
		found, plain.Count(result.Total.Traces, "trace"), connection.Product())
	if result.Repaired > 0 {
		line += fmt.Sprintf(", %s after sending again", plain.Number(result.Repaired))
	}
	_, _ = fmt.Fprintln(out, line)
}
