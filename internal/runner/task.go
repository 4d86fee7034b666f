package runner

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// mainTask names the task of a run that has only one.
const mainTask = "main"

// task is work, inspect and verify, and then the same again for as long as the
// strategy allows. It returns nil only if the result may be delivered.
func (e *execution) task(ctx context.Context, prompt string, base []run.GateResult) error {
	// A resumed run reads its attempts back, from the first or from where a person last stepped in.
	person := e.memory.person
	next := run.Assignment{Attempt: e.memory.personAt + 1, Kind: run.AssignWork}
	switch person.Action {
	case run.Approve:
		// The person has decided on the tests, and on nothing else.
		verdicts, err := e.judge(ctx, run.Key{Task: mainTask, Attempt: e.memory.personAt}, prompt)
		return cmp.Or(err, failedEvals(verdicts, ""))
	case run.Reject:
		return run.FailGate.Because("a person rejected the edits to %s, and the change fails without them", text.List(e.memory.refused.ChangedTests))
	case run.Hint:
		next.Kind, next.Text = run.AssignRepair, hint(e.memory.refused, person.Text)
	case run.FollowUp:
		next.Text = "Your work so far has been delivered. A person now asks for more:\n" + person.Text
	case run.Fix:
		next.Kind = ""
	case run.Answer:
	}
	return e.attempts(ctx, prompt, next, base)
}

// attempts goes on from an assignment until a result passes, or the strategy has no more.
func (e *execution) attempts(ctx context.Context, prompt string, next run.Assignment, base []run.GateResult) error {
	for {
		verified, err := e.attempt(ctx, prompt, next, base)
		if err != nil || !refused(verified) {
			return err
		}
		if next, err = e.after(next, verified); err != nil {
			return err
		}
	}
}

// attempt is one pass of work, inspect and verify. An assignment of no kind has no work: a person has done it.
// A result with no gate means that there was nothing to verify.
func (e *execution) attempt(ctx context.Context, prompt string, assignment run.Assignment, base []run.GateResult) (run.Verified, error) {
	key := run.Key{Task: mainTask, Attempt: assignment.Attempt}
	verified, done := recall[run.Verified](&e.memory, key.Attempt)
	if verified.Evals = e.memory.verdicts[key.Attempt]; done && !verify.Passed(verified.Gates) || refused(verified) && len(verified.Evals) == len(e.Spec.Evals) {
		return verified, nil // The checkpoint has moved on since, or will.
	}
	var stopped error
	if assignment.Kind != "" {
		name := run.StageWork
		if assignment.Kind == run.AssignRepair {
			name = run.StageRepair
		}
		_, stopped = stage(ctx, e, name, key, func(ctx context.Context) (run.Worked, error) {
			return e.work(ctx, prompt+briefing(base, e.Spec.Evals), assignment)
		})
	}
	// Work that was broken off from outside is inspected when it has been resumed, as after a crash: the agent may
	// be about to put something back. Other work that stopped is inspected now, and a violation outranks its ending.
	ended := endingOf(stopped)
	if e.Spec.Level.Writes() && (ctx.Err() != nil || ended.Outcome == run.Interrupted || ended.Outcome == run.Errored || ended.Ending == run.WaitQuota) {
		return run.Verified{}, cmp.Or(stopped, context.Cause(ctx))
	}
	inspected, err := stage(context.WithoutCancel(ctx), e, run.StageInspect, key, e.inspect)
	unchanged := len(inspected.Changed) == 0
	switch {
	case err != nil:
		return run.Verified{}, err
	case stopped != nil:
		return run.Verified{}, stopped
	case !e.Spec.Level.Writes():
		verified.Evals, err = e.judge(ctx, key, prompt)
		return verified, err
	case unchanged && verify.Passed(base) && e.Spec.Kind == run.KindGoal && e.state.Branch == "":
		return run.Verified{}, run.FailNoChange.Because("the agent changed nothing")
	case unchanged && verify.Passed(base):
		return run.Verified{}, nil
	}
	return e.verify(ctx, key, prompt, base, unchanged)
}

// verify runs the gates on the change and, if they pass, has the evals answered.
func (e *execution) verify(ctx context.Context, key run.Key, prompt string, base []run.GateResult, unchanged bool) (run.Verified, error) {
	verified, err := stage(ctx, e, run.StageVerify, key, func(ctx context.Context) (run.Verified, error) {
		if _, err := e.workspaces(ctx); err != nil {
			return run.Verified{}, err
		}
		return e.verifier().OnChange(ctx, e.head(), base)
	})
	switch {
	case err != nil, !verify.Passed(verified.Gates):
	case unchanged:
		err = run.FailNoChange.Because("the agent changed nothing. The gates pass now all the same, so they are flaky")
	default:
		verified.Evals, err = e.judge(ctx, key, prompt)
	}
	return verified, err
}

// after returns the assignment that follows a failed verification, or the error that ends the task.
func (e *execution) after(last run.Assignment, verified run.Verified) (run.Assignment, error) {
	failed := failing(verified)
	switch {
	// With no verdict there is nothing to mend.
	case failed == nil && !slices.ContainsFunc(verified.Evals, func(v run.Verdict) bool { return v.Blocks() && !v.Missing }):
		return last, failedEvals(verified.Evals, "")
	case e.Spec.Strategy == run.Ralph && (last.Kind == run.AssignWork || last.Kind == run.AssignRound) && !e.keptItsTests(last.Attempt):
		return e.nextRalphRound(last.Attempt, verified)
	case last.Kind == run.AssignWork:
		return oneRepair(last.Attempt+1, verified), nil
	case failed == nil:
		return last, failedEvals(verified.Evals, "after the repair, ")
	case failed[0].BaseTests:
		return last, run.WaitTestsChanged.Because("the change passes only with its own edits to %s, so a person must decide", text.List(verified.ChangedTests))
	case last.Kind == "":
		return last, run.FailGate.Because("failing with the person's fix: %s", names(failed))
	default:
		return last, run.FailGate.Because("still failing after the repair: %s", names(failed))
	}
}
