package cli

import (
	"fmt"
	"strings"

	"pawl/internal/intervention"
	"pawl/internal/run"
)

// A nextStep is a command that the user may want to type next.
type nextStep struct {
	command string
	purpose string
}

// printNextSteps prints each command with its purpose as a shell comment, so that a complete line can be pasted.
func printNextSteps(s *stream, steps []nextStep) {
	if len(steps) == 0 {
		return
	}
	width := 0
	for _, step := range steps {
		width = max(width, len(step.command))
	}
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = fmt.Sprintf("%-*s  # %s", width, step.command, step.purpose)
	}
	s.labelled(faint, "next", strings.Join(lines, "\n"))
}

// nextSteps returns the commands that make sense after a run.
func nextSteps(r run.Run, spec run.Spec) []nextStep {
	id := string(r.ID)
	if r.Outcome == run.Done && r.Branch != "" {
		steps := reviewSteps(r, spec)
		if r.Kind == run.KindGoal && !r.Pruned {
			steps = append(steps, nextStep{"pawl answer " + id + ` "TEXT"`, "ask for more on the same branch"})
		}
		return steps
	}
	if r.Pruned {
		return nil
	}
	var steps []nextStep
	if r.Outcome != run.Done && (r.Checkpoint != "" || r.PendingChanges != "") {
		steps = append(steps, nextStep{"pawl show " + id + " --diff", "see the change so far"})
	}
	return append(steps, continuationSteps(r, spec)...)
}

// reviewSteps returns the commands that review and apply a delivered branch.
func reviewSteps(r run.Run, spec run.Spec) []nextStep {
	hadUncommittedChanges := spec.Base.Commit != spec.Base.Head
	merge := nextStep{"git merge " + r.Branch, "merge it"}
	switch {
	case spec.OpensPullRequest && r.URL != "", proposalSettled(r):
		return nil
	case hadUncommittedChanges && spec.Base.Commit != r.Base:
		commits := spec.Base.Commit.Short() + " " + r.Branch
		return []nextStep{
			{"git diff " + commits, "review what it has added"},
			{"git diff --binary " + commits + " | git apply", "apply that to a working tree that has the earlier changes"},
		}
	case hadUncommittedChanges:
		return []nextStep{
			{"git show " + r.Branch, "review it; its parent holds your uncommitted changes"},
			{"pawl show " + string(r.ID) + " --diff | git apply", "apply it to your working tree"},
		}
	case spec.Strategy == run.Plan:
		return []nextStep{{"git log -p " + r.Base.Short() + ".." + r.Branch, "review it, task by task"}, merge}
	default:
		return []nextStep{{"git show " + r.Branch, "review it"}, merge}
	}
}

// continuationSteps returns the commands that continue from a run that did not deliver a branch.
func continuationSteps(r run.Run, spec run.Spec) []nextStep {
	id := string(r.ID)
	var (
		answer   = "pawl answer " + id + ` "TEXT"`
		hint     = "pawl answer " + id + ` "HINT"`
		approve  = "pawl approve " + id
		reject   = "pawl reject " + id
		resume   = "pawl resume " + id
		repair   = nextStep{hint, "give it one more repair"}
		fix      = nextStep{"pawl fix " + id, "finish it yourself, and have that verified"}
		resumeAt = r.ResumeAt.Local().Format(timeLayout)
	)
	switch {
	case r.Kind == run.KindCalibrate, r.OnlyChildren && (r.Outcome == run.Failed || r.Outcome == run.Violation):
		return nil
	case spec.DryRun && (r.Kind != run.KindLoop || r.Ending != run.SkipDryRun):
		return nil // A dry run is not stored, so there is nothing to continue.
	case r.File != "":
		return []nextStep{{"pawl goal --spec " + r.File, "run it"}}
	case r.Outcome == run.Failed && (r.Kind == run.KindInterview || spec.Plan != nil && r.Steps == 0):
		return nil // There is no work to repair.
	case r.Kind == run.KindInterview && r.Outcome == run.Waiting:
		return []nextStep{{"pawl grill --resume " + id, "continue the interview"}}
	case r.Ending == run.WaitApproval && spec.Plan != nil:
		return []nextStep{{approve, "run the plan"}, {reject, "drop it"}}
	case r.Ending == run.WaitApproval:
		return []nextStep{{approve, "run the plan"}, {answer, "have it changed"}, {reject, "drop it"}}
	case r.QuestionKind == run.QuestionTasks:
		return []nextStep{
			{hint, "try those tasks again, with your hint"},
			{approve, "try again, and allow the edits to tests that are named above"},
			{reject, "leave them out, and let the goal's own checks decide"},
			fix,
		}
	case r.Ending == run.WaitTestsChanged:
		return []nextStep{{approve, "deliver it, if the tests were wrong"}, {reject, "drop it"}, repair}
	case r.Ending == run.WaitUnproven:
		return []nextStep{{approve, "deliver it without a proof"}, {reject, "drop it"}, repair}
	case r.Ending == run.WaitQuestion:
		return []nextStep{{answer, "continue with your answer"}}
	case r.Ending == run.WaitQuota:
		return []nextStep{{resume, "from " + resumeAt + ", or once the provider accepts calls again"}}
	case r.Outcome == run.Violation:
		return []nextStep{{"pawl rewind " + id + ` STEP "HINT"`, "try again from before the violation"}}
	case intervention.FailedOnlyOnRedTests(r) && spec.HasStrictGate() && spec.Pattern != run.PatternCI:
		return []nextStep{{resume + " --allow-red", "deliver it, if those tests fail on the base too"}, repair, fix}
	case r.Outcome == run.Failed && r.Level.Writes():
		return []nextStep{repair, fix}
	case r.Outcome == run.Failed:
		return []nextStep{repair}
	case r.Ending == run.SkipUnchanged, r.Ending == run.SkipParked:
		return []nextStep{
			{"pawl runs " + r.Loop, "see the earlier runs"},
			{"pawl run " + r.Loop + " --force", "run it anyway"},
		}
	case r.Ending == run.ErrorForge:
		return []nextStep{{resume, "try again; no work is paid for twice"}}
	case r.Ending == run.SkipDryRun:
		return []nextStep{{"pawl run " + r.Loop, "run it"}}
	case r.Ending == run.ErrorSandbox, r.Ending == run.ErrorSetup:
		return []nextStep{
			{resume, "continue once the cause above is fixed"},
			{"pawl doctor", "test this machine, if the cause is not clear"},
		}
	case r.Ending == run.HaltBudget && !r.ResumeAt.IsZero():
		return []nextStep{{resume, "from " + resumeAt + ", or once that cap is raised"}}
	case r.Ending == run.HaltBudget:
		return []nextStep{{resume + " --budget USD", "continue, with a new total"}}
	case r.Outcome == run.Halted:
		return []nextStep{{resume, "continue, with the same allowance again"}}
	case r.Outcome == run.Interrupted, r.Ending == run.ErrorProvider:
		return []nextStep{{resume, "continue from the last step"}}
	case r.Outcome == run.Running:
		return []nextStep{{"pawl show " + id + " --follow", "watch it"}, {"pawl stop " + id, "stop it"}}
	default:
		return nil
	}
}
