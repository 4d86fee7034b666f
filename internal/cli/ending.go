package cli

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"pawl/internal/advice"
	"pawl/internal/bench/report"
	"pawl/internal/diagnosis"
	"pawl/internal/run"
	"pawl/internal/text"
)

func outcomeStyle(outcome run.Outcome) lipgloss.Style {
	switch outcome {
	case run.Done:
		return good
	case run.Skipped, run.Running:
		return plain
	case run.Halted, run.Waiting, run.Interrupted:
		return caution
	case run.Failed, run.Violation, run.Errored:
	}
	return bad
}

// printReport writes a run's report to out. The blank lines around the report go to margin, so that they can be kept
// out of a pipe.
func printReport(out, margin *stream, r run.Run) {
	if !showsReport(r) {
		return
	}
	margin.line("")
	if r.Kind == run.KindInterview && r.PawlWroteReport {
		out.line(out.paint(plain, r.Report)) // The report is a spec file, so it is shown exactly as it will be saved.
		return
	}
	if (r.Outcome != run.Done || r.CutShort != "") && !r.PawlWroteReport {
		out.line(out.paint(faint, "The agent's last message, which is not verified:"))
	}
	out.markdown(r.Report)
	margin.line("")
}

// showsReport reports whether a run's report is worth printing. If the run is waiting for the user, the question or
// the plan takes the place of the agent's last message.
func showsReport(r run.Run) bool {
	switch {
	case r.Report == "":
		return false
	case r.Question != "":
		return r.PawlWroteReport && r.Kind != run.KindInterview
	default:
		return r.PawlWroteReport || r.Ending != run.WaitApproval
	}
}

// printEnding prints what happened in a run, and what to type next.
func printEnding(s *stream, r run.Run, next []advice.Step) {
	if r.Scores != nil {
		printBenchmark(s, report.New(r))
	} else {
		printChildren(s, r)
	}
	printAttempts(s, r)
	printTaskTree(s, r)
	if r.Proof != nil {
		printProof(s, *r.Proof)
	}
	printOutcome(s, r, next)
}

// printOutcome prints how a run has ended, what it has spent, and what to type next.
func printOutcome(s *stream, r run.Run, next []advice.Step) {
	summary := headline(r)
	if summary == "" {
		s.labelled(outcomeStyle(r.Outcome), string(r.Outcome), spendSummary(r))
	} else {
		s.labelled(outcomeStyle(r.Outcome), string(r.Outcome), summary)
	}
	if r.ProposalStatus.IsSettled() {
		s.labelled(faint, "status", string(r.ProposalStatus))
	}
	if r.Outcome != run.Done && r.URL != "" {
		s.labelled(faint, "see", r.URL)
	} else if r.Outcome != run.Done && r.Branch != "" {
		s.labelled(faint, "branch", r.Branch+" holds what was delivered before")
	}
	if r.Outcome != run.Done && r.File != "" {
		s.labelled(faint, "spec", "saved as "+r.File)
	}
	printChecks(s, r)
	if summary != "" {
		s.labelled(faint, "spent", spendSummary(r))
	}
	printNextSteps(s, next)
}

// headline returns the text that follows a run's outcome. It is empty if the outcome says everything.
func headline(r run.Run) string {
	line := r.Detail
	done := r.Outcome == run.Done
	switch {
	case done && r.File != "":
		line = "saved as " + r.File
	case r.Question != "":
		line += ":\n" + r.Question
	case done && r.OnlyChildren:
	case done && r.Tier == run.TierTrial:
		line = "a trial of a benchmark delivers nothing"
	case done && r.URL != "":
		line = "delivered as " + r.URL
	case done && r.Branch != "":
		line = "delivered as the branch " + r.Branch
	case done && r.Level.Writes() && r.PawlWroteReport:
		line = "there was nothing safe to change"
	case done && r.Level.Writes():
		line = "the agent changed nothing"
	}
	if done && r.CutShort != "" {
		line += "\n" + run.CutShortNotice(r.CutShort)
	}
	if r.Reason != "" {
		line = fmt.Sprintf("(%s) %s", r.Reason, line)
	}
	return line
}

// printChecks prints the results of a run's gates and evals, and the tests that the run changed.
func printChecks(s *stream, r run.Run) {
	didWork := r.Steps > 0 || r.Agent != "" || r.Branch != ""
	for _, gate := range r.Gates {
		switch {
		case r.Kind == run.KindInterview && gate.Passed:
			s.labelled(faint, "gate", gate.Name+" already passes, so it proves nothing")
		case r.Kind == run.KindInterview:
			s.labelled(faint, "gate", gate.Name+" fails now, as it should")
		case r.Ending == run.SkipDryRun: // The notes have described the base.
		case didWork || !gate.Passed:
			output := text.TruncateMiddle(gate.Output, maxGateOutput)
			if gate.ToleratesFailures() {
				output = diagnosis.ListFailed(gate)
			}
			s.labelled(faint, "gate", strings.TrimSpace(gate.Name+" "+gate.Summary()+diagnosis.Counts(gate)+"\n"+output))
		}
	}
	for _, verdict := range r.Evals {
		if !verdict.Blocks() {
			s.labelled(faint, "eval", verdict.Name+": "+verdict.String())
		}
	}
	if len(r.ChangedTests) > 0 {
		s.labelled(caution, "tests", "changed: "+text.List(r.ChangedTests))
	}
	if missing := run.MissingTests(r.Gates); missing != nil {
		s.labelled(caution, "tests", "skipped or gone: "+text.List(missing))
	}
}

// spendAndCap formats a run's spend beside its cap.
func spendAndCap(r run.Run) string {
	if r.Unmetered {
		return r.Spend()
	}
	return fmt.Sprintf("%s of %s", r.Cost, r.Cap)
}

// spendSummary formats a run's spend with its numbers of steps and repairs.
func spendSummary(r run.Run) string {
	line := spendAndCap(r)
	if !r.Unmetered && !r.OnlyChildren && r.Tier != run.TierEpic {
		line += ", in " + text.Count(r.Steps, "step")
	}
	if r.Repairs > 0 {
		line += " with " + text.Count(r.Repairs, "repair")
	}
	if r.Estimated {
		line += ". That is estimated: a call that reported no usage is counted at its highest possible cost"
	}
	return line
}
