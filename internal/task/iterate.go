package task

import (
	"cmp"
	"context"
	"errors"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// do works on the task until its result passes or no further iteration is allowed.
// It returns nil only if the result may be kept.
func (t *task) do(ctx context.Context) error {
	// A resumed run replays its iterations from the first one, or from the user's last intervention.
	state := t.state()
	user, rejected := state.Intervention, state.VerifiedBeforeIntervention
	next := run.Assignment{Iteration: state.InterventionAfter + 1, Kind: run.AssignWork}
	switch user.Action {
	case run.ApproveTests:
		// The user has approved only the edits to the tests. The proof and the evals still apply.
		verified, err := proveAndJudge(ctx, t, t.key(state.InterventionAfter), run.Verified{})
		return cmp.Or(err, rejection(verified, ""))
	case run.RejectUnproven:
		return run.FailUnproven.Errorf("you rejected the change, which is unproven")
	case run.ApproveUnproven:
		verdicts, err := t.judge(ctx, state.InterventionAfter)
		return cmp.Or(err, evalFailure(verdicts, ""))
	case run.OverruleJudge:
		return saveOverruled(ctx, t, state.InterventionAfter)
	case run.RejectTests:
		return run.FailGate.Errorf("you rejected the edits to %s, and the change fails without them",
			editedTests(rejected))
	case run.HintRepair:
		next.Kind, next.Text = run.AssignRepair, hintPrompt(rejected, user.Text)
	case run.FollowUp:
		next.Text = followUpPrompt + user.Text
	case run.Fix, run.AllowRed:
		next.Kind = run.AssignNothing
	default:
	}
	return t.iterateFrom(ctx, next)
}

// iterateFrom runs iterations, starting with an assignment, until one passes or the strategy gives up.
func (t *task) iterateFrom(ctx context.Context, next run.Assignment) error {
	for {
		verified, err := t.iterate(ctx, next)
		if err != nil || !verified.Failed() {
			return err
		}
		if accepted, err := acceptRedItem(ctx, t, next, verified); accepted || err != nil {
			return err
		}
		if next, err = t.nextAfterFailure(next, verified); err != nil {
			return err
		}
	}
}

// nextAfterFailure returns the assignment that follows a rejected result, or the error that ends the task.
func (t *task) nextAfterFailure(last run.Assignment, verified run.Verified) (run.Assignment, error) {
	strategy := run.Direct
	if t.kind == mainTask {
		strategy = t.env.Spec.Strategy
	}
	return nextAssignment(strategy, t.state(), last, verified)
}

// iterate is one pass of work, inspect, verify, prove and judge. A result without gates means that there was nothing
// to verify.
func (t *task) iterate(ctx context.Context, assignment run.Assignment) (run.Verified, error) {
	key, state := t.key(assignment.Iteration), t.state()
	work, _ := journal.Result[run.WorkFinished](state, key.Iteration)
	verified, done := journal.Result[run.Verified](state, key.Iteration)
	verified.Proof, _ = journal.Result[run.Proved](state, key.Iteration)
	verified.Evals = state.Verdicts(key.Iteration)
	failedGates := done && !verify.Passed(verified.Gates)
	failedEvals := verified.Failed() && len(verified.Evals) == len(t.profile.Evals)
	if work.CutShort == nil && (failedGates || verified.Proof.Blocks() || failedEvals) {
		// The iteration was rejected before the run was resumed, and later work may have changed the files since.
		return verified, nil
	}

	var workErr error
	if assignment.Kind != run.AssignNothing {
		stage := run.StageWork
		if assignment.Kind == run.AssignRepair {
			stage = run.StageRepair
		}
		work, workErr = journal.Stage(ctx, t.env.Journal, stage, key, func(ctx context.Context) (run.WorkFinished, error) {
			return t.work(ctx, assignment)
		})
	}
	if workErr == nil {
		if err := t.rebase(ctx, key); err != nil {
			return run.Verified{}, err
		}
	}

	// Work that was stopped from outside is inspected after it has been resumed, as it is after a crash, because the
	// agent may be about to undo something. Any other work is inspected now, and a violation overrides its ending.
	if t.writes() && (ctx.Err() != nil || stoppedFromOutside(workErr)) {
		return run.Verified{}, cmp.Or(workErr, context.Cause(ctx))
	}
	inspectCtx := ctx
	if !t.writes() {
		inspectCtx = context.WithoutCancel(ctx) // This is quick, because there is no change to scan.
	}
	inspected, err := journal.Stage(inspectCtx, t.env.Journal, run.StageInspect, key, t.inspect)
	switch {
	case err != nil:
		return run.Verified{}, err
	case workErr != nil:
		return run.Verified{}, workErr
	case work.CutShort != nil:
		return verifyCutShort(ctx, t, key, *work.CutShort)
	default:
		return t.check(ctx, key, len(inspected.Changed) == 0)
	}
}

func stoppedFromOutside(err error) bool {
	ended := run.EndOf(err)
	return ended.Outcome == run.Interrupted || ended.Outcome == run.Errored || ended.Ending == run.WaitQuota
}

// check runs the gates on the task's result and, if they pass, proves it and asks the judges.
func (t *task) check(ctx context.Context, key run.Key, unchanged bool) (verified run.Verified, err error) {
	gates := gatesOf(t)
	hasOwnChecks := t.hasPlanTool || t.ownGates != nil || t.profile.Evals != nil
	switch {
	case t.state().Rebased.Conflicts != nil:
		// The conflicts must be resolved, even if the task has no gate.
	case t.writes() && unchanged && t.isChecklistItem() && !hasOwnChecks:
		// An item such as "Run the tests" rightly changes nothing.
		return verified, t.env.Journal.Note(ctx, "the task "+run.TaskLabel(t.name)+" changed nothing")
	case t.writes() && unchanged && t.kind == planTask && !hasOwnChecks:
		return verified, run.FailNoChange.Errorf("the task changed nothing, and has no gate or eval to show that it is done")
	case !t.writes(), t.kind != mainTask && gates.canSkip(unchanged):
		verified.Evals, err = t.judge(ctx, key.Iteration)
		return verified, err
	case t.kind == mainTask && unchanged && verify.Passed(gates.before):
		// A loop may find that nothing needs to change, and so may a follow-up to a goal that was delivered.
		if t.env.Spec.Kind == run.KindGoal && t.env.Journal.Summary().Branch == "" && !t.env.scanned().WorkItem.IsFollowUp {
			return verified, run.FailNoChange.Errorf("the agent changed nothing")
		}
		return verified, nil
	}
	verified, err = journal.Stage(ctx, t.env.Journal, run.StageVerify, key, t.verify)
	switch {
	case err != nil, verified.FailedGates() != nil:
	case verified.Gates == nil && t.kind == mainTask:
		err = run.FailGate.Errorf("no gate has checked the change")
	case unchanged && t.kind == mainTask && t.env.Spec.AllowRed:
		err = run.FailNoChange.Errorf("the agent changed nothing")
	case unchanged && t.kind == mainTask:
		err = run.FailNoChange.Errorf("the agent changed nothing. The gates failed before and pass now, so they are flaky")
	default:
		return proveAndJudge(ctx, t, key, verified)
	}
	return verified, err
}

// work has the agent carry out an assignment. The first call sets up the workspace at the task's last checkpoint.
func (t *task) work(ctx context.Context, assignment run.Assignment) (run.WorkFinished, error) {
	if !t.env.Spec.HasAgent() {
		return run.WorkFinished{}, run.ErrorProvider.Errorf("%s", t.env.Spec.NoModelReason)
	}
	if t.session == nil {
		t.session = &agentSession{task: t}
		if err := t.session.start(ctx); err != nil {
			t.stopSession()
			return run.WorkFinished{}, err
		}
	}
	report, err := t.session.agent.Do(ctx, assignment)
	if err != nil && !errors.Is(err, errSpecAccepted) {
		return keepCutShort(ctx, t, err)
	}
	return run.WorkFinished{Report: report}, nil
}

func (t *task) stopSession() {
	if t.session != nil {
		t.session.stop()
	}
	t.session = nil
}
