package agent

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"pawl/internal/crash"
	"pawl/internal/run"
	"pawl/internal/tool"
)

// maxTogether is how many subagents run at once. Each has a checkout and a sandbox.
const maxTogether = 4

// act runs a reply's calls, and saves the workspace. Unless the step is dropped, each call gets a result.
func (a *Agent) act(ctx context.Context, calls []run.ToolCall) error {
	var stopped error
	step, made := run.StepFinished{Results: make([]run.ToolResult, len(calls)), Clock: a.clock}, calls
	if a.unredacted != nil {
		made = a.unredacted // If that puts a secret in the change, inspection finds it.
	}
	for i := 0; i < len(calls); i++ {
		if stopped == nil && a.Tools.Pace(calls[i]) != tool.Timed {
			// Work that was handed over and did not end goes on where it was, when the step is run again.
			n, err := a.handOver(ctx, calls, i, step.Results)
			if i += n - 1; err != nil {
				return err
			}
			continue
		}
		if stopped == nil {
			stopped = a.timed(ctx, &step.Clock, func(ctx context.Context) (err error) {
				step.Results[i], err = a.Tools.Run(ctx, a.place(i), made[i])
				return err
			})
			crash.Point("tool ran")
		}
		if stopped != nil {
			step.Results[i] = run.ToolResult{CallID: calls[i].ID, Output: "not finished: " + stopped.Error(), Failed: true}
		}
	}
	saves := ctx.Err() == nil && !tool.OnlyLook(calls)
	if saves && stopped == nil {
		if next := a.ahead(step); next != nil {
			return a.overlap(ctx, step, next)
		}
	}
	return a.endStep(ctx, step, saves, stopped)
}

// endStep records a step whose tools have run, after its checkpoint if it needs one. stopped is what cut the tools short.
func (a *Agent) endStep(ctx context.Context, step run.StepFinished, saves bool, stopped error) error {
	if saves {
		var err error
		step.Snapshot, err = a.Host.Checkpoint(ctx, label(a.step, a.pending.Calls))
		stopped = errors.Join(stopped, err)
	}
	// Like a crash, an interruption or a fault of the machine drops the step, which a resume then runs whole.
	if stop, ok := errors.AsType[*run.StopError](stopped); ctx.Err() != nil || stopped != nil && (!ok || stop.Ending.Outcome == run.Errored) {
		return errors.Join(stopped, context.Cause(ctx))
	}
	return errors.Join(stopped, a.record(ctx, 0, step))
}

// handOver runs the call at first, with those that can run beside it, and returns how many that is.
// One that fails cuts off no other: a model call that is cut off costs its worst case.
func (a *Agent) handOver(ctx context.Context, calls []run.ToolCall, first int, results []run.ToolResult) (int, error) {
	end := first + 1
	for a.Tools.Pace(calls[first]) == tool.Together && end < len(calls) && a.Tools.Pace(calls[end]) == tool.Together {
		end++
	}
	var group errgroup.Group
	group.SetLimit(maxTogether)
	errs := make([]error, len(calls))
	for i := first; i < end; i++ {
		group.Go(func() error {
			results[i], errs[i] = a.Tools.Run(ctx, a.place(i), calls[i])
			return errs[i]
		})
	}
	err := group.Wait()
	for _, other := range errs {
		if stop, ok := errors.AsType[*run.StopError](other); ok && stop.Ending.Outcome == run.Violation {
			err = other // It outranks any other ending.
		}
	}
	return end - first, err
}

// place tells one call of the task from all others.
func (a *Agent) place(i int) string {
	if i == 0 {
		return fmt.Sprint(a.step)
	}
	return fmt.Sprintf("%d.%d", a.step, i+1)
}
