package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/retry"
	"github.com/retrospan/retrospan/spans"
)

const (
	lookupsAtOnce = 8
	// repairRate, in traces a second, keeps under Tempo's 10,000 live traces, which stay live for up to 20 s.
	repairRate = 500
	// trialTraces is how many traces are sent again when none at all was found. It is few, since a wrong backend or
	// tenant is then likelier than loss.
	trialTraces = 100
	// maxFruitlessRepairs is how many times in a row missing traces are sent again, with none of them arriving, before
	// verification gives up.
	maxFruitlessRepairs = 2
)

// A Verification says what a backend holds.
type Verification struct {
	Total Count
	// Missing counts the spans that are not there, and the traces that lack any.
	Missing Count
	// Repaired counts the traces that were whole only after being sent again.
	Repaired int
	// Example is one of the traces that lack spans.
	Example trace.TraceID
}

// An expectation is a trace that a backend should hold.
type expectation struct {
	id         trace.TraceID
	want, have int // how many spans were sent, and how many the backend has
}

// Verify reads traces that were sent back from a backend, and sends those that
// lack spans again, at half the rate each time, for as long as that helps. It
// waits an eighth of the timeout for spans to show. Missing spans are no error.
//
// It iterates over traces once, and once more for each repair.
func (e *Exporter) Verify(ctx context.Context, backend *Backend, traces iter.Seq[*spans.Trace]) (Verification, error) {
	var result Verification
	var pending []expectation
	for t := range traces {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		pending = append(pending, expectation{id: t.ID, want: t.Len()})
	}
	result.Total = missing(pending)

	pending, err := e.await(ctx, backend, pending)
	lost := len(pending)
	perSecond := min(cmp.Or(e.config.Rate/2, repairRate), repairRate)
	fruitless := 0
	for err == nil && len(pending) > 0 && fruitless < maxFruitlessRepairs {
		before, again := missing(pending), pending
		if before == result.Total {
			again = pending[:min(len(pending), trialTraces)]
		}
		e.notify("", "%s lacks spans of %s; sending %s again, at %.3g a second",
			backend.Product, plain.Count(len(pending), "trace"), plain.Number(len(again)), perSecond)
		err = e.sendAgain(ctx, only(traces, again), perSecond)
		if err == nil {
			pending, err = e.await(ctx, backend, pending)
		}
		fruitless++
		if missing(pending).Spans < before.Spans {
			fruitless = 0
		}
		if perSecond > 1 {
			perSecond = max(perSecond/2, 1)
		}
	}
	result.Missing, result.Repaired = missing(pending), lost-len(pending)
	if len(pending) > 0 {
		result.Example = pending[0].id
	}
	return result, err
}

// Holds reports whether a backend has each of some traces, with so many spans. It waits for them as [Exporter.Verify]
// does, and sends nothing again.
func (e *Exporter) Holds(ctx context.Context, backend *Backend, spanCounts map[trace.TraceID]int) (bool, error) {
	var pending []expectation
	for id, count := range spanCounts {
		pending = append(pending, expectation{id: id, want: count})
	}
	pending, err := e.await(ctx, backend, pending)
	return len(pending) == 0, err
}

// sendAgain resends traces. Rejected spans are not an error here, since the next look-up counts them as missing.
func (e *Exporter) sendAgain(ctx context.Context, traces iter.Seq[*spans.Trace], perSecond float64) error {
	_, err := e.send(ctx, traces, perSecond, e.retrier(e.conn.url.Host))
	failure, ok := errors.AsType[*Error](err)
	if err == nil || ok && failure.Problem == Rejected {
		return nil
	}
	return fmt.Errorf("cannot send again to %s: %w", e.conn.url.Host, err)
}

func missing(pending []expectation) Count {
	count := Count{Traces: len(pending)}
	for _, c := range pending {
		count.Spans += c.want - c.have
	}
	return count
}

func only(traces iter.Seq[*spans.Trace], pending []expectation) iter.Seq[*spans.Trace] {
	wanted := make(map[trace.TraceID]bool, len(pending))
	for _, c := range pending {
		wanted[c.id] = true
	}
	return func(yield func(*spans.Trace) bool) {
		for t := range traces {
			if wanted[t.ID] && !yield(t) {
				return
			}
		}
	}
}

// await looks the traces up until all are whole or spans have stopped showing up, and returns the rest.
func (e *Exporter) await(ctx context.Context, backend *Backend, pending []expectation) ([]expectation, error) {
	retrier := e.retrier(backend.base.Host)
	changed := time.Now()
	for pause := firstPause; ; pause *= 2 {
		before, began := missing(pending), time.Now()
		err := backend.lookUp(ctx, retrier, pending)
		pending = slices.DeleteFunc(pending, func(c expectation) bool { return c.have >= c.want })
		switch {
		case err != nil || len(pending) == 0:
			return pending, err
		case missing(pending).Spans < before.Spans:
			changed = time.Now()
		case began.Sub(changed) >= e.verifyWait:
			return pending, nil
		}
		pause = min(pause, retry.LongestPause)
		if err := retry.Sleep(ctx, min(pause, e.verifyWait-time.Since(changed))); err != nil {
			return pending, err
		}
	}
}

// lookUp fills in how many spans of each trace the backend has.
func (b *Backend) lookUp(ctx context.Context, retrier *retrier, pending []expectation) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var workers sync.WaitGroup
	for first := range lookupsAtOnce {
		workers.Go(func() {
			for i := first; i < len(pending) && ctx.Err() == nil; i += lookupsAtOnce {
				c := &pending[i]
				err := retrier.do(ctx, func() *Error {
					have, err := b.count(ctx, c.id, retrier.limit())
					c.have = max(c.have, have)
					return err
				})
				if err != nil {
					fail(fmt.Errorf("cannot read traces from %s: %w", b.base.Host, err))
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
