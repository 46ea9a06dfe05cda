package otlp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/retrospan/retrospan/internal/plain"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

// A retrier repeats requests that failed for a passing reason. It gives up when
// none of its requests has succeeded for a whole timeout, so one that keeps
// losing the race for a rate limit is not failed while others get through.
type retrier struct {
	timeout time.Duration
	// waiting, if not nil, is told of each failure that will be retried.
	waiting func(*Error)

	mu        sync.Mutex
	succeeded time.Time
}

// limit is how long one request may take.
func (r *retrier) limit() time.Duration { return max(min(r.timeout, 30*time.Second), r.timeout/4) }

// do returns the last error of request. The context ends only the pauses.
func (r *retrier) do(ctx context.Context, request func() *Error) *Error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.3, Multiplier: 1.6, MaxInterval: longestPause}
	began := time.Now()
	for {
		err := request()
		r.mu.Lock()
		if err == nil {
			r.succeeded = time.Now()
		}
		left := r.timeout - min(time.Since(began), time.Since(r.succeeded))
		r.mu.Unlock()
		switch {
		case err == nil || !err.temporary() || ctx.Err() != nil:
			return err
		case left <= 0:
			err.message += fmt.Sprintf(" (tried for %s)", plain.Duration(r.timeout))
			return err
		case err.wait > left:
			err.message += fmt.Sprintf(" (it asks to wait %s, past the timeout)", plain.Duration(err.wait))
			return err
		}
		if r.waiting != nil {
			r.waiting(err)
		}
		if sleep(ctx, max(err.wait, min(pauses.NextBackOff(), left))) != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
