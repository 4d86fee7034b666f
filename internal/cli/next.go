package cli

import (
	"fmt"

	"pawl/internal/run"
)

// nextSteps returns the commands that make sense after a run, each with what it is for.
func nextSteps(r run.Run, spec run.Spec) []string {
	var steps [][2]string
	next := func(command, why string) { steps = append(steps, [2]string{command, why}) }
	pawl := func(command, rest string) string { return fmt.Sprintf("pawl %s %s%s", command, r.ID, rest) }
	delivered := r.Outcome == run.Done && r.Branch != ""
	if r.Checkpoint+r.PendingChanges != "" && r.Outcome != run.Done && !r.Pruned {
		next(pawl("show", " --diff"), "the whole change as it stands")
	}
	switch {
	case delivered && (spec.OpensPullRequest && r.URL != "" || r.ProposalStatus != "" && r.ProposalStatus != run.ProposalOpen):
	case delivered && spec.Base.Commit != spec.Base.Head && spec.Base.Commit != r.Base:
		added := spec.Base.Commit.Short() + " " + r.Branch
		next("git diff "+added, "review what it has added")
		next("git diff --binary "+added+" | git apply", "take that into a working tree that has the rest")
	case delivered && spec.Base.Commit != spec.Base.Head:
		next("git show "+r.Branch, "review it; its parent holds your uncommitted changes")
		next(pawl("show", " --diff | git apply"), "take it into your working tree")
	case delivered && spec.Strategy == run.Plan:
		next("git log -p "+r.Base.Short()+".."+r.Branch, "review it, task by task")
		next("git merge "+r.Branch, "take it")
	case delivered:
		next("git show "+r.Branch, "review it")
		next("git merge "+r.Branch, "take it")
	case r.Pruned, r.Kind == run.KindCalibrate:
	case r.File != "":
		next("pawl goal --spec "+r.File, "run it")
	case r.Outcome == run.Failed && (r.Kind == run.KindInterview || spec.Plan != nil && r.Steps == 0):
	case r.Kind == run.KindInterview && r.Outcome == run.Waiting:
		next("pawl grill --resume "+string(r.ID), "go on with the interview")
	case r.Ending == run.WaitApproval:
		next(pawl("approve", ""), "run the plan")
		if spec.Plan == nil {
			next(pawl("answer", ` "TEXT"`), "have it changed")
		}
		next(pawl("reject", ""), "drop it")
	case r.QuestionKind == run.QuestionTasks:
		next(pawl("answer", ` "HINT"`), "try each such task again, with your hint")
		next(pawl("approve", ""), "try again, and allow the edits to tests that are named above")
		next(pawl("reject", ""), "leave them out, and let the goal's own checks decide")
		next(pawl("fix", ""), "finish it yourself, and have that verified")
	case r.Ending == run.WaitTestsChanged:
		next(pawl("approve", ""), "deliver it, if the tests were wrong")
		next(pawl("reject", ""), "drop it")
		next(pawl("answer", ` "HINT"`), "give it one more repair")
	case r.Ending == run.WaitQuestion:
		next(pawl("answer", ` "TEXT"`), "go on with your answer")
	case r.Ending == run.WaitQuota:
		next(pawl("resume", ""), "from "+r.ResumeAt.Local().Format(minute)+", or once the provider takes calls again")
	case r.Outcome == run.Violation:
		next(pawl("rewind", ` STEP "HINT"`), "try again from before it")
	case r.Outcome == run.Failed:
		next(pawl("answer", ` "HINT"`), "give it one more repair")
		if r.Level.Writes() {
			next(pawl("fix", ""), "finish it yourself, and have that verified")
		}
	case r.Ending == run.SkipUnchanged, r.Ending == run.SkipParked:
		next("pawl runs "+r.Loop, "the earlier runs")
		next("pawl run "+r.Loop+" --force", "run it all the same")
	case r.Ending == run.ErrorForge:
		next(pawl("resume", ""), "try again; no work is paid for twice")
	case r.Ending == run.SkipDryRun:
		next("pawl run "+r.Loop, "run it")
	case r.Ending == run.ErrorSandbox, r.Ending == run.ErrorSetup:
		next(pawl("resume", ""), "continue once the cause above is fixed")
		next("pawl doctor", "test this machine, if the cause is not clear")
	case r.Ending == run.HaltBudget && !r.ResumeAt.IsZero():
		next(pawl("resume", ""), "from "+r.ResumeAt.Local().Format(minute)+", or once that cap is raised")
	case r.Ending == run.HaltBudget:
		next(pawl("resume", " --budget USD"), "go on, with a new total")
	case r.Outcome == run.Halted:
		next(pawl("resume", ""), "go on, with as much again")
	case r.Outcome == run.Interrupted, r.Ending == run.ErrorProvider:
		next(pawl("resume", ""), "go on from the last step")
	case r.Outcome == run.Running:
		next(pawl("show", " --follow"), "watch it")
		next(pawl("stop", ""), "stop it")
	}
	if delivered && r.Kind == run.KindGoal && !r.Pruned {
		next(pawl("answer", ` "TEXT"`), "ask for more on the same branch")
	}
	return aligned(steps)
}

// aligned writes commands with their comments in one column.
func aligned(steps [][2]string) (lines []string) {
	width := 0
	for _, step := range steps {
		width = max(width, len(step[0]))
	}
	for _, step := range steps {
		lines = append(lines, fmt.Sprintf("%-*s  # %s", width, step[0], step[1]))
	}
	return lines
}
