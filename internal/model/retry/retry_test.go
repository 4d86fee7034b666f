package retry_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/model/retry"
	"pawl/internal/run"
)

func answer(status int, retryAfter string) error {
	return model.ParseError(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}}, "")
}

func TestHowAFailureThatPersistsEndsTheRun(t *testing.T) {
	const window = 10 * time.Minute
	expired := &tls.CertificateVerificationError{Err: errors.New("expired")}
	for name, c := range map[string]struct {
		err     error
		ending  run.Ending
		waited  time.Duration
		resumes bool
	}{
		"an overload":            {answer(529, ""), run.WaitQuota, window, true},
		"a rate limit":           {answer(429, ""), run.WaitQuota, window, true},
		"an error in the stream": {answer(200, ""), run.WaitQuota, window, true},
		"a server error":         {answer(500, ""), run.ErrorProvider, window, true},
		"a refused connection":   {model.TransportError(errors.New("connection refused")), run.ErrorProvider, window, true},
		"a long pause":           {answer(429, "3600"), run.WaitQuota, 0, true},
		"no credit":              {answer(402, ""), run.WaitQuota, 0, true},
		"a wrong key":            {answer(401, ""), run.ErrorProvider, 0, false},
		"a wrong URL":            {answer(404, ""), run.ErrorProvider, 0, false},
		"a bad certificate":      {model.TransportError(fmt.Errorf("post: %w", expired)), run.ErrorProvider, 0, false},
		"an unknown error":       {errors.New("odd"), run.ErrorProvider, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			clock := &modeltest.Clock{}
			series := retry.Policy{For: window, Clock: clock}.Begin()
			pause, err := series.Next(c.err, 0)
			for ; err == nil; pause, err = series.Next(c.err, 0) {
				if pause <= 0 || pause > time.Minute {
					t.Fatalf("a pause of %s", pause)
				}
				_ = clock.Sleep(t.Context(), pause)
			}
			stop, _ := errors.AsType[*run.StopError](err)
			if stop.Ending != c.ending || clock.Slept() != c.waited || stop.Until.After(clock.Now()) != c.resumes {
				t.Errorf("ended as %s after %s, to resume at %s", stop.Ending, clock.Slept(), stop.Until)
			}
		})
	}
}

func TestNoRetryComesSoonerThanTheProviderAsks(t *testing.T) {
	pause, err := retry.Policy{For: retry.DefaultFor, Clock: &modeltest.Clock{}}.Begin().Next(answer(429, "180"), 0)
	if pause < 3*time.Minute || err != nil {
		t.Errorf("Next = %s, %v", pause, err)
	}
}

func TestRetriesThatCostMoneyEndBeforeTheyUseUpTheCap(t *testing.T) {
	series := retry.Policy{For: retry.DefaultFor, MaxLoss: run.Dollar, Clock: &modeltest.Clock{}}.Begin()
	for try := 1; try <= 4; try++ {
		if _, err := series.Next(model.UnfinishedError(), 30*run.Cent); (err != nil) != (try == 4) {
			t.Errorf("try %d: %v", try, err)
		}
	}
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(run.ErrStopped)
	if err := (retry.SystemClock{}).Sleep(ctx, time.Hour); !errors.Is(err, run.ErrStopped) {
		t.Errorf("Sleep = %v", err)
	}
}
