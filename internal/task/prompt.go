package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pawl/internal/checklist"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

// taskPrompt returns the agent's first message: the task, the gates that will check it, the output of those that
// are red, and the questions that the judges will be asked.
func taskPrompt(t *task) string {
	prompt := t.prompt
	if t.kind == mainTask {
		prompt = strings.TrimSpace(prompt + describeOmitted(t.env.Journal.State().OmittedChanges) + "\n\n" + t.supplied)
	}
	if t.kind == planTask {
		goal, goalLimit := t.goal, 8000
		if t.env.Spec.Plan != nil {
			// No supervisor passes on a checklist's design notes. The limit in bytes is about a twelfth of the window.
			goalLimit = max(goalLimit, int(min(t.env.Spec.Window/3, 64<<10)))
			goal = cmp.Or(checklist.Shared(goal), "(a checklist)") // The task is given only its own item.
		}
		prompt += "\n\nThe goal of the whole plan (other tasks do the rest):\n" +
			text.CodeBlock(text.TruncateMiddle(goal, goalLimit)) + t.state().Opened.Note
	}
	if t.kind != subagentTask {
		prompt += t.env.Journal.State().Attempt.Opened.Note
	}
	if spec := t.env.Spec; t.hasPlanTool && t.kind == mainTask && spec.Parallel > 1 {
		prompt += fmt.Sprintf("\n\nUp to %d tasks of your plan run at once. Use `after` for a task that needs another, "+
			"or that changes the same lines.", spec.Parallel)
	}
	if lines := describeChecks(gatesOf(t), t.profile.Evals); lines != nil {
		prompt += "\n\nThe gates:\n" + strings.Join(lines, "\n")
	}
	if t.hasLaterItems() {
		prompt += "\nIf this task calls for it, as writing a failing test does, a later task may make the gates pass again."
	}
	if red := t.env.Journal.State().Plan.RedGates; red != nil && t.state().Intervention.Action == "" {
		lines := []string{"An earlier task has left these gates failing, and they must pass when the plan ends:"}
		for _, gate := range red {
			lines = append(lines, "- `"+cmp.Or(gate.Command(), gate.Name)+"`")
		}
		prompt += "\n\n" + strings.Join(lines, "\n")
	}
	return strings.TrimSpace(prompt + "\n\n" + t.planSummary)
}

// describeFailure tells an agent how an earlier attempt at its task has ended.
func describeFailure(ended run.Ended, verified run.Verified, report string) string {
	return fmt.Sprintf("\n\nAn earlier attempt at this task ended as %s: %s\n%s\nIts last message:\n%s",
		ended.Ending, ended.Detail, gateOutput(verified), text.CodeBlock(text.TruncateMiddle(report, 2000)))
}

// describeOmitted names the parts of a pattern's change that were not made, so that the agent does not rely on them.
func describeOmitted(omitted map[string]string) string {
	if len(omitted) == 0 {
		return ""
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(omitted)) {
		lines = append(lines, name+": "+text.FirstLine(omitted[name], 160))
	}
	return "\n\nThese were left out, so they are not in the files. Do not make them yourself:\n" +
		text.CodeBlock(strings.Join(lines, "\n"))
}

func describeChecks(gates gateSet, evals []run.Eval) (lines []string) {
	const outputLimit = 1200
	for _, gate := range gates.before {
		switch command := gate.Command(); {
		case gate.ToleratesFailures():
			const format = "- `%s` has tests that fail now. Unless the task is to fix them, they may go on failing:"
			failed := text.CodeBlock(text.TruncateMiddle(strings.Join(gate.Tests.Failed, "\n"), outputLimit))
			lines = append(lines, fmt.Sprintf(format, command), failed)
		case gate.Passed:
			lines = append(lines, fmt.Sprintf("- `%s` passes now", command))
		case gate.Base == "":
			lines = append(lines, fmt.Sprintf("- `%s` must pass", command))
		default:
			output := text.CodeBlock(text.TruncateMiddle(gate.Output, outputLimit))
			lines = append(lines, fmt.Sprintf("- `%s` fails now, and must pass:", command), output)
		}
	}
	for _, gate := range gates.added {
		lines = append(lines, fmt.Sprintf("- `%s` must pass", gate.Command()))
	}
	for _, eval := range evals {
		lines = append(lines, "- a judge, who sees only the task and the result, is asked: "+eval.Question)
	}
	return lines
}

// failurePrompt tells the agent why its work was rejected. warning may say that this is the last chance.
func failurePrompt(verified run.Verified, warning string) string {
	failed := verified.FailedGates()
	switch {
	case verified.Proof.Blocks():
		return "The gates pass, but this run requires a proof that the tests would notice if your change were wrong.\n" +
			text.CodeBlock(proof.Text(verified.Proof.Proof)) + "\n" + warning + proof.Missing(verified.Proof.Proof) +
			" If no test can show that, keep your change and say why in your report: the user will decide."
	case failed == nil:
		return "The task is not done: a judge did not answer yes to these questions about your result.\n" +
			text.CodeBlock(strings.Join(objections(verified.Evals), "\n\n")) + "\n" +
			warning + "Fix that, and give your whole report again."
	case failed[0].LostTests:
		return "The gates pass, but some of the original tests no longer run.\n" + gateOutput(verified) + "\n" +
			warning + "Make them run and pass. " +
			"If they should not run any more, keep your change and say why in your report: the user will decide."
	case failed[0].BaseTests:
		return "The gates pass only with your changes to the tests (" + text.List(verified.ChangedTests) + "). " +
			"With the original tests they fail.\n" + gateOutput(verified) + "\n" +
			warning + "Make the original tests pass. " +
			"If those tests are wrong, keep your edit and say why in your report: the user will decide."
	default:
		return "The task is not done: on a clean checkout of your change, without ignored files, the gates fail.\n" +
			gateOutput(verified) + "\n" +
			warning + "Fix the cause, or report why it cannot be fixed."
	}
}

// hintPrompt is the message for a further repair that the user has asked for.
func hintPrompt(last run.Verified, hint string) string {
	prompt := "The user has looked at this run, and says:\n" + hint
	if slices.ContainsFunc(last.Gates, func(gate run.GateResult) bool { return gate.Approved }) && last.Failed() {
		prompt = "The user has approved your edits to the tests, as they are now.\n\n" + prompt
	}
	if !last.Failed() {
		return prompt
	}
	return failurePrompt(last, "") + "\n\n" + prompt
}

// objections returns the question and the answer of each verdict that blocks a result.
func objections(verdicts []run.Verdict) (lines []string) {
	for _, v := range verdicts {
		if v.Blocks() {
			lines = append(lines, v.Question+"\n"+v.String())
		}
	}
	return lines
}

// gateOutput returns the output of each gate that failed.
func gateOutput(verified run.Verified) string {
	var lines []string
	for _, gate := range verified.FailedGates() {
		flaky := ""
		if gate.Flaky {
			flaky = " failed, though it passed on a second try"
		}
		lines = append(lines, fmt.Sprintf("`%s`%s:", gate.Command(), flaky), text.CodeBlock(gate.Output))
	}
	return strings.Join(lines, "\n")
}

// editedTests lists the files of tests that a change has edited, and the tests that it no longer runs.
func editedTests(verified run.Verified) string {
	return text.List(slices.Concat(verified.ChangedTests, run.MissingTests(verified.Gates)))
}

// notices returns a line for each gate that has a notice.
func notices(gates []run.GateResult) string {
	var lines strings.Builder
	for _, gate := range gates {
		if gate.Notice != "" {
			fmt.Fprintf(&lines, "\n%s: %s", gate.Name, gate.Notice)
		}
	}
	return lines.String()
}

// followUpPrompt asks again for what is left undone, because a pull request lists only that of the last request.
const followUpPrompt = "Your work so far has been delivered. If anything that you left undone in it stays undone, " +
	"say so again in your report. The user now asks for more:\n"
