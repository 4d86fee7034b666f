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

// ask gets the next reply and records it. It retries passing faults, each attempt with its own reservation.
func (a *Agent) ask(ctx context.Context) error {
	request := model.Request{System: a.system, Tools: a.Tools.Describe(), Turns: a.turns, MaxOutput: a.MaxOutput}
	for attempt, wait := 1, time.Duration(0); ; attempt++ {
		var (
			reply   run.Reply
			receipt *meter.Receipt
			fault   error
		)
		clock := a.clock
		stopped := a.timed(ctx, &clock, func(ctx context.Context) error {
			select {
			case <-time.After(wait):
				ctx, receipt = meter.WithReceipt(ctx, a.replayed)
				reply, fault = a.Model.Send(ctx, request)
			case <-ctx.Done():
			}
			return context.Cause(ctx)
		})
		switch {
		case receipt == nil:
			return stopped
		case fault == nil:
			a.unredacted = reply.Calls
			return errors.Join(receipt.Err, a.record(ctx, attempt, run.Replied{Reply: reply, Bill: receipt.Bill, Lowered: receipt.Lowered, Clock: clock}))
		case receipt.Err != nil && receipt.Bill == (run.Bill{}):
			return receipt.Err // The meter let nothing out.
		}
		if stopped = cmp.Or(stopped, receipt.Err); stopped == nil {
			wait, stopped = retry(fault, attempt, a.Backoff)
		} else {
			wait = 0
		}
		faulted := run.Faulted{Error: fault.Error(), Bill: receipt.Bill, Wait: wait, Clock: clock}
		if err := errors.Join(stopped, a.record(ctx, attempt, faulted)); err != nil {
			return err
		}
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

// Lasting returns the error that ends a run for a fault which no program's own retries can mend: a refused key, or a spent quota.
func Lasting(err error) error {
	if fault, ok := errors.AsType[*model.Fault](err); !ok || fault.Kind == model.Rejected || fault.Kind == model.Lasting {
		return nil
	}
	_, stopped := retry(err, 1, 0)
	return stopped
}
