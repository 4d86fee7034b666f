package runner

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// gatesHeading starts what the runner adds to a task about its checks.
const gatesHeading = "\n\nThe gates:"

// TaskOf returns the task in the first prompt of a run that has gates or evals.
func TaskOf(prompt string) string {
	if at := strings.LastIndex(prompt, gatesHeading+"\n- "); at >= 0 {
		return prompt[:at]
	}
	return prompt
}

// briefing tells the agent which gates will judge it, and how those that are red fail, and the questions that will be asked.
func briefing(base []run.GateResult, evals []run.Eval) string {
	const outputLimit = 1200
	if len(base)+len(evals) == 0 {
		return ""
	}
	lines := []string{gatesHeading}
	for _, gate := range base {
		if gate.Passed {
			lines = append(lines, fmt.Sprintf("- `%s` passes now", gate.Run))
		} else {
			lines = append(lines, fmt.Sprintf("- `%s` fails now, and must pass:", gate.Run), text.Fence(text.Clip(gate.Output, outputLimit)))
		}
	}
	for _, eval := range evals {
		lines = append(lines, "- a judge, who sees only the task and the result, is asked: "+eval.Question)
	}
	return strings.Join(lines, "\n")
}

// refused reports whether a gate or an eval stands against a result.
func refused(v run.Verified) bool {
	return failing(v) != nil || slices.ContainsFunc(v.Evals, run.Verdict.Blocks)
}

func objections(verdicts []run.Verdict) (lines []string) {
	for _, v := range verdicts {
		if v.Blocks() {
			lines = append(lines, v.Question+"\n"+v.String())
		}
	}
	return lines
}

// failedEvals returns the error that ends a run for its verdicts, if any of them blocks.
func failedEvals(verdicts []run.Verdict, when string) error {
	if lines := objections(verdicts); lines != nil {
		return run.FailEval.Because("%sa judge does not say yes to this:\n%s", when, strings.Join(lines, "\n"))
	}
	return nil
}

func failing(v run.Verified) (gates []run.GateResult) {
	for _, gate := range v.Gates {
		if !gate.Passed {
			gates = append(gates, gate)
		}
	}
	return gates
}

// oneRepair is the assignment that a refused result gets, once.
func oneRepair(attempt int, v run.Verified) run.Assignment {
	return run.Assignment{Attempt: attempt, Kind: run.AssignRepair, Text: complaint(v, "This is your one repair. ")}
}

// complaint is the message that says why work was refused. last may add that there will be no other try.
func complaint(v run.Verified, last string) string {
	failed := failing(v)
	if failed == nil {
		return "The task is not done: a judge does not say yes to these questions about your result.\n" + text.Fence(strings.Join(objections(v.Evals), "\n\n")) + "\n" + last + "Mend that, and give your whole report again."
	}
	lines := []string{"The task is not done: on a clean checkout of your change, without ignored files, the gates fail."}
	advice := last + "Fix the cause, or report why it cannot be fixed."
	if failed[0].BaseTests {
		lines[0] = fmt.Sprintf("The gates pass only with your changes to the tests (%s). With the original tests they fail.", text.List(v.ChangedTests))
		advice = last + "Make the original tests pass. If it is they that are wrong, keep your edit and say why in your report: a person will decide."
	}
	for _, gate := range failed {
		flaky := ""
		if gate.Flaky {
			flaky = " failed, though it passed on a second try"
		}
		lines = append(lines, fmt.Sprintf("`%s`%s:", gate.Run, flaky), text.Fence(gate.Output))
	}
	return strings.Join(append(lines, advice), "\n")
}

func names(gates []run.GateResult) string {
	var all []string
	for _, gate := range gates {
		all = append(all, gate.Name)
	}
	return text.List(all)
}

// hint is the message for a repair that a person has bought.
func hint(last run.Verified, words string) string {
	message := "A person has looked at this run, and says:\n" + words
	if !refused(last) {
		return message
	}
	return complaint(last, "") + "\n\n" + message
}
