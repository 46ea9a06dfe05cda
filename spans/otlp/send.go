package otlp

import (
	"cmp"
	"context"
	"iter"
	"math"
	"sync"
	"time"

	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"golang.org/x/time/rate"

	"github.com/retrospan/retrospan/internal/retry"
	"github.com/retrospan/retrospan/spans"
)

const (
	// requestBytes is well under the 4 MiB that a gRPC server takes by default.
	requestBytes = 1 << 20
	// requestsAtOnce hides the network's delay, and stays far inside Tempo's burst of 20 MB.
	requestsAtOnce = 4
	// pacedRequests is how many requests a second are sent under a rate limit.
	pacedRequests = 10
	// A request that is larger than a rate limit's burst never passes, and a server may
	// refuse it in the same words as one that came too soon. So a request is halved
	// after limitedTries such refusals, down to smallRequest bytes.
	limitedTries = 3
	smallRequest = 16 << 10
)

// A Delivery says what became of the traces given to [Exporter.Send].
type Delivery struct {
	// Total is all that was to be sent. If the context ended, it counts only the traces iterated until then.
	Total Count
	// Accepted counts the spans that the server said it took.
	Accepted int
}

// Send delivers every span, or returns an [*Error] or the context's. It waits as
// long as the server asks, and splits requests that are too large. It carries on
// past spans that are [Rejected], and after any other failure only counts the rest.
func (e *Exporter) Send(ctx context.Context, traces iter.Seq[*spans.Trace]) (Delivery, error) {
	return e.send(ctx, traces, e.config.Rate, e.retrier(e.conn.url.Host))
}

// SendPatiently is [Exporter.Send] for following live logs. Unless the [Config] sets a timeout, it waits for an
// unreachable or busy server for as long as ctx lasts. It notifies when each outage begins and ends.
func (e *Exporter) SendPatiently(ctx context.Context, traces iter.Seq[*spans.Trace]) (Delivery, error) {
	host := e.conn.url.Host
	patient := e.retrier(host)
	patient.Timeout = cmp.Or(e.config.Timeout, math.MaxInt64)
	delivery, err := e.send(ctx, traces, e.config.Rate, patient)
	if err != nil {
		return delivery, err
	}
	wasAway, wasBusy := e.forget(waitTopic(host, Unreachable)), e.forget(waitTopic(host, Busy))
	if wasAway || wasBusy {
		e.notify("", "%s takes traces again", host)
	}
	return delivery, nil
}

func (e *Exporter) send(
	ctx context.Context, traces iter.Seq[*spans.Trace], perSecond float64, retrier *retrier,
) (Delivery, error) {
	// A failure stops new requests but does not cancel those under way, so that the count of accepted spans is exact.
	untilFailure, stop := context.WithCancel(ctx)
	defer stop()
	s := &sender{Exporter: e, retrier: retrier, tooLarge: math.MaxInt}

	queue := make(chan *batch)
	var workers sync.WaitGroup
	for range requestsAtOnce {
		workers.Go(func() {
			for b := range queue {
				if err := s.deliver(ctx, untilFailure, b.request()); err != nil {
					s.fail(err)
					stop()
				}
				b.reuse() // the clients copy a request before they send it
			}
		})
	}
	finish := sync.OnceFunc(func() {
		close(queue)
		workers.Wait()
	})
	defer finish() // traces may panic
	var total Count
	pace := newPace(perSecond)
	for b := range protobufBatches(traces, pace.Burst()) {
		if ctx.Err() != nil {
			break
		}
		total.add(b.count)
		delay := pace.ReserveN(time.Now(), b.count.Traces).Delay()
		if err := retry.Sleep(untilFailure, delay); err == nil {
			queue <- b
		}
	}
	finish()

	delivery := Delivery{Total: total, Accepted: s.accepted}
	if err := ctx.Err(); err != nil {
		return delivery, err
	}
	if err := cmp.Or(s.failure, s.rejection); err != nil {
		return delivery, err
	}
	return delivery, nil
}

// newPace returns a limiter of traces, whose burst is the most for one request. Zero means no limit.
func newPace(perSecond float64) *rate.Limiter {
	if perSecond > 0 {
		burst := min(max(perSecond/pacedRequests, 1), math.MaxInt32)
		return rate.NewLimiter(rate.Limit(perSecond), int(burst))
	}
	return rate.NewLimiter(rate.Inf, math.MaxInt)
}

// A sender is the state that the requests of one Send share.
type sender struct {
	*Exporter
	retrier *retrier

	mu                 sync.Mutex
	accepted           int
	tooLarge           int // the size of the smallest request of several spans that was too large
	overBurst          int // the size of the smallest request that a rate limit kept refusing, or zero
	failure, rejection *Error
}

// fail keeps the first failure.
func (s *sender) fail(err *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
}

// deliver sends one request, in halves if it is too large. Cancelling the first context aborts its requests; cancelling
// the second only prevents new ones.
func (s *sender) deliver(ctx, untilFailure context.Context, r request) *Error {
	if err := untilFailure.Err(); err != nil {
		return &Error{message: err.Error()}
	}
	size := r.size()
	if len(r.spans) == 1 || size <= s.sizeLimit() {
		err := s.upload(ctx, untilFailure, r, len(r.spans) > 1 && size > smallRequest)
		if err == nil || err.Problem != TooLarge || len(r.spans) == 1 {
			return err
		}
		s.lowerSizeLimit(size, err)
	}
	first, second := r.halves()
	if err := s.deliver(ctx, untilFailure, first); err != nil {
		return err
	}
	return s.deliver(ctx, untilFailure, second)
}

// sizeLimit is the largest request worth trying: three quarters of the smallest that was too large.
func (s *sender) sizeLimit() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(s.tooLarge, cmp.Or(s.overBurst, math.MaxInt)) / 4 * 3
}

func (s *sender) lowerSizeLimit(size int, refusal *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal == errOverBurst {
		s.overBurst = min(cmp.Or(s.overBurst, size), size)
	} else {
		s.tooLarge = min(s.tooLarge, size)
	}
}

// errOverBurst has a request halved when the server keeps limiting its rate. A request that is larger than the server's
// allowed burst never passes, and the server does not say so.
var errOverBurst = &Error{Problem: TooLarge, message: "the request may be over the server's burst"}

func (s *sender) upload(ctx, untilFailure context.Context, r request, mayHalve bool) *Error {
	messages := r.messages()
	var partial *coltracepb.ExportTracePartialSuccess
	limited := 0
	try := func() (err *Error) {
		if mayHalve && limited == limitedTries {
			return errOverBurst
		}
		partial, err = s.conn.upload(ctx, messages, s.config.requestTimeout())
		if err != nil && err.limited {
			limited++
		}
		return err
	}
	if err := s.retrier.do(untilFailure, try); err != nil {
		return err
	}

	// OTLP forbids sending a partly rejected request again.
	rejected := int(min(max(partial.GetRejectedSpans(), 0), int64(len(r.spans))))
	reason := s.conn.sanitizer.clean(partial.GetErrorMessage())
	if rejected == 0 && reason != "" {
		s.notify("warning", "%s warns: %s", s.conn.url.Host, reason)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepted += len(r.spans) - rejected
	// The refusals may have been about the rate and not the size, so each success raises the size limit a little.
	s.overBurst += s.overBurst / 32
	if s.overBurst > 2*requestBytes {
		s.overBurst = 0
	}
	if rejected > 0 && s.rejection == nil {
		s.rejection = &Error{Problem: Rejected, message: "rejected: " + cmp.Or(reason, "no reason given")}
	}
	return nil
}
