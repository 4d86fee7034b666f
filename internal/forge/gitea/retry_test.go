package gitea

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"pawl/internal/forge"
)

func TestRetries(t *testing.T) {
	missing := &forge.StatusError{Status: http.StatusNotFound}
	notReady := &forge.StatusError{Status: http.StatusMethodNotAllowed, Message: "Please try again later"}
	broken := &forge.StatusError{Status: http.StatusBadGateway}
	for _, c := range []struct {
		name  string
		retry func(context.Context, func() (int, error)) (int, error)
		// The first failures requests fail with err.
		err      error
		failures int
		timeout  time.Duration
		want     error
		wantWait time.Duration
	}{
		{"the branch appears", retryWhileMissing[int], missing, 2, time.Hour, nil, 300 * time.Millisecond},
		{"the branch stays missing", retryWhileMissing[int], missing, 99, time.Hour, missing, 3100 * time.Millisecond},
		{"the run ends", retryWhileMissing[int], missing, 99, time.Second, context.DeadlineExceeded, time.Second},
		{"a write may have happened", retryWhileMissing[int], broken, 1, time.Hour, broken, 0},
		{"the merge becomes ready", retryMerge, notReady, 4, time.Hour, nil, time.Second},
		{"the merge is never ready", retryMerge, notReady, 99, time.Hour, notReady, 15 * time.Second},
		{"a merge may have happened", retryMerge, broken, 1, time.Hour, broken, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			start := time.Now()
			requests := 0
			_, err := c.retry(ctx, func() (int, error) {
				requests++
				if requests <= c.failures {
					return 0, c.err
				}
				return requests, nil
			})
			if !errors.Is(err, c.want) || err != nil && err.Error() != c.want.Error() || time.Since(start) != c.wantWait {
				t.Errorf("%s: got %v after %s, want %v after %s", c.name, err, time.Since(start), c.want, c.wantWait)
			}
		})
	}
}

// retryMerge retries with the deadline that a merge has.
func retryMerge(ctx context.Context, request func() (int, error)) (int, error) {
	return retryWhileNotReady(ctx, time.Now().Add(maxMergeWait), request)
}
