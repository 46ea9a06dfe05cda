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
	"github.com/retrospan/retrospan/spans"
)

const (
	lookupsAtOnce = 8
	// repairRate, in traces a second, keeps under Tempo's 10,000 live traces, which stay live for up to 20 s.
	repairRate = 500
	// trialTraces are sent again when nothing at all was found, which points to
	// the wrong backend or tenant sooner than to loss.
	trialTraces = 100
	// vainRepairs is how many repairs in a row may bring nothing.
	vainRepairs = 2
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

// A claim is a trace that a backend should hold.
type claim struct {
	id         trace.TraceID
	want, have int // spans
}

// Verify reads traces that were sent back from a backend, and sends those that
// lack spans again, at half the rate each time, for as long as that helps. It
// waits an eighth of the timeout for spans to show. Missing spans are no error.
//
// It iterates over traces once, and once more for each repair.
func (e *Exporter) Verify(ctx context.Context, backend *Backend, traces iter.Seq[*spans.Trace]) (Verification, error) {
	var result Verification
	var claims []claim
	for t := range traces {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		claims = append(claims, claim{id: t.ID, want: t.Len()})
	}
	result.Total = lacking(claims)

	claims, err := e.await(ctx, backend, claims)
	lost := len(claims)
	perSecond := min(cmp.Or(e.config.Rate/2, repairRate), repairRate)
	for vain := 0; err == nil && len(claims) > 0 && vain < vainRepairs; perSecond = max(perSecond/2, min(perSecond, 1)) {
		before, again := lacking(claims), claims
		if before == result.Total {
			again = claims[:min(len(claims), trialTraces)]
		}
		e.notify("", "%s lacks spans of %s; sending %s again, at %.3g a second",
			backend.Product, plain.Count(len(claims), "trace"), plain.Number(len(again)), perSecond)
		_, err = e.send(ctx, among(traces, again), perSecond)
		if failure, ok := errors.AsType[*Error](err); err == nil || ok && failure.Problem == Rejected {
			claims, err = e.await(ctx, backend, claims)
		} else {
			err = fmt.Errorf("cannot send again to %s: %w", e.conn.url.Host, err)
		}
		if vain++; lacking(claims).Spans < before.Spans {
			vain = 0
		}
	}
	result.Missing, result.Repaired = lacking(claims), lost-len(claims)
	if len(claims) > 0 {
		result.Example = claims[0].id
	}
	return result, err
}

func lacking(claims []claim) Count {
	count := Count{Traces: len(claims)}
	for _, c := range claims {
		count.Spans += c.want - c.have
	}
	return count
}

func among(traces iter.Seq[*spans.Trace], claims []claim) iter.Seq[*spans.Trace] {
	wanted := make(map[trace.TraceID]bool, len(claims))
	for _, c := range claims {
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

// await looks the claims up until all are met or spans have stopped showing up, and returns the rest.
func (e *Exporter) await(ctx context.Context, backend *Backend, claims []claim) ([]claim, error) {
	retrier := e.retrier(backend.base.Host)
	changed := time.Now()
	for pause := firstPause; ; pause *= 2 {
		before, began := lacking(claims), time.Now()
		err := backend.lookUp(ctx, retrier, claims)
		claims = slices.DeleteFunc(claims, func(c claim) bool { return c.have >= c.want })
		switch {
		case err != nil || len(claims) == 0:
			return claims, err
		case lacking(claims).Spans < before.Spans:
			changed = time.Now()
		case began.Sub(changed) >= e.patience:
			return claims, nil
		}
		pause = min(pause, longestPause)
		if err := sleep(ctx, min(pause, e.patience-time.Since(changed))); err != nil {
			return claims, err
		}
	}
}

// lookUp fills in how many spans of each claim the backend has.
func (b *Backend) lookUp(ctx context.Context, retrier *retrier, claims []claim) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var workers sync.WaitGroup
	for first := range lookupsAtOnce {
		workers.Go(func() {
			for i := first; i < len(claims) && ctx.Err() == nil; i += lookupsAtOnce {
				c := &claims[i]
				if err := retrier.do(ctx, func() *Error {
					have, err := b.count(ctx, c.id, retrier.limit())
					c.have = max(c.have, have)
					return err
				}); err != nil {
					fail(fmt.Errorf("cannot read traces from %s: %w", b.base.Host, err))
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
