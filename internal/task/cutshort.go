package task

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/journal"
	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// reachedLimit reports whether err is an ordinary end of the steps, time, tokens or money.
// A provider that bills above the worst case is not: the user must see that halt.
func reachedLimit(err error) bool {
	_, overbilled := errors.AsType[meter.OverbilledError](err)
	return run.EndOf(err).AtLimit() && !overbilled
}

// keepCutShort turns the error of an agent that reached a limit into the result of its work, if there is a change
// to verify. The gates cost nothing, and the change may be a finished fix.
func keepCutShort(ctx context.Context, t *task, stopped error) (run.WorkFinished, error) {
	if !reachedLimit(stopped) || t.kind != mainTask || !t.writes() || t.env.Journal.State().InPlan() || ctx.Err() != nil {
		return run.WorkFinished{}, stopped
	}
	changed, err := t.env.Checkouts.Store().Compare(t.base(), t.head()).Files(ctx)
	if err != nil || len(changed) == 0 {
		return run.WorkFinished{}, errors.Join(stopped, err)
	}
	return run.WorkFinished{Report: t.session.agent.LastText(), CutShort: new(run.EndOf(stopped))}, nil
}

// verifyCutShort verifies a change that the agent did not get to finish. The change is accepted only if it turns a
// red gate green and passes every other check, because gates that were already green do not show that the task is
// done. Otherwise the run ends with the halt that stopped the agent.
func verifyCutShort(ctx context.Context, t *task, key run.Key, halt run.Ended) (run.Verified, error) {
	const gatesPass = "The gates pass on the change so far, but "
	halted := func(why string) (run.Verified, error) {
		halt.Detail += "\n" + why
		return run.Verified{}, halt.Err()
	}
	tree, err := t.env.Checkouts.Store().TreeID(ctx, t.head())
	if err != nil {
		return run.Verified{}, err
	}
	// Files that were rejected before could pass a second check only by chance.
	earlier := t.state().LastRejected
	rejectedBefore := earlier.Tree == tree
	check := t.verify
	if rejectedBefore {
		check = func(context.Context) (run.Verified, error) { return earlier, nil }
	}
	verified, err := journal.Stage(ctx, t.env.Journal, run.StageVerify, key, check)
	switch {
	case err != nil:
		return run.Verified{}, err
	case !verify.Passed(verified.Gates):
		return halted("The gates fail on the change so far: " + gateNames(verified.FailedGates()))
	case rejectedBefore:
		return halted(gatesPass + whyRejected(earlier))
	case !slices.ContainsFunc(verified.Gates, turnedGreen) && slices.ContainsFunc(verified.Gates, hasNewTest):
		return halted(gatesPass + "only with a test that the agent wrote, so nothing shows that the task is done")
	case !slices.ContainsFunc(verified.Gates, turnedGreen):
		return halted(gatesPass + "they passed before it too, so nothing shows that the task is done")
	}
	verified, err = proveAndJudge(ctx, t, key, verified)
	switch {
	case reachedLimit(err):
		return halted(gatesPass + "the budget does not cover its evals")
	case err != nil:
		return run.Verified{}, err
	case verified.Failed():
		return halted(gatesPass + whyRejected(verified))
	}
	return verified, t.env.Journal.Note(ctx, run.CutShortNotice(halt.Reason))
}

// whyRejected says why a change that passes the gates is not accepted.
func whyRejected(verified run.Verified) string {
	if verified.Proof.Blocks() {
		return "it is unproven: " + verified.Proof.Detail
	}
	return "a judge has rejected it"
}

// turnedGreen does not count a test that the agent wrote, which may cover only the part that the agent got to.
func turnedGreen(gate run.GateResult) bool {
	return gate.Base == run.Red && !gate.ToleratesFailures() && !gate.NewTest
}

func hasNewTest(gate run.GateResult) bool { return gate.NewTest }
