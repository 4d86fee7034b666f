package agent

import (
	"context"
	"time"

	"pawl/internal/run"
)

// action is something that the agent does instead of calling the model.
type action func(context.Context) error

func halt(err error) action { return func(context.Context) error { return err } }

// actionBeforeStep checks the limits, and returns the action that must come before the next step: a halt, a new round
// or a notice to the model. It returns nil if the model can be called. It changes nothing itself.
func (a *Agent) actionBeforeStep() action {
	tellModel := func(notice run.PromptAdded) action {
		return func(ctx context.Context) error { return a.tellModel(ctx, notice) }
	}
	inLastRound := a.round >= a.lastRound()
	runTokens := a.tokens + a.Host.OthersUsage().Tokens
	switch {
	case a.step >= a.lastStep() && inLastRound:
		return halt(StepLimitError(a.step, a.round))
	case a.TaskTokenLimit > 0 && a.tokens >= a.TaskTokenLimit:
		return halt(run.HaltTokens.Errorf("the subagent has used %d tokens, and its limit is %d", a.tokens, a.TaskTokenLimit))
	case a.Limits.Tokens > 0 && runTokens >= a.Limits.Tokens:
		return halt(TokenLimitError(runTokens, a.Limits.Tokens))
	case a.progress.idleSteps >= stuckAfter:
		return halt(run.HaltStuck.Errorf("%d steps in a row produced no new change and no new result", a.progress.idleSteps))
	case a.modelChanged:
		// One model's reasoning cannot be sent to another model.
		return func(ctx context.Context) error { return a.startRound(ctx, a.lastText, run.Assignment{}) }
	case a.handoverRequests > 0:
		return nil // A second request for the note may take one more step than the round has.
	case a.step >= a.lastStep():
		// This happens only in a round that is too short for a handover.
		return func(ctx context.Context) error { return a.nextRound(ctx, a.lastText) }
	case len(a.turns) == 1:
		return nil // The round has only just started.
	case a.resumed:
		return tellModel(resumeNotice)
	case !inLastRound && (a.step+1 == a.lastStep() || a.contextFull()):
		return tellModel(handoverRequest)
	case len(a.dueGuides()) > 0:
		return a.sendGuides
	case a.progress.idleSteps == warnAfter && !a.warned:
		return tellModel(noProgressNotice)
	default:
		return nil
	}
}

// lastStep returns the number of this round's last step.
func (a *Agent) lastStep() int { return a.firstStep + a.Limits.Steps }

// lastRound returns the round after which there is no handover. A repair gets the steps of only one round.
func (a *Agent) lastRound() int {
	if a.assignment.Kind == run.AssignRepair {
		return a.round
	}
	return a.firstRound + a.Limits.Rounds - 1
}

// contextFull reports whether the conversation has filled the usable part of the model's context.
func (a *Agent) contextFull() bool { return a.size >= run.UsableContext(a.Window) }

// timed runs fn within the agent's remaining time, and adds the time that fn takes to workTime.
// Checkpoints, setup and gates are not timed.
func (a *Agent) timed(ctx context.Context, workTime *time.Duration, fn func(context.Context) error) error {
	left := a.Limits.Time - *workTime - a.Host.OthersUsage().WorkTime
	ctx, cancel := context.WithTimeoutCause(ctx, left, TimeLimitError(a.Limits.Time))
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start := time.Now()
	err := fn(ctx)
	*workTime += time.Since(start)
	return err
}
