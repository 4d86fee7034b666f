// Package advice says which commands make sense after a run. Each one must work as it is printed, from the directory
// in which the user is. It does no I/O.
package advice

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/intervention"
	"pawl/internal/run"
	"pawl/internal/text"
)

// timeLayout formats times, which are shown in the local time zone.
const timeLayout = "2006-01-02 15:04"

// Step is a command that the user may want to type next. Words in capitals are for the user to replace.
type Step struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

// Place says how a command finds a repository. It is zero if the user is there.
type Place struct {
	// Dir is the repository's root.
	Dir string
	// FleetRepo is set instead if the only clones that are known are a fleet's own.
	FleetRepo string
}

// pawl and git return the start of a command that needs the repository.
func (p Place) pawl() string {
	if p.FleetRepo != "" {
		return text.Program + " --repo " + quote(p.FleetRepo)
	}
	return inDir(text.Program, p.Dir)
}

func (p Place) git() string { return inDir("git", p.Dir) }

// Situation is what the advice about a run depends on.
type Situation struct {
	run.Run
	Spec  run.Spec
	Place Place
	// AllPaused and LoopPaused say which pauses keep the run from continuing.
	AllPaused, LoopPaused bool
}

// Next returns the commands that make sense after a run.
func Next(s Situation) []Step {
	if s.Tier == run.TierTrial && s.Outcome != run.Running {
		return s.afterTrial()
	}
	steps := s.childSteps()
	switch {
	case s.Outcome == run.Done && s.Branch != "":
		steps = append(steps, s.reviewSteps()...)
	case s.Outcome != run.Done && !s.Pruned && (s.Checkpoint != "" || s.PendingChanges != ""):
		steps = append(steps, Step{s.onRun("show") + " --diff", "see the change so far"})
	}
	if len(s.Attempts) > 1 && !s.Pruned {
		steps = append(steps, Step{s.onRun("show") + " --diff --attempt N", "see the change of another attempt"})
	}
	continuations := s.continuations()
	if len(continuations) > 0 && s.Outcome != run.Running {
		steps = append(steps, s.unpauseSteps()...)
	}
	return append(steps, continuations...)
}

// Review returns the commands that review, try and merge a run's local branch, if that is still open.
func Review(s Situation) []Step {
	steps := s.reviewSteps()
	if steps == nil || s.Place.FleetRepo != "" {
		return steps
	}
	return slices.Insert(steps, 1, Step{s.Place.git() + " switch --detach " + s.Branch, "try it"})
}

// Fix returns the commands with which the user finishes a run's change on a branch.
func Fix(id run.ID, branch string, place Place) []Step {
	return []Step{
		{place.git() + " switch " + branch, "commit your fix there"},
		{text.Program + " fix " + string(id) + " " + branch, "have it verified and delivered"},
	}
}

// Unpause returns the command that lifts the pause of a loop.
func Unpause(loop string, place Place) Step {
	return Step{place.pawl() + " unpause " + quote(loop), "let the loop run again"}
}

// Dismiss returns the command that takes a run off the list of what needs the user.
func Dismiss(id run.ID) Step {
	return Step{text.Program + " dismiss " + string(id), "take it off this list"}
}

// DismissLoop returns the command that takes a loop's pause or error off that list.
func DismissLoop(loop string, place Place) Step {
	return Step{place.pawl() + " dismiss --loop " + quote(loop), "take it off this list"}
}

// UnpauseAll returns the command that lifts the pause of all runs.
func UnpauseAll() Step { return Step{text.Program + " unpause", "let runs start again"} }

func (s Situation) unpauseSteps() (steps []Step) {
	if s.AllPaused {
		steps = append(steps, UnpauseAll())
	}
	if s.LoopPaused {
		steps = append(steps, Unpause(s.Loop, s.Place))
	}
	return steps
}

// onRun returns a command about the run, which works in any directory.
func (s Situation) onRun(command intervention.Command) string {
	return text.Program + " " + string(command) + " " + string(s.ID)
}

func inDir(program, dir string) string {
	if dir == "" {
		return program
	}
	return program + " -C " + quote(dir)
}

func quote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash) // Only a NUL cannot be quoted, and no path or name has one.
	return quoted
}

// childSteps returns the commands that show the child runs which need the user, and that the parent will not resume.
func (s Situation) childSteps() (steps []Step) {
	for _, child := range s.Children {
		if s.Kind != run.KindBench && !child.Unfinished && (child.IsFailure() || child.Outcome == run.Waiting) {
			steps = append(steps, Step{text.Program + " show " + string(child.ID), "see why it is " + child.Ending.String()})
		}
	}
	return steps
}

// reviewSteps returns the commands that review and apply a delivered branch.
func (s Situation) reviewSteps() []Step {
	base, git := s.Spec.Base, s.Place.git()
	hadUncommittedChanges := base.Commit != base.Head
	merge := Step{git + " merge " + s.Branch, "merge it"}
	switch {
	case s.Spec.OpensPullRequest && s.URL != "", s.ProposalStatus.IsSettled():
		return nil
	case s.Place.FleetRepo != "":
		return []Step{{s.onRun("show") + " --diff", "review it; the branch is in a clone of Pawl's"}, Fetch(s.ID)}
	case hadUncommittedChanges && base.Commit != s.Base:
		commits := base.Commit.Short() + " " + s.Branch
		return []Step{
			{git + " diff " + commits, "review what it has added"},
			{
				git + " diff --binary " + commits + " | " + git + " apply",
				"apply that to a working tree that has the earlier changes",
			},
		}
	case hadUncommittedChanges:
		return []Step{
			{git + " show " + s.Branch, "review it; its parent holds your uncommitted changes"},
			{s.onRun("show") + " --diff | " + git + " apply", "apply it to your working tree"},
		}
	case s.Spec.Strategy.HasPlans():
		return []Step{{git + " log -p " + s.Base.Short() + ".." + s.Branch, "review it, task by task"}, merge}
	case base.Commit != s.Base: // A follow-up has moved the base, and has added a commit.
		return []Step{{git + " log -p " + s.Base.Short() + ".." + s.Branch, "review it"}, merge}
	default:
		return []Step{{git + " show " + s.Branch, "review it"}, merge}
	}
}

// continuations returns the commands that start or continue a run.
func (s Situation) continuations() []Step {
	switch {
	case s.Kind == run.KindCalibrate:
		return nil
	case s.Outcome == run.Running:
		return []Step{{s.onRun("show") + " --follow", "watch it"}, {s.onRun("stop"), "stop it"}}
	case s.Outcome == run.Skipped:
		return s.afterSkip()
	case s.File != "":
		return s.afterSavedSpec()
	case s.Pruned, s.Spec.DryRun, hasGoCode(s.Spec):
		return nil // A dry run is not stored, and only its own program can continue a run with code in Go.
	case s.OnlyChildren && (s.Outcome == run.Failed || s.Outcome == run.Violation):
		return nil
	case s.AwaitsFeatures():
		return []Step{{s.onRun(intervention.Resume), "continue the epic, once you have finished those features"}}
	case s.Tier == run.TierEpic && (s.Outcome == run.Done || s.Outcome == run.Violation):
		return nil
	case s.Outcome == run.Done && s.URL != "" && s.ProposalStatus.IsSettled():
		return nil
	case s.Outcome == run.Done && s.Tier == run.TierFeature:
		return []Step{
			{text.Program + " resume " + string(s.Parent), "continue its epic, if that is not done"},
			{s.onRun(intervention.Answer) + ` "TEXT"`, "ask for more on the same branch"},
		}
	case s.Outcome == run.Done && s.Kind == run.KindGoal && s.Branch != "":
		return []Step{{s.onRun(intervention.Answer) + ` "TEXT"`, "ask for more on the same branch"}}
	case s.Outcome == run.Waiting:
		return s.whileWaiting()
	case s.Outcome == run.Failed:
		return s.afterFailure()
	case s.Outcome == run.Violation && (s.Steps+s.InheritedSteps > 0 || s.Agent != ""):
		return []Step{{s.onRun(intervention.Rewind) + ` STEP "HINT"`, "try again from before the violation"}}
	default:
		return s.afterStop()
	}
}

func (s Situation) afterTrial() (steps []Step) {
	if s.Checkpoint != "" && !s.Pruned {
		steps = []Step{{s.onRun("show") + " --diff", "see the change"}}
	}
	return append(steps, Step{text.Program + " bench report " + string(s.Parent), "see the results of its benchmark"})
}

func hasGoCode(spec run.Spec) bool {
	return spec.GoTools != nil || slices.ContainsFunc(spec.Gates, func(gate run.Gate) bool { return gate.Run == "" })
}

func (s Situation) afterSkip() []Step {
	start := s.Place.pawl() + " run " + quote(s.Loop)
	earlier := Step{s.Place.pawl() + " runs " + quote(s.Loop), "see the earlier runs"}
	switch {
	case s.Kind != run.KindLoop:
		return nil
	case s.Ending == run.SkipDryRun:
		return []Step{{start, "run it"}}
	case s.Spec.DryRun:
		return nil
	case s.Ending == run.SkipParked && strings.Contains(s.Detail, "`max_open`"):
		return []Step{earlier} // --force does not lift that limit.
	case s.Ending == run.SkipUnchanged, s.Ending == run.SkipParked:
		return []Step{earlier, {start + " --force", "run it anyway"}}
	default:
		return nil
	}
}

func (s Situation) afterSavedSpec() []Step {
	start := s.Place.pawl() + " goal --spec " + quote(s.File)
	if s.Outcome == run.Done || s.Pruned {
		return []Step{{start, "run it"}}
	}
	return []Step{
		{s.onRun(intervention.Resume), "try its gates again, once the cause above is fixed"},
		{start, "or then run it straight away"},
	}
}

func (s Situation) whileWaiting() []Step {
	answer, approve := s.onRun(intervention.Answer), s.onRun(intervention.Approve)
	drop := Step{s.onRun(intervention.Reject), "drop it"}
	switch {
	case s.Ending == run.WaitQuota:
		return []Step{{s.onRun(intervention.Resume), s.fromResumeTime() + "once the provider accepts calls again"}}
	case s.Kind == run.KindInterview:
		return []Step{{text.Program + " grill --resume " + string(s.ID), "continue the interview"}}
	case s.Ending == run.WaitApproval && s.Spec.Plan != nil:
		return []Step{{approve, "run the plan"}, drop}
	case s.Ending == run.WaitApproval:
		return []Step{{approve, "run the plan"}, {answer + ` "TEXT"`, "have it changed"}, drop}
	case s.QuestionKind == run.QuestionTasks:
		return append([]Step{
			{answer + ` "HINT"`, "try those tasks again, with your hint"},
			{approve, "try again, and allow the edits to tests that are named above"},
			{drop.Command, "leave them out, and let the goal's own checks decide"},
		}, s.fixSteps()...)
	case s.Ending == run.WaitTestsChanged:
		return append([]Step{{approve, "deliver it, if the tests were wrong"}, drop}, s.repairSteps()...)
	case s.Ending == run.WaitUnproven:
		return append([]Step{{approve, "deliver it without a proof"}, drop}, s.repairSteps()...)
	default:
		return []Step{{answer + ` "TEXT"`, "continue with your answer"}}
	}
}

func (s Situation) afterFailure() (steps []Step) {
	switch {
	case s.Kind == run.KindInterview:
		return []Step{{s.onRun(intervention.Answer) + ` "TEXT"`, "say what should change, and continue the interview"}}
	case intervention.OnlyJudgeObjects(s.Run):
		steps = []Step{{s.onRun(intervention.Approve), "overrule the judge, and deliver it as it is"}}
	case s.Spec.Plan != nil && s.Steps == 0:
		return nil // There is no work to repair.
	}
	return slices.Concat(steps, s.allowRedSteps(), s.repairSteps(), s.fixSteps())
}

func (s Situation) allowRedSteps() []Step {
	if !intervention.FailedOnlyOnRedTests(s.Run) || !s.Spec.HasStrictGate() || s.Spec.Pattern == run.PatternCI {
		return nil
	}
	return []Step{{s.onRun(intervention.Resume) + " --allow-red", "deliver it, if those tests fail on the base too"}}
}

func (s Situation) repairSteps() []Step {
	if !s.Spec.HasAgent() {
		return nil
	}
	return []Step{{s.onRun(intervention.Answer) + ` "HINT"`, "give it one more repair"}}
}

func (s Situation) fixSteps() []Step {
	if !s.Level.Writes() {
		return nil
	}
	return []Step{{s.onRun(intervention.Fix), "finish it yourself, and have that verified"}}
}

// afterStop returns the commands for a run that was halted or interrupted, or that had an error.
func (s Situation) afterStop() []Step {
	resume := s.onRun(intervention.Resume)
	switch allowRed := s.allowRedSteps(); {
	case allowRed != nil:
		return slices.Concat(allowRed, s.repairSteps(), s.fixSteps())
	case s.Ending == run.ErrorForge:
		return []Step{{resume, "try again; no work is paid for twice"}}
	case s.Ending == run.ErrorSandbox, s.Ending == run.ErrorSetup:
		return []Step{
			{resume, "continue once the cause above is fixed"},
			{s.Place.pawl() + " doctor", "test this machine, if the cause is not clear"},
		}
	case s.Ending == run.ErrorScan && s.Kind == run.KindLoop:
		return []Step{{s.Place.pawl() + " run " + quote(s.Loop), "scan again, once the cause above is fixed"}}
	case s.Ending == run.HaltBudget && !s.ResumeAt.IsZero():
		return []Step{{resume, s.fromResumeTime() + "once that cap is raised"}}
	case s.Ending == run.HaltBudget:
		return []Step{{resume + " --budget USD", "continue, with a new total" + s.otherRunCap()}}
	case s.Outcome == run.Halted:
		return []Step{{resume, "continue, with the same allowance again"}}
	case s.Outcome == run.Interrupted, s.Ending == run.ErrorProvider:
		return []Step{{resume, "continue from the last step"}}
	default:
		return nil
	}
}

func (s Situation) fromResumeTime() string {
	if s.ResumeAt.IsZero() {
		return ""
	}
	return "from " + s.ResumeAt.Local().Format(timeLayout) + ", or "
}

// otherRunCap returns a warning if the run's lowest cap is one that --budget does not replace.
func (s Situation) otherRunCap() string {
	for _, c := range s.Spec.Caps {
		switch {
		case c.Period != run.PerRun || c.Amount != s.Spec.RunCap():
		case c.Scope == run.ScopeRepo:
			return ", once `budget.run` is raised in .pawl/config.yaml"
		case c.Scope == run.ScopeUser:
			return ", once `budget.run` is raised in your own configuration"
		}
	}
	return ""
}
