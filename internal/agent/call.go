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

// attempt is one try at a model call. It has no receipt if the call was never made.
type attempt struct {
	reply   run.Reply
	receipt *meter.Receipt
	clock   time.Duration
	// fault is the call's own, and stopped says that the run or its time ended.
	fault, stopped error
}

// call sends the conversation. It records nothing.
func (a *Agent) call(ctx context.Context) attempt {
	t := attempt{clock: a.clock}
	t.stopped = a.timed(ctx, &t.clock, func(ctx context.Context) error {
		ctx, t.receipt = meter.WithReceipt(ctx, a.history())
		t.reply, t.fault = a.Model.Send(ctx, model.Request{
			System: a.system, Tools: a.Tools.Describe(), Turns: a.turns, MaxOutput: a.outputLimit(),
			Effort: cmp.Or(a.Effort, run.DefaultEffort), EffortChosen: a.Effort != "",
		})
		return context.Cause(ctx)
	})
	return t
}

// outputLimit is the model's own limit, unless the window has less room: some
// servers refuse a request whose prompt and output limit together exceed the window.
func (a *Agent) outputLimit() int64 {
	// What was added since the provider's last count is only estimated, so it is counted twice.
	room := a.Window - a.size - max(0, a.size-a.counted)
	least := (a.Window - run.UsableContext(a.Window)) / 2
	return min(a.MaxOutput, max(room, least))
}

// ask records the reply of an attempt. It retries transient failures, each time with a new reservation.
func (a *Agent) ask(ctx context.Context, t attempt) error {
	retries := a.Retry.Begin()
	for n := 1; ; n++ {
		switch {
		case t.receipt == nil:
			return t.stopped
		case t.fault == nil:
			a.unredacted = t.reply.Calls
			return errors.Join(t.receipt.Err, a.record(ctx, n, run.Replied{Reply: t.reply, Bill: t.receipt.Bill, OutputLimitLowered: t.receipt.Lowered, Clock: t.clock}))
		case t.receipt.Err != nil && t.receipt.Bill == (run.Bill{}):
			return t.receipt.Err // The meter let nothing out.
		}
		var wait time.Duration
		stopped := cmp.Or(t.stopped, t.receipt.Err)
		if stopped == nil {
			wait, stopped = retries.Next(t.fault, t.receipt.Bill.Cost)
		}
		faulted := run.CallFailed{Error: t.fault.Error(), Bill: t.receipt.Bill, Wait: wait, Clock: t.clock}
		if err := errors.Join(stopped, a.record(ctx, n, faulted)); err != nil {
			return err
		}
		// The pause is the provider's fault, so it does not count against the agent's time.
		if err := a.Retry.Clock.Sleep(ctx, wait); err != nil {
			return err
		}
		t = a.call(ctx)
	}
}
