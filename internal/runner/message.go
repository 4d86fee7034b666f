package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/text"
)

// briefing is the task, with the gates that will judge it, how those that are red fail, and the questions that will be asked.
func (t *task) briefing() string {
	const outputLimit, goalLimit = 1200, 8000
	brief := t.prompt
	if t.isOfPlan() {
		brief += "\n\nThe plan's goal, which the other tasks see to:\n" + text.Fence(text.Clip(t.goal(), goalLimit)) + t.memory.opened.Note
	}
	c, lines := t.checks(), []string{"\n\nThe gates:"}
	for _, gate := range c.before {
		switch command := cmp.Or(gate.Run, gate.Name); {
		case gate.Passed:
			lines = append(lines, fmt.Sprintf("- `%s` passes now", command))
		case gate.Base == "":
			lines = append(lines, fmt.Sprintf("- `%s` must pass", command))
		default:
			lines = append(lines, fmt.Sprintf("- `%s` fails now, and must pass:", command), text.Fence(text.Clip(gate.Output, outputLimit)))
		}
	}
	for _, gate := range c.added {
		lines = append(lines, fmt.Sprintf("- `%s` must pass", gate.Run))
	}
	for _, eval := range t.kind.Evals {
		lines = append(lines, "- a judge, who sees only the task and the result, is asked: "+eval.Question)
	}
	if len(lines) > 1 {
		brief += strings.Join(lines, "\n")
	}
	return strings.TrimSpace(brief + "\n\n" + t.outcome)
}

// goal is the main task, less any checklist: a task of that is given its own item alone.
func (e *execution) goal() string {
	if e.Spec.Plan == nil {
		return e.main.prompt
	}
	return cmp.Or(config.WithoutChecklist(e.main.prompt), "(a checklist)")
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
	return strings.Join(append(lines, failures(v), advice), "\n")
}

// failures gives the output of each gate that failed.
func failures(v run.Verified) string {
	var lines []string
	for _, gate := range failing(v) {
		flaky := ""
		if gate.Flaky {
			flaky = " failed, though it passed on a second try"
		}
		lines = append(lines, fmt.Sprintf("`%s`%s:", cmp.Or(gate.Run, gate.Name), flaky), text.Fence(gate.Output))
	}
	return strings.Join(lines, "\n")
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
