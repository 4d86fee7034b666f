package cli

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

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

// printReport writes a run's report to out, set off from what comes before and after it on frame.
func printReport(frame, out *screen, r run.Run) {
	if r.Report == "" || r.Question != "" && (!r.RuleBased || r.Kind == run.KindInterview) || r.Ending == run.WaitApproval && !r.RuleBased {
		return
	}
	if frame.line(""); r.Kind == run.KindInterview && r.RuleBased {
		out.line(out.paint(plain, r.Report)) // It is a file, to be read as it will be saved.
		return
	}
	if (r.Outcome != run.Done || r.CutShort != "") && !r.RuleBased {
		out.line(out.paint(faint, "The agent's last words, which are not verified:"))
	}
	out.markdown(r.Report)
	frame.line("")
}

// printEnding says what happened, and what to type next.
func printEnding(s *screen, r run.Run, spec run.Spec) {
	printTree(s, r)
	headline := r.Detail
	switch {
	case r.File != "":
		headline = "saved as " + r.File
	case r.Question != "":
		headline += ":\n" + r.Question
	case r.Outcome == run.Done && r.URL != "":
		headline = "delivered as " + r.URL
	case r.Outcome == run.Done && r.Branch != "":
		headline = "delivered as the branch " + r.Branch
	case r.Outcome == run.Done && r.Level.Writes() && r.RuleBased:
		headline = "there was nothing safe to change"
	case r.Outcome == run.Done && r.Level.Writes():
		headline = "the agent changed nothing"
	}
	if r.Outcome == run.Done && r.CutShort != "" {
		headline += "\n" + run.CutShortNotice(r.CutShort)
	}
	if r.Reason != "" {
		headline = fmt.Sprintf("(%s) %s", r.Reason, headline)
	}
	if headline == "" {
		headline = spend(r)
	}
	s.labelled(outcomeStyle(r.Outcome), string(r.Outcome), headline)
	if r.ProposalStatus != "" && r.ProposalStatus != run.ProposalOpen {
		s.labelled(faint, "fate", string(r.ProposalStatus))
	}
	if r.Outcome != run.Done && r.URL != "" {
		s.labelled(faint, "see", r.URL)
	} else if r.Outcome != run.Done && r.Branch != "" {
		s.labelled(faint, "branch", r.Branch+" holds what was delivered before")
	}
	for _, gate := range r.Gates {
		if r.Kind == run.KindInterview {
			s.labelled(faint, "gate", gate.Name+map[bool]string{true: " already passes, so it proves nothing", false: " fails now, as it should"}[gate.Passed])
		} else if r.Steps > 0 || r.Agent != "" || r.Branch != "" || !gate.Passed {
			s.labelled(faint, "gate", strings.TrimSpace(gate.Name+" "+gate.Summary()+"\n"+text.TruncateMiddle(gate.Output, 2000)))
		}
	}
	for _, v := range r.Evals {
		if !v.Blocks() {
			s.labelled(faint, "eval", v.Name+": "+v.String())
		}
	}
	if len(r.ChangedTests) > 0 {
		s.labelled(caution, "tests", "changed: "+text.List(r.ChangedTests))
	}
	if headline != spend(r) {
		s.labelled(faint, "spent", spend(r))
	}
	if next := nextSteps(r, spec); len(next) > 0 {
		s.labelled(faint, "next", strings.Join(next, "\n"))
	}
}

func cost(r run.Run) string { return strings.Replace(r.Spend(), "at most ", "≤", 1) }

// ofCap is a run's spend beside its cap.
func ofCap(r run.Run) string {
	if r.Unmetered {
		return r.Spend()
	}
	return fmt.Sprintf("%s of %s", r.Cost, r.Cap)
}

func spend(r run.Run) string {
	line := ofCap(r)
	if !r.Unmetered {
		line += ", in " + text.Count(r.Steps, "step")
	}
	if r.Repairs > 0 {
		line += " with " + text.Count(r.Repairs, "repair")
	}
	if r.Estimated {
		line += ". That is estimated: a call with no usage counts at its worst case"
	}
	return line
}
