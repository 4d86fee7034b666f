package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// The attempts of a change that a pattern makes itself.
const (
	attemptWhole = iota + 1
	attemptRepair
	attemptNarrowed
)

// change makes a pattern's changes and verifies them. If the gates fail, the agent has
// one repair. If that does not help, or there is no agent, what breaks them is left out.
func (e *execution) change(ctx context.Context, changes []pattern.Change, t *task) error {
	whole, err := stage(ctx, e, run.StageApply, run.Key{Attempt: attemptWhole}, func(ctx context.Context) (run.Applied, error) {
		a := applier{execution: e, Applied: run.Applied{Checkpoint: e.Spec.Base.Commit, LeftOut: map[string]string{}}}
		if err := a.apply(ctx, changes); err != nil {
			return a.Applied, err
		} else if len(a.Made) > 0 {
			return a.Applied, a.keep(ctx)
		}
		return a.Applied, run.ErrorSetup.Because("no change could be made. For %s: %s", changes[0].Name, a.LeftOut[changes[0].Name])
	})
	if err != nil {
		return err
	}
	verified, err := t.attempt(ctx, run.Assignment{Attempt: attemptWhole})
	if err != nil || !refused(verified) {
		return err
	} else if verify.Passed(verified.Gates) {
		// Halving cannot tell what a judge objects to.
		repair, err := t.after(run.Assignment{Attempt: attemptWhole, Kind: run.AssignWork}, verified)
		if err != nil {
			return err
		}
		return t.attempts(ctx, repair)
	}
	if e.Spec.HasAgent() && t.memory.attempt < attemptNarrowed {
		if done, err := t.repairChange(ctx, verified); done {
			return err
		}
	}
	narrowed, err := stage(ctx, e, run.StageApply, run.Key{Attempt: attemptNarrowed}, func(ctx context.Context) (run.Applied, error) {
		a := applier{execution: e, base: t.checks().before, Applied: run.Applied{Checkpoint: e.Spec.Base.Commit, LeftOut: maps.Collect(maps.All(whole.LeftOut))}}
		err := a.narrow(ctx, slices.DeleteFunc(changes, func(c pattern.Change) bool { return !slices.Contains(whole.Made, c.Name) }), verified)
		if err != nil {
			return a.Applied, err
		}
		if len(a.Made) == 0 {
			a.Checkpoint = t.head() // That is what a person would go on from.
		}
		return a.Applied, a.keep(ctx)
	})
	if err == nil && len(narrowed.Made) > 0 {
		verified, err = t.attempt(ctx, run.Assignment{Attempt: attemptNarrowed})
	}
	if err != nil || verify.Passed(verified.Gates) {
		return cmp.Or(err, failedEvals(verified.Evals, ""))
	}
	return run.FailGate.Because("no part of the change passes the gates: %s", names(failing(verified)))
}

// repairChange reports whether the repair has decided the run. One that only fell short has not.
func (t *task) repairChange(ctx context.Context, failed run.Verified) (done bool, err error) {
	verified, err := t.attempt(ctx, oneRepair(attemptRepair, failed))
	switch outcome := endingOf(err).Outcome; {
	case ctx.Err() != nil, outcome == run.Violation, outcome == run.Interrupted, err == nil && verify.Passed(verified.Gates) && !refused(verified):
		return true, err
	case err != nil:
		err = t.note(ctx, "the repair did not finish: "+err.Error())
	}
	return err != nil, err
}

// applier builds a change up, part by part.
type applier struct {
	*execution
	run.Applied
	base []run.GateResult
}

// keep holds the checkpoint as the start of a line of its own, before an event points at it.
func (a *applier) keep(ctx context.Context) error {
	return a.main.keep(ctx, len(a.main.memory.heads), a.Checkpoint)
}

// apply adds each change that its tool makes properly.
func (a *applier) apply(ctx context.Context, changes []pattern.Change) error {
	lease, err := a.workspaces(ctx)
	if err != nil {
		return err
	}
	a.main.dismissWorker() // Its checkout is put to this use.
	err = lease.Work.Clear(ctx, a.Checkpoint)
	for i := 0; err == nil && i < len(changes); i++ {
		var fault string
		if fault, err = a.applyOne(ctx, lease.Work, changes[i]); fault != "" {
			a.LeftOut[changes[i].Name], err = fault, lease.Work.Reset(ctx, a.Checkpoint)
		}
	}
	return err
}

func (a *applier) applyOne(ctx context.Context, w *workspace.Workspace, c pattern.Change) (fault string, err error) {
	saved, err := w.Change(ctx, c.Script, c.Name)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return "its command " + failed.Exit.String() + ": " + text.Clip(failed.Output, 600), nil
	} else if err != nil {
		return "", err
	}
	before, beforeErr := a.files(ctx, a.Checkpoint)
	after, err := a.files(ctx, saved.Commit)
	if err = cmp.Or(err, beforeErr); err != nil {
		return "", err
	}
	if _, files := a.forbidden(saved.Changed); len(files) > 0 {
		return "it changes what this loop may not: " + text.List(files), nil
	}
	if wrong := c.Check(before, after); wrong != nil {
		return wrong.Error(), nil //nolint:nilerr // The fault is the change's, and not the run's.
	}
	a.Checkpoint, a.Made = saved.Commit, append(a.Made, c.Name)
	return "", nil
}

// narrow takes changes that are known to fail together, and adds those that pass. It tries them half by half.
func (a *applier) narrow(ctx context.Context, changes []pattern.Change, failed run.Verified) error {
	if len(changes) == 1 {
		a.LeftOut[changes[0].Name] = "with it these gates fail: " + names(failing(failed))
		return nil
	}
	for half := range slices.Chunk(changes, (len(changes)+1)/2) {
		good, made := a.Checkpoint, len(a.Made)
		if err := a.apply(ctx, half); err != nil {
			return err
		} else if a.Checkpoint == good {
			continue
		}
		verified, err := a.verifier().OnChange(ctx, a.Checkpoint, a.base)
		if err == nil && !verify.Passed(verified.Gates) {
			half = slices.DeleteFunc(slices.Clone(half), func(c pattern.Change) bool { return !slices.Contains(a.Made[made:], c.Name) })
			a.Checkpoint, a.Made = good, a.Made[:made]
			err = a.narrow(ctx, half, verified)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
