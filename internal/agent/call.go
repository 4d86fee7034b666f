package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
)

const (
	maxAttempts = 4
	// maxRetryAfter is the longest that a run keeps its process while a provider has it wait.
	maxRetryAfter = 2 * time.Minute
	// quotaGuess is when to try again an account that is out of money, if the provider does not say.
	quotaGuess = time.Hour
)

// attempt is one try at a model call. It has no receipt if the call was never made.
type attempt struct {
	reply   run.Reply
	receipt *meter.Receipt
	clock   time.Duration
	// fault is the call's own, and stopped says that the run or its time ended.
	fault, stopped error
}

// call sends the conversation, after a pause. It records nothing.
func (a *Agent) call(ctx context.Context, wait time.Duration) attempt {
	t := attempt{clock: a.clock}
	t.stopped = a.timed(ctx, &t.clock, func(ctx context.Context) error {
		select {
		case <-time.After(wait):
			ctx, t.receipt = meter.WithReceipt(ctx, a.replayed)
			t.reply, t.fault = a.Model.Send(ctx, model.Request{System: a.system, Tools: a.Tools.Describe(), Turns: a.turns, MaxOutput: a.MaxOutput, Effort: cmp.Or(a.Effort, run.DefaultEffort), EffortChosen: a.Effort != ""})
		case <-ctx.Done():
		}
		return context.Cause(ctx)
	})
	return t
}

// ask records the reply of an attempt. It retries passing faults, each time with a new reservation.
func (a *Agent) ask(ctx context.Context, t attempt) error {
	for n := 1; ; n++ {
		switch {
		case t.receipt == nil:
			return t.stopped
		case t.fault == nil:
			a.unredacted = t.reply.Calls
			return errors.Join(t.receipt.Err, a.record(ctx, n, run.Replied{Reply: t.reply, Bill: t.receipt.Bill, Lowered: t.receipt.Lowered, Clock: t.clock}))
		case t.receipt.Err != nil && t.receipt.Bill == (run.Bill{}):
			return t.receipt.Err // The meter let nothing out.
		}
		var wait time.Duration
		stopped := cmp.Or(t.stopped, t.receipt.Err)
		if stopped == nil {
			wait, stopped = retry(t.fault, n, a.Backoff)
		}
		faulted := run.Faulted{Error: t.fault.Error(), Bill: t.receipt.Bill, Wait: wait, Clock: t.clock}
		if err := errors.Join(stopped, a.record(ctx, n, faulted)); err != nil {
			return err
		}
		t = a.call(ctx, wait)
	}
}

// retry returns how long to wait before the next attempt, or the error that ends the run.
func retry(err error, attempt int, first time.Duration) (time.Duration, error) {
	fault, ok := errors.AsType[*model.Fault](err)
	quota := func(why string) error {
		until := time.Now().Add(cmp.Or(fault.RetryAfter, quotaGuess)).UTC().Truncate(time.Second)
		return &run.StopError{Ending: run.WaitQuota, Until: until, Cause: fmt.Errorf("%s: %w", why, err)}
	}
	switch {
	case !ok:
		return 0, run.ErrorProvider.Because("%w", err)
	case fault.Kind == model.Unauthorized:
		return 0, run.ErrorProvider.Because("the key was not accepted: %w", err)
	case fault.Kind == model.OutOfQuota:
		return 0, quota("the account is out of money or quota")
	case fault.Kind != model.Passing:
		return 0, run.ErrorProvider.Because("%w", err)
	case fault.RetryAfter > maxRetryAfter:
		return 0, quota("the provider takes no call for a long while")
	case attempt == maxAttempts:
		return 0, run.ErrorProvider.Because("no reply after %d attempts: %w", attempt, err)
	}
	// The jitter keeps runs that failed together from coming back together.
	backoff := first << (attempt - 1)
	return max(fault.RetryAfter, backoff) + rand.N(backoff/2+1), nil
}

// EndsRun returns the error that ends a run for a fault which no program's own retries can mend: a refused key, or a spent quota.
func EndsRun(err error) error {
	if fault, ok := errors.AsType[*model.Fault](err); !ok || fault.Kind == model.Rejected || fault.Kind == model.Lasting {
		return nil
	}
	_, stopped := retry(err, 1, 0)
	return stopped
}
