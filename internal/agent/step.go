package agent

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"pawl/internal/crash"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// maxParallel is how many subagents run at once. Each needs a checkout and a sandbox.
const maxParallel = 4

// runTools runs a reply's tool calls and saves the workspace. Every call gets a result, unless the step is dropped.
func (a *Agent) runTools(ctx context.Context, calls []run.ToolCall) error {
	unredacted := calls
	if a.unredactedCalls != nil {
		unredacted = a.unredactedCalls // If a call puts a secret into the change, the inspection finds it.
	}
	step := run.StepFinished{Results: make([]run.ToolResult, len(calls)), WorkTime: a.workTime}
	var stopped error
	for i := 0; i < len(calls); i++ {
		if stopped == nil && a.Tools.Mode(calls[i]) != tool.Direct {
			n, err := a.runDelegated(ctx, calls, i, step.Results)
			if err != nil {
				return err // When the step runs again, the delegated work continues where it stopped.
			}
			i += n - 1
			continue
		}
		if stopped == nil {
			stopped = a.timed(ctx, &step.WorkTime, func(ctx context.Context) (err error) {
				step.Results[i], err = a.Tools.Run(ctx, a.position(i), unredacted[i])
				return err
			})
			crash.Point("tool ran")
		}
		if stopped != nil {
			step.Results[i] = run.ToolResult{CallID: calls[i].ID, Output: "not finished: " + stopped.Error(), Failed: true}
		}
	}
	needsCheckpoint := ctx.Err() == nil && !tool.AllReadOnly(calls)
	if needsCheckpoint && stopped == nil {
		if next := a.afterStep(step); next != nil {
			return a.overlap(ctx, step, next)
		}
	}
	return a.finishStep(ctx, step, needsCheckpoint, stopped)
}

// runDelegated runs calls[first] together with the calls after it that can run in parallel with it. It stores their
// results and returns how many calls it ran. A call that fails does not cancel the others, because a canceled model
// call is billed at its worst case.
func (a *Agent) runDelegated(
	ctx context.Context, calls []run.ToolCall, first int, results []run.ToolResult,
) (int, error) {
	end := first + 1
	if a.Tools.Mode(calls[first]) == tool.Parallel {
		for end < len(calls) && a.Tools.Mode(calls[end]) == tool.Parallel {
			end++
		}
	}
	var group errgroup.Group
	group.SetLimit(maxParallel)
	errs := make([]error, len(calls))
	for i := first; i < end; i++ {
		group.Go(func() error {
			results[i], errs[i] = a.Tools.Run(ctx, a.position(i), calls[i])
			return errs[i]
		})
	}
	err := group.Wait()
	for _, other := range errs {
		if stop, ok := errors.AsType[*run.StopError](other); ok && stop.Ending.Outcome == run.Violation {
			err = other // A violation takes precedence over any other ending.
		}
	}
	return end - first, err
}

// position identifies the current step's tool call with index i within the whole task. The first call of step 7 is
// "7", and the second is "7.2". Positions are stored, as part of the names of subtasks.
func (a *Agent) position(i int) string {
	if i == 0 {
		return strconv.Itoa(a.step)
	}
	return fmt.Sprintf("%d.%d", a.step, i+1)
}

// finishStep records a step whose tools have run, after a checkpoint if the step needs one.
// stopped is the error that cut the tools short, if any.
func (a *Agent) finishStep(ctx context.Context, step run.StepFinished, needsCheckpoint bool, stopped error) error {
	if needsCheckpoint {
		label := text.FirstLine(fmt.Sprintf("step %d: %s", a.step, tool.Summary(a.pending.Calls)), 100)
		var err error
		step.Snapshot, err = a.Host.Checkpoint(ctx, label)
		stopped = errors.Join(stopped, err)
	}
	// An interruption or a system error drops the step, as a crash does. A resume then runs the whole step again.
	if ctx.Err() != nil || IsSystemError(stopped) {
		return errors.Join(stopped, context.Cause(ctx))
	}
	return errors.Join(stopped, a.record(ctx, 0, step))
}
