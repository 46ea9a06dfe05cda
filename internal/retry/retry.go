// Package retry repeats requests that failed for a passing reason.
package retry

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// LongestPause is the most that a [Retrier] waits between tries, unless the server asks for more.
const LongestPause = 5 * time.Second

// A Retrier gives up when none of its requests has made progress for a whole timeout. So a dead server
// is waited for once, and a request that keeps losing the race for a rate limit is not failed while others
// get through. It is safe for concurrent use.
type Retrier struct {
	Timeout, FirstPause time.Duration
	// FromFirstFailure starts the timeout when a request fails, and not when it was sent.
	// It suits requests that may first wait for someone to log in.
	FromFirstFailure bool

	mu           sync.Mutex
	lastProgress time.Time
	// failingSince is zero unless the latest request failed.
	failingSince time.Time
}

// An Attempt is how one try ended.
type Attempt struct {
	// Failed is set if the try failed, and Temporary if the next try may succeed.
	Failed, Temporary bool
	// Wait is the pause that the server asked for.
	Wait time.Duration
}

// An Outcome is why a [Retrier] stopped.
type Outcome uint8

// The outcomes.
const (
	Finished     Outcome = iota // the request succeeded, or failed for good
	Interrupted                 // the context ended
	TimedOut                    // several tries used up the timeout
	TooSlow                     // a single try did
	WaitsTooLong                // the server asked for a pause that ends after the timeout
)

// Do calls try at least once, and beforePause each time that it is going to call it again.
func (r *Retrier) Do(ctx context.Context, try func() Attempt, beforePause func()) Outcome {
	pauses := backoff.ExponentialBackOff{
		InitialInterval:     r.FirstPause,
		RandomizationFactor: 0.3,
		Multiplier:          1.6,
		MaxInterval:         LongestPause,
	}
	for {
		began := time.Now()
		attempt := try()
		if !attempt.Failed {
			r.Progressed()
			return Finished
		}
		left := r.timeLeft(began)
		switch {
		case ctx.Err() != nil:
			return Interrupted
		case !attempt.Temporary:
			return Finished
		case left <= 0 && time.Since(began) >= r.Timeout:
			return TooSlow
		case left <= 0:
			return TimedOut
		case attempt.Wait > left:
			return WaitsTooLong
		}
		beforePause()
		if Sleep(ctx, max(attempt.Wait, min(pauses.NextBackOff(), left))) != nil {
			return Interrupted
		}
	}
}

// Progressed starts the timeout afresh.
func (r *Retrier) Progressed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastProgress, r.failingSince = time.Now(), time.Time{}
}

// timeLeft notes that the request that began at this time has failed, and returns what is left of the timeout.
func (r *Retrier) timeLeft(began time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.FromFirstFailure {
		began = time.Now()
	}
	if r.failingSince.IsZero() {
		r.failingSince = began
	}
	return r.Timeout - min(time.Since(r.failingSince), time.Since(r.lastProgress))
}

// Sleep waits for d, or returns the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
