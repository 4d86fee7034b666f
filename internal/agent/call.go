package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
)

// callResult is the result of one try of a model call.
type callResult struct {
	reply run.Reply
	// receipt is nil if the call was never made.
	receipt *meter.Receipt
	// workTime is the agent's clock after the call.
	workTime time.Duration
	// err is the error of the call itself.
	err error
	// stopped is set if the run was stopped or ran out of time.
	stopped error
}

// send sends the conversation to the model once. It records nothing.
func (a *Agent) send(ctx context.Context) callResult {
	result := callResult{workTime: a.workTime}
	result.stopped = a.timed(ctx, &result.workTime, func(ctx context.Context) error {
		ctx, result.receipt = meter.WithReceipt(ctx, a.meterHistory())
		result.reply, result.err = a.Model.Send(ctx, model.Request{
			System:       a.system,
			Tools:        a.Tools.Describe(),
			Turns:        a.turns,
			MaxOutput:    a.outputLimit(),
			Effort:       cmp.Or(a.Effort, run.DefaultEffort),
			EffortChosen: a.Effort != "",
		})
		return context.Cause(ctx)
	})
	return result
}

// outputLimit returns the model's output limit, or less if the window has less room. Some servers reject a request
// whose prompt and output limit together exceed the window.
func (a *Agent) outputLimit() int64 {
	// The size of the text added since the provider's last count is only an estimate, so that text counts twice.
	room := a.Window - a.size - max(0, a.size-a.counted)
	least := (a.Window - run.UsableContext(a.Window)) / 2
	return min(a.MaxOutput, max(room, least))
}

// finishCall continues a model call from the result of its first try.
// If the server rejects the conversation, for its length or its content, a new round starts without that history.
func (a *Agent) finishCall(ctx context.Context, first callResult) error {
	err := a.recordOrRetry(ctx, first)
	if isRejection(err) && len(a.turns) > 1 && (a.mayStartRound() || a.contextFull()) {
		return a.nextRound(ctx, a.lastText)
	}
	return err
}

// recordOrRetry records the result of a try. It retries transient errors, each time with a new reservation.
func (a *Agent) recordOrRetry(ctx context.Context, result callResult) error {
	retries := a.Retry.Begin()
	for try := 1; ; try++ {
		receipt := result.receipt
		switch {
		case receipt == nil:
			return result.stopped
		case result.err == nil:
			a.unredactedCalls = result.reply.Calls
			return errors.Join(receipt.Err, a.record(ctx, try, run.Replied{
				Reply:              result.reply,
				Bill:               receipt.Bill,
				OutputLimitLowered: receipt.Lowered,
				WorkTime:           result.workTime,
			}))
		case receipt.NotSent():
			return receipt.Err
		}
		var wait time.Duration
		stopped := cmp.Or(result.stopped, receipt.Err)
		if stopped == nil {
			wait, stopped = retries.Next(result.err, receipt.Bill.Cost)
		}
		failed := run.CallFailed{Error: result.err.Error(), Bill: receipt.Bill, Wait: wait, WorkTime: result.workTime}
		if err := errors.Join(stopped, a.record(ctx, try, failed)); err != nil {
			return err
		}
		// The provider caused this pause, so it does not count against the agent's time.
		if err := a.Retry.Clock.Sleep(ctx, wait); err != nil {
			return err
		}
		result = a.send(ctx)
	}
}

// isRejection reports whether the server rejected this particular request.
func isRejection(err error) bool {
	modelErr, ok := errors.AsType[*model.Error](err)
	return ok && modelErr.Kind == model.BadRequest
}
