package runner

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// reachedLimit reports whether err is an ordinary end of the steps, time, tokens or money.
// A provider that bills above the worst case is not: the user must see that halt.
func reachedLimit(err error) bool {
	_, overbilled := errors.AsType[meter.OverbilledError](err)
	return endingOf(err).AtLimit() && !overbilled
}

// keepCutShort turns the error of an agent that reached a limit into the result of its work, if
// there is a change to verify. The gates cost nothing, and the change may be a finished fix.
func (t *task) keepCutShort(ctx context.Context, stopped error) (run.Worked, error) {
	if !reachedLimit(stopped) || !t.isMain() || !t.writes() || t.history.inPlan() || ctx.Err() != nil {
		return run.Worked{}, stopped
	}
	changed, err := t.Workspaces.Store.Changed(ctx, t.base(), t.head())
	if err != nil || len(changed) == 0 {
		return run.Worked{}, errors.Join(stopped, err)
	}
	return run.Worked{Report: t.worker.agent.Said(), CutShort: new(endingOf(stopped))}, nil
}

// verifyCutShort verifies a change that the agent did not get to finish. The change is accepted only if it turns a red gate
// green and passes every other check: gates that were green already say nothing about whether the task is done.
// Otherwise the run ends with the halt that stopped the agent.
func (t *task) verifyCutShort(ctx context.Context, key run.Key, halt run.Ended) (run.Verified, error) {
	halted := func(why string) (run.Verified, error) {
		halt.Detail += "\n" + why
		return run.Verified{}, halt.Err()
	}
	tree, err := t.Workspaces.Store.TreeID(ctx, t.head())
	if err != nil {
		return run.Verified{}, err
	}
	// A second try at files that were refused could pass only by chance.
	earlier := t.memory.lastRefused
	refusedBefore := earlier.Tree == tree
	verified, err := stage(ctx, t.execution, run.StageVerify, key, func(ctx context.Context) (run.Verified, error) {
		if refusedBefore {
			return earlier, nil
		}
		return t.verify(ctx, t.checks())
	})
	switch {
	case err != nil:
		return run.Verified{}, err
	case !verify.Passed(verified.Gates):
		return halted("The gates fail on the change so far: " + names(failing(verified)))
	case refusedBefore:
		return halted("The gates pass on the change so far, but a judge has refused it")
	case !slices.ContainsFunc(verified.Gates, func(g run.GateResult) bool { return g.Base == run.Red }):
		return halted("The gates pass on the change so far, but they passed before it too, so nothing shows that the task is done")
	}
	verified.Evals, err = t.judge(ctx, key.Attempt)
	switch {
	case reachedLimit(err):
		return halted("The gates pass on the change so far, but the budget does not cover its evals")
	case err != nil:
		return run.Verified{}, err
	case refused(verified):
		return halted("The gates pass on the change so far, but a judge has refused it")
	}
	return verified, t.note(ctx, run.CutShortNotice(halt.Reason))
}
