package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent"
	"pawl/internal/gateway"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
)

// The methods in this file apply the limits to the program's model calls, and record the calls as steps.

const (
	// maxNotes is how many different notes one round records.
	maxNotes = 5
	// maxRejections is how many calls in a row may fail in a way that a retry cannot fix.
	maxRejections = 8
)

// Route implements [gateway.Run].
func (r *round) Route(dialect *meter.Dialect, name string) (gateway.Route, error) {
	return r.Config.Route(dialect, name)
}

// Redact implements [gateway.Run].
func (r *round) Redact(s string) string { return r.Config.Redact(s) }

// KeepAlive implements [gateway.Run].
func (r *round) KeepAlive() { r.idleTimer.Reset(r.Program.IdleTimeout) }

// RequestRefused implements [gateway.Run].
func (r *round) RequestRefused(reason error) {
	r.lastRefusal = reason
	r.note(r.Program.Name + " was refused: " + text.FirstLine(reason.Error(), 300))
}

// BetasDropped implements [gateway.Run].
func (r *round) BetasDropped(betas []string) {
	names := text.FirstLine(strings.Join(betas, ", "), 300)
	r.note(fmt.Sprintf("the gateway dropped beta features of %s whose cost it does not know: %s", r.Program.Name, names))
}

// Backoff implements [gateway.Run]. The agent's clock stops during the wait, because the provider caused the outage.
func (r *round) Backoff(ctx context.Context) error {
	wait := r.outage.left(r.Retry)
	if wait <= 0 {
		return nil
	}
	r.idleTimer.Stop()
	r.limitTimer.Stop()
	start := time.Now()
	err := r.Retry.Clock.Sleep(ctx, wait)
	r.clockStart = r.clockStart.Add(time.Since(start))
	r.limitTimer.Reset(r.timeLeft())
	r.KeepAlive()
	return err
}

// BeginCall implements [gateway.Run].
func (r *round) BeginCall() (int64, error) {
	r.KeepAlive()
	runTokens := r.tokens + r.Host.OthersUsage().Tokens
	switch {
	case r.replies >= r.Limits.Steps:
		return 0, r.stopOn(errOutOfSteps)
	case r.Limits.Tokens > 0 && runTokens >= r.Limits.Tokens:
		return 0, r.stopOn(agent.TokenLimitError(runTokens, r.Limits.Tokens))
	}
	r.AddCallsInFlight(1)
	return r.outputTokens, nil
}

// EndCall implements [gateway.Run].
func (r *round) EndCall(call gateway.Call) error {
	r.AddCallsInFlight(-1)
	if call.Model == "" {
		return r.stopOn(call.Receipt.Err)
	}
	r.lastRefusal = nil
	if call.Model == r.Model || r.lastCall.Model != r.Model {
		r.lastCall = call
	}
	if call.Err != nil {
		return r.stopOn(r.recordFailure(call))
	}
	return r.stopOn(r.recordReply(call))
}

// recordReply records the tool results that a request carried, which finish the previous step, and then the reply.
// It returns an error if the run must end.
func (r *round) recordReply(call gateway.Call) error {
	r.replies++
	r.rejections = 0
	r.outage = outage{}

	clock := time.Since(r.clockStart)
	var resultsErr error
	if call.NewText != "" {
		results := []run.ToolResult{{Output: text.TruncateMiddle(r.Redact(call.NewText), maxOutputBytes)}}
		resultsErr = r.record(r.ctx, run.StepFinished{Results: results, WorkTime: clock})
	}
	// The reply has been paid for, so it is recorded even after an error.
	replied := run.Replied{
		Reply:              call.Reply,
		Bill:               call.Receipt.Bill,
		OutputLimitLowered: call.Receipt.Lowered,
		WorkTime:           clock,
	}
	if call.Model != r.Model {
		replied.Model = call.Model
	}
	replyErr := r.record(r.ctx, replied)
	return cmp.Or(replyErr, resultsErr, call.Receipt.Err)
}

// recordFailure records a call that got no reply, and returns an error if the run must end.
// A failed call says nothing about the work, so it does not count as a step.
func (r *round) recordFailure(call gateway.Call) error {
	failed := run.CallFailed{Error: call.Err.Error(), Bill: call.Receipt.Bill, WorkTime: time.Since(r.clockStart)}
	stopErr := call.Receipt.Err
	if stopErr == nil {
		failed.Wait, stopErr = r.pauseAfter(call.Err, call.Receipt.Bill.Cost)
	}
	if err := r.record(r.ctx, failed); err != nil {
		return err
	}
	return stopErr
}

// pauseAfter returns the pause that must follow a failed call, or the error that ends the run.
func (r *round) pauseAfter(err error, cost run.Money) (time.Duration, error) {
	modelErr, ok := errors.AsType[*model.Error](err)
	if ok && modelErr.Kind != model.BadRequest && modelErr.Kind != model.Permanent {
		return r.outage.add(r.Retry, modelErr, cost)
	}
	// The program may recover with a different request, for example by shortening its conversation.
	r.rejections++
	if r.rejections < maxRejections {
		return 0, nil
	}
	return 0, run.ErrorProvider.Errorf("no reply after %d tries: %w", r.rejections, err)
}

// stopOn ends the round if err is not nil, after giving the program a moment to exit by itself. It returns err.
func (r *round) stopOn(err error) error {
	if err != nil {
		r.stopped = err
		r.killAfterGrace()
	}
	return err
}

// note records a note for the user, unless the note is a duplicate or the round has recorded too many.
func (r *round) note(note string) {
	if len(r.notes) < maxNotes && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
		_ = r.record(r.ctx, run.Noted{Text: note}) // If the ledger has failed, the next write reports that.
	}
}
