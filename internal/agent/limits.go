package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

const maxLog = 4000

// beforeStep checks the limits, and reports whether this step is for a handover note.
func (a *Agent) beforeStep(ctx context.Context) (handover bool, err error) {
	if a.step >= a.lastStep {
		// Only a last round gets here, or one too short to have had a handover.
		if a.round >= a.lastRound {
			return false, run.HaltSteps.Because("the agent was not finished after %s in %s: allow more with --steps or --rounds", text.Count(a.step, "step"), text.Count(a.round, "round"))
		}
		if err := a.nextRound(ctx, a.said); err != nil {
			return false, err
		}
	}
	switch {
	case a.Limits.Tokens > 0 && a.tokens >= a.Limits.Tokens:
		return false, run.HaltTokens.Because("the agent has used %d tokens, and its limit is %d: allow more with --tokens", a.tokens, a.Limits.Tokens)
	case a.progress.idle >= stuckAfter:
		return false, run.HaltStuck.Because("%d steps in a row brought no file and no result that the agent had not seen before", a.progress.idle)
	case a.round < a.lastRound && len(a.turns) > 1 && (a.step+1 == a.lastStep || a.crowded()):
		return true, a.tell(ctx, handoverRequest)
	case a.progress.idle == warnAfter:
		return false, a.tell(ctx, repeatingNotice)
	default:
		return false, nil
	}
}

func (a *Agent) crowded() bool { return a.size >= a.Window/2 }

// nextRound ends this round and begins another, if there may be one and it is worth having.
func (a *Agent) nextRound(ctx context.Context, note string) error {
	switch {
	case a.round >= a.lastRound:
		return run.HaltTokens.Because("the model's context is full, and no round is left")
	case a.round > 1 && a.progress.gainedIn < a.round:
		return run.HaltStuck.Because("round %d brought no file and no result that an earlier round had not", a.round)
	default:
		return a.beginRoundAfter(ctx, note)
	}
}

func (a *Agent) beginRoundAfter(ctx context.Context, note string) error {
	log, err := a.Host.Log(ctx)
	if err != nil {
		return err
	}
	note = text.Clip(strings.TrimSpace(note), int(a.Window/8*bytesPerToken))
	return a.beginRound(ctx, a.Prompt+fmt.Sprintf(takeOver, orNone(note), orNone(text.Clip(log, maxLog))))
}

func (a *Agent) beginRound(ctx context.Context, prompt string) error {
	// A prompt that fills half the window would end its round at once, and so would every round after it.
	if size := estimate(a.System) + estimate(a.Prompt); size >= a.Window/2 {
		return run.HaltTokens.Because("the instructions and the task are about %d tokens, which leaves no room to work in a context of %d: "+
			"shorten them, or choose a model with a larger one", size, a.Window)
	}
	a.lastStep = a.step + a.Limits.Steps
	return a.record(ctx, 0, run.RoundBegan{System: a.Secrets.Redact(a.System), Prompt: a.Secrets.Redact(prompt)})
}

// timed runs fn on the agent's clock, which stands still for checkpoints, setup and gates.
func (a *Agent) timed(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, a.Limits.Time-a.worked, run.HaltTime.Because("the agent has used its %s: allow more with --time", text.Duration(a.Limits.Time)))
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start := time.Now()
	err := fn(ctx)
	a.worked += time.Since(start)
	return err
}
