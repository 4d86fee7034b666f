package gitea

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"

	"pawl/internal/forge"
)

// retryWhileMissing retries a request for about three seconds while the server responds "not found".
//
// For a moment after a push, the server does not know the new branch. After the first push, it does not yet know
// that the repository can have pull requests. The request has no effect then, so even a write is safe to repeat.
func retryWhileMissing[T any](ctx context.Context, request func() (T, error)) (T, error) {
	waits := &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond,
		Multiplier:      2,
		MaxInterval:     2 * time.Second,
	}
	return retry(ctx, request, forge.IsNotFound, backoff.WithBackOff(waits), backoff.WithMaxTries(6))
}

// maxMergeWait is how long a merge waits for the server to be ready, over all the merge styles that it tries.
const maxMergeWait = 15 * time.Second

// retryWhileNotReady retries a merge until the deadline, while the server is still checking whether the pull request
// can be merged.
func retryWhileNotReady[T any](ctx context.Context, deadline time.Time, request func() (T, error)) (T, error) {
	notReady := func(err error) bool { return mergeRefused(err, "try again later") && time.Now().Before(deadline) }
	waits := backoff.NewConstantBackOff(250 * time.Millisecond)
	return retry(ctx, request, notReady, backoff.WithBackOff(waits))
}

// retry repeats request while its error is temporary. It returns the request's last error unwrapped, or the cause
// of the context's end if that stopped the retries.
func retry[T any](
	ctx context.Context, request func() (T, error), temporary func(error) bool, options ...backoff.RetryOption,
) (T, error) {
	result, err := backoff.Retry(ctx, func() (T, error) {
		result, err := request()
		if temporary(err) {
			return result, err
		}
		return result, backoff.Permanent(err)
	}, options...)
	failure := backoff.AsRetryError(err)
	switch {
	case failure == nil:
		return result, err
	case ctx.Err() != nil && temporary(failure.LastErr):
		return result, context.Cause(ctx)
	default:
		return result, failure.LastErr
	}
}
