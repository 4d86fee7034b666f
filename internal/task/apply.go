package task

import (
	"context"
	"errors"
	"maps"
	"slices"

	"pawl/internal/journal"
	"pawl/internal/pattern"
	"pawl/internal/protect"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// The iterations of a change that a pattern makes with commands. The numbers are stored with the events.
const (
	iterationAll = iota + 1
	iterationRepair
	iterationBisected
)

// applyChanges makes a pattern's changes and verifies them. If the gates fail, the agent gets one repair.
// If that does not help, or if there is no agent, the changes that break the gates are left out.
func applyChanges(ctx context.Context, t *task, changes []pattern.ScriptedChange) error {
	all, err := applyStage(ctx, t, iterationAll, func(ctx context.Context, a *applier) error {
		if err := a.apply(ctx, changes); err != nil || len(a.result.Included) > 0 {
			return err
		}
		first := changes[0].Name
		return run.ErrorSetup.Errorf("no change could be made. For %s: %s", first, a.result.Omitted[first])
	})
	if err != nil {
		return err
	}
	verified, err := t.iterate(ctx, run.Assignment{Iteration: iterationAll})
	if err != nil || !verified.Failed() {
		return err
	}
	if verify.Passed(verified.Gates) {
		// Bisecting cannot find what the proof or a judge objects to.
		next, err := t.nextAfterFailure(run.Assignment{Iteration: iterationAll, Kind: run.AssignWork}, verified)
		if err != nil {
			return err
		}
		return t.iterateFrom(ctx, next)
	}
	if t.env.Spec.HasAgent() && t.state().Iteration < iterationBisected {
		if decided, err := repairChanges(ctx, t, verified); decided {
			return err
		}
	}

	rest, err := applyStage(ctx, t, iterationBisected, func(ctx context.Context, a *applier) error {
		maps.Copy(a.result.Omitted, all.Omitted)
		err := a.bisect(ctx, named(changes, all.Included), verified)
		if len(a.result.Included) == 0 {
			a.result.Checkpoint = t.head() // The user would continue from the failing change, not from the base.
		}
		return err
	})
	if err == nil && len(rest.Included) > 0 {
		verified, err = t.iterate(ctx, run.Assignment{Iteration: iterationBisected})
	}
	switch {
	case err != nil:
		return err
	case verify.Passed(verified.Gates):
		return rejection(verified, "")
	default:
		return run.FailGate.Errorf("no part of the change passes the gates: %s", gateNames(verified.FailedGates()))
	}
}

// repairChanges gives the agent its one repair, and reports whether that has decided the run.
// A repair that merely fell short has not, because some of the changes may still pass without it.
func repairChanges(ctx context.Context, t *task, failed run.Verified) (decided bool, err error) {
	verified, err := t.iterate(ctx, repair(iterationRepair, failed))
	outcome := run.EndOf(err).Outcome
	repaired := err == nil && verify.Passed(verified.Gates) && !verified.Failed()
	if repaired || ctx.Err() != nil || outcome == run.Violation || outcome == run.Interrupted {
		return true, err
	}
	if err != nil {
		err = t.env.Journal.Note(ctx, "the repair did not finish: "+err.Error())
	}
	return err != nil, err
}

// applyStage runs the apply stage of an iteration, in which build adds changes to the base.
func applyStage(
	ctx context.Context, t *task, iteration int, build func(context.Context, *applier) error,
) (run.Applied, error) {
	key := run.Key{Iteration: iteration}
	return journal.Stage(ctx, t.env.Journal, run.StageApply, key, func(ctx context.Context) (run.Applied, error) {
		a := &applier{task: t, result: run.Applied{Checkpoint: t.env.Spec.Base.Commit, Omitted: map[string]string{}}}
		if err := build(ctx, a); err != nil {
			return a.result, err
		}
		return a.result, t.env.Checkouts.Keep(ctx, t.name, t.state().NextChain(), a.result.Checkpoint)
	})
}

// named returns the changes that have one of some names.
func named(changes []pattern.ScriptedChange, names []string) []pattern.ScriptedChange {
	return slices.DeleteFunc(slices.Clone(changes), func(c pattern.ScriptedChange) bool {
		return !slices.Contains(names, c.Name)
	})
}

// applier builds up a commit, one change at a time.
type applier struct {
	task   *task
	result run.Applied
}

// apply adds each change whose command has the intended effect, and records why any other is left out.
func (a *applier) apply(ctx context.Context, changes []pattern.ScriptedChange) error {
	lease, err := a.task.env.Checkouts.Lease(ctx)
	if err != nil {
		return err
	}
	a.task.stopSession() // The changes are made in the session's workspace.
	if err := lease.Work.Clear(ctx, a.result.Checkpoint); err != nil {
		return err
	}
	for _, change := range changes {
		problem, err := a.applyOne(ctx, lease.Work, change)
		if problem != "" {
			a.result.Omitted[change.Name] = problem
			err = lease.Work.Reset(ctx, a.result.Checkpoint)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) applyOne(
	ctx context.Context, w *workspace.Workspace, c pattern.ScriptedChange,
) (problem string, err error) {
	env := a.task.env
	saved, err := w.ApplyScript(ctx, c.Script, c.Name)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return "its command " + failed.Exit.String() + ": " + text.TruncateMiddle(text.StripEscapes(failed.Output), 600), nil
	} else if err != nil {
		return "", err
	}
	if _, files := protect.Forbidden(env.Spec, saved.Changed); len(files) > 0 {
		return "it changes files that this loop may not change: " + text.List(files), nil
	}
	before, err := env.Checkouts.Files(ctx, a.result.Checkpoint)
	if err != nil {
		return "", err
	}
	after, err := env.Checkouts.Files(ctx, saved.Commit)
	if err != nil {
		return "", err
	}
	if wrong := c.Check(before, after); wrong != nil {
		return wrong.Error(), nil //nolint:nilerr // The problem is with this change, and the run continues without it.
	}
	a.result.Checkpoint, a.result.Included = saved.Commit, append(a.result.Included, c.Name)
	return "", nil
}

// bisect takes changes that are known to fail together, and adds those that pass, trying one half at a time.
func (a *applier) bisect(ctx context.Context, changes []pattern.ScriptedChange, failed run.Verified) error {
	if len(changes) == 1 {
		a.result.Omitted[changes[0].Name] = "it makes these gates fail: " + gateNames(failed.FailedGates())
		return nil
	}
	verifier, err := a.task.env.Checkouts.Verifier(ctx)
	if err != nil {
		return err
	}
	for half := range slices.Chunk(changes, (len(changes)+1)/2) {
		good, included := a.result.Checkpoint, len(a.result.Included)
		if err := a.apply(ctx, half); err != nil {
			return err
		}
		if a.result.Checkpoint == good {
			continue
		}
		verified, err := verifier.OnChange(ctx, a.result.Checkpoint, gatesOf(a.task).before)
		if err == nil && !verify.Passed(verified.Gates) {
			half = named(half, a.result.Included[included:])
			a.result.Checkpoint, a.result.Included = good, a.result.Included[:included]
			err = a.bisect(ctx, half, verified)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
