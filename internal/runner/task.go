package runner

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/agent"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// task is one agent's piece of a run: the main one, a subagent's, or one of a plan. All go through the code in this file.
type task struct {
	*execution
	name   string
	memory *memory
	// prompt is what it is to do, and role what its agent is told first.
	prompt, role string
	// kind has its agent's model, tools, limits and checks. For a task that is no subagent's, it has no name.
	kind run.Subagent
	// supervises means that it has the tool plan.
	supervises bool
	// gate is the one that a plan has given it, if any.
	gate []run.Gate
	// outcome says how the tasks of the user's own plan have ended.
	outcome string
	// worker is nil until its agent has something to do.
	worker *worker
}

func (t *task) isMain() bool { return t.name == run.MainTask }

func (t *task) isSubagent() bool { return t.kind.Name != "" }

func (t *task) isOfPlan() bool { return !t.isMain() && !t.isSubagent() }

func (t *task) writes() bool { return t.Spec.Level.Writes() && t.kind.Writes() }

func (t *task) key(attempt int) run.Key { return run.Key{Task: t.name, Attempt: attempt} }

// base is where the task's own change begins.
func (t *task) base() run.Commit {
	switch {
	case t.isMain():
		return t.Spec.Base.Commit
	case t.isSubagent():
		return t.memory.opened.Base
	default:
		return t.tip()
	}
}

// head is the commit that holds the task's files.
func (t *task) head() run.Commit { return cmp.Or(t.memory.heads[len(t.memory.heads)-1], t.tip()) }

// tip is the last commit of a plan's tasks, or else the base.
func (e *execution) tip() run.Commit { return cmp.Or(e.history.tip, e.Spec.Base.Commit) }

// mainTask completes the main task, once the scan has said what it is.
func (e *execution) mainTask(prompt string) *task {
	t := e.main
	t.prompt, t.role, t.kind = prompt, agent.RoleAlone, run.Subagent{Steps: e.Spec.Limits.Steps, Evals: e.Spec.Evals}
	switch {
	case e.Spec.Kind == run.KindGrill:
		t.role = agent.RoleInterviewer
	case e.Spec.Plan != nil:
		t.role = agent.RoleConsolidator
	case e.Spec.Strategy == run.Plan:
		t.role, t.supervises = agent.RoleSupervisor, true
	}
	return t
}

// do is work, inspect and verify, and then the same again for as long as the
// strategy allows. It returns nil only if the result may be kept.
func (t *task) do(ctx context.Context) error {
	// A resumed run reads its attempts back, from the first or from where a person last stepped in.
	person := t.memory.person
	next := run.Assignment{Attempt: t.memory.personAt + 1, Kind: run.AssignWork}
	switch person.Action {
	case run.Approve:
		// The person has decided on the tests, and on nothing else.
		verdicts, err := t.judge(ctx, t.memory.personAt)
		return cmp.Or(err, failedEvals(verdicts, ""))
	case run.Reject:
		return run.FailGate.Because("a person rejected the edits to %s, and the change fails without them", text.List(t.memory.refused.ChangedTests))
	case run.Hint:
		next.Kind, next.Text = run.AssignRepair, hint(t.memory.refused, person.Text)
	case run.FollowUp:
		next.Text = "Your work so far has been delivered. A person now asks for more:\n" + person.Text
	case run.Fix:
		next.Kind = ""
	default:
	}
	return t.attempts(ctx, next)
}

// attempts goes on from an assignment until a result passes, or the strategy has no more.
func (t *task) attempts(ctx context.Context, next run.Assignment) error {
	for {
		verified, err := t.attempt(ctx, next)
		if err != nil || !refused(verified) {
			return err
		}
		if next, err = t.after(next, verified); err != nil {
			return err
		}
	}
}

// attempt is one pass of work, inspect and verify. An assignment of no kind has no work: a person has done it.
// A result with no gate means that there was nothing to verify.
func (t *task) attempt(ctx context.Context, assignment run.Assignment) (run.Verified, error) {
	key := t.key(assignment.Attempt)
	worked, _ := recall[run.Worked](t.memory, key.Attempt)
	verified, done := recall[run.Verified](t.memory, key.Attempt)
	verified.Evals = t.memory.verdicts[key.Attempt]
	if worked.CutShort == nil && (done && !verify.Passed(verified.Gates) || refused(verified) && len(verified.Evals) == len(t.kind.Evals)) {
		return verified, nil // The checkpoint has moved on since, or will.
	}
	var stopped error
	if assignment.Kind != "" {
		name := run.StageWork
		if assignment.Kind == run.AssignRepair {
			name = run.StageRepair
		}
		worked, stopped = stage(ctx, t.execution, name, key, func(ctx context.Context) (run.Worked, error) { return t.work(ctx, assignment) })
	}
	// Work that was broken off from outside is inspected when it has been resumed, as after a crash: the agent may
	// be about to put something back. Other work that stopped is inspected now, and a violation outranks its ending.
	ended := endingOf(stopped)
	if t.writes() && (ctx.Err() != nil || ended.Outcome == run.Interrupted || ended.Outcome == run.Errored || ended.Ending == run.WaitQuota) {
		return run.Verified{}, cmp.Or(stopped, context.Cause(ctx))
	}
	inspecting := ctx
	if !t.writes() {
		inspecting = context.WithoutCancel(ctx) // This is quick, since no change has to be scanned.
	}
	inspected, err := stage(inspecting, t.execution, run.StageInspect, key, t.inspect)
	checks, unchanged := t.checks(), len(inspected.Changed) == 0
	switch {
	case err != nil:
		return run.Verified{}, err
	case stopped != nil:
		return run.Verified{}, stopped
	case worked.CutShort != nil:
		return t.verifyCutShort(ctx, key, *worked.CutShort)
	case t.writes() && unchanged && t.isOfPlan() && !t.supervises && t.gate == nil && t.kind.Evals == nil:
		return run.Verified{}, run.FailNoChange.Because("it changed nothing, and has no gate or eval to show that it is done")
	case !t.writes(), !t.isMain() && checks.none(unchanged):
		verified.Evals, err = t.judge(ctx, key.Attempt)
		return verified, err
	case t.isMain() && unchanged && verify.Passed(checks.before) && t.Spec.Kind == run.KindGoal && t.state.Branch == "":
		return run.Verified{}, run.FailNoChange.Because("the agent changed nothing")
	case t.isMain() && unchanged && verify.Passed(checks.before):
		return run.Verified{}, nil
	}
	verified, err = stage(ctx, t.execution, run.StageVerify, key, func(ctx context.Context) (run.Verified, error) { return t.verify(ctx, checks) })
	switch {
	case err != nil, !verify.Passed(verified.Gates):
	case unchanged && t.isMain():
		err = run.FailNoChange.Because("the agent changed nothing. The gates pass now all the same, so they are flaky")
	default:
		verified.Evals, err = t.judge(ctx, key.Attempt)
	}
	return verified, err
}

// after returns the assignment that follows a failed verification, or the error that ends the task.
func (t *task) after(last run.Assignment, verified run.Verified) (run.Assignment, error) {
	failed := failing(verified)
	switch {
	// With no verdict there is nothing to mend.
	case failed == nil && !slices.ContainsFunc(verified.Evals, func(v run.Verdict) bool { return v.Blocks() && !v.Missing }):
		return last, failedEvals(verified.Evals, "")
	case t.isMain() && t.Spec.Strategy == run.Ralph && (last.Kind == run.AssignWork || last.Kind == run.AssignRound) && !t.keptItsTests(last.Attempt):
		return t.nextRalphRound(last.Attempt, verified)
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
