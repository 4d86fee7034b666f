// Package retry decides whether a failed model call is tried again, and how the run ends if it is not.
//
// The package sends nothing itself, because every try needs its own reservation and its own event.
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
	// longestPause limits how long it takes to notice that a provider has recovered.
	longestPause = 30 * time.Second
	// defaultQuotaWait is how long to wait for an account that is out of credit, if the provider does not say.
	defaultQuotaWait = time.Hour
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

// Policy says how long a provider's transient errors are retried.
type Policy struct {
	For time.Duration
	// MaxLoss, if set, ends the retries early once the failed tries have cost more than this.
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

// Next counts a failed try with its error and its cost. It returns either the pause before the next try, which is
// never zero, or the error that ends the run.
func (s *Series) Next(err error, cost run.Money) (time.Duration, error) {
	now := s.policy.Clock.Now()
	modelErr, ok := errors.AsType[*model.Error](err)
	if !ok || modelErr.Kind != model.Transient {
		return 0, StopError(err, now)
	}
	s.failures++
	s.loss += cost
	if s.failures == 1 {
		s.deadline = now.Add(s.policy.For)
	}
	if s.policy.MaxLoss > 0 && s.loss > s.policy.MaxLoss && s.failures > 1 {
		cause := fmt.Errorf("%d tries failed and may have cost %s, so the rest of the cap is kept for later: %w",
			s.failures, s.loss, err)
		return 0, resumeLater(run.ErrorProvider, now.Add(s.policy.For), cause)
	}
	left := s.deadline.Sub(now)
	if modelErr.RetryAfter > max(left, 0) {
		cause := fmt.Errorf("the provider asks for a pause of %s: %w", text.Duration(modelErr.RetryAfter), err)
		return 0, resumeLater(run.WaitQuota, now.Add(modelErr.RetryAfter), cause)
	}
	if left <= 0 {
		ending := run.ErrorProvider
		if modelErr.Busy {
			ending = run.WaitQuota
		}
		// The run's process exits, and a service resumes the run after the same period again.
		cause := fmt.Errorf("no reply after retrying for %s: %w", text.Duration(s.policy.For), err)
		return 0, resumeLater(ending, now.Add(s.policy.For), cause)
	}
	backoff := min(firstPause<<min(s.failures-1, 10), longestPause)
	// The jitter keeps runs that failed together from retrying together.
	return min(max(modelErr.RetryAfter, backoff)+rand.N(backoff/2), left), nil
}

// StopError returns the error that ends a run after a failure that a retry cannot fix.
func StopError(err error, now time.Time) error {
	modelErr, ok := errors.AsType[*model.Error](err)
	switch {
	case ok && modelErr.Kind == model.Unauthorized:
		return run.ErrorProvider.Errorf("the key was not accepted: %w", err)
	case ok && modelErr.Kind == model.OutOfQuota:
		cause := fmt.Errorf("the account is out of money or quota: %w", err)
		return resumeLater(run.WaitQuota, now.Add(cmp.Or(modelErr.RetryAfter, defaultQuotaWait)), cause)
	default:
		return run.ErrorProvider.Errorf("%w", err)
	}
}

func resumeLater(ending run.Ending, at time.Time, cause error) error {
	return &run.StopError{Ending: ending, Until: at.UTC().Truncate(time.Second), Cause: cause}
}
