package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	maxAttempts = 4
	// maxRetryAfter is the longest that a run waits when a provider asks it to.
	maxRetryAfter = 5 * time.Minute
)

// ask gets the next reply and records it. It retries passing faults, each
// attempt with its own reservation. lowered says that the budget cut the output limit.
func (a *Agent) ask(ctx context.Context) (reply run.Reply, lowered bool, err error) {
	request := model.Request{System: a.system, Tools: a.Tools.Describe(), Turns: a.turns, MaxOutput: a.MaxOutput}
	err = a.timed(ctx, func(ctx context.Context) error {
		for attempt := 1; ; attempt++ {
			metered, receipt := meter.WithReceipt(ctx)
			var fault error
			if reply, fault = a.Model.Send(metered, request); fault == nil {
				reply.Text, lowered = a.Secrets.Redact(reply.Text), receipt.Lowered
				return errors.Join(receipt.Err, a.record(ctx, attempt, run.Replied{Reply: reply, Bill: receipt.Bill}))
			}
			if receipt.Err != nil && receipt.Bill == (run.Bill{}) {
				return receipt.Err // The meter let nothing out.
			}
			wait, end := a.retry(fault, attempt)
			if stop := errors.Join(context.Cause(ctx), receipt.Err); stop != nil {
				wait, end = 0, stop
			}
			faulted := run.Faulted{Error: a.Secrets.Redact(fault.Error()), Bill: receipt.Bill, Wait: wait}
			if err := errors.Join(end, a.record(ctx, attempt, faulted)); err != nil {
				return err
			}
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
	return reply, lowered, err
}

// retry returns how long to wait before the next attempt, or the error that ends the run.
func (a *Agent) retry(err error, attempt int) (time.Duration, error) {
	fault, ok := errors.AsType[*model.Fault](err)
	switch {
	case !ok:
		return 0, run.ErrorProvider.Because("%w", err)
	case fault.Kind == model.Unauthorized:
		return 0, run.ErrorProvider.Because("the key was not accepted, so check the variable that holds it: %w", err)
	case fault.Kind == model.OutOfQuota:
		return 0, run.ErrorProvider.Because("the account is out of money or quota: %w", err)
	case fault.Kind != model.Passing:
		return 0, run.ErrorProvider.Because("%w", err)
	case fault.RetryAfter > maxRetryAfter:
		return 0, run.ErrorProvider.Because("no call will be taken for %s: %w", text.Duration(fault.RetryAfter), err)
	case attempt == maxAttempts:
		return 0, run.ErrorProvider.Because("no reply after %d attempts: %w", attempt, err)
	}
	// The jitter keeps runs that failed together from coming back together.
	backoff := a.Backoff << (attempt - 1)
	return max(fault.RetryAfter, backoff) + rand.N(backoff/2+1), nil
}
