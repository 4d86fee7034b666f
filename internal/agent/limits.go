package agent

import (
	"context"
	"time"

	"pawl/internal/run"
)

// due checks the limits. It returns what must come before the next step, if anything: a halt, a new round, or a word to the model.
func (a *Agent) due() func(context.Context) error {
	halt := func(err error) func(context.Context) error { return func(context.Context) error { return err } }
	tell := func(notice run.PromptAdded) func(context.Context) error {
		return func(ctx context.Context) error { return a.tell(ctx, notice) }
	}
	lastStep, last := a.firstStep+a.Limits.Steps, a.round >= a.lastRound()
	switch all := a.tokens + a.Host.OthersUsage().Tokens; {
	case a.step >= lastStep && last:
		return halt(OutOfSteps(a.step, a.round))
	case a.OwnTokens > 0 && a.tokens >= a.OwnTokens:
		return halt(run.HaltTokens.Errorf("the subagent has used %d tokens, and its limit is %d", a.tokens, a.OwnTokens))
	case a.Limits.Tokens > 0 && all >= a.Limits.Tokens:
		return halt(OutOfTokens(all, a.Limits.Tokens))
	case a.progress.idle >= stuckAfter:
		return halt(run.HaltStuck.Errorf("%d steps in a row brought no file and no result that the agent had not seen before", a.progress.idle))
	case a.foreign:
		// One model's reasoning cannot be sent to another.
		return func(ctx context.Context) error { return a.beginRound(ctx, a.said, run.Assignment{}) }
	case a.handovers > 0:
		return nil // A second request for the note may take one step more than the round has.
	case a.step >= lastStep:
		// Only a round too short to have had a handover gets here.
		return func(ctx context.Context) error { return a.nextRound(ctx, a.said) }
	case len(a.turns) == 1:
		return nil
	case a.restarted:
		return tell(restartNotice)
	case !last && (a.step+1 == lastStep || a.crowded()):
		return tell(handoverRequest)
	case a.progress.idle == warnAfter && !a.warned:
		return tell(repeatingNotice)
	default:
		return nil
	}
}

// timed runs fn on the agent's clock, which stands still for checkpoints, setup and gates.
func (a *Agent) timed(ctx context.Context, clock *time.Duration, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, a.Limits.Time-*clock-a.Host.OthersUsage().Clock, OutOfTime(a.Limits.Time))
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start := time.Now()
	err := fn(ctx)
	*clock += time.Since(start)
	return err
}
