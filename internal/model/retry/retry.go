// Package retry decides whether a failed model call is tried again, and how the run ends if it is not.
//
// It sends nothing itself, because every attempt needs a reservation and a record of its own.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
)

// DefaultFor is how long calls are retried for a provider that has no retry_for.
const DefaultFor = 10 * time.Minute

const (
	firstPause = 500 * time.Millisecond
	// longestPause bounds how long a provider that is back goes unnoticed.
	longestPause = 30 * time.Second
	// quotaGuess is when to try an account that is out of credit, if the provider does not say.
	quotaGuess = time.Hour
)

// Clock tells the time and waits.
type Clock interface {
	Now() time.Time
	// Sleep returns the context's cause as soon as the context ends.
	Sleep(ctx context.Context, d time.Duration) error
}

// SystemClock is the real [Clock].
type SystemClock struct{}

// Now implements [Clock].
func (SystemClock) Now() time.Time { return time.Now() }

// Sleep implements [Clock].
func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Policy says how long a provider's transient failures are retried.
type Policy struct {
	For time.Duration
	// MaxLoss, if set, ends the retries early once the failed attempts have cost more than this.
	MaxLoss run.Money
	Clock   Clock
}

// Begin returns the retry state for one call.
func (p Policy) Begin() *Series { return &Series{policy: p} }

// Series tracks the consecutive failures of one call.
type Series struct {
	policy   Policy
	failures int
	loss     run.Money
	// deadline is when retries end. It counts from the first failure.
	deadline time.Time
}

// Next takes the error and the cost of a failed attempt. It returns the pause before
// the next attempt, which is never zero, or else the error that ends the run.
func (s *Series) Next(err error, cost run.Money) (time.Duration, error) {
	now := s.policy.Clock.Now()
	fault, ok := errors.AsType[*model.Fault](err)
	if !ok || fault.Kind != model.Transient {
		return 0, Ending(err, now)
	}
	if s.failures++; s.failures == 1 {
		s.deadline = now.Add(s.policy.For)
	}
	if s.loss += cost; s.policy.MaxLoss > 0 && s.loss > s.policy.MaxLoss && s.failures > 1 {
		cause := fmt.Errorf("%s failed and may have cost %s, so the rest of the cap is kept for later: %w", text.Count(s.failures, "attempt"), s.loss, err)
		return 0, resumeLater(run.ErrorProvider, now.Add(s.policy.For), cause)
	}
	left := s.deadline.Sub(now)
	if fault.RetryAfter > max(left, 0) {
		return 0, resumeLater(run.WaitQuota, now.Add(fault.RetryAfter), fmt.Errorf("the provider asks for a pause of %s: %w", text.Duration(fault.RetryAfter), err))
	}
	if left <= 0 {
		ending := run.ErrorProvider
		if fault.Busy {
			ending = run.WaitQuota
		}
		// The run frees its process, and a service resumes it after as long again.
		return 0, resumeLater(ending, now.Add(s.policy.For), fmt.Errorf("no reply after retrying for %s: %w", text.Duration(s.policy.For), err))
	}
	backoff := min(firstPause<<min(s.failures-1, 10), longestPause)
	// The jitter keeps runs that failed together from coming back together.
	return min(max(fault.RetryAfter, backoff)+rand.N(backoff/2), left), nil
}

// Ending returns the error that ends a run for a failure that a retry cannot fix.
func Ending(err error, now time.Time) error {
	switch fault, ok := errors.AsType[*model.Fault](err); {
	case ok && fault.Kind == model.Unauthorized:
		return run.ErrorProvider.Errorf("the key was not accepted: %w", err)
	case ok && fault.Kind == model.OutOfQuota:
		return resumeLater(run.WaitQuota, now.Add(cmp.Or(fault.RetryAfter, quotaGuess)), fmt.Errorf("the account is out of money or quota: %w", err))
	default:
		return run.ErrorProvider.Errorf("%w", err)
	}
}

func resumeLater(ending run.Ending, at time.Time, cause error) error {
	return &run.StopError{Ending: ending, Until: at.UTC().Truncate(time.Second), Cause: cause}
}
